"""Installing, updating and removing the companion plugin."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import Refused
from cronloupe_core.base.text import printable, some
from cronloupe_core.model.companion.status import companion_of, damage_of, is_older
from cronloupe_core.model.cron.schedules import Source
from cronloupe_core.model.result import Result
from cronloupe_core.writing.operation import Operation, with_notes

if TYPE_CHECKING:
    from cronloupe_core.access.bridge.script import Bridge
    from cronloupe_core.model.snapshot import Snapshot
    from cronloupe_core.writing.writer import Writer

ZIP_NAME = "cronloupe-companion.zip"
HOW_TO_UPLOAD = "Upload it in wp-admin, under Plugins > Add New > Upload Plugin, and activate it."
_WHOLE_NETWORK = "This applies to every site of the network."
_MAY_RUN_OLD_CODE = (
    "The web server did not confirm that it has loaded the new files. If its OPcache does not check"
    " for changed files, it runs the old ones until you reload PHP."
)


@dataclass(frozen=True)
class InstallCompanion(Operation):
    """Also updates, and mends a copy whose files or table are not as they should be."""

    routes: bool = False  # Add the way in over HTTPS. One that has it keeps it.

    def perform(self, writer: Writer) -> Result:
        from cronloupe_core.access.companion import installer

        bridge = _bridge(writer, "Save the companion's zip, and upload that in wp-admin.")
        writer.progress.step("Looking for the companion")
        found = installer.find_installation(bridge, writer.progress, self.routes)
        version = latest_version()
        if is_older(version, found.version):
            raise Refused(
                f"The site has companion {printable(found.version)}, which is newer than this"
                f" app's {version}. Update Cronloupe."
            )
        if not found.files:
            plan, done = f"Install companion {version}", f"Installed companion {version}"
        elif found.version not in (version, ""):
            change = f"the companion from {found.version} to {version}"
            plan, done = f"Update {change}", f"Updated {change}"
        elif found.is_as_shipped:
            plan = done = f"Companion {version} is up to date"
        else:
            plan, done = f"Reinstall companion {version}", f"Reinstalled companion {version}"
        place = "" if found.is_as_shipped else f" in {found.folder}"
        result = writer.result(plan + place, not found.is_as_shipped)
        if not writer.is_preview:
            writer.progress.step("Installing the companion")
            is_refreshed = installer.install(bridge, found, writer.progress)
            if found.files and not (is_refreshed or found.is_as_shipped):
                result = with_notes(result, _MAY_RUN_OLD_CODE)
        return replace(result, report=printable(f"{done}."), warnings=_network_warning(writer))


@dataclass(frozen=True)
class RemoveCompanion(Operation):
    force: bool = False  # Even if events use its schedules.

    def perform(self, writer: Writer) -> Result:
        from cronloupe_core.access.companion import installer

        bridge = _bridge(writer, "Delete Cronloupe Companion under Plugins in wp-admin.")
        reader = writer.reader
        if not self.force and (silence := reader.silence) and silence.is_on:
            raise Refused(
                "The site is silenced, and without the companion its events and queue would run"
                " again. Lift the silence first."
            )
        if not self.force and (names := _needed_schedules(writer)):
            raise Refused(
                f"Events on the companion's schedules ({printable(some(names))}) would run once"
                " more and vanish. Give them another schedule and delete these, or force the"
                " removal."
            )
        was_there = companion_of(reader.settings) is not None
        if not writer.is_preview:
            writer.progress.step("Removing the companion")
            was_there |= installer.remove(bridge, writer.progress)
        report = "Removed the companion." if was_there else "The companion is not installed."
        result = writer.result("Remove the companion and its record of runs", was_there)
        return replace(result, report=report, warnings=_network_warning(writer))


def latest_version() -> str:
    from cronloupe_core.access.companion.package import shipped_version

    return shipped_version()


def companion_state(snapshot: Snapshot) -> str:
    if not (companion := snapshot.companion):
        return "not installed"
    if damage_of(companion, snapshot.code):
        return "damaged"
    if companion.runs_old_code:
        return "needs a reload of PHP"
    if companion.is_silent(snapshot.events, snapshot.taken):
        return "not recording"
    return "update available" if has_update(snapshot) else "up to date"


def has_update(snapshot: Snapshot) -> bool:
    return bool(snapshot.companion and is_older(snapshot.companion.version, latest_version()))


def save_zip(path: Path, routes: bool = False) -> None:
    from cronloupe_core.access.companion.package import plugin_zip
    from cronloupe_core.store.files import save_file

    save_file(path, plugin_zip(routes))


def _bridge(writer: Writer, way_out: str) -> Bridge:
    if writer.access.profile.demo:
        raise Refused("The demo has no WordPress folder, so its plugins cannot be changed.")
    if not writer.access.bridge:
        raise Refused(
            f"This needs the site's WordPress folder, here or over SSH. Without it: {way_out}"
        )
    return writer.access.bridge


def _network_warning(writer: Writer) -> tuple[str, ...]:
    return (_WHOLE_NETWORK,) if writer.access.install.network_prefix is not None else ()


def _needed_schedules(writer: Writer) -> list[str]:
    """Those that this site's events use, and all that the network's other sites have."""
    from cronloupe_core.access.companion.network import schedules_elsewhere

    reader = writer.reader
    own = {each.name for each in reader.settings.schedules() if each.source is Source.COMPANION}
    used = {event.schedule for event in reader.store.listed()} if own else set()
    return [*sorted(own & used), *schedules_elsewhere(writer.access)]
