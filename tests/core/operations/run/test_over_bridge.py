import threading

import pytest

from cronloupe_core.base.errors import CronBusy, InvalidInput, Refused, UnreadableData
from cronloupe_core.base.progress import Progress
from cronloupe_core.fleet.diagnosis import test_connection as diagnose
from cronloupe_core.model.cron.edits import AddEvent
from cronloupe_core.model.cron.event import NO_ARGS
from cronloupe_core.model.result import ItemState, WriteOptions
from tests.core.doing import also_due, run_now
from tests.lab import wait_until
from tests.lab.sshd import Sshd, isolate_ssh


@pytest.fixture
def connect(open_site):
    return lambda wordpress, **overrides: open_site(
        wordpress, path=str(wordpress.path), **overrides
    )


def listed(site, *hooks):
    events = site.snapshot(database_only=True).events
    return [event for hook in hooks for event in events if event.hook == hook]


def test_run_now_fires_only_that_event_and_leaves_its_schedule(wordpress, connect):
    wordpress.schedule("probe_print", ["Hi"], schedule="daily")
    wordpress.schedule("probe_odd", delay=-60)
    site, row = connect(wordpress), wordpress.option("cron")
    events = listed(site, "probe_print")
    assert also_due(site, events) == []
    (run,) = run_now(site, events).items
    assert (run.state, run.output, run.php_errors) == (ItemState.RAN, "Hi", ())
    assert [firing.hook for firing in wordpress.fired()] == ["probe_print"]
    assert wordpress.option("cron") == row
    assert wordpress.option("_transient_doing_cron") is None


def test_a_due_event_is_used_up_and_advance_uses_up_a_future_one(wordpress, connect):
    wordpress.schedule("probe_ok", delay=-60)
    wordpress.schedule("probe_odd")
    site = connect(wordpress)
    due, future = listed(site, "probe_ok", "probe_odd")
    run_now(site, [due])
    again, run = run_now(site, [due, future], advance=True).items
    assert (again.state, run.state) == (ItemState.NOT_RUN, ItemState.RAN)
    assert [firing.hook for firing in wordpress.fired()] == ["probe_ok", "probe_odd"]
    assert not [event for event in wordpress.events() if event.hook.startswith("probe")]


def test_failures_are_reported_and_the_lock_is_released(wordpress, connect):
    for hook in ("probe_fatal", "probe_exit", "probe_warn"):
        wordpress.schedule(hook)
    site = connect(wordpress)
    fatal, exited, warned = run_now(
        site, listed(site, "probe_fatal", "probe_exit", "probe_warn")
    ).items
    assert (fatal.state, exited.state, warned.state) == ("failed", "ran", "ran")
    assert "exit or die" in exited.detail
    assert "Allowed memory size" in fatal.detail
    assert warned.php_errors[0].startswith("Warning: The probe warns in /")
    assert wordpress.option("_transient_doing_cron") is None


def test_the_lock_is_taken_again_when_a_job_loses_it(wordpress, connect):
    wordpress.add_mu_plugin("add_action('probe_odd', fn () => delete_transient('doing_cron'));")
    wordpress.schedule("probe_odd")
    wordpress.schedule("probe_ok")
    site = connect(wordpress)
    assert [run.state for run in run_now(site, listed(site, "probe_odd", "probe_ok")).items] == [
        "ran"
    ] * 2
    assert len(wordpress.fired()) == 2


def test_nothing_runs_beside_a_cron_run_unless_asked(wordpress, connect):
    wordpress.schedule("probe_ok")
    wordpress.php("set_transient('doing_cron', sprintf('%.22F', microtime(true) + 30));")
    site = connect(wordpress)
    with pytest.raises(CronBusy):
        run_now(site, listed(site, "probe_ok"), options=WriteOptions(wait=0))
    assert wordpress.fired() == []
    run_now(site, listed(site, "probe_ok"), options=WriteOptions(anyway=True))
    assert len(wordpress.fired()) == 1


def test_nothing_runs_where_it_would_be_unsafe(make_wordpress, connect):
    wordpress = make_wordpress(object_cache="redis")
    wordpress.schedule("probe_ok")
    events = listed(connect(wordpress), "probe_ok")
    with pytest.raises(Refused, match="read-only"):
        run_now(connect(wordpress, read_only=True), events)
    with pytest.raises(Refused, match="does not see the cron lock"):
        run_now(connect(wordpress, object_cache="none"), events)
    wordpress.set_option("cron", wordpress.option("cron")[:-5])
    with pytest.raises(UnreadableData):
        run_now(connect(wordpress), events)
    assert wordpress.fired() == []


def test_a_machine_without_php_runs_over_http(wordpress, connect, monkeypatch, tmp_path):
    wordpress.schedule("probe_odd", delay=-60)
    monkeypatch.setenv("PATH", str(tmp_path))
    site = connect(wordpress)
    snapshot = site.snapshot()
    assert (snapshot.code, "was not found" in snapshot.code_problem) == (None, True)
    assert also_due(site, snapshot.events[-1:]) == ["probe_odd"]  # So it would use wp-cron.php.
    steps = {step.name: step.ok for step in diagnose(site.profile, wordpress.secrets)}
    assert (steps["PHP"], steps["Object cache"]) == (False, True)


def test_a_networks_site_runs_as_itself(make_wordpress, connect):
    wordpress = make_wordpress(multisite=True)
    wordpress.schedule("probe_ok", blog=2)
    site = connect(wordpress, prefix="wp_2_")
    run_now(site, listed(site, "probe_ok"))
    assert [firing.blog for firing in wordpress.fired()] == [2]


def test_snapshots_and_edits_use_the_sites_real_code(wordpress, connect):
    wordpress.add_mu_plugin(
        "add_filter('cron_schedules', fn ($s) => $s + ['gone' => $s['every_second']]);", "z"
    )
    wordpress.schedule("orphan", schedule="gone")
    wordpress.add_mu_plugin("", "z")
    at = wordpress.events("orphan")[0].timestamp
    with pytest.raises(InvalidInput, match="not a valid schedule"):
        connect(wordpress).apply(AddEvent("probe_ok", at, "gone", NO_ARGS))

    site = connect(wordpress)
    first = site.snapshot()
    assert (first.cron_disabled, first.code.callbacks_of("orphan")) == (True, ())
    assert {s.name: s.source for s in first.schedules}["gone"] == "Not registered"
    assert site.snapshot().code is first.code
    connect(wordpress).apply(AddEvent("probe_ok", at, "every_second", NO_ARGS))
    assert wordpress.events("probe_ok")[0].interval == 1
    assert site.snapshot().code.callbacks_of("probe_ok")[0].name == "probe_nothing()"


@pytest.mark.parametrize("interruption", ["cancel", "dropped connection"])
def test_over_ssh_a_job_runs_and_one_that_hangs_is_accounted_for(
    wordpress, connect, closing, monkeypatch, tmp_path, interruption
):
    sshd = closing(Sshd()).trust(isolate_ssh(monkeypatch, tmp_path))
    for hook in ("probe_print", "probe_wait", "probe_ok"):
        wordpress.schedule(hook)
    site = connect(wordpress, ssh=sshd.ssh())

    def interrupt():
        wait_until(lambda: "Running probe_wait (2 of 3)" in steps)
        progress.cancel() if interruption == "cancel" else sshd.drop_connections()

    steps = []
    progress = Progress(steps.append)
    events = listed(site, "probe_print", "probe_wait", "probe_ok")
    thread = threading.Thread(target=interrupt)
    thread.start()
    printed, hung, last = run_now(site, events, progress=progress).items
    thread.join()
    wordpress.open_gate()
    assert (printed.state, printed.output) == (ItemState.RAN, "Hello from the job")
    if interruption == "cancel":
        assert (hung.state, hung.detail) == (ItemState.FAILED, "It was stopped before it finished.")
        assert wordpress.option("_transient_doing_cron") is None
    else:
        assert hung.state is ItemState.RUNNING
    assert last.state is ItemState.NOT_RUN
    assert wordpress.fired("probe_ok") == []
