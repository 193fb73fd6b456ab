"""A site's state in two or three words, for the sidebar."""

from __future__ import annotations

from typing import TYPE_CHECKING

from cronloupe_core.cron.status import Status, status
from cronloupe_core.locks.lock import LockState
from cronloupe_core.text import count
from cronloupe_gui.kit.pill import Pill
from cronloupe_gui.kit.theme import Tone

if TYPE_CHECKING:
    from cronloupe_core.snapshot import Snapshot


def condition(snapshot: Snapshot) -> Pill:
    if snapshot.row_error:
        return Pill("Cron row unreadable", Tone.BAD)
    now, events = snapshot.now(), snapshot.events
    if any(event.problem for event in events):
        return Pill("Damaged events", Tone.BAD)
    due = (event for event in events if event.time <= now)
    missed = sum(status(event, now, snapshot.cron_disabled) is Status.MISSED for event in due)
    if missed:
        return Pill(count(missed, "missed event"), Tone.WARNING)
    if stale := sum(lock.state is LockState.STALE for lock in snapshot.locks):
        return Pill(count(stale, "stale lock"), Tone.WARNING)
    return Pill(count(len(events), "event"), Tone.GOOD)
