"""Runs that overlap with other runners: nothing fires twice."""

import time

import pytest

from cronloupe_core.base.errors import Refused
from cronloupe_core.base.progress import Progress
from cronloupe_core.model.cron.lock_value import CRON_LOCK
from cronloupe_core.model.result import ItemState, WriteOptions
from cronloupe_core.php.values import encode
from tests.core.doing import run_now
from tests.core.model.cron.rows import HEALTHY
from tests.lab.runners import run_lockless, stale_writer


@pytest.fixture(params=["http", "bridge"])
def runner(request, wordpress, open_site):
    wordpress.serve()
    return open_site(wordpress, path=str(wordpress.path) if request.param == "bridge" else "")


def probes(site):
    return [event for event in site.snapshot().events if event.hook == "probe_ok"]


def test_a_recurring_event_that_the_site_has_just_run_is_not_run_again(wordpress, runner):
    wordpress.schedule("probe_ok", delay=-5, schedule="hourly")
    due = probes(runner)
    run_lockless(wordpress)
    assert [run.state for run in run_now(runner, due, advance=True).items] == [ItemState.NOT_RUN]
    assert len(wordpress.fired()) == 1


def test_a_one_off_that_was_run_early_does_not_come_back(wordpress, open_site):
    wordpress.schedule("probe_ok")
    site = open_site(wordpress, path=str(wordpress.path))
    progress = Progress(lambda step: "Saved" in step and wordpress.open_gate())
    with stale_writer(wordpress):
        (run,) = run_now(site, probes(site), advance=True, progress=progress).items
    assert (run.state, wordpress.events("probe_ok")) == (ItemState.RAN, [])
    assert (len(wordpress.events("stale_writer")), wordpress.option(CRON_LOCK)) == (1, None)


def test_a_one_off_that_schedules_itself_for_the_same_time_stays(wordpress, open_site):
    when = wordpress.schedule("probe_ok")
    again = f"add_action('probe_ok', fn () => wp_schedule_single_event({when}, 'probe_ok'));"
    wordpress.add_mu_plugin(again)
    site = open_site(wordpress, path=str(wordpress.path))
    run_now(site, probes(site), advance=True)
    assert (len(wordpress.fired()), len(wordpress.events("probe_ok"))) == (1, 1)


def test_a_row_without_its_version_is_not_handed_to_wordpress(wordpress, runner):
    wordpress.set_option("cron", encode(HEALTHY))
    with pytest.raises(Refused, match="Repair"):
        run_now(runner, probes(runner))
    assert wordpress.option("cron") == encode(HEALTHY)


@pytest.mark.parametrize(
    ("taken_over", "state"), [(False, ItemState.RAN), (True, ItemState.RUNNING)]
)
def test_a_job_that_outlasts_the_lock_has_not_died(wordpress, site, monkeypatch, taken_over, state):
    def end_the_job(step):
        if step == "Running":
            if taken_over:
                wordpress.set_option(CRON_LOCK, f"{time.time():.22f}")
            wordpress.open_gate()

    monkeypatch.setattr("cronloupe_core.operations.run.over_http.DEFAULT_TIMEOUT", -1)
    wordpress.schedule("probe_wait")
    wordpress.serve()
    events = [event for event in site.snapshot().events if event.hook == "probe_wait"]
    (run,) = run_now(
        site, events, options=WriteOptions(wait=60), progress=Progress(end_the_job)
    ).items
    assert run.state is state
