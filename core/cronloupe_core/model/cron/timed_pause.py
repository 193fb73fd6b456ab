"""A pause that ends by itself, with nothing on the site or this computer having to act.

The event is moved to when it should next run, and its entry gets one more member that says so.
WordPress ignores that member, and drops it when the event runs.
"""

import re
from typing import NamedTuple

from cronloupe_core.model.cron.entries import entry_value, read_event
from cronloupe_core.model.cron.event import PAUSE_SHIFT, Event
from cronloupe_core.php.serialized import Value
from cronloupe_core.php.values import encode

_KEY = encode("cronloupe_paused")
_MARK = re.compile(re.escape(_KEY) + rb's:\d+:"(\d{1,11}) (\d{1,11}) (\d{1,11})";\}\Z')
# A job that runs less often than this keeps its time of day.
_FREQUENT = 3600


class TimedPause(NamedTuple):
    until: int
    own_time: int  # The event's time before the pause.


def timed_pause(event: Event, now: float) -> TimedPause | None:
    """Returns None once the pause is over, or if the event has been given another time since."""
    if not (event.stored and (mark := _MARK.search(event.stored.value[-100:]))):
        return None
    until, own_time, moved_to = map(int, mark.groups())
    return TimedPause(until, own_time) if now < until and moved_to == event.time else None


def is_paused(event: Event, now: float) -> bool:
    return event.paused or timed_pause(event, now) is not None


def own_time(event: Event, now: float) -> int:
    """Returns the time that a paused event gets back when it is resumed."""
    pause = timed_pause(event, now)
    return pause.own_time if pause else event.time - PAUSE_SHIFT * event.paused


def paused_until(event: Event, until: int, now: float) -> Event:
    time = own = own_time(event, now)
    if own < until:
        interval = (event.interval or 0) if event.schedule else 0
        time = until + ((own - until) % interval if interval > _FREQUENT else 0)
    return _marked(event, time, f"{until} {own} {time}")


def without_pause(event: Event, now: float) -> Event:
    """Returns the event at its own time, with an entry as WordPress would write it."""
    return _marked(event, own_time(event, now), "")


def _marked(event: Event, time: int, mark: str) -> Event:
    if event.job:  # Cavalcade's table has no room for a mark.
        return event._replace(time=time)
    entry = entry_value(event)
    entry.members = [member for member in entry.members or () if member[0] != _KEY]
    entry.members += [(_KEY, Value(encode(mark)))] * bool(mark)
    return read_event(time, event.hook, event.sig, entry)
