"""`history`, and its commands that show an entry, restore events and set the retention."""

from typing import TYPE_CHECKING

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.text import count
from cronloupe_core.cli.context import Context
from cronloupe_core.cli.event_text import gmt
from cronloupe_core.cli.listing import Fields, Listing
from cronloupe_core.cli.spec import FILTERS, LIST, SITE, WRITE, Command, Option
from cronloupe_core.model.history.journal_entry import JournalEntry
from cronloupe_core.model.history.observation import Vanished
from cronloupe_core.model.history.records import Record, RecordKind
from cronloupe_core.model.history.restore import Restore
from cronloupe_core.model.history.run import Run
from cronloupe_core.operations.history import History
from cronloupe_core.store.retention import keep_days, kept_days

if TYPE_CHECKING:
    from cronloupe_core.site import Site


def _run(record: Record) -> Run | None:
    return record.source if isinstance(record.source, Run) else None


def _lateness(record: Record, end: int) -> int | None:
    run = _run(record)
    return round(run.lateness[end]) if run and run.lateness else None


_FIELDS: Fields[Record] = {
    "id": lambda record: record.id,
    "time_gmt": lambda record: gmt(int(record.time)),
    "kind": lambda record: record.kind.value,
    "summary": lambda record: record.summary,
    "result": lambda record: record.result,
    "who": lambda record: record.who,
    "time": lambda record: int(record.time),
    "hook": lambda record: run.hook if (run := _run(record)) else "",
    "seconds": lambda record: run.seconds if (run := _run(record)) else None,
    "late_min": lambda record: _lateness(record, 0),
    "late_max": lambda record: _lateness(record, 1),
    "can_undo": lambda record: isinstance(record.source, JournalEntry) and record.source.can_undo,
}


def _history(context: Context, site: "Site") -> History:
    return site.history(context.snapshot(site, database_only=True))


def _list(context: Context) -> None:
    limit = int(context.line.number("limit", 0)) or None

    def read(site: "Site", _: Listing) -> tuple[list[Record], Fields[Record]]:
        return _history(context, site).records()[:limit], _FIELDS

    context.list_rows(read, ("id", "time_gmt", "kind", "summary", "result", "who"), "id")


def _chosen(context: Context, history: History) -> Record:
    wanted = context.line.words[0].strip().lower()
    for record in history.records():
        if record.id and record.id == wanted:
            return record
    raise InvalidInput(f"The history has no entry '{wanted}'. 'history' lists their ids.")


def _show(context: Context) -> None:
    history = _history(context, context.site())
    record = _chosen(context, history)
    by = f" by {record.who}" if record.who else ""
    lines = [f"{record.summary}: {record.result}, {gmt(int(record.time))} GMT{by}"]
    for step in history.steps(record, lambda time: f"{gmt(time)} GMT"):
        lines += [f"{sign} {text}" for sign, text in zip("-+", step, strict=True) if text]
    context.console.write("\n".join([*lines, ""]))


def _restore(context: Context) -> None:
    site = context.site()
    history = _history(context, site)
    record = _chosen(context, history)
    if not isinstance(record.source, Vanished):
        raise InvalidInput(f"{record.id} is a change from here. Use 'undo {record.id}'.")
    hooks = context.line.words[1:]
    vanished = history.vanished_events(record)
    events = [event for event in vanished if not hooks or event.hook in hooks]
    if not events:
        raise InvalidInput(f"{record.id} has no such hook. See 'history show {record.id}'.")
    context.apply(
        site, Restore(events), lambda change: f"Restored {count(len(change.steps), 'event')}."
    )


def _keep(context: Context) -> None:
    if words := context.line.words:
        keep_days(words[0])
    context.console.log(f"History is kept for {count(kept_days(), 'day')}.")


COMMANDS = (
    Command("history show", "Show an entry's before and after.", _show, "ID", options=SITE),
    Command(
        "history restore",
        "Put back events that vanished from the site.",
        _restore,
        "ID [HOOK...]",
        options=(*WRITE, *SITE),
        examples=("history --kind=vanished", "history restore v3 --dry-run"),
    ),
    Command("history keep", "Show or set how many days history is kept.", _keep, "[DAYS]"),
    Command(
        "history",
        "List changes made from this computer, runs, and events that vanished.",
        _list,
        options=(Option("limit", "Look at only this many of the newest.", "NUMBER"), *LIST, *SITE),
        other_options=FILTERS,
        details=f"Kinds: {', '.join(RecordKind)}. A run was started from here; an observed run is "
        f"inferred from two looks at the site. Fields: {', '.join(_FIELDS)}.",
        examples=("history --limit=20", "history --hook=backup_files", "history show 12"),
    ),
)
