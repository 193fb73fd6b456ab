"""Schedules, and when a recurring event runs next."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.text import duration, printable
from cronloupe_core.model.cron.event import Event


class Source(StrEnum):
    """How we know of a schedule. Only PHP code registers one, so some are merely likely."""

    CORE = "WordPress"
    REGISTERED = "Registered by a plugin"
    COMPANION = "Cronloupe Companion"
    CRONTROL = "WP Crontrol"
    CRON_MANAGER = "Advanced Cron Manager"
    IN_USE = "Seen in events"
    UNREGISTERED = "Not registered"


@dataclass(frozen=True)
class Schedule:
    name: str
    display: str
    interval: int
    source: Source
    events: int = 0


CORE_SCHEDULES = {
    name: Schedule(name, display, interval, Source.CORE)
    for name, display, interval in (
        ("hourly", "Once Hourly", 3600),
        ("twicedaily", "Twice Daily", 43200),
        ("daily", "Once Daily", 86400),
        ("weekly", "Once Weekly", 604800),
    )
}


def schedules_of(
    events: Iterable[Event], declared: Iterable[Schedule] = (), *, complete: bool = False
) -> tuple[Schedule, ...]:
    """Core's, the declared ones and those in use. `complete`: the site's PHP declared them."""
    known = {schedule.name: schedule for schedule in declared} | CORE_SCHEDULES
    uses = Counter([(event.schedule, event.interval) for event in events if event.schedule])
    totals: Counter[str] = Counter()
    for (name, interval), number in uses.most_common():
        totals[name] += number
        if name not in known or not known[name].interval:
            display = f"Every {duration(interval)}" if interval and interval > 0 else name
            source = Source.UNREGISTERED if complete else Source.IN_USE
            known[name] = Schedule(name, display, max(interval or 0, 0), source)
    counted = (replace(schedule, events=totals[name]) for name, schedule in known.items())
    return tuple(sorted(counted, key=lambda schedule: schedule.interval))


def find_schedule(name: str, schedules: Mapping[str, Schedule]) -> Schedule:
    """An event on a schedule that nobody registers runs once and vanishes, so that is refused."""
    usable = [s for s in schedules.values() if s.interval and s.source is not Source.UNREGISTERED]
    matches = [s for s in usable if s.name == name] or [
        s for s in usable if name.strip().casefold() in (s.name.casefold(), s.display.casefold())
    ]
    if len(matches) != 1:
        names = printable(", ".join(schedule.name for schedule in usable[:30]))
        raise InvalidInput(
            f"'{printable(name)}' is not a valid schedule name for recurrence. Known here: {names}."
        )
    return matches[0]


def period(event: Event) -> int | None:
    """The seconds between the event's runs. None for a one-off, and where that is not known."""
    core = CORE_SCHEDULES.get(event.schedule or "")
    interval = core.interval if core else event.interval
    return interval if event.schedule and interval and interval > 0 else None


def recurrence(event: Event) -> str:
    if event.schedule is None:
        return "Non-repeating"
    return duration(interval) if (interval := period(event)) else event.schedule


def next_time(time: int, interval: int, now: float) -> int:
    """Where WordPress puts an event that it runs now: late keeps its phase, early does not."""
    current = int(now)
    if time >= current:
        return current + interval
    return current + interval - (current - time) % interval


def next_runs(time: int, interval: int | None, now: float, number: int) -> list[int]:
    """The first is `time` itself, even if overdue: a late event runs once, not once per miss."""
    if not interval or interval < 0:
        return [time]
    second = next_time(time, interval, max(now, time))
    return [time, *range(second, second + interval * (number - 1), interval)]
