"""Which job a cron run got to last.

WordPress takes due events in the order of their times, and moves or removes each before it fires.
So a run that holds the lock is in, or died in, the last event that left its place.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from cronloupe_core.model.cron.core_hooks import CORE_HOOKS
from cronloupe_core.model.cron.event import PAUSE_SHIFT, Event
from cronloupe_core.model.history.run import Run

# How long before the first waiting event a job may have been due, and still be of the same run.
_LEAST_LEAD, _MOST_LEAD = 15 * 60, 3600
_SLACK = 2  # Between the clocks of PHP and the database.


@dataclass(frozen=True)
class LastJob:
    hooks: tuple[str, ...]  # Several where they were due in the same second.
    # True where the row shows that a run got to it while the waiting events were due already.
    proves_a_run: bool
    reason: str


@dataclass(frozen=True)
class CronRun:
    """The run that `doing_cron` was taken for. It may never have begun."""

    taken: float
    is_alive: bool | None  # None: the database does not show.
    waiting: Sequence[Event]  # Due when it took the lock, and not run yet.
    last_job: LastJob | None

    @property
    def is_proven(self) -> bool:
        return self.last_job is not None and self.last_job.proves_a_run


def last_job(
    events: Iterable[Event], waiting: Sequence[Event], taken: float, seen: Sequence[Run]
) -> LastJob | None:
    """`seen` are the latest runs in the history, the newest first."""
    stop = next((event.time for event in waiting if event.is_dated), int(taken))
    left = [
        run
        for run in seen
        if not run.is_exact and run.due and run.due <= stop and run.started >= taken
        # After a long gap between two looks, an earlier run may have taken it.
        if taken - run.earliest <= _MOST_LEAD
    ]
    if left:
        latest = max(left, key=lambda run: run.due or 0)
        has_passed = not waiting or latest.earliest >= stop
        return LastJob(
            (latest.hook,), has_passed, "It is the last event that was seen to leave the row."
        )
    longest = min(max(_LEAST_LEAD, taken - stop), _MOST_LEAD)
    leads: dict[int, list[Event]] = {}
    for event in events:
        if not event.interval or event.interval < 0 or event.problem or event.hook in CORE_HOOKS:
            continue
        time = event.time - PAUSE_SHIFT * event.paused
        # A late event keeps its phase, so its next time tells when it was due.
        lead = (stop - time) % event.interval
        if taken < time <= taken + event.interval + _SLACK and lead <= longest:
            leads.setdefault(lead, []).append(event)
    if not leads:
        return None
    last = leads[min(leads)]
    hooks = tuple(dict.fromkeys(event.hook for event in last))
    if waiting and any(_has_overtaken(event, stop, taken) for event in last):
        return LastJob(hooks, True, "It has run since the waiting events fell due.")
    reason = "Going by its next time, it is the last recurring event that left the row."
    return LastJob(hooks, False, reason)


def _has_overtaken(event: Event, stop: int, taken: float) -> bool:
    assert event.interval
    last_due = event.time - event.interval
    # One that was first scheduled just now, a whole interval ahead, looks the same.
    may_be_new = event.interval >= 3600 and taken - last_due < 120
    return last_due > stop and not may_be_new
