"""A site's history as one list, in the words that both fronts show."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from cronloupe_core.base.durations import seconds_text
from cronloupe_core.base.text import duration
from cronloupe_core.model.history.change_line import ChangeLine
from cronloupe_core.model.history.journal_entry import JournalEntry
from cronloupe_core.model.history.observation import GAP_SECONDS, Gap, Span, Vanished
from cronloupe_core.model.history.run import RowKind, Run, RunSource

_UNITS = ((86400, "days"), (3600, "hours"), (60, "minutes"), (1, "s"))
# How far this computer's idea of when a run began may be from the site's.
_SLACK_SECONDS = 60


class HistoryKind(StrEnum):
    CHANGE = "change"
    RUN = "run"
    START = "start"
    OBSERVED = "observed"
    VANISHED = "vanished"
    GAP = "gap"


class HistoryEntry(NamedTuple):
    kind: HistoryKind
    time: float
    summary: str
    result: str
    source: JournalEntry | ChangeLine | Run | Vanished | Gap
    id: str = ""  # Only what can be undone, restored or shown in full has one.
    who: str = ""

    @property
    def run(self) -> Run | None:
        return self.source if isinstance(self.source, Run) else None

    @property
    def note(self) -> str:
        return self.source.note if isinstance(self.source, JournalEntry | ChangeLine) else ""

    @property
    def has_failed(self) -> bool:
        return isinstance(self.source, Run) and self.source.has_failed


def as_entries(
    changes: Iterable[JournalEntry | ChangeLine],
    runs: Iterable[Run],
    vanished: Iterable[Vanished],
    gaps: Iterable[Gap],
) -> list[HistoryEntry]:
    """Returns them as one list, newest first."""
    entries = [
        *map(_change, changes),
        *map(run_entry, runs),
        *map(_vanished, vanished),
        *map(_gap, gaps),
    ]
    return sorted(entries, key=lambda entry: -entry.time)


def with_recorded(
    entries: Iterable[HistoryEntry], runs: Iterable[Run], spans: Sequence[Span]
) -> Iterator[HistoryEntry]:
    """Where the companion was recording, its `runs` replace what was seen from here.

    Both lists are newest first, and so is the result.
    """

    def is_replaced(source: object) -> bool:
        if isinstance(source, Gap):
            return source.since >= spans[0][0]
        return isinstance(source, Run) and any(
            since <= source.started and source.earliest <= until + _SLACK_SECONDS
            for since, until in spans
        )

    kept = (entry for entry in entries if not is_replaced(entry.source))
    return heapq.merge(map(run_entry, runs), kept, key=lambda entry: -entry.time)


def run_entry(run: Run) -> HistoryEntry:
    if run.source is RunSource.RECORDED:
        kind = HistoryKind.START if run.kind == RowKind.START else HistoryKind.RUN
        return HistoryEntry(kind, run.started, run.title, run.result.value, run, f"r{run.id}")
    took = f" in {seconds_text(run.seconds)}" if run.seconds is not None else ""
    result = ", ".join(filter(None, (f"{run.result}{took}" * run.is_exact, lateness_text(run))))
    kind = HistoryKind.RUN if run.is_exact else HistoryKind.OBSERVED
    return HistoryEntry(kind, run.started, run.title, result, run)


def _change(entry: JournalEntry | ChangeLine) -> HistoryEntry:
    if isinstance(entry, ChangeLine):
        facts = (entry.time, entry.what, "made elsewhere", entry, f"c{entry.id}", entry.by)
        return HistoryEntry(HistoryKind.CHANGE, *facts)
    undone = "undone in part" if entry.has_rest else "undone"
    result = undone if entry.undone_by else entry.state.value
    result += ", perhaps on another site of this SSH host" * entry.is_shared
    return HistoryEntry(
        HistoryKind.CHANGE, entry.time, entry.summary, result, entry, str(entry.id), entry.who
    )


def _vanished(found: Vanished) -> HistoryEntry:
    return HistoryEntry(
        HistoryKind.VANISHED, found.time, found.summary, "not seen to run", found, f"v{found.id}"
    )


def _gap(gap: Gap) -> HistoryEntry:
    # Just before its end, so that what was found after the gap stands above it.
    summary = f"Not watched for {duration(gap.time - gap.since)}"
    return HistoryEntry(HistoryKind.GAP, gap.time - 0.001, summary, "runs may be missing", gap)


def lateness_text(run: Run) -> str:
    least, most = run.lateness, run.most_lateness
    if least is None or most is None:
        return ""
    size, unit = next(each for each in _UNITS if most >= 2 * each[0] or each[0] == 1)
    low, high = round(least / size), round(most / size)
    if low == high:
        return f"{high} {unit} late" if high else "on time"
    return f"{low} to {high} {unit} late" if low else f"at most {high} {unit} late"


def timed_runs(entries: Iterable[HistoryEntry], hook: str) -> list[Run]:
    """A hook's runs whose lateness is known closely enough to chart, oldest first."""
    runs = (entry.source for entry in entries if isinstance(entry.source, Run))
    found = [r for r in runs if r.hook == hook and r.due and r.started - r.earliest <= GAP_SECONDS]
    return found[::-1]
