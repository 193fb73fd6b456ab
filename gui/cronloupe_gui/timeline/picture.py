"""All that the timeline paints, worked out on a worker thread."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo

from cronloupe_core.base.text import duration
from cronloupe_core.model.cron.timeline import (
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
class Picture:
    timeline: Timeline
    zone: tzinfo | None
    site_names: Sequence[str]  # Empty for a single site.
    cron_disabled: Sequence[bool]
    silenced: Sequence[bool]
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
    return Picture(
        build_timeline([(each.events, each.schedules) for each in snapshots], window, search),
        zone,
        names if len(names) > 1 else (),
        [snapshot.cron_disabled for snapshot in snapshots],
        [snapshot.is_silenced for snapshot in snapshots],
        _ticks(window, zone),
        [(time, _shift_text(shift)) for time, shift in clock_changes(window, zone)],
    )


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
