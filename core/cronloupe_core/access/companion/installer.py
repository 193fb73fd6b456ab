"""Installs and removes the companion through the bridge."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from cronloupe_core.access.bridge.script import Bridge, Load
from cronloupe_core.access.companion.package import ROUTES_FILE, plugin_files
from cronloupe_core.base.errors import CronloupeError, Refused
from cronloupe_core.base.progress import Progress
from cronloupe_core.base.text import printable, to_bytes


@dataclass(frozen=True)
class Installation:
    folder: str  # Of the active copy, or where a new one would go.
    version: str  # Empty: there is none.
    files: Mapping[str, bytes]
    wants_routes: bool = False

    @property
    def wanted_files(self) -> dict[str, bytes]:
        """An update keeps the routes, through which someone may be connected."""
        return plugin_files(self.wants_routes or ROUTES_FILE in self.files)

    @property
    def is_as_shipped(self) -> bool:
        return all(self.files.get(name) == content for name, content in self.wanted_files.items())


def find_installation(
    bridge: Bridge, progress: Progress | None = None, routes: bool = False
) -> Installation:
    found = _call(bridge, Load.READ_ONLY, progress, "find")
    if found["php_is_too_old"]:
        raise Refused("The companion needs PHP 7.4 or later. Update the site's PHP first.")
    files = {name: to_bytes(content) for name, content in dict(found["files"]).items()}
    return Installation(found["folder"], found["version"], files, routes)


def install(bridge: Bridge, found: Installation, progress: Progress | None = None) -> None:
    """Returns once WordPress has loaded it and it has a table. Otherwise the old files return."""
    if not found.is_as_shipped:
        _write(bridge, found.folder, found.wanted_files)
    try:
        started = _call(bridge, Load.WRITABLE, progress, "start")
        if not started["has_table"]:
            raise Refused(
                "The companion could not create its table. WordPress's database user needs the"
                " CREATE privilege, and the server needs free space."
            )
        if not started["announced"]:
            raise Refused(
                f"WordPress did not load the companion from {printable(found.folder)}. Check that"
                " the host allows must-use plugins, or upload the zip in wp-admin."
            )
    except BaseException:
        if not found.is_as_shipped:
            _write(bridge, found.folder, found.files)
        if not found.version:
            with suppress(CronloupeError):
                _call(bridge, Load.CACHE, None, "forget")
        raise


def remove(bridge: Bridge, progress: Progress | None = None) -> bool:
    """Whether it had any files."""
    answer = _checked(_call(bridge, Load.CACHE, progress, "remove"))
    if answer["complaint"]:
        raise CronloupeError(
            "The companion's files and options are gone, but its table is not:"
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
