"""When each hook will run in the coming hour, day or week, counted in slots of equal length."""

from bisect import bisect_left, bisect_right, insort
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from enum import Enum
from functools import cached_property
from operator import attrgetter
from statistics import median

from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.local_time import utc_offset
from cronloupe_core.model.cron.schedules import Schedule, Source, next_time

# A slot is a pile-up with this many jobs more than twice the usual number.
PILE_UP = 5
# Larger lanes, and the first screens of them, are counted beforehand; others when they are shown.
_QUICK_LANE = 20
_FIRST_LANES = 100


class TimelineSpan(Enum):
    HOUR = (3600, 60)
    DAY = (86400, 300)
    WEEK = (7 * 86400, 1800)

    def __init__(self, seconds: int, slot: int) -> None:
        self.seconds = seconds
        self.slot = slot
        self.slots = seconds // slot


@dataclass(frozen=True)
class Window:
    span: TimelineSpan
    now: int

    @cached_property
    def start(self) -> int:
        return self.now - self.now % self.span.slot

    @cached_property
    def end(self) -> int:
        return self.start + self.span.seconds

    def time_of(self, slot: int) -> int:
        return self.start + slot * self.span.slot


# When an event next runs after now, and then how often. 0: only that once.
Series = tuple[int, int]


class Lane:
    """One hook of one site."""

    def __init__(
        self, site: int, events: list[Event], intervals: Mapping[str, int], window: Window
    ) -> None:
        """`events` are in order of time."""
        self.site, self.hook, self.events = site, events[0].hook, events
        self.overdue = events[: bisect_right(events, window.now, key=attrgetter("time"))]
        self.most_overdue = next((event for event in self.overdue if event.is_dated), None)
        self._intervals, self._window = intervals, window
        self._counts: Mapping[int, int] | None = None

    def series(self, event: Event) -> Series:
        """An overdue event runs once however much it missed, and then keeps its phase."""
        interval, now = self._intervals.get(event.schedule or "", 0), self._window.now
        if event.time > now:
            return event.time, interval
        if not interval:
            return self._window.end, 0
        return next_time(event.time, interval, now), interval

    def counts(self) -> Mapping[int, int]:
        """Runs in each slot that has any."""
        if self._counts is None:
            self._counts = count_runs(map(self.series, self.events), self._window)
        return self._counts

    def events_in(self, slot: int) -> list[Event]:
        start, end = self._window.time_of(slot), self._window.time_of(slot + 1)
        found = []
        for event in self.events:
            first, interval = self.series(event)
            if interval and first < start:
                first = start + (first - start) % interval
            if start <= first < end:
                found.append(event)
        return found


@dataclass(frozen=True)
class Timeline:
    window: Window
    lanes: Sequence[Lane]  # By their next run.
    totals: Mapping[int, int]
    pile_ups: Sequence[range]  # Of neighbouring slots.


def build_timeline(
    sites: Iterable[tuple[Sequence[Event], Sequence[Schedule]]], window: Window, search: str = ""
) -> Timeline:
    """Paused and damaged events are left out: they have no time to show."""
    lanes, words, end = [], search.casefold().split(), window.end
    for site, (events, schedules) in enumerate(sites):
        # WordPress goes by the registered interval, and drops an event that has none.
        intervals = {s.name: s.interval for s in schedules if s.source is not Source.UNREGISTERED}
        by_hook = defaultdict(list)
        for event in sorted(events, key=attrgetter("time")):
            if event.time < end and not event.problem:
                by_hook[event.hook].append(event)
        lanes += [
            Lane(site, of_hook, intervals, window)
            for hook, of_hook in by_hook.items()
            if all(word in hook.casefold() for word in words)
        ]
    lanes.sort(key=lambda lane: lane.events[0].time)
    for at, lane in enumerate(lanes):
        if at < _FIRST_LANES or len(lane.events) > _QUICK_LANE:
            lane.counts()
    totals = count_runs((lane.series(event) for lane in lanes for event in lane.events), window)
    usual = median(totals.get(slot, 0) for slot in range(window.span.slots))
    pile_ups: list[range] = []
    for slot in sorted(slot for slot, runs in totals.items() if runs >= 2 * usual + PILE_UP):
        start = pile_ups.pop().start if pile_ups and pile_ups[-1].stop == slot else slot
        pile_ups.append(range(start, slot + 1))
    return Timeline(window, lanes, totals, pile_ups)


def count_runs(series: Iterable[Series], window: Window) -> dict[int, int]:
    """The cost follows the number of events and slots, never the number of runs."""
    start, span = window.start, window.span
    by_interval = defaultdict(list)
    for first, interval in series:
        if first < window.end:
            by_interval[interval if interval > 0 else span.seconds].append(first - start)
    counts: Counter[int] = Counter()
    for interval, firsts in by_interval.items():
        if len(firsts) * (span.seconds // interval) <= span.slots or interval >= span.seconds:
            times = (time for first in firsts for time in range(first, span.seconds, interval))
            counts.update([time // span.slot for time in times])
        else:
            counts.update(_sweep(sorted(firsts), interval, span))
    return dict(counts)


def _sweep(firsts: list[int], interval: int, span: TimelineSpan) -> dict[int, int]:
    """By a time T, a series has run T // interval - first // interval times, and once more if
    its phase has come round. So sorted phases give the sum for all of them at once."""
    phases: list[int] = []
    counts = {}
    laps = before = 0
    for slot in range(span.slots):
        last = (slot + 1) * span.slot - 1
        for first in firsts[len(phases) : bisect_left(firsts, last + 1)]:
            insort(phases, first % interval)
            laps += first // interval
        total = len(phases) * (last // interval) - laps + bisect_right(phases, last % interval)
        if total > before:
            counts[slot] = total - before
        before = total
    return counts


def clock_changes(window: Window, zone: tzinfo | None) -> list[tuple[int, int]]:
    """When clocks change, and by how many seconds. Intervals ignore it, so jobs shift by that."""
    changes = []
    for hour in range(window.start, window.end, 3600):
        before, after = utc_offset(hour, zone), utc_offset(hour + 3600, zone)
        if before != after:
            at = next(t for t in range(hour, hour + 3601, 60) if utc_offset(t, zone) != before)
            changes.append((at, after - before))
    return changes
