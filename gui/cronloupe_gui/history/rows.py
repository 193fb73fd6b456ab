"""History's table, and what the inspector says of a row."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from cronloupe_core.model.companion.runs import RecordedRun, RunResult, seconds_text
from cronloupe_core.model.history.journal_entry import JournalEntry
from cronloupe_core.model.history.observation import Gap, Vanished
from cronloupe_core.model.history.records import Record, RecordKind, lateness_text
from cronloupe_core.model.history.run import Run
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
    RecordKind.CHANGE: Pill("Change", Tone.INFO, "edit"),
    RecordKind.RUN: Pill("Run", Tone.GOOD, "run"),
    RecordKind.START: Pill("Start", Tone.MUTED, "bolt"),
    RecordKind.OBSERVED: Pill("Seen to run", Tone.MUTED, "clock"),
    RecordKind.VANISHED: Pill("Vanished", Tone.WARNING),
    RecordKind.GAP: Pill("Gap", Tone.MUTED, "unknown"),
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
    record: Record
    history: History

    def exact(self, time: float) -> str:
        return clock.exact(int(time), self.session.zone)


def _pill(row: HistoryRow) -> Pill:
    source, pill = row.record.source, _PILLS[row.record.kind]
    if row.record.has_failed:
        return Pill("Failed", Tone.BAD)
    is_open = isinstance(source, RecordedRun) and source.result.is_open
    return Pill(pill.word, Tone.INFO, "clock") if is_open else pill


def _result(row: HistoryRow) -> str:
    run = row.record.source
    if isinstance(run, Run) and not run.is_exact:
        first, last = (
            clock.labelled(t, row.session.zone, "%H:%M") for t in (run.earliest, run.time)
        )
        when = f"at {last}" if first == last else f"between {first.split()[0]} and {last}"
        if run.time - run.earliest > _SAME_DAY_SECONDS:
            when = f"between {row.exact(run.earliest)} and {row.exact(run.time)}"
        return ", ".join(filter(None, (f"ran {when}", row.record.result)))
    if not isinstance(run, RecordedRun):
        return row.record.result
    if run.result is RunResult.RAN and run.seconds is not None:
        return f"ran in {seconds_text(run.seconds)}"
    return f"{run.result}: {error}" if (error := run.error) else run.result.value


def _seconds(row: HistoryRow) -> tuple[str, float]:
    source = row.record.source
    if isinstance(source, RecordedRun):
        return source.result.value, source.seconds or 0
    return row.record.result, 0


def _who(row: HistoryRow) -> str:
    source = row.record.source
    return source.trigger_label if isinstance(source, RecordedRun) else row.record.who


def _plugin(row: HistoryRow) -> str:
    return row.record.source.plugin if isinstance(row.record.source, RecordedRun) else ""


def _time(row: HistoryRow) -> str:
    snapshot = row.session.snapshot
    return clock.short(row.record.time, row.session.zone, snapshot.taken if snapshot else 0)


def _key(row: HistoryRow) -> tuple[object, ...]:
    record = row.record
    return row.session, record.id or record.source


SPEC: TableSpec[HistoryRow] = TableSpec(
    "record",
    [
        Column(
            "Time", _time, 160, lambda row: row.record.time, lambda row: row.exact(row.record.time)
        ),
        SITE_COLUMN,
        Column("Kind", _pill, 116),
        Column("What", lambda row: row.record.summary, 170, grow=3, leads=True),
        Column("Result", _result, 150, _seconds, grow=3, tone=Tone.MUTED),
        Column("Plugin", _plugin, 100, grow=1, tone=Tone.MUTED),
        Column("Who", _who, 90, grow=1, tone=Tone.MUTED),
    ],
    _key,
    [
        Filter("Changes", lambda row: row.record.kind is RecordKind.CHANGE),
        Filter("Runs", lambda row: row.record.kind is RecordKind.RUN),
        Filter("Seen to run", lambda row: row.record.kind is RecordKind.OBSERVED),
        Filter("Vanished", lambda row: row.record.kind is RecordKind.VANISHED),
        Filter("Gaps", lambda row: row.record.kind is RecordKind.GAP),
    ],
    sort_by="Time",
    descending=True,
)


def describe_record(row: HistoryRow) -> Iterator[Part]:
    record, source = row.record, row.record.source
    yield Title(record.summary, [_pill(row)])
    match source:
        case JournalEntry():
            facts = [("When", row.exact(source.time)), ("Who", source.who)]
            yield Details("", [*facts, ("Result", record.result), ("Number", record.id)])
        case RecordedRun():
            yield from run_parts(source, row.session.zone)
            recent = snapshot.recent_runs if (snapshot := row.session.snapshot) else None
            yield from durations_chart(recent.by_hook.get(source.hook, ()) if recent else ())
        case Run():
            yield Details("", _run_facts(row, source))
            if note := source.detail if source.is_exact else _OBSERVED:
                yield Prose("", note, Tone.MUTED)
        case Vanished() | Gap():
            yield Details("", [("From", row.exact(source.since)), ("To", row.exact(source.time))])
            yield Prose("", _GAP if isinstance(source, Gap) else _VANISHED, Tone.MUTED)
    steps = list(islice(row.history.steps(record, row.exact), _MOST_STEPS + 1))
    for heading, side in zip(("Before", "After"), zip(*steps, strict=True), strict=False):
        yield Prose(heading, _lines(side))


def _run_facts(row: HistoryRow, run: Run) -> list[tuple[str, str]]:
    if run.is_logged:
        return [("Ended", row.exact(run.time)), ("Result", run.state)]
    began = [("Began", row.exact(run.time)), ("Result", run.state)]
    between = [("Ran after", row.exact(run.earliest)), ("Ran before", row.exact(run.time))]
    pairs = [
        ("Due", row.exact(run.due) if run.due else "It was run ahead of its time"),
        *(began if run.is_exact else between),
        ("Lateness", lateness_text(run)),
        ("Took", "" if run.seconds is None else seconds_text(run.seconds)),
    ]
    return [pair for pair in pairs if pair[1]]


def _lines(texts: Sequence[str]) -> str:
    shown = [text for text in texts[:_MOST_STEPS] if text]
    more = ["And more…"] if shown and len(texts) > _MOST_STEPS else []
    return "\n\n".join([*shown, *more]) or "Nothing"
