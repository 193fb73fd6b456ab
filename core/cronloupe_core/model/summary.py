"""One site in a few figures, for a list of many."""

from dataclasses import dataclass
from operator import attrgetter
from typing import TYPE_CHECKING

from cronloupe_core.model.companion.expectations import Expectation, expectations_of
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.status import Status, status
from cronloupe_core.model.locks.lock import LockState

if TYPE_CHECKING:
    from cronloupe_core.model.history.run import Run
    from cronloupe_core.model.snapshot import Snapshot

# Sites are read again more often than this, so older figures mean that one has stopped answering.
FRESH_SECONDS = 180


@dataclass(frozen=True)
class Summary:
    """As things stood when the site was read. None is a figure that could not be had."""

    events: int | None
    most_overdue: Event | None
    overdue_seconds: float
    overdue_status: Status | None
    stale_locks: int
    sees_all_locks: bool
    row_size: int
    read_at: float  # By this computer's clock.
    last_run: "Run | None" = None
    expected: tuple[Expectation, ...] = ()  # The nearest deadline first.

    def is_old(self, now: float) -> bool:
        return now - self.read_at > FRESH_SECONDS


def summarize(snapshot: "Snapshot") -> Summary:
    now = snapshot.taken
    due = (e for e in snapshot.events if e.time <= now and e.is_dated and not e.problem)
    oldest = min(() if snapshot.is_silenced else due, key=attrgetter("time"), default=None)
    return Summary(
        events=len(snapshot.events) if snapshot.knows_events else None,
        most_overdue=oldest,
        overdue_seconds=now - oldest.time if oldest else 0,
        overdue_status=status(oldest, now, snapshot.cron_disabled) if oldest else None,
        stale_locks=sum(lock.state is LockState.STALE for lock in snapshot.locks),
        sees_all_locks=not snapshot.cache.unseen_locks,
        row_size=snapshot.row_size,
        read_at=now - snapshot.clock_offset,
        last_run=snapshot.recent_runs.last if snapshot.recent_runs else None,
        expected=tuple(sorted(expectations_of(snapshot).values(), key=attrgetter("deadline"))),
    )
