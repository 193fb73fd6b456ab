"""`history`, and its commands that show an entry, restore events and set the retention."""

import re
from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.text import count, printable
from cronloupe_core.cli.context import Context
from cronloupe_core.cli.event_text import gmt
from cronloupe_core.cli.listing import Fields, Listing
from cronloupe_core.cli.spec import FILTERS, LIST, SITE, WRITE, Command, Option
from cronloupe_core.model.history.entries import HistoryEntry, HistoryKind
from cronloupe_core.model.history.evidence import evidence_lines
from cronloupe_core.model.history.journal_entry import JournalEntry
from cronloupe_core.model.history.observation import Vanished
from cronloupe_core.model.history.restore import Restore
from cronloupe_core.model.history.run import Run
from cronloupe_core.model.history.run_filter import RunFilter
from cronloupe_core.operations.history import History
from cronloupe_core.store.retention import keep_days, kept_days

if TYPE_CHECKING:
    from cronloupe_core.site import Site


def _of_run(
    value_of: Callable[[Run], object], otherwise: object = None
) -> Callable[[HistoryEntry], object]:
    return lambda entry: value_of(entry.source) if isinstance(entry.source, Run) else otherwise


def _rounded(seconds: float | None) -> int | None:
    return None if seconds is None else round(seconds)


_FIELDS: Fields[HistoryEntry] = {
    "id": lambda entry: entry.id,
    "time_gmt": lambda entry: gmt(int(entry.time)),
    "kind": lambda entry: entry.kind.value,
    "summary": lambda entry: entry.summary,
    "result": lambda entry: entry.result,
    "who": lambda entry: entry.who,
    "note": lambda entry: entry.note,
    "time": lambda entry: int(entry.time),
    "hook": _of_run(attrgetter("hook"), ""),
    "seconds": _of_run(attrgetter("seconds")),
    "due": _of_run(attrgetter("due")),
    "late_min": _of_run(lambda run: _rounded(run.lateness)),
    "late_max": _of_run(lambda run: _rounded(run.most_lateness)),
    "can_undo": lambda entry: isinstance(entry.source, JournalEntry) and entry.source.can_undo,
    "error": _of_run(lambda run: run.explanation * run.has_failed or run.failure, ""),
    "plugin": _of_run(attrgetter("plugin"), ""),
    "trigger": _of_run(attrgetter("trigger"), ""),
    **{
        name: _of_run(attrgetter(name))
        for name in ("peak_memory", "queries", "query_seconds", "requests", "request_seconds")
    },
    "hosts": _of_run(lambda run: ", ".join(run.hosts), ""),
    "warnings": _of_run(attrgetter("warning_count")),
}


def _history(context: Context, site: "Site") -> History:
    return site.history(context.snapshot(site, database_only=True))


def _list(context: Context) -> None:
    limit = int(context.line.number("limit", 0)) or None

    hook, plugin, trigger, kind = (
        str(context.line.others.get(name, "")) for name in ("hook", "plugin", "trigger", "kind")
    )
    result = context.line.value("result") or ""
    chosen = RunFilter(result, hook, plugin, trigger, starts=kind == HistoryKind.START)

    def read(site: "Site", _: Listing) -> tuple[Iterable[HistoryEntry], Fields[HistoryEntry]]:
        history = _history(context, site)
        # The filter has matched the hook already, also against each event of a change.
        fields = {**_FIELDS, "hook": lambda _: hook} if hook else _FIELDS
        if kind in (HistoryKind.CHANGE, HistoryKind.VANISHED):
            found = [each for each in history.entries() if history.is_chosen(each, chosen)]
            return found[:limit], fields
        return site.run_history().entries(chosen, limit), fields

    context.list_rows(read, ("id", "time_gmt", "kind", "summary", "result", "who"), "id")


def _chosen(context: Context, site: "Site", history: History) -> HistoryEntry:
    wanted = context.line.words[0].strip().lower()
    is_recorded = re.fullmatch(r"r\d{1,18}", wanted)
    if is_recorded and (run := site.run_history().recorded(int(wanted[1:]))):
        return run
    for entry in history.entries():
        if entry.id and entry.id == wanted:
            return entry
    raise InvalidInput(f"The history has no entry '{wanted}'. 'history' lists their ids.")


def _show(context: Context) -> None:
    site = context.site()
    history = _history(context, site)
    entry = _chosen(context, site, history)
    by = f" by {entry.who}" if entry.who else ""
    lines = [f"{entry.summary}: {entry.result}, {gmt(int(entry.time))} GMT{by}"]
    lines += [f"Note: {entry.note}"] if entry.note else []
    if isinstance(run := entry.source, Run):
        facts = [("Plugin", printable(run.plugin)), ("Started by", run.trigger_label), *run.usage]
        facts += [("Error", run.explanation if run.has_failed else run.failure)]
        lines += [f"{name}: {value}" for name, value in facts if value]
        lines += evidence_lines(site.run_history().evidence(run))
    for step in history.steps(entry, lambda time: f"{gmt(time)} GMT"):
        lines += [f"{sign} {text}" for sign, text in zip("-+", step, strict=True) if text]
    context.console.write("\n".join([*lines, ""]))


def _restore(context: Context) -> None:
    site = context.site()
    history = _history(context, site)
    entry = _chosen(context, site, history)
    if isinstance(entry.source, Run):
        raise InvalidInput(f"{entry.id} is a run. 'history --kind=vanished' lists what can return.")
    if not isinstance(entry.source, Vanished):
        raise InvalidInput(f"{entry.id} is a change. Use 'undo' on the computer that made it.")
    hooks = context.line.words[1:]
    vanished = history.vanished_events(entry)
    events = [event for event in vanished if not hooks or event.hook in hooks]
    if not events:
        raise InvalidInput(f"{entry.id} has no such hook. See 'history show {entry.id}'.")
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
        "Show a change's before and after, or a run's evidence.",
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
        "List your own and colleagues' changes, runs, and events that vanished.",
        _list,
        options=(
            Option("limit", "Look at only this many of the newest.", "NUMBER"),
            Option("result", "Only this result; 'failed' is any failure of a run.", "RESULT"),
            *LIST,
            *SITE,
        ),
        other_options=FILTERS,
        details=f"Kinds: {', '.join(HistoryKind)}. A run was recorded by the companion or "
        "started from here; an observed run is inferred from two looks at the site. Starts of "
        f"cron are listed with --kind=start. Fields: {', '.join(_FIELDS)}.",
        examples=(
            "history --limit=20",
            "history --hook=backup_files --result=failed",
            "history show 12",
        ),
    ),
)
