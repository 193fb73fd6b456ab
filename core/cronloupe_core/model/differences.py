"""What differs between two sites: recurring events, schedules and pauses."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from cronloupe_core.base.text import date_text, duration, printable
from cronloupe_core.model.address import is_same_address
from cronloupe_core.model.cron.arguments import args_summary
from cronloupe_core.model.cron.event import Event, Family
from cronloupe_core.model.cron.schedules import Schedule, Source
from cronloupe_core.model.cron.timed_pause import is_paused, timed_pause
from cronloupe_core.model.crontrol.plugin_options import manager_paused_events, paused_hooks
from cronloupe_core.model.snapshot import Snapshot

MISSING = "missing"


class DifferenceKind(StrEnum):
    SCHEDULE = "schedule"  # First, since an event may need it.
    EVENT = "event"
    PAUSE = "pause"
    HOOK_PAUSE = "hook pause"


@dataclass(frozen=True)
class Side:
    text: str
    event: Event | None = None
    schedule: Schedule | None = None
    is_paused: bool = False
    can_copy: bool = True  # A copy adds or changes. It never deletes.
    until: int = 0  # When its pause ends by itself.


_MISSING_SIDE = Side(MISSING, can_copy=False)


@dataclass(frozen=True)
class SiteDifference:
    kind: DifferenceKind
    name: str
    sides: tuple[Side, Side]

    @property
    def args(self) -> str:
        event = self.sides[0].event or self.sides[1].event
        return args_summary(event.args) if event else ""


def differences(first: Snapshot, second: Snapshot) -> list[SiteDifference]:
    """Neither an event's next time nor a pause's end is a difference. One-offs are left out."""
    found = [*_schedules(first, second), *_events(first, second)]
    hooks = paused_hooks(first.settings), paused_hooks(second.settings)
    for hook in hooks[0] ^ hooks[1]:
        one, other = (_hook_side(hook in each) for each in hooks)
        found.append(SiteDifference(DifferenceKind.HOOK_PAUSE, hook, (one, other)))
    return sorted(found, key=lambda d: (list(DifferenceKind).index(d.kind), d.name, d.args))


def remarks(first: Snapshot, second: Snapshot) -> list[str]:
    found = []
    if is_same_address(first.settings.url, second.settings.url):
        found.append(
            f"Both databases have the address {printable(first.settings.url)}. A copy that keeps"
            " the live site's address may send its mail and charge its renewals again."
        )
    if not (first.code and second.code):
        found.append(
            "Schedules that only code registers are compared where both sites have their"
            " WordPress folder or the companion."
        )
    return found


def _schedules(first: Snapshot, second: Snapshot) -> Iterator[SiteDifference]:
    sites = first, second
    known = [{s.name: s for s in x.schedules if s.source is not Source.UNREGISTERED} for x in sites]
    stored = {schedule.name for site in sites for schedule in site.settings.schedules()}
    for name in known[0].keys() | known[1].keys():
        pair = [each.get(name) for each in known]
        is_unknown = any(not (s or site.code) for s, site in zip(pair, sites, strict=True))
        one, other = (
            Side(f"every {duration(s.interval)}", schedule=s) if s else _MISSING_SIDE for s in pair
        )
        if len({s and s.interval for s in pair}) > 1 and (name in stored or not is_unknown):
            yield SiteDifference(DifferenceKind.SCHEDULE, name, (one, other))


def _events(first: Snapshot, second: Snapshot) -> Iterator[SiteDifference]:
    sites, times = (_recurring(first), _recurring(second)), (first.taken, second.taken)
    parked = {*manager_paused_events(first.settings), *manager_paused_events(second.settings)}
    for family in sites[0].keys() | sites[1].keys():
        pair = [site.get(family, []) for site in sites]
        is_plain = all(len(events) <= 1 and parked.isdisjoint(events) for events in pair)
        if len({tuple(sorted(e.schedule or "" for e in events)) for events in pair}) > 1:
            one, other = (_event_side(events, is_plain) for events in pair)
            yield SiteDifference(DifferenceKind.EVENT, family[0], (one, other))
        if all(pair):
            one, other = (_pause_side(pair[at], parked, times[at], is_plain) for at in (0, 1))
            if (one.is_paused, bool(one.until)) != (other.is_paused, bool(other.until)):
                yield SiteDifference(DifferenceKind.PAUSE, family[0], (one, other))


def _recurring(snapshot: Snapshot) -> dict[Family, list[Event]]:
    families = defaultdict(list)
    for event in (*snapshot.readable_events(), *manager_paused_events(snapshot.settings)):
        if event.schedule:
            families[event.family].append(event)
    return families


def _event_side(events: Sequence[Event], can_copy: bool) -> Side:
    if not events:
        return _MISSING_SIDE
    text = ", ".join(f"{e.schedule}{' (paused)' * e.paused}" for e in events[:5])
    text = f"{len(events):,} times: {text}" if len(events) > 1 else text
    event = events[0]
    return Side(printable(text), event, can_copy=can_copy and not event.problem)


def _pause_side(events: Sequence[Event], parked: set[Event], now: float, can_copy: bool) -> Side:
    if not all(is_paused(event, now) or event in parked for event in events):
        return Side("active", events[0], can_copy=can_copy)
    until = min((pause.until for event in events if (pause := timed_pause(event, now))), default=0)
    text = f"paused until {date_text(until)} GMT" if until else "paused"
    return Side(text, events[0], is_paused=True, can_copy=can_copy, until=until)


def _hook_side(has_pause: bool) -> Side:
    return Side("paused" if has_pause else "active", is_paused=has_pause)
