"""`event export`, `import` and `copy`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import Refused
from cronloupe_core.cli.commands.event_list import NARROWING, narrowed, narrows_by_code
from cronloupe_core.cli.console import is_terminal, printable_lines
from cronloupe_core.cli.context import Context
from cronloupe_core.cli.event_selection import SELECTION, selector
from cronloupe_core.cli.event_text import counted, item_line
from cronloupe_core.cli.spec import SITE, WRITE, Command, Option
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.selection import select_events
from cronloupe_core.model.crontrol.facts import EventFacts
from cronloupe_core.model.crontrol.signed import job_of
from cronloupe_core.model.result import ItemResult, ItemState
from cronloupe_core.model.transfer.export import export_csv, export_json, exportable
from cronloupe_core.model.transfer.plan import ALREADY_SCHEDULED
from cronloupe_core.model.transfer.reading import file_text, stream_text
from cronloupe_core.operations.events import AddMissingEvents
from cronloupe_core.store.exports import save_events

if TYPE_CHECKING:
    from cronloupe_core.site import Site

_MOST_PRESENT_LISTED = 1000
_KEEP = Option(
    "keep-unknown-schedules", "Also add events whose schedule is not known on the receiving site."
)


def read_input(name: str) -> str:
    return stream_text(sys.stdin.buffer) if name == "-" else file_text(Path(name))


def _sound(context: Context, events: Sequence[Event]) -> list[Event]:
    sound = exportable(events)
    if damaged := len(events) - len(sound):
        context.console.alert(f"Left out {counted(damaged, 'damaged event')}. See 'event list'.")
    return sound


def _export(context: Context) -> None:
    line, file = context.line, context.line.value("file")
    snapshot = context.snapshot(context.site(), database_only=not narrows_by_code(context))
    events: Sequence[Event] = snapshot.readable_events()
    if line.words:
        events = select_events(events, snapshot.now(), line.words)
    events = _sound(context, narrowed(context, events, EventFacts(snapshot)))
    kind = line.value("format")
    if file:
        save_events(Path(file).expanduser(), events, snapshot.url, kind)
        context.console.success(f"Exported {counted(len(events))} to {file}.")
        return
    text = export_csv(events) if kind == "csv" else export_json(events, snapshot.url)
    # Only a terminal gets a hook's control characters escaped: a pipe must lose nothing.
    context.console.write(f"{printable_lines(text)}\n" if is_terminal(sys.stdout) else text)


def _add_all(context: Context, site: "Site", source: str | Sequence[Event]) -> None:
    operation = AddMissingEvents(source, context.line.flag(_KEEP.name))
    context.snapshot(site, database_only=True)
    preview = context.preview(site, operation)
    added, refused = counted(len(preview.having(ItemState.PLANNED))), preview.errors
    if preview.items and not context.console.quiet:
        context.console.log("\n".join(_preview_lines(preview.items, context.dry_run)))
    if context.dry_run:
        context.show_dry_run(f"Import {added}")
        return
    if preview.having(ItemState.PLANNED):
        if not context.must_confirm(site):
            context.confirm(f"Add {added} to {site.profile.name}?")
        context.apply(site, operation, lambda change: f"Imported {counted(len(change.added))}.")
    elif not refused:
        context.console.success("Imported 0 cron events.")
    if refused:
        raise Refused(f"{counted(len(refused))} could not be imported. {refused[0]}")


def _preview_lines(items: Sequence[ItemResult], lists_all: bool) -> list[str]:
    """Thousands of rows that the site already has would bury those that matter."""
    others = [item for item in items if item.detail != ALREADY_SCHEDULED]
    present = len(items) - len(others)
    if lists_all or present <= _MOST_PRESENT_LISTED:
        return list(map(_preview, items))
    rest = f"skip {counted(present)} already scheduled. --dry-run lists them."
    return [*map(_preview, others), rest]


def _preview(item: ItemResult) -> str:
    is_added = item.state is ItemState.PLANNED
    lines = [f"{'add ' if is_added else 'skip'} {item_line(item)}", item.detail]
    if is_added and item.event and (job := job_of(item.event)):
        lines += job.action.splitlines()
    return "\n       ".join(filter(None, lines))


def _import(context: Context) -> None:
    text = read_input(context.line.words[0])
    context.each_site(lambda site: _add_all(context, site, text))


def _copy(context: Context) -> None:
    line = context.line
    if not (name := line.value("to")):
        raise Refused("Name the saved site that receives the events, with --to=NAME.")
    target = context.other_target(name, "object-cache")
    events = _sound(context, selector(context)(context.snapshot(context.site(), True)))
    context.fleet.release_all()
    _add_all(context, context.open(target, line.value("to-url")), events)


COMMANDS = (
    Command(
        "event export",
        "Write events as JSON or CSV.",
        _export,
        "[HOOK...]",
        options=(
            Option("format", "JSON, unless the file's name ends in .csv.", choices=("json", "csv")),
            Option("file", "Write to this file instead of standard output.", "FILE"),
            *NARROWING,
            *SITE,
        ),
        details="Both keep the exact arguments, which may hold secrets.",
        examples=("event export > events.json", "event export --show=custom --file=events.csv"),
    ),
    Command(
        "event import",
        "Add the events in a file that the site does not have yet.",
        _import,
        "FILE",
        options=(_KEEP, *WRITE, *SITE),
        details="FILE is an export of Cronloupe or WP Crontrol, or the CSV or JSON of 'wp cron "
        "event list'; '-' is standard input. Each row is shown, and on a terminal you are asked.",
        examples=("event import events.json --dry-run", "event import cron-events-all.csv"),
    ),
    Command(
        "event copy",
        "Copy events to a saved site.",
        _copy,
        "[HOOK...]",
        options=(
            Option("to", "The receiving site.", "NAME"),
            Option("to-url", "Which site of that network.", "URL"),
            *SELECTION,
            _KEEP,
            *WRITE,
            *SITE,
        ),
        examples=("event copy my_hook --site=staging --to=shop",),
    ),
)
