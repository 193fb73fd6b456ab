"""URLs that carry a secret come from the environment, where other users cannot read them."""

import os

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.cli.context import Context


def url_from(context: Context, flag: str) -> str | None:
    """Returns the URL that goes with a flag such as --ping, or None without that flag."""
    if not context.line.flag(flag):
        return None
    variable = f"CRONLOUPE_{flag.upper()}_URL"
    if not (url := os.environ.get(variable, "").strip()):
        raise InvalidInput(f"--{flag} needs its URL in {variable}.")
    if context.has_many_sites and flag != "webhook" and not context.line.flag("watch"):
        context.console.warning(f"With one {flag} URL for all, one site can fall silent unseen.")
    return url
