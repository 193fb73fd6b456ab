"""History's table, and what the inspector says of a row."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from cronloupe_core.base.durations import seconds_text
from cronloupe_core.base.text import printable
from cronloupe_core.model.history.change_line import ChangeLine
from cronloupe_core.model.history.entries import HistoryEntry, HistoryKind, lateness_text
from cronloupe_core.model.history.evidence import Evidence
from cronloupe_core.model.history.journal_entry import JournalEntry
from cronloupe_core.model.history.observation import Gap, Vanished
from cronloupe_core.model.history.run import Run, RunSource
from cronloupe_core.operations.history import History
from cronloupe_gui.kit.clock import clock
from cronloupe_gui.kit.columns import Column, Filter, TableSpec
from cronloupe_gui.kit.inspector import Details, Part, Prose, Title
from cronloupe_gui.kit.pill import Pill
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.shell.run_words import durations_chart, run_parts
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import SITE_COLUMN

_MOST_STEPS = 20
_SAME_DAY_SECONDS = 12 * 3600
_PILLS = {
    HistoryKind.CHANGE: Pill("Change", Tone.INFO, "edit"),
    HistoryKind.RUN: Pill("Run", Tone.GOOD, "run"),
    HistoryKind.START: Pill("Start", Tone.MUTED, "bolt"),
    HistoryKind.OBSERVED: Pill("Seen to run", Tone.MUTED, "clock"),
    HistoryKind.VANISHED: Pill("Vanished", Tone.WARNING),
    HistoryKind.GAP: Pill("Gap", Tone.MUTED, "unknown"),
}
_OBSERVED = (
    "The event was due, and then it was gone or set for its next run. Only the companion plugin "
    "records the exact time, and whether the job worked. A one-off that someone deleted while it "
    "was due looks the same."
)
_VANISHED = (
    "These were not seen to run, and were not removed from here. Plugins remove their own events; "
    "a damaged row or a restored backup loses them."
)
_GAP = "Cronloupe was closed, or could not reach the site. Runs in this time may be missing."


class HistoryRow(NamedTuple):
    session: Session
    entry: HistoryEntry
    history: History

    def exact(self, time: float) -> str:
        return clock.exact(int(time), self.session.zone)


def _pill(row: HistoryRow) -> Pill:
    source, pill = row.entry.source, _PILLS[row.entry.kind]
    if row.entry.has_failed:
        return Pill("Failed", Tone.BAD)
    if isinstance(source, Run) and source.details.all_requests_failed:
        return Pill(pill.word, Tone.WARNING)
    is_open = isinstance(source, Run) and source.result.is_open
    return Pill(pill.word, Tone.INFO, "clock") if is_open else pill


def _what(row: HistoryRow) -> str:
    return row.entry.summary + (f": “{note}”" if (note := row.entry.note) else "")


def _result(row: HistoryRow) -> str:
    run = row.entry.source
    if isinstance(run, ChangeLine):
        return f"by {run.by}"
    if isinstance(run, Run) and not run.is_exact:
        first, last = (
            clock.labelled(t, row.session.zone, "%H:%M") for t in (run.earliest, run.started)
        )
        when = f"at {last}" if first == last else f"between {first.split()[0]} and {last}"
        if run.started - run.earliest > _SAME_DAY_SECONDS:
            when = f"between {row.exact(run.earliest)} and {row.exact(run.started)}"
        return ", ".join(filter(None, (f"ran {when}", row.entry.result)))
    if not isinstance(run, Run) or run.source is not RunSource.RECORDED:
        return row.entry.result
    if run.details.all_requests_failed and not run.has_failed:
        return run.failure
    if run.result.is_open and run.details.waiting_for:
        return f"{run.result}, waiting for {run.details.waiting_for}"
    if run.has_succeeded and run.seconds is not None:
        return f"ran in {seconds_text(run.seconds)}"
    return f"{run.result}: {error}" if (error := run.error) else run.result.value


def _result_order(row: HistoryRow) -> tuple[str, float]:
    source = row.entry.source
    if isinstance(source, Run):
        return source.result.value, source.seconds or 0
    return row.entry.result, 0


def _who(row: HistoryRow) -> str:
    source = row.entry.source
    return source.trigger_label if isinstance(source, Run) else row.entry.who


def _plugin(row: HistoryRow) -> str:
    return row.entry.source.plugin if isinstance(row.entry.source, Run) else ""


def _time(row: HistoryRow) -> str:
    snapshot = row.session.snapshot
    return clock.short(row.entry.time, row.session.zone, snapshot.taken if snapshot else 0)


def _key(row: HistoryRow) -> tuple[object, ...]:
    return row.session, row.entry.id or row.entry.source


SPEC: TableSpec[HistoryRow] = TableSpec(
    "record",
    [
        Column(
            "Time", _time, 160, lambda row: row.entry.time, lambda row: row.exact(row.entry.time)
        ),
        SITE_COLUMN,
        Column("Kind", _pill, 116, leads=True),
        Column("What", _what, 170, grow=3, leads=True),
        Column("Result", _result, 180, _result_order, grow=3, tone=Tone.MUTED),
        Column("Plugin", _plugin, 150, grow=1, tone=Tone.MUTED),
        Column("Who", _who, 90, grow=1, tone=Tone.MUTED),
    ],
    _key,
    [
        Filter("Changes", lambda row: row.entry.kind is HistoryKind.CHANGE),
        Filter("Runs", lambda row: row.entry.kind is HistoryKind.RUN),
        Filter("Seen to run", lambda row: row.entry.kind is HistoryKind.OBSERVED),
        Filter("Vanished", lambda row: row.entry.kind is HistoryKind.VANISHED),
        Filter("Gaps", lambda row: row.entry.kind is HistoryKind.GAP),
    ],
    sort_by="Time",
    descending=True,
)


def describe_entry(row: HistoryRow, evidence: Sequence[Evidence] | None) -> Iterator[Part]:
    entry, source = row.entry, row.entry.source
    yield Title(entry.summary, [_pill(row)])
    match source:
        case JournalEntry() | ChangeLine():
            facts = [("When", row.exact(source.time)), ("Who", entry.who), ("Result", entry.result)]
            if isinstance(source, JournalEntry):
                yield Details("", [*facts, ("Number", entry.id)])
            else:
                yield Details("", [*facts, ("Hooks", printable(", ".join(source.hooks)) or "None")])
            if entry.note:
                yield Prose("Note", entry.note)
        case Run(source=RunSource.OBSERVED):
            yield Details("", _observed_facts(row, source))
            yield Prose("", _OBSERVED, Tone.MUTED)
        case Run() if snapshot := row.session.snapshot:
            yield from run_parts(source, snapshot, evidence=evidence)
            recent = snapshot.recent_runs
            yield from durations_chart(recent.by_hook.get(source.hook, ()) if recent else ())
        case Vanished() | Gap():
            yield Details("", [("From", row.exact(source.since)), ("To", row.exact(source.time))])
            yield Prose("", _GAP if isinstance(source, Gap) else _VANISHED, Tone.MUTED)
    steps = list(islice(row.history.steps(entry, row.exact), _MOST_STEPS + 1))
    for heading, side in zip(("Before", "After"), zip(*steps, strict=True), strict=False):
        yield Prose(heading, _lines(side))


def _observed_facts(row: HistoryRow, run: Run) -> list[tuple[str, str]]:
    return [
        ("Due", row.exact(run.due or 0)),
        ("Ran after", row.exact(run.earliest)),
        ("Ran before", row.exact(run.started)),
        ("Lateness", lateness_text(run)),
    ]


def _lines(texts: Sequence[str]) -> str:
    shown = [text for text in texts[:_MOST_STEPS] if text]
    more = ["And more…"] if shown and len(texts) > _MOST_STEPS else []
    return "\n\n".join([*shown, *more]) or "Nothing"
