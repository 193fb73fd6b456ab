"""A site's history as one list, in the words that both fronts show."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from cronloupe_core.store.journal import Journal, JournalEntry
from cronloupe_core.store.runs import Run, RunLog
from cronloupe_core.store.sightings import GAP_SECONDS, Gap, Sightings, Vanished
from cronloupe_core.text import duration, printable

_UNITS = ((86400, "days"), (3600, "hours"), (60, "minutes"), (1, "s"))


class Kind(StrEnum):
    CHANGE = "change"
    RUN = "run"
    OBSERVED = "observed"
    VANISHED = "vanished"
    GAP = "gap"


@dataclass(frozen=True)
class Record:
    kind: Kind
    time: float
    summary: str
    result: str
    source: JournalEntry | Run | Vanished | Gap
    id: str = ""  # Only what can be undone or restored has one.
    who: str = ""


def read_records(journal: Journal, most_runs: int = -1) -> list[Record]:
    """Newest first."""
    sightings = Sightings(journal.site)
    records = [
        *map(_change, journal.entries()),
        *map(_run, RunLog(journal.site).runs(most_runs)),
        *map(_vanished, sightings.vanished()),
        *map(_gap, sightings.gaps()),
    ]
    return sorted(records, key=lambda record: -record.time)


def _change(entry: JournalEntry) -> Record:
    result = "undone" if entry.undone_by else entry.state.value
    return Record(Kind.CHANGE, entry.time, entry.summary, result, entry, str(entry.id), entry.who)


def _run(run: Run) -> Record:
    took = f" in {seconds_text(run.seconds)}" if run.seconds is not None else ""
    result = ", ".join(filter(None, (f"{run.state}{took}" * run.is_exact, lateness_text(run))))
    kind = Kind.RUN if run.is_exact else Kind.OBSERVED
    return Record(kind, run.time, printable(run.hook), result, run)


def _vanished(found: Vanished) -> Record:
    return Record(
        Kind.VANISHED, found.time, found.summary, "not seen to run", found, f"v{found.id}"
    )


def _gap(gap: Gap) -> Record:
    # Just before its end, so that what was found after the gap stands above it.
    summary = f"Not watched for {duration(gap.time - gap.since)}"
    return Record(Kind.GAP, gap.time - 0.001, summary, "runs may be missing", gap)


def seconds_text(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds < 60 else duration(seconds)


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
