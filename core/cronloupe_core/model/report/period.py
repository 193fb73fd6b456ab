"""One site's history over a period, summed up."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, tzinfo

from cronloupe_core.base.durations import parse_duration
from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.model.companion.runs import RecordedRun, RunResult
from cronloupe_core.model.cron.dates import parse_time
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.health.finding import Report
from cronloupe_core.model.history.journal_entry import APPLIED_STATES, JournalEntry
from cronloupe_core.model.history.records import Record, RecordKind
from cronloupe_core.model.history.run import Run
from cronloupe_core.model.result import ItemState

DEFAULT_PERIOD = "7 days"
Span = tuple[float, float]


@dataclass
class JobTotals:
    hook: str
    plugin: str = ""
    runs: int = 0
    unknown: int = 0  # Runs whose ending was not seen.
    failures: int = 0
    late: int = 0
    worst_delay: float = 0
    longest: float | None = None
    last_failure: float = 0
    error: str = ""  # Of that one.
    last_success: float = 0

    @property
    def has_recovered(self) -> bool:
        return 0 < self.last_failure < self.last_success


@dataclass(frozen=True)
class QueueTotals:
    complete: int
    failed: int
    past_due: int
    failing_hooks: Sequence[tuple[str, int, str]] = ()  # With how often, and the last error.


@dataclass(frozen=True)
class SitePeriod:
    name: str
    since: float
    until: float
    url: str = ""
    zone: tzinfo = UTC
    problem: str = ""  # Why the site could not be read. Then nothing below is known.
    seen: Sequence[Span] = ()
    is_recorded: bool = False
    late_after: int = 0
    jobs: Sequence[JobTotals] = ()
    overdue: Sequence[Event] = ()  # By more than `late_after`, at the end of the period.
    changes: Sequence[Record] = ()
    vanished: Sequence[Record] = ()
    queue: QueueTotals | None = None
    health: Report = field(default_factory=lambda: Report(()))

    @property
    def share_seen(self) -> float:
        return sum(end - start for start, end in self.seen) / max(self.until - self.since, 1)

    @property
    def unseen(self) -> list[Span]:
        edges = [self.since, *(edge for span in self.seen for edge in span), self.until]
        return [(a, b) for a, b in zip(edges[::2], edges[1::2], strict=True) if b - a >= 60]


def period_start(text: str, now: float) -> float:
    """A length of time back from now, such as "7d", or a date, which is in UTC."""
    try:
        is_unix_time = text.strip().isdecimal() and len(text.strip()) > 4
        start = int(now) - parse_duration("" if is_unix_time else text, bare_unit=86400)
    except InvalidInput:
        start = parse_time(text, now, UTC)
    if not 0 <= start < int(now):
        raise InvalidInput("The period must begin in the past, as in '30 days' or '2027-01-01'.")
    return start


def merged(spans: Iterable[Span], since: float, until: float) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted((max(a, since), min(b, until)) for a, b in spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(joined[-1][1], end)
        elif start < end:
            joined.append((start, end))
    return joined


def job_totals(records: Iterable[Record], late_after: float) -> list[JobTotals]:
    """By hook. A run that was only observed counts as late if it cannot have been on time."""
    jobs: dict[str, JobTotals] = defaultdict(lambda: JobTotals(""))
    for record in sorted(records, key=lambda record: record.time):
        run = record.source
        if isinstance(run, RecordedRun):
            delay, is_success = run.lateness or 0, run.result is RunResult.RAN
            error = f"{run.result.capitalize()}. {run.explanation}".strip()
        elif isinstance(run, Run):
            delay, error = run.lateness[0] if run.lateness else 0, run.detail
            is_success = run.state == ItemState.RAN
        else:
            continue
        hook = "(cron itself)" if record.kind is RecordKind.START else run.hook
        job = jobs[hook]
        job.hook, job.plugin = hook, getattr(run, "plugin", "") or job.plugin
        job.runs += 1
        if record.has_failed:
            job.failures, job.last_failure, job.error = job.failures + 1, record.time, error
        elif is_success:
            job.last_success = record.time
        else:
            job.unknown += 1
        if delay > late_after:
            job.late, job.worst_delay = job.late + 1, max(job.worst_delay, delay)
        if run.seconds is not None:
            job.longest = max(job.longest or 0, run.seconds)
    return sorted(jobs.values(), key=lambda job: (-job.runs, job.hook))


def lasting_changes(records: Iterable[Record]) -> list[Record]:
    """Those that were made and not taken back."""
    return [
        record
        for record in records
        if isinstance(entry := record.source, JournalEntry) and entry.state in APPLIED_STATES
        if not (entry.undoes or (entry.undone_by and not entry.has_rest))
    ]
