"""Installs and removes the companion through the bridge."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from cronloupe_core.access.bridge.script import Bridge, Load
from cronloupe_core.access.companion.package import LOADER_FILE, ROUTES_FILE, plugin_files
from cronloupe_core.base.errors import CronloupeError, Refused
from cronloupe_core.base.progress import Progress
from cronloupe_core.base.text import printable, to_bytes


@dataclass(frozen=True)
class Installation:
    folder: str  # Of the active copy, or where a new one would go.
    version: str  # Empty: there is none, or its loader is damaged.
    files: Mapping[str, bytes]
    wants_routes: bool = False

    @property
    def wanted_files(self) -> dict[str, bytes]:
        """An update keeps the routes, through which someone may be connected."""
        # A damaged copy may have lost the file, but its loader still lists it.
        lists_routes = b"'routes.php' =>" in self.files.get(LOADER_FILE, b"")
        return plugin_files(self.wants_routes or lists_routes or ROUTES_FILE in self.files)

    @property
    def is_as_shipped(self) -> bool:
        return all(self.files.get(name) == content for name, content in self.wanted_files.items())


def find_installation(
    bridge: Bridge, progress: Progress | None = None, routes: bool = False
) -> Installation:
    found = _call(bridge, Load.CACHE, progress, "find")
    if found["php_is_too_old"]:
        raise Refused("The companion needs PHP 7.4 or later. Update the site's PHP first.")
    files = {name: to_bytes(content) for name, content in dict(found["files"]).items()}
    return Installation(found["folder"], found["version"], files, routes)


def install(bridge: Bridge, found: Installation, progress: Progress | None = None) -> bool:
    """Returns once WordPress has loaded it and it has its tables. Otherwise the old files return.

    The answer is whether the web server, too, is known to run the new files.
    """
    if not found.is_as_shipped:
        _write(bridge, found.folder, found.wanted_files)
    try:
        started = _call(bridge, Load.WRITABLE, progress, "start")
        if not started["is_loaded"]:
            raise Refused(
                f"WordPress did not load the companion from {printable(found.folder)}. Check that"
                " the host allows must-use plugins, or upload the zip in wp-admin."
            )
        if not started["has_tables"]:
            raise Refused(
                "The companion could not create its tables. WordPress's database user needs the"
                " CREATE privilege, and the server needs free space."
            )
    except BaseException:
        if not found.is_as_shipped:
            _write(bridge, found.folder, found.files)
        if not found.files:
            with suppress(CronloupeError):
                _call(bridge, Load.CACHE, None, "forget")
        raise
    return bool(started["is_refreshed"])


def remove(bridge: Bridge, progress: Progress | None = None) -> bool:
    """Whether it had any files."""
    answer = _checked(_call(bridge, Load.CACHE, progress, "remove"))
    if answer["complaint"]:
        raise CronloupeError(
            "The companion's files and options are gone, but its tables are not:"
            f" {printable(answer['complaint'])}. Give WordPress's database user the DROP privilege"
            " and remove it again."
        )
    return bool(answer["had_files"])


def _write(bridge: Bridge, folder: str, files: Mapping[str, bytes]) -> None:
    # Not to be cancelled halfway.
    _checked(_call(bridge, Load.NOTHING, None, "write", folder, dict(files)))


def _checked(answer: Any) -> Any:
    if answer["failed"]:
        raise Refused(
            f"PHP may not change {printable(answer['failed'])}. Use a PHP command that runs as the"
            " owner of the site's files, such as `sudo -n -u www-data php`, or use wp-admin."
        )
    return answer


def _call(bridge: Bridge, load: Load, progress: Progress | None, step: str, *args: object) -> Any:
    return bridge.call("companion", {"step": step, "arguments": list(args)}, load, progress)
