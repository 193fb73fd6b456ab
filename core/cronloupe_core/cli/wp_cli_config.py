"""The site that WP-CLI's own files choose. Its `url` picks the site of a network."""

import os
import re
from dataclasses import replace
from pathlib import Path

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.cli.line import Line

_SETTINGS = ("path", "url", "ssh")


def with_configured_site(line: Line) -> Line:
    """@NAME is an alias from those files if there is one, and otherwise a saved site."""
    options = dict(line.options)
    site = line.value("site") or ""
    if not site.startswith("@") and options.keys() & {"site", "all-sites", "db", "demo"}:
        return line
    defaults: dict[str, str] = {}
    alias: dict[str, str] = {}
    for file in _files():
        config = _read(file)
        defaults |= _site_in(config, file)
        if isinstance(named := config.get(site), dict):
            alias = _site_in(named, file)
    if site and (not alias or "demo" in options):
        return replace(line, options=options | {"site": site[1:]})
    options.pop("site", None)
    return replace(line, options={**(alias or defaults), **options})


def _files() -> list[Path]:
    """The user's own, then the nearest project's, which wins."""
    own = os.environ.get("WP_CLI_CONFIG_PATH") or "~/.wp-cli/config.yml"
    here = Path.cwd()
    candidates = (
        folder / name
        for folder in (here, *here.parents)
        for name in ("wp-cli.local.yml", "wp-cli.yml")
    )
    project = next(filter(os.path.isfile, candidates), None)
    # Unlike Path's methods, these do not raise for a user without a home or a closed folder.
    personal = map(Path, filter(os.path.isfile, map(os.path.expanduser, [own])))
    return [*personal, *filter(None, [project])]


def _read(file: Path) -> dict[str, object]:
    import yaml

    from cronloupe_core.model.transfer.reading import file_text

    # WP-CLI takes a bare @name for a key, which YAML does not.
    text = re.sub(r"(?m)(^\s*(?:- )?)(@[\w.-]+)", r'\1"\2"', file_text(file))
    try:
        config = yaml.safe_load(text)
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise InvalidInput(
            f"{file} is not valid YAML, so the site that it chooses is not known. Correct it, or "
            "use --site or --db."
        ) from error
    return config if isinstance(config, dict) else {}


def _site_in(config: dict[str, object], file: Path) -> dict[str, str]:
    site = {name: value for name in _SETTINGS if isinstance(value := config.get(name), str)}
    if "path" in site and "ssh" not in site and not site["path"].startswith("~"):
        site["path"] = str(file.parent / site["path"])
    return site
