import random
from collections import Counter
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from cronloupe_core.model.cron.event import PAUSE_SHIFT, new_event
from cronloupe_core.model.cron.schedules import schedules_of
from cronloupe_core.model.cron.timeline import (
    TimelineSpan,
    Window,
    build_timeline,
    clock_changes,
    count_runs,
)

NOW = 1_800_000_017


def timeline_of(events, span=TimelineSpan.DAY, **options):
    return build_timeline([(events, schedules_of(events, **options))], Window(span, NOW))


@pytest.mark.parametrize("span", TimelineSpan)
def test_counting_agrees_with_unrolling_every_run(span):
    chance, window = random.Random(span.slot), Window(span, NOW)
    intervals = [0, 0, 45, 300, 977, 3600, 86400, 9_999_999]
    series = [
        (NOW + chance.randrange(1, span.seconds + 99), chance.choice(intervals)) for _ in range(200)
    ]
    runs = (t for first, step in series for t in range(first, window.end, step or 10**9))
    assert count_runs(series, window) == Counter((t - window.start) // span.slot for t in runs)


def test_an_overdue_event_runs_once_and_keeps_its_phase():
    event = new_event(NOW - 9000, "feed", schedule="hourly", interval=5)
    timeline = timeline_of([event, new_event(NOW + PAUSE_SHIFT, "paused")])
    (lane,) = timeline.lanes
    assert lane.overdue == [event]
    assert sum(lane.counts().values()) == 24
    assert min(lane.counts()) == (NOW + 1800 - timeline.window.start) // TimelineSpan.DAY.slot
    assert all(
        bool(lane.events_in(n)) == (n in lane.counts()) for n in range(TimelineSpan.DAY.slots)
    )


def test_an_unregistered_schedule_runs_once():
    event = new_event(NOW + 60, "gone", schedule="often", interval=600)
    assert sum(timeline_of([event]).totals.values()) == 144
    assert sum(timeline_of([event], complete=True).totals.values()) == 1


def test_a_pile_up_stands_out_from_steady_work():
    steady = [new_event(NOW + 1, f"steady{n}", schedule="often", interval=60) for n in range(3)]
    assert timeline_of(steady).pile_ups == []
    timeline = timeline_of(steady + [new_event(NOW + 7200, f"job{n}") for n in range(30)])
    assert timeline.pile_ups == [range(24, 25)]


@pytest.mark.parametrize(
    ("zone", "when", "shift"),
    [
        ("Europe/Berlin", datetime(2027, 3, 28, 1, tzinfo=UTC), 3600),
        ("America/New_York", datetime(2027, 11, 7, 6, tzinfo=UTC), -3600),
        ("Australia/Lord_Howe", datetime(2027, 10, 2, 15, 30, tzinfo=UTC), 1800),
    ],
)
def test_clock_changes(zone, when, shift):
    window = Window(TimelineSpan.WEEK, int(when.timestamp()) - 200_000)
    assert clock_changes(window, ZoneInfo(zone)) == [(when.timestamp(), shift)]
    assert clock_changes(window, UTC) == []
