"""What each job did on each day. The companion keeps these summaries for 13 months."""

from collections.abc import Iterable
from typing import NamedTuple

from cronloupe_core.model.history.run import RowKind, Run

DAY = 86400
# A run that begins this long after its time counts as late.
LATE_SECONDS = 3600
_SUMS = {"runs", "failures", "request_failures", "late", "seconds", "queries", "requests"}


class JobDay(NamedTuple):
    """The runs of one hook that began on one day in UTC."""

    kind: str
    hook: str
    plugin: str
    day: int
    runs: int = 0
    failures: int = 0
    request_failures: int = 0  # Other runs, in which every outside request failed.
    late: int = 0
    worst_delay: float = 0
    seconds: float = 0
    longest: float = 0
    queries: int = 0
    requests: int = 0
    peak_memory: int = 0
    last_run: float = 0
    last_success: float = 0  # When it ended. 0 if there was none.


def day_start(time: float) -> int:
    return int(time // DAY * DAY)


def added(one: JobDay, other: JobDay) -> JobDay:
    """Returns the figures of both together, under the name and day of the first."""
    figures = zip(JobDay._fields[4:], one[4:], other[4:], strict=True)
    return JobDay._make([*one[:4], *(a + b if n in _SUMS else max(a, b) for n, a, b in figures)])


def summarised(runs: Iterable[Run]) -> list[JobDay]:
    """Sums runs as the companion does, for runs that are in none of its summaries."""
    days: dict[tuple[str, str, int], JobDay] = {}
    for run in runs:
        if run.kind in (RowKind.JOB, RowKind.ACTION) and not run.result.is_open:
            key, day = (run.kind, run.hook, day_start(run.started)), _as_day(run)
            days[key] = added(days[key], day) if key in days else day
    return list(days.values())


def _as_day(run: Run) -> JobDay:
    delay, seconds = run.lateness or 0, run.seconds or 0
    return JobDay(
        run.kind,
        run.hook,
        run.plugin,
        day_start(run.started),
        runs=1,
        failures=int(run.has_failed),
        request_failures=int(run.details.all_requests_failed and not run.has_failed),
        late=int(delay > LATE_SECONDS),
        worst_delay=delay,
        seconds=seconds,
        longest=seconds,
        queries=run.queries or 0,
        requests=run.requests or 0,
        peak_memory=run.peak_memory or 0,
        last_run=run.started,
        last_success=(run.started + seconds) * run.has_succeeded,
    )
