"""What a run through wp-cron.php reports is what happened."""

import pytest

from cronloupe_core.base.errors import Overwritten, Refused
from cronloupe_core.base.progress import Progress
from cronloupe_core.model.cron.lock_value import CRON_LOCK
from cronloupe_core.model.result import ItemState, WriteOptions
from tests.core.doing import also_due, run_now
from tests.core.model.cron.rows import DAMAGED
from tests.lab import wait_until
from tests.lab.runners import stale_writer

PATIENT = WriteOptions(wait=60)
SERVERS = pytest.mark.parametrize("fpm", [False, True])


def listed(site, hook):
    return [event for event in site.snapshot().events if event.hook == hook]


def states(report):
    return [run.state for run in report.items]


@SERVERS
def test_run_now_fires_a_future_event_and_leaves_its_schedule(wordpress, site, fpm):
    wordpress.schedule("probe_ok", [5, "5"], schedule="daily")
    wordpress.serve(fpm=fpm)
    before = wordpress.option("cron")
    assert states(run_now(site, listed(site, "probe_ok"), options=PATIENT)) == [ItemState.RAN]
    assert [firing.args for firing in wordpress.fired()] == [[5, "5"]]
    assert (wordpress.option("cron"), wordpress.option(CRON_LOCK)) == (before, None)


def test_advancing_uses_up_a_one_off_and_moves_a_recurring_event_on(wordpress, site):
    wordpress.schedule("probe_ok", [1])
    first = wordpress.schedule("probe_ok", [2], delay=60, schedule="daily")
    wordpress.serve()
    report = run_now(site, listed(site, "probe_ok"), advance=True, options=PATIENT)
    assert states(report) == [ItemState.RAN] * 2
    (left,) = wordpress.events("probe_ok")
    assert (left.args, len(wordpress.fired())) == ([2], 2)
    assert left.timestamp - first in range(86400 - 60, 86400)


def test_a_due_event_fires_once_and_the_other_due_ones_are_named_first(wordpress, site):
    wordpress.schedule("probe_ok", delay=-5)
    wordpress.schedule("probe_odd", delay=-9)
    wordpress.serve()
    assert also_due(site, listed(site, "probe_ok")) == ["probe_odd"]
    assert states(run_now(site, listed(site, "probe_ok"), options=PATIENT)) == [ItemState.RAN]
    assert [firing.hook for firing in wordpress.fired()] == ["probe_odd", "probe_ok"]


def test_twins_each_fire(wordpress, site):
    for delay in (5000, 9000):
        wordpress.schedule("probe_ok", delay=delay)
    wordpress.serve()
    assert states(run_now(site, listed(site, "probe_ok"), options=PATIENT)) == [ItemState.RAN] * 2
    assert len(wordpress.fired()) == len(wordpress.events("probe_ok")) == 2


@SERVERS
@pytest.mark.parametrize("hook", ["probe_fatal", "probe_exit"])
def test_a_job_that_ends_php_fails_and_the_next_is_not_left_queued(wordpress, site, hook, fpm):
    wordpress.schedule(hook)
    wordpress.schedule("probe_ok")
    wordpress.serve(fpm=fpm)
    before = wordpress.option("cron")
    report = run_now(site, listed(site, hook) + listed(site, "probe_ok"), options=PATIENT)
    assert states(report) == [ItemState.FAILED, ItemState.NOT_RUN]
    assert hook in report.items[1].detail
    assert (wordpress.option("cron"), wordpress.option(CRON_LOCK)) == (before, None)


@SERVERS
def test_a_long_job_is_still_running_and_keeps_its_lock(wordpress, site, fpm):
    wordpress.schedule("probe_wait")
    wordpress.serve(fpm=fpm)
    progress = Progress(lambda step: step == "Running" and progress.cancel())
    report = run_now(site, listed(site, "probe_wait"), options=PATIENT, progress=progress)
    assert states(report) == [ItemState.RUNNING]
    assert wordpress.option(CRON_LOCK)
    wordpress.open_gate()
    wait_until(lambda: wordpress.option(CRON_LOCK) is None)


def test_a_site_that_does_not_answer_is_left_as_it_was(wordpress, site):
    wordpress.schedule("probe_ok", [1])
    wordpress.schedule("probe_ok", [2], delay=7200, schedule="daily")
    before = wordpress.option("cron")
    report = run_now(site, listed(site, "probe_ok"), advance=True)
    assert states(report) == [ItemState.NOT_RUN] * 2
    assert "127.0.0.1" in report.items[0].detail
    assert (wordpress.option("cron"), wordpress.option(CRON_LOCK)) == (before, None)


def test_a_200_from_another_site_is_not_taken_for_a_run(make_wordpress, open_site):
    wordpress, other = make_wordpress(), make_wordpress()
    wordpress.schedule("probe_ok")
    other.serve()
    site, before = open_site(wordpress, url=other.url), wordpress.option("cron")
    (run,) = run_now(site, listed(site, "probe_ok")).items
    assert (run.state, "no run began" in run.detail) == (ItemState.NOT_RUN, True)
    assert (wordpress.option("cron"), wordpress.option(CRON_LOCK)) == (before, None)


def test_a_one_off_that_fired_since_it_was_listed_does_not_fire_again(wordpress, site):
    wordpress.schedule("probe_ok", delay=-5)
    wordpress.serve()
    events = listed(site, "probe_ok")
    run_now(site, events, options=PATIENT)
    assert states(run_now(site, events)) == [ItemState.NOT_RUN]
    assert len(wordpress.fired()) == 1


def test_a_damaged_event_is_not_run(wordpress, site):
    wordpress.set_option("cron", DAMAGED["stale key"][0])
    with pytest.raises(Refused, match="damaged"):
        run_now(site, listed(site, "probe_odd"))


def test_a_copy_that_was_overwritten_is_not_taken_for_a_run(wordpress, site):
    wordpress.schedule("probe_ok")
    wordpress.schedule("probe_odd", delay=-5)
    wordpress.serve()
    progress = Progress(lambda step: "Saved" in step and wordpress.open_gate())
    with stale_writer(wordpress):
        (run,) = run_now(site, listed(site, "probe_ok"), options=PATIENT, progress=progress).items
    assert (run.state, "overwritten" in run.detail) == (ItemState.NOT_RUN, True)
    assert (wordpress.fired("probe_ok"), wordpress.option(CRON_LOCK)) == ([], None)


def test_a_one_off_is_not_used_up_once_its_copy_was_overwritten(wordpress, site):
    wordpress.schedule("probe_ok")
    wordpress.serve()
    progress = Progress(lambda step: "Saved" in step and wordpress.open_gate())
    with stale_writer(wordpress), pytest.raises(Overwritten):
        run_now(site, listed(site, "probe_ok"), True, PATIENT, progress)
    assert (len(wordpress.events("probe_ok")), wordpress.option(CRON_LOCK)) == (1, None)
