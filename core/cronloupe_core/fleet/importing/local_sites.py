"""The sites of the development tools on this computer."""

import contextlib
import os
import posixpath
from dataclasses import replace
from pathlib import Path

from cronloupe_core.base.profile import Environment, Profile
from cronloupe_core.base.text import printable
from cronloupe_core.fleet.importing import local_tools
from cronloupe_core.fleet.importing.local_tools import LocalSite

_IN_CONTAINER = "/var/www/html"


def served_folders() -> list[LocalSite]:
    """Only files are read: no tool is started, and no server is asked."""
    computer, sites = local_tools.this_computer(), dict[Path, LocalSite]()
    for tool in local_tools.TOOLS:
        with contextlib.suppress(OSError, ValueError):  # One tool's files must not hide the rest.
            for site in (site for site in tool(computer) if site.root.is_absolute()):
                root = Path(os.path.realpath(site.root))
                sites.setdefault(root, replace(site, root=root))
    return list(sites.values())


def site_holding(real_path: str) -> LocalSite | None:
    around = (site for site in served_folders() if Path(real_path).is_relative_to(site.root))
    return max(around, key=lambda site: len(site.root.parts), default=None)


def as_served(profile: Profile, site: LocalSite, db_host: str) -> Profile:
    """A database that wp-config.php places elsewhere stays there, and may well be production's."""
    is_own = bool(profile.sqlite_file) or db_host == "localhost"
    if site.database_container:
        is_own = profile.host in ("db", site.database_container)
        inside = Path(os.path.relpath(profile.path, site.root)).as_posix()
        profile = replace(
            profile,
            host=site.database_container if is_own else profile.host,
            path=posixpath.normpath(f"{_IN_CONTAINER}/{inside}"),
            object_cache="",  # Its Redis is another container, which only the site's PHP reaches.
        )
    elif db_host == "localhost" and not profile.sqlite_file:
        profile = replace(profile, port=site.port or profile.port)
    if is_own and not profile.environment:
        profile = replace(profile, environment=Environment.DEVELOPMENT)
    name = printable(site.name)[:100] or profile.name
    return replace(profile, name=name, url=site.url, group=site.tool)
