"""`companion install`, `remove`, `status` and `zip`."""

from pathlib import Path
from typing import TYPE_CHECKING

from cronloupe_core.cli.context import Context
from cronloupe_core.cli.event_text import gmt
from cronloupe_core.cli.listing import Fields, Listing
from cronloupe_core.cli.spec import DRY_RUN, FILTERS, LIST, SITE, YES, Command, Option
from cronloupe_core.model.snapshot import Snapshot
from cronloupe_core.operations.companion import (
    HOW_TO_UPLOAD,
    ZIP_NAME,
    InstallCompanion,
    RemoveCompanion,
    companion_state,
    latest_version,
    save_zip,
)

if TYPE_CHECKING:
    from cronloupe_core.site import Site


def _last_run(snapshot: Snapshot) -> str | None:
    last = snapshot.recent_runs.last if snapshot.recent_runs else None
    return gmt(int(last.started)) if last else None


_FIELDS: Fields[Snapshot] = {
    "status": companion_state,
    "version": lambda snapshot: snapshot.companion and snapshot.companion.version,
    "latest": lambda _: latest_version(),
    "kind": lambda snapshot: snapshot.companion and snapshot.companion.kind,
    "last_run_gmt": _last_run,
}


def _install(context: Context) -> None:
    context.apply_to_each(InstallCompanion(context.line.flag("routes")))


def _remove(context: Context) -> None:
    removal = RemoveCompanion(context.line.flag("force"))

    def remove(site: "Site") -> None:
        if not (context.dry_run or context.must_confirm(site)):
            context.confirm(f"Remove the companion from {site.profile.name}, with its record?")
        context.apply(site, removal)

    context.each_site(remove)


def _status(context: Context) -> None:
    def read(site: "Site", _: Listing) -> tuple[list[Snapshot], Fields[Snapshot]]:
        snapshot = context.snapshot(site)
        context.console.warnings(snapshot.record_problem)
        return [snapshot], _FIELDS

    context.list_rows(read, list(_FIELDS), "status")


def _zip(context: Context) -> None:
    path = Path(context.line.words[0]).expanduser()
    path = path / ZIP_NAME if path.is_dir() else path
    if context.dry_run:
        context.show_dry_run(f"Save {path}")
        return
    save_zip(path, context.line.flag("routes"))
    context.console.success(f"Saved {path}. {HOW_TO_UPLOAD}")


_ROUTES = Option("routes", "A companion that also lets administrators connect with --wp.")

COMMANDS = (
    Command(
        "companion install",
        "Install or update the plugin that records every run.",
        _install,
        options=(_ROUTES, DRY_RUN, YES, *SITE),
        details="It needs the site's WordPress folder, and becomes a must-use plugin. For a site "
        "without one, see 'companion zip'.",
        examples=("companion install", "companion install --all-sites"),
    ),
    Command(
        "companion remove",
        "Remove the plugin, with its record of runs and its schedules.",
        _remove,
        options=(Option("force", "Even if events use its schedules."), DRY_RUN, YES, *SITE),
        examples=("companion remove --dry-run", "companion remove"),
    ),
    Command(
        "companion status",
        "Show whether the plugin is installed, up to date and recording.",
        _status,
        options=(*LIST, *SITE),
        other_options=FILTERS,
        details=f"Fields: {', '.join(_FIELDS)}.",
        examples=("companion status --all-sites",),
    ),
    Command(
        "companion zip",
        "Save the plugin, to upload in wp-admin.",
        _zip,
        "FILE",
        options=(_ROUTES, DRY_RUN, YES),
        examples=(f"companion zip {ZIP_NAME}",),
    ),
)
