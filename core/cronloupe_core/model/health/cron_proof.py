"""Evidence that something runs a site's events."""

from dataclasses import dataclass
from enum import Enum

from cronloupe_core.model.cron.core_hooks import CORE_HOOKS
from cronloupe_core.model.cron.edits import AddEvent, Draft, Edit
from cronloupe_core.model.cron.status import thresholds
from cronloupe_core.model.health.rhythm import SYSTEM_TRIGGERS, recorded_starts
from cronloupe_core.model.snapshot import Snapshot

TEST_HOOK = "cronloupe_cron_test"
# A line for every five minutes, and a minute for the events that stand before ours.
TEST_SECONDS = 6 * 60
VERIFIED_NOTE = "system cron verified"
_HOUR = 3600


def has_late_events(snapshot: Snapshot) -> bool:
    """By the measure for a system cron."""
    limit = snapshot.taken - thresholds(cron_disabled=True)[0]
    return any(e.is_dated and not e.problem and e.time < limit for e in snapshot.events)


def seconds_since_run(snapshot: Snapshot, verified_at: float = 0) -> int | None:
    """At most. None unless no event is late, and a run has left a sign in the past hour."""
    if has_late_events(snapshot):
        return None
    now = int(snapshot.taken)
    ages = (
        now - (event.time - event.interval)
        for event in snapshot.events
        if event.hook in CORE_HOOKS and event.interval and event.time > now
    )
    starts = recorded_starts(snapshot.recent_runs, *SYSTEM_TRIGGERS)
    seen = [verified_at, *(run.started for run in starts if not run.has_failed)]
    return min(
        (age for age in (*ages, *(now - int(time) for time in seen)) if 0 <= age <= _HOUR),
        default=None,
    )


@dataclass(frozen=True)
class RemoveTestEvent(Edit):
    is_automatic = True

    def apply_to(self, draft: Draft) -> str:
        for event in draft.lookup.hook(TEST_HOOK):
            draft.replace(event, None)
        return f"Remove the test event {TEST_HOOK}"


@dataclass(frozen=True)
class AddTestEvent(Edit):
    """It has no callback. It recurs, because a one-off that has gone may only have been lost."""

    is_automatic = True

    def apply_to(self, draft: Draft) -> str:
        RemoveTestEvent().apply_to(draft)
        AddEvent(TEST_HOOK, int(draft.now), "daily").apply_to(draft)
        return f"Add the test event {TEST_HOOK}"


class Proof(Enum):
    """What has become of the test event."""

    WAITING = "The test event has not fired: nothing is running this site's events."
    LOST = "The test event was removed before it was seen to fire. Test again."
    BY_SYSTEM_CRON = "The test event fired while DISABLE_WP_CRON is set: the system cron works."
    BY_ANYONE = (
        "The test event fired. Unless DISABLE_WP_CRON is set, a visit may have started that run."
    )

    @property
    def has_fired(self) -> bool:
        return self in (Proof.BY_SYSTEM_CRON, Proof.BY_ANYONE)


def proof_in(snapshot: Snapshot) -> Proof:
    times = [e.time for e in snapshot.readable_events() if e.hook == TEST_HOOK and not e.paused]
    if not times:
        return Proof.LOST
    if min(times) < snapshot.taken + _HOUR:
        return Proof.WAITING
    return Proof.BY_SYSTEM_CRON if snapshot.cron_disabled else Proof.BY_ANYONE
