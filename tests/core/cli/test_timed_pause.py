import time

import pytest

from cronloupe_core.model.cron.event import new_event
from cronloupe_core.model.cron.timed_pause import paused_until, timed_pause, without_pause
from tests.lab import wait_until
from tests.lab.companion import run_cron

NOW, DAY = 1_800_000_000, 86400


@pytest.mark.parametrize(
    ("own", "interval", "until", "next_run"),
    [
        (100, None, DAY, DAY),
        (-100, 3600, DAY, DAY),
        (100, DAY, 3 * DAY, 3 * DAY + 100),
        (-100, DAY, 3 * DAY, 4 * DAY - 100),
        (0, DAY, 3 * DAY, 3 * DAY),
        (5 * DAY, DAY, DAY, 5 * DAY),
    ],
)
def test_the_next_run_after_a_pause(own, interval, until, next_run):
    event = new_event(NOW + own, "job", b"a:1:{i:0;i:5;}", interval and "often", interval)
    paused = paused_until(event, NOW + until, NOW)
    assert (paused.time, paused.problem, paused.args) == (NOW + next_run, None, event.args)
    assert timed_pause(paused, NOW) == (NOW + until, event.time)
    assert timed_pause(paused, NOW + until) is None
    assert timed_pause(paused.moved_to(paused.time + 1), NOW) is None
    assert without_pause(paused_until(paused, NOW + 9 * DAY, NOW), NOW) == event


def test_a_timed_pause_is_listed_and_can_be_ended_early(each_way, wp, wordpress):
    wordpress.schedule("probe_ok", [5], delay=-50, schedule="daily")
    before = wordpress.option("cron")
    assert "The next run is at" in wp("event pause probe_ok --until=+3days").ok
    assert wordpress.php("return wp_get_schedule('probe_ok', [5]);") == "daily"
    wordpress.schedule("other", delay=999)  # WordPress rewrites the row.
    wordpress.php("wp_unschedule_hook('other');")
    assert wp("event list --show=paused --field=hook").ok == "probe_ok\n"
    assert "probe_ok" not in wp("event run --all --dry-run").ok
    assert wp("event pause probe_ok").ok
    assert wp("event pause probe_ok --until=+1week").ok
    assert "Resumed 1" in wp("event resume probe_ok").ok
    assert wordpress.option("cron") == before
    assert "in the future" in wp("event pause probe_ok --until=yesterday").error
    assert "either" in wp("event pause probe_ok --until=tomorrow --crontrol").error


def test_an_edit_of_its_arguments_leaves_a_timed_pause_in_place(wp, wordpress):
    wordpress.schedule("probe_ok", [5], delay=600, schedule="daily")
    [before] = wordpress.events("probe_ok")
    assert wp("event pause probe_ok --until=+3days").ok
    assert wp("event edit probe_ok --args-json=[6]").ok
    assert wp("event list --show=paused --field=hook").ok == "probe_ok\n"
    assert wp("event resume probe_ok").ok
    assert [(e.timestamp, e.args) for e in wordpress.events("probe_ok")] == [
        (before.timestamp, [6])
    ]


def test_it_resumes_with_nothing_but_wordpress(wp, wordpress):
    wordpress.schedule("probe_ok", delay=-50, schedule="hourly")
    until = int(time.time()) + 8
    assert wp(f"event pause probe_ok --until=@{until} --wait=0").ok
    (fired,) = wait_until(lambda: run_cron(wordpress) and wordpress.fired("probe_ok"))
    assert fired.time >= until
    assert b"cronloupe_paused" not in wordpress.option("cron")
    assert len(wordpress.events("probe_ok")) == 1
