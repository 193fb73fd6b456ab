"""A site's history as one list, in the words that both fronts show."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from cronloupe_core.base.text import duration, printable
from cronloupe_core.model.companion.runs import RecordedRun, RowKind, seconds_text
from cronloupe_core.model.cron.event import Family
from cronloupe_core.model.history.journal_entry import JournalEntry
from cronloupe_core.model.history.observation import GAP_SECONDS, Gap, Vanished
from cronloupe_core.model.history.run import Run
from cronloupe_core.model.result import ItemState

_UNITS = ((86400, "days"), (3600, "hours"), (60, "minutes"), (1, "s"))
# How far this computer's idea of when a run began may be from the site's.
_SLACK_SECONDS = 60


class RecordKind(StrEnum):
    CHANGE = "change"
    RUN = "run"
    START = "start"
    OBSERVED = "observed"
    VANISHED = "vanished"
    GAP = "gap"


@dataclass(frozen=True)
class Record:
    kind: RecordKind
    time: float
    summary: str
    result: str
    source: JournalEntry | Run | RecordedRun | Vanished | Gap
    id: str = ""  # Only what can be undone, restored or shown in full has one.
    who: str = ""

    @property
    def has_failed(self) -> bool:
        if isinstance(self.source, RecordedRun):
            return self.source.result.is_failure
        return isinstance(self.source, Run) and self.source.state == ItemState.FAILED


def as_records(
    entries: Iterable[JournalEntry],
    runs: Iterable[Run],
    vanished: Iterable[Vanished],
    gaps: Iterable[Gap],
) -> list[Record]:
    """Newest first."""
    records = [
        *map(_change, entries),
        *map(_run, runs),
        *map(_vanished, vanished),
        *map(_gap, gaps),
    ]
    return sorted(records, key=lambda record: -record.time)


def with_recorded(
    records: Iterable[Record], runs: Sequence[RecordedRun], since: float, is_all: bool
) -> list[Record]:
    """Newest first. From `since` on, the companion's `runs` replace what was seen from here.

    Unless they are all that it has, it also has those from before the oldest of them.
    """
    times: dict[Family, list[float]] = defaultdict(list)
    for run in runs:
        times[run.family].append(run.started)
    cut = since if is_all or not runs else runs[-1].started

    def is_replaced(source: object) -> bool:
        if isinstance(source, Gap):
            return source.since >= since
        if not isinstance(source, Run) or source.time < since:
            return False
        first, last = source.earliest - _SLACK_SECONDS, source.time + _SLACK_SECONDS
        return source.time < cut or any(first <= t <= last for t in times[source.hook, source.sig])

    kept = [record for record in records if not is_replaced(record.source)]
    return sorted([*map(recorded_record, runs), *kept], key=lambda record: -record.time)


def recorded_record(run: RecordedRun) -> Record:
    kind = RecordKind.START if run.kind == RowKind.START else RecordKind.RUN
    return Record(kind, run.started, run.title, run.result.value, run, f"r{run.id}")


def _change(entry: JournalEntry) -> Record:
    undone = "undone in part" if entry.has_rest else "undone"
    result = undone if entry.undone_by else entry.state.value
    result += ", perhaps on another site of this SSH host" * entry.is_shared
    return Record(
        RecordKind.CHANGE, entry.time, entry.summary, result, entry, str(entry.id), entry.who
    )


def _run(run: Run) -> Record:
    took = f" in {seconds_text(run.seconds)}" if run.seconds is not None else ""
    result = ", ".join(filter(None, (f"{run.state}{took}" * run.is_exact, lateness_text(run))))
    kind = RecordKind.RUN if run.is_exact else RecordKind.OBSERVED
    return Record(kind, run.time, printable(run.hook), result, run)


def _vanished(found: Vanished) -> Record:
    return Record(
        RecordKind.VANISHED, found.time, found.summary, "not seen to run", found, f"v{found.id}"
    )


def _gap(gap: Gap) -> Record:
    # Just before its end, so that what was found after the gap stands above it.
    summary = f"Not watched for {duration(gap.time - gap.since)}"
    return Record(RecordKind.GAP, gap.time - 0.001, summary, "runs may be missing", gap)


def lateness_text(run: Run) -> str:
    if run.lateness is None:
        return ""
    least, most = run.lateness
    size, unit = next(each for each in _UNITS if most >= 2 * each[0] or each[0] == 1)
    low, high = round(least / size), round(most / size)
    if low == high:
        return f"{high} {unit} late" if high else "on time"
    return f"{low} to {high} {unit} late" if low else f"at most {high} {unit} late"


def timed_runs(records: Iterable[Record], hook: str) -> list[Run]:
    """A hook's runs whose lateness is known closely enough to chart, oldest first."""
    runs = (record.source for record in records if isinstance(record.source, Run))
    found = [r for r in runs if r.hook == hook and r.due and r.time - r.earliest <= GAP_SECONDS]
    return found[::-1]
