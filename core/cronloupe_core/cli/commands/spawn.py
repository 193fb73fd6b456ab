"""`test`."""

import textwrap
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import Unreachable
from cronloupe_core.cli.context import Context
from cronloupe_core.cli.spec import SITE, Command, Option
from cronloupe_core.model.health.system_cron import AFTERWARDS

if TYPE_CHECKING:
    from cronloupe_core.site import Site

_CRON_LINE = " 'test --cron-line' prints a line for a system cron; 'crontab add' installs it."


def _test(context: Context) -> None:
    def test(site: "Site") -> None:
        result = site.test_spawning(context.progress)
        context.console.warnings(*result.warnings)
        if not result.ok:
            has_line = site.profile.path or not result.rules_out_curl
            hint = _CRON_LINE if has_line and not result.is_sites_own_code else ""
            raise Unreachable(f"{result.message}\n{result.cause}{hint}")
        if result.is_unsettled:
            context.console.alert(f"{result.message} {result.cause}")
        else:
            context.console.success(result.message)

    def print_lines(site: "Site") -> None:
        lines = site.cron_lines(context.progress)
        if not lines:
            raise Unreachable("The site has no usable address. Enter its URL in the profile.")
        # All but one are comments, so that the whole can be pasted.
        text = [
            f"# {line.title}:\n{textwrap.indent(line.text, '# ' * bool(at))}\n"
            for at, line in enumerate(lines)
        ]
        context.console.write(f"{''.join(text)}# {AFTERWARDS}\n")

    context.each_site(print_lines if context.line.flag("cron-line") else test)


COMMANDS = (
    Command(
        "test",
        "Test whether a start of cron reaches the jobs.",
        _test,
        options=(Option("cron-line", "Print this site's line for a crontab instead."), *SITE),
        details="It requests wp-cron.php with a key that is not the lock, so no event runs. With "
        "the site's PHP the request comes from the server itself; otherwise from this computer. "
        "With DISABLE_WP_CRON, it passes only if events are seen to run on time.",
        examples=("test", "test --cron-line"),
    ),
)
