"""A lock that has outlived its time is not stale while its holder may still be at work."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from cronloupe_core.base.text import duration, printable
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.locks.cron_lock import NAME as CRON_LOCK_NAME
from cronloupe_core.model.locks.lock import HOLD_OWNER, Lock, LockState

if TYPE_CHECKING:
    from cronloupe_core.model.history.run import Run

# Locks store whole seconds, by PHP's clock, and runs are dated by the database's.
_CLOCK_MARGIN = 5


def with_live_holder(
    lock: Lock, open_runs: "Sequence[Run]", events: Sequence[Event], now: float
) -> Lock:
    """Returns the lock as held or unknown if a job that has not ended may be its holder."""
    has_own_rules = lock.name == CRON_LOCK_NAME or lock.owner == HOLD_OWNER
    if lock.state is not LockState.STALE or lock.expires is None or has_own_rules:
        return lock
    for run in sorted(open_runs, key=lambda run: run.hook not in lock.jobs):
        began = f"{printable(run.hook)} began {duration(max(now - run.started, 0))} ago"
        if run.hook in lock.jobs and run.result == "running":
            reason = f"Its job {began}, and is still running."
            return replace(lock, state=LockState.HELD, reason=reason, expires=None)
        if run.hook in lock.jobs or run.started <= (lock.taken or lock.expires) + _CLOCK_MARGIN:
            reason = f"It is past its time, but {began} and has not ended. It may be the holder."
            return replace(lock, state=LockState.UNKNOWN, reason=reason)
    if lock.resumed_by and any(e.hook == lock.resumed_by and not e.paused for e in events):
        reason = f"It is past its time, but its work is unfinished: {lock.resumed_by} is scheduled."
        return replace(lock, state=LockState.UNKNOWN, reason=reason)
    return lock
