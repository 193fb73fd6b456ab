"""Times for one job on many sites, so that no two start together."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from itertools import chain, zip_longest
from typing import Generic, TypeVar
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.profile import Profile
from cronloupe_core.base.text import count, duration
from cronloupe_core.model.cron.dates import clock_zone, parse_time
from cronloupe_core.model.cron.local_time import utc_offset

K = TypeVar("K", bound=Hashable)
_JUST_NOW_SECONDS = 60
_DAY = 86400


@dataclass(frozen=True)
class SpreadSite(Generic[K]):
    key: K
    profile: Profile
    zone: tzinfo  # In which the time is read, unless it names its own.
    interval: int | None  # Of its event.


@dataclass(frozen=True)
class Slot:
    time: int
    local_zone: str  # Where a time of day was asked for in a zone that may change its clocks.


def spread(sites: Sequence[SpreadSite[K]], when: str, span: float, now: float) -> dict[K, Slot]:
    """Evenly from `when` over `span` seconds. Sites on one server come as far apart as they can."""
    if len(sites) > 1 and span < len(sites):
        raise InvalidInput(f"Spread {count(len(sites), 'site')} over at least as many seconds.")
    shortest = min((site.interval for site in sites if site.interval), default=0)
    if 0 < shortest < span:
        raise InvalidInput(
            f"The event repeats every {duration(shortest)}, so sites would meet again in a longer"
            " span. Spread them over that much at most."
        )
    servers: dict[str, list[SpreadSite[K]]] = {}
    for site in sites:
        servers.setdefault(_server(site.profile), []).append(site)
    largest_first = sorted(servers.values(), key=len, reverse=True)
    in_turn = filter(None, chain.from_iterable(zip_longest(*largest_first)))
    slots, taken, step = {}, set(), span / max(len(sites), 1)
    for number, site in enumerate(in_turn):
        zone = clock_zone(when, site.zone)
        time = _upcoming(parse_time(when, now, site.zone), site.interval, zone, now)
        time += int(number * step)
        # The same hour in two zones, or on two days, can bring two sites together.
        for shift in chain((0, int(step / 2)), range(1, len(sites) + 1)):
            if (phase := (time + shift) % (shortest or 2**62)) not in taken:
                break
        taken.add(phase)
        slots[site.key] = Slot(time + shift, zone.key if zone else "")
    return slots


def _upcoming(time: int, interval: int | None, zone: ZoneInfo | None, now: float) -> int:
    """A time that has passed would have all the sites start at once."""
    if time >= now - _JUST_NOW_SECONDS:
        return time
    if now - time > _DAY:
        raise InvalidInput("That time has passed, so the sites would all start at once.")
    step = min(interval, _DAY) if interval and interval > 0 else _DAY
    later = time + -int((time - now) // step) * step
    if zone and step == _DAY:
        return later + utc_offset(time, zone) - utc_offset(later, zone)
    return later


def _server(profile: Profile) -> str:
    if profile.ssh:
        return profile.ssh.host.lower()
    return (urlsplit(profile.url).hostname or "") if profile.wordpress_user else profile.host
