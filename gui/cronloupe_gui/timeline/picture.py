"""All that the timeline paints, worked out on a worker thread."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from functools import cached_property

from cronloupe_core.base.text import duration, printable
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.timeline import (
    Lane,
    Timeline,
    TimelineSpan,
    Window,
    build_timeline,
    clock_changes,
)
from cronloupe_core.model.snapshot import Snapshot

# Minutes between labels, on the clock of the zone that is shown.
_LABEL_EVERY = {TimelineSpan.HOUR: 10, TimelineSpan.DAY: 180, TimelineSpan.WEEK: 1440}


@dataclass(frozen=True)
class Track:
    """A line of the picture: one hook of a site or, with several sites in view, one site."""

    name: str
    site: int
    lanes: Sequence[Lane]
    window: Window

    @cached_property
    def frequent(self) -> list[Lane]:
        """These run so often that their marks would merge into a bar, and hide the others."""
        return [lane for lane in self.lanes if len(lane.counts()) > self.window.span.slots / 5]

    @cached_property
    def marks(self) -> Mapping[int, int]:
        """The runs of the other hooks, by slot."""
        runs: Counter[int] = Counter()
        for lane in set(self.lanes).difference(self.frequent):
            runs.update(lane.counts())
        return runs

    @cached_property
    def overdue(self) -> list[Event]:
        return [event for lane in self.lanes for event in lane.overdue]

    @cached_property
    def most_overdue(self) -> Event | None:
        found = filter(None, (lane.most_overdue for lane in self.lanes))
        return min(found, key=lambda event: event.time, default=None)

    def marked_in(self, slot: int) -> list[Lane]:
        return [lane for lane in self.lanes if slot in lane.counts() and lane not in self.frequent]


@dataclass(frozen=True)
class Picture:
    timeline: Timeline
    tracks: Sequence[Track]
    snapshots: Sequence[Snapshot]
    zone: tzinfo | None
    ticks: Sequence[tuple[int, str]]
    clock_changes: Sequence[tuple[int, str]]


def make_picture(
    snapshots: Sequence[Snapshot],
    names: Sequence[str],
    span: TimelineSpan,
    zone: tzinfo | None,
    search: str,
) -> Picture:
    window = Window(span, int(snapshots[0].now()))
    timeline = build_timeline([(each.events, each.schedules) for each in snapshots], window, search)
    if len(names) == 1:
        tracks = [Track(printable(lane.hook[:200]), 0, [lane], window) for lane in timeline.lanes]
    else:
        by_site: dict[int, list[Lane]] = {}
        for lane in timeline.lanes:
            by_site.setdefault(lane.site, []).append(lane)
        tracks = [Track(names[site], site, by_site[site], window) for site in sorted(by_site)]
        for track in tracks:
            _ = track.marks  # A whole site is too much to count while painting.
    changes = [(time, _shift_text(shift)) for time, shift in clock_changes(window, zone)]
    return Picture(timeline, tracks, snapshots, zone, _ticks(window, zone), changes)


def _ticks(window: Window, zone: tzinfo | None) -> list[tuple[int, str]]:
    """Found by walking real time, so that an hour which is skipped or repeated comes out right."""
    ticks = []
    for time in range(window.start + -window.start % 300, window.end, 300):
        local = datetime.fromtimestamp(time, UTC).astimezone(zone)
        if (local.hour * 60 + local.minute) % _LABEL_EVERY[window.span] == 0:
            is_midnight = not (local.hour or local.minute)
            ticks.append((time, f"{local:%a} {local.day}" if is_midnight else f"{local:%H:%M}"))
    return ticks


def _shift_text(shift: int) -> str:
    side = "later" if shift > 0 else "earlier"
    return f"Clocks change: jobs run {duration(abs(shift))} {side} by the clock"
