"""`history`, and its commands that show an entry, restore events and set the retention."""

import re
from collections.abc import Callable
from operator import attrgetter
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.text import count, printable
from cronloupe_core.cli.context import Context
from cronloupe_core.cli.event_text import gmt
from cronloupe_core.cli.listing import Fields, Listing
from cronloupe_core.cli.spec import FILTERS, LIST, SITE, WRITE, Command, Option
from cronloupe_core.model.companion.runs import RecordedRun, RunFilter
from cronloupe_core.model.cron.masking import masked_text
from cronloupe_core.model.history.journal_entry import JournalEntry
from cronloupe_core.model.history.observation import Vanished
from cronloupe_core.model.history.records import Record, RecordKind
from cronloupe_core.model.history.restore import Restore
from cronloupe_core.model.history.run import Run
from cronloupe_core.operations.history import History
from cronloupe_core.store.retention import keep_days, kept_days

if TYPE_CHECKING:
    from cronloupe_core.site import Site


_Field = Callable[[Record], object]


def _run(record: Record) -> Run | None:
    return record.source if isinstance(record.source, Run) else None


def _recorded(value_of: Callable[[RecordedRun], object], otherwise: object = None) -> _Field:
    return lambda r: value_of(r.source) if isinstance(r.source, RecordedRun) else otherwise


def _either(name: str, otherwise: object) -> _Field:
    return lambda record: getattr(record.source, name) if _is_run(record) else otherwise


def _is_run(record: Record) -> bool:
    return isinstance(record.source, Run | RecordedRun)


def _lateness(record: Record, end: int) -> int | None:
    if isinstance(record.source, RecordedRun):
        return None if record.source.lateness is None else round(record.source.lateness)
    run = _run(record)
    return round(run.lateness[end]) if run and run.lateness else None


def _error(record: Record) -> str:
    if run := _run(record):
        return masked_text(run.detail) if record.has_failed else ""
    return record.source.explanation if isinstance(record.source, RecordedRun) else ""


_FIELDS: Fields[Record] = {
    "id": lambda record: record.id,
    "time_gmt": lambda record: gmt(int(record.time)),
    "kind": lambda record: record.kind.value,
    "summary": lambda record: record.summary,
    "result": lambda record: record.result,
    "who": lambda record: record.who,
    "time": lambda record: int(record.time),
    "hook": _either("hook", ""),
    "seconds": _either("seconds", None),
    "due": _either("due", None),
    "late_min": lambda record: _lateness(record, 0),
    "late_max": lambda record: _lateness(record, 1),
    "can_undo": lambda record: isinstance(record.source, JournalEntry) and record.source.can_undo,
    "error": _error,
    "plugin": _recorded(attrgetter("plugin"), ""),
    "trigger": _recorded(attrgetter("trigger"), ""),
    **{
        name: _recorded(attrgetter(name))
        for name in ("peak_memory", "queries", "query_seconds", "requests", "request_seconds")
    },
    "hosts": _recorded(lambda run: ", ".join(run.hosts), ""),
    "warnings": _recorded(attrgetter("warning_count")),
}


def _history(context: Context, site: "Site") -> History:
    return site.history(context.snapshot(site, database_only=True))


def _list(context: Context) -> None:
    limit = int(context.line.number("limit", 0)) or None

    hook, plugin, trigger, kind = (
        str(context.line.others.get(name, "")) for name in ("hook", "plugin", "trigger", "kind")
    )
    result = context.line.value("result") or ""
    chosen = RunFilter(result, hook, plugin, trigger, starts=kind == RecordKind.START)

    def read(site: "Site", _: Listing) -> tuple[list[Record], Fields[Record]]:
        history = _history(context, site)

        def hook_of(record: Record) -> object:
            """An entry of several events counts for each of their hooks."""
            return hook if hook in history.hooks_of(record) else _FIELDS["hook"](record)

        fields = {**_FIELDS, "hook": hook_of} if hook else _FIELDS
        if kind not in ("", RecordKind.RUN, RecordKind.START, RecordKind.OBSERVED, RecordKind.GAP):
            found = [each for each in history.records() if result in ("", each.result)]
            return found[:limit], fields
        return site.recorded_history().records(chosen, limit)[:limit], fields

    context.list_rows(read, ("id", "time_gmt", "kind", "summary", "result", "who"), "id")


def _chosen(context: Context, site: "Site", history: History) -> Record:
    wanted = context.line.words[0].strip().lower()
    is_recorded = re.fullmatch(r"r\d{1,18}", wanted)
    if is_recorded and (run := site.recorded_history().run(int(wanted[1:]))):
        return run
    for record in history.records():
        if record.id and record.id == wanted:
            return record
    raise InvalidInput(f"The history has no entry '{wanted}'. 'history' lists their ids.")


def _show(context: Context) -> None:
    site = context.site()
    history = _history(context, site)
    record = _chosen(context, site, history)
    by = f" by {record.who}" if record.who else ""
    lines = [f"{record.summary}: {record.result}, {gmt(int(record.time))} GMT{by}"]
    if isinstance(run := record.source, RecordedRun):
        facts = [("Plugin", printable(run.plugin)), ("Started by", run.trigger_label), *run.usage]
        facts += [("Error", run.explanation), *(("Warning", each) for each in run.warnings)]
        lines += [f"{name}: {value}" for name, value in facts if value]
    for step in history.steps(record, lambda time: f"{gmt(time)} GMT"):
        lines += [f"{sign} {text}" for sign, text in zip("-+", step, strict=True) if text]
    context.console.write("\n".join([*lines, ""]))


def _restore(context: Context) -> None:
    site = context.site()
    history = _history(context, site)
    record = _chosen(context, site, history)
    if isinstance(record.source, RecordedRun):
        raise InvalidInput(
            f"{record.id} is a run. 'history --kind=vanished' lists what can return."
        )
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
    Command(
        "history show",
        "Show a change's before and after, or a recorded run.",
        _show,
        "ID",
        options=SITE,
    ),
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
        options=(
            Option("limit", "Look at only this many of the newest.", "NUMBER"),
            Option("result", "Only this result; 'failed' is any failure of a run.", "RESULT"),
            *LIST,
            *SITE,
        ),
        other_options=FILTERS,
        details=f"Kinds: {', '.join(RecordKind)}. A run was recorded by the companion or "
        "started from here; an observed run is inferred from two looks at the site. Starts of "
        f"cron are listed with --kind=start. Fields: {', '.join(_FIELDS)}.",
        examples=(
            "history --limit=20",
            "history --hook=backup_files --result=failed",
            "history show 12",
        ),
    ),
)
