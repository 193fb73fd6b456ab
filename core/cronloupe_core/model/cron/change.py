"""What an edit does to one particular row, and how to find an event in a row."""

from bisect import bisect_left, bisect_right, insort
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from cronloupe_core.model.cron.event import Event, Family, Place
from cronloupe_core.model.cron.schedules import period

# An event before and after; None before is an addition, and None after a deletion.
Step = tuple[Event | None, Event | None]


@dataclass(frozen=True)
class Rewrite:
    """A whole row replaced by another, where the damage is more than single events."""

    before: bytes
    after: bytes
    was_readable: bool = True


@dataclass(frozen=True)
class Change:
    steps: Sequence[Step]
    summary: str
    notes: tuple[str, ...] = ()
    # How many events of each touched family the row held afterwards. Absent means none.
    counts: Mapping[Family, int] = field(default_factory=dict)
    rewrite: Rewrite | None = None
    rest: "Change | None" = None  # Of an undo: the steps of the undone change that stay in place.

    @property
    def is_empty(self) -> bool:
        return not (self.steps or self.rewrite)

    @cached_property
    def removed(self) -> list[Event]:
        return [before for before, _ in self.steps if before]

    @cached_property
    def added(self) -> list[Event]:
        return [after for _, after in self.steps if after]


def family_counts(steps: Sequence[Step], events: Iterable[Event]) -> dict[Family, int]:
    touched = {event.family for step in steps for event in step if event}
    return Counter(event.family for event in events if event.family in touched)


def _by_phase(step: int) -> Callable[[Event], tuple[int, int]]:
    return lambda event: (event.time % step, event.time)


class Lookup:
    """A row's events by place and family. A hook is indexed when it is first asked for."""

    def __init__(self, events: Iterable[Event]) -> None:
        self._by_hook: dict[str, list[Event]] = defaultdict(list)
        for event in events:
            self._by_hook[event.hook].append(event)
        self._families: dict[str, dict[str, dict[Place, Event]]] = {}
        self._recurring_jobs: dict[str, int] = {}
        self._orders: dict[Family, dict[int, list[Event]]] = {}

    def hook(self, hook: str) -> list[Event]:
        return [event for family in self._of(hook).values() for event in family.values()]

    def recurring_jobs(self, hook: str) -> int:
        """How many different arguments the hook recurs with."""
        if hook not in self._recurring_jobs:
            events = self._by_hook.get(hook, ())
            self._recurring_jobs[hook] = len({event.sig for event in events if event.schedule})
        return self._recurring_jobs[hook]

    def family(self, event: Event) -> dict[Place, Event]:
        return self._of(event.hook).get(event.sig, {})

    def at(self, event: Event) -> Event | None:
        """The same event at the same time. On another schedule it is another event."""
        found = self.family(event).get(event.place)
        return found if found and found.schedule == event.schedule else None

    def moved_on(self, event: Event, now: float) -> Event | None:
        """Where a cron run has put the event: a whole number of intervals later."""
        if not ((interval := period(event)) and event.is_due(now)):
            return None
        twins = self.twins(event, event.time + interval, now + interval + 1, interval)
        return next((twin for twin in twins if twin.schedule == event.schedule), None)

    def followed(self, event: Event, now: float) -> Event | None:
        """The event where it was, or where its runs since have put it."""
        return self.at(event) or self.moved_on(event, now)

    def twins(self, event: Event, earliest: int, latest: float, step: int = 1) -> Iterator[Event]:
        """Its family at `earliest` and whole steps later. A flooded hook has thousands."""
        orders, key = self._orders.setdefault(event.family, {}), _by_phase(step)
        if step not in orders:
            orders[step] = sorted(self.family(event).values(), key=key)
        order, phase = orders[step], earliest % step
        start = bisect_left(order, (phase, earliest), key=key)
        return map(
            order.__getitem__, range(start, bisect_right(order, (phase, int(latest)), key=key))
        )

    def find(self, event: Event) -> Event | None:
        """The event as listed or, if it has moved, the only one with its hook and key."""
        family = self.family(event)
        return family.get(event.place) or (
            next(iter(family.values())) if len(family) == 1 else None
        )

    def add(self, event: Event) -> None:
        self._of(event.hook).setdefault(event.sig, {})[event.place] = event
        for step, order in self._orders.get(event.family, {}).items():
            insort(order, event, key=_by_phase(step))

    def remove(self, event: Event) -> None:
        gone = self._of(event.hook)[event.sig].pop(event.place)
        for step, order in self._orders.get(event.family, {}).items():
            key = _by_phase(step)
            del order[order.index(gone, bisect_left(order, key(gone), key=key))]

    def _of(self, hook: str) -> dict[str, dict[Place, Event]]:
        if hook not in self._families:
            families = self._families[hook] = {}
            for event in self._by_hook.get(hook, ()):
                families.setdefault(event.sig, {})[event.place] = event
        return self._families[hook]
