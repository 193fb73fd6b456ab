"""What successive looks at a site's events show, which no single look can.

`remembered` takes the memory of the last look and returns that of the present one. All of it can
be stored as JSON.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from cronloupe_core.model.cron.event import Event

PERSISTENT = 3  # What happens so many times in a row is no accident.
_HELPER_SECONDS = 3600  # An event that plugins add beside a task recurs more often than this.
_SLACK = 60  # A system cron may run a job by its name a moment before it is due.


class Trail(NamedTuple):
    """How the time of one event has moved."""

    sig: str
    time: int
    seen: int  # When it was first seen at that time or, once it is gone, last seen.
    born: int  # When it was first seen at all.
    ran: int = 0  # Its latest run began at this time or later.
    promised: int = 0  # The time from which it was first put off, since it last ran.
    put_off: int = 0  # How often that has happened.
    in_a_row: int = 0  # How many looks in a row have found it put off.
    early: int = 0  # How often it was found due again long before its interval had passed.
    passed_over: int = 0  # How many cron runs have ended since it fell due.
    is_gone: bool = False
    is_in_phase: bool = False  # The last look found it where it was, or whole intervals on.


class Memory(NamedTuple):
    first_look: int = 0
    last_look: int = 0
    trails: Mapping[str, Trail] = {}  # By `trail_key`.
    last_run: int = 0  # Cron has run a job at this time or later.
    unloadable_since: int = 0
    idle_since: int = 0  # Since when events had waited for cron at the last look, or 0.
    waits: Sequence[Sequence[int]] = ()  # The longest that a start ended: when, and how long.
    starts: Sequence[Sequence[int]] = ()  # The two looks around each of the latest starts.
    held: int = 0  # When cron was last seen on hold.
    lock: float = 0  # When the last run that was seen to end had taken the cron lock.
    first_in_line: str = ""
    fruitless_starts: int = 0  # Runs that ended while the same event stood first in line.

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Memory":
        memory = cls(**{name: stored[name] for name in cls._fields if name in stored})
        return memory._replace(trails={key: Trail(*each) for key, each in memory.trails.items()})

    def is_new(self, trail: Trail) -> bool:
        """Whether the event was seen to be added."""
        return trail.born > self.first_look


def trail_key(event: Event) -> str:
    """Each recurring event has a trail, and so has the earliest one-off of each hook."""
    return f"{event.sig if event.schedule else ''} {event.hook}"


def followed(
    trail: Trail | None,
    event: Event,
    memory: Memory,
    now: int,
    has_run: Callable[[Event, float], bool | None],
) -> Trail:
    """`has_run` says whether the event has run since a time, or None where nothing records that."""
    if not trail or trail.is_gone:
        return Trail(event.sig, event.time, now, now)
    if trail.sig != event.sig:
        return Trail(event.sig, event.time, now, now, memory.last_look * (trail.time <= now))
    if event.time == trail.time:
        return trail._replace(
            in_a_row=trail.in_a_row * (trail.in_a_row >= PERSISTENT), is_in_phase=True
        )
    step, interval = event.time - trail.time, event.interval or 1
    is_in_phase = step % interval == 0
    moved = trail._replace(time=event.time, seen=now, passed_over=0, is_in_phase=is_in_phase)
    if not is_in_phase and interval < _HELPER_SECONDS and memory.is_new(trail):
        moved = moved._replace(born=now)  # Its plugin has ended it and added it again.
    ran = recorded = has_run(event, min(trail.seen, trail.time))
    if recorded is None and not event.schedule:
        ran = trail.time <= now
    elif recorded is None:
        # A run moves a due event by whole intervals, and a job that schedules itself by about one.
        is_run = is_in_phase or step >= interval / 2
        if trail.put_off >= PERSISTENT:  # One move by whole intervals may be chance.
            is_run = is_in_phase and trail.is_in_phase
        ran = trail.time <= now + _SLACK and step > 0 and is_run
    if ran:
        last_due = event.time - event.interval if event.interval else trail.time
        began = max(min(last_due, now), memory.last_look)
        return moved._replace(ran=began, promised=0, put_off=0, in_a_row=0)
    if recorded is None and event.schedule and event.time <= now:
        return moved if trail.put_off >= 2 else moved._replace(early=trail.early + 1)
    if event.time < trail.time:
        return moved
    return moved._replace(
        promised=trail.promised or trail.time,
        put_off=trail.put_off + 1,
        in_a_row=trail.in_a_row + 1,
    )
