"""The site that WP-CLI's own files choose. Its `url` picks the site of a network."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.cli.line import Line
from cronloupe_core.cli.wp_cli_yaml import Section, read_sections

MAX_SIZE = 1_000_000

_SETTINGS = ("path", "url", "ssh", "http")
_ALIAS_SETTINGS = (*_SETTINGS, "user", "proxyjump", "key")


def with_configured_site(line: Line) -> Line:
    """@NAME is an alias from those files if there is one, and otherwise a saved site."""
    options = dict(line.options)
    name = line.value("site") or ""
    if not name.startswith("@") and options.keys() & {"site", "all-sites", "db", "wp", "demo"}:
        return line
    site: dict[str, str] = {}
    alias: tuple[Section, Path] | None = None
    for file, config in (each for first in _files() for each in _with_inherited(first, ())):
        listed = _section(config, "aliases")
        if named := _section(config, name) or _section(listed, name) or _section(listed, name[1:]):
            alias = named, file
        own = _site_in(config, file, _SETTINGS)
        if "ssh" in own:  # An earlier path is a folder of another machine.
            site.pop("path", None)
        site |= own
    if name and (not alias or "demo" in options):
        return replace(line, options=options | {"site": name[1:]})
    if name and alias:
        site = _site_in(*alias, _ALIAS_SETTINGS)
        if not site:
            raise InvalidInput(f"{name} in {alias[1]} is a group or names no site. Name one site.")
    if "ssh" in options:
        site = {key: site[key] for key in site.keys() & {"url"}}
    options.pop("site", None)
    site.pop("user", None)
    return replace(line, options={**site, **options})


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


def _with_inherited(file: Path, heirs: tuple[Path, ...]) -> Iterator[tuple[Path, Section]]:
    """The file, after those that it inherits from. `merge` affects no setting of a site."""
    from cronloupe_core.model.transfer.reading import file_text

    try:
        if file in heirs:
            raise InvalidInput("It inherits from itself.")
        config = read_sections(file_text(file, MAX_SIZE), _ALIAS_SETTINGS)
    except InvalidInput as error:
        raise InvalidInput(
            f"The site that {file} chooses is not known. {error} Correct it, or use --site or --db."
        ) from error
    if (parent := _section(config, "_").get("inherit")) and isinstance(parent, str):
        inherited = Path(os.path.realpath(file.parent / parent))
        # WP-CLI goes on without a file that is not there.
        if os.path.isfile(inherited):  # noqa: PTH113
            yield from _with_inherited(inherited, (*heirs, file))
    yield file, config


def _section(config: Section, name: str) -> Section:
    return section if isinstance(section := config.get(name), dict) else {}


def _site_in(config: Section, file: Path, names: Sequence[str]) -> dict[str, str]:
    site = {name: value for name in names if (value := config.get(name)) and isinstance(value, str)}
    if "ssh" in site:
        site["ssh"] = re.sub(r"^ssh:(//|(?![0-9]+(/|~|$)))", "", site["ssh"])
    if "path" in site and not site["path"].startswith("~"):
        if "ssh" not in site:
            site["path"] = str(file.parent / site["path"])
        elif folder := re.search("[~/].*", site["ssh"]):
            site["path"] = posixpath.join(folder[0], site["path"])
    return site
