"""Each fault in the record gives its finding and no other, and what is well gives none."""

import os

import pytest

from cronloupe_core.model.health.finding import Severity
from cronloupe_core.model.queue.action import RUNNER_HOOK
from cronloupe_core.operations.health.fixes import operation_for
from tests.lab.companion import add_runs, run_cron
from tests.lab.https import over_https, take_notes


def runs(*changes, every=600):
    """Oldest first; the last began a minute ago."""
    return [
        {"hook": "probe_ok", "ago": 60 + every * (len(changes) - 1 - at), **change}
        for at, change in enumerate(changes)
    ]


def starts(trigger, last, number=6):
    ages = range(last + 300 * (number - 1), last - 1, -300)
    return [{"kind": "start", "started_by": trigger, "ago": age} for age in ages]


FINE, FATAL, SLOW = {}, {"result": "fatal"}, {"seconds": 40}
CASES = {
    "was never seen to end": (
        [{"hook": "probe_ok", "ago": 4000, "result": None}],
        [("unfinished-job", Severity.WARNING)],
    ),
    "may still be running": (runs({"result": None}), []),
    "was run by hand meanwhile": (runs({"seconds": 700}, {"started_by": "cronloupe"}), []),
    "overlaps with other arguments": (runs({"seconds": 700}, {"sig": "0" * 32}), []),
    "has grown slower": (runs(*[FINE] * 8, *[SLOW] * 30), [("slower-job", Severity.NOTICE)]),
    "was always slow": (runs(*[SLOW] * 9), []),
    "is slower but still quick": (runs(*[FINE] * 8, *[{"seconds": 2}] * 3), []),
    "a one-off failed last week": ([{"hook": "gone", "ago": 5 * 86400, **FATAL}, *runs(FINE)], []),
    "system cron stopped": (starts("wp-cli", 3000), [("system-cron-stopped", Severity.WARNING)]),
    "system cron was replaced": (starts("system-cron", 3000) + starts("cronloupe", 10), []),
    "no visitors": (starts("visit", 3000), []),
}


def found(site):
    return [(each.id, each.severity) for each in site.check(site.snapshot()).findings]


@pytest.mark.parametrize("case", CASES)
def test_the_record(site, wordpress, case):
    rows, expected = CASES[case]
    wordpress.schedule("probe_ok", schedule="hourly")
    add_runs(wordpress, *rows)
    assert found(site) == expected


@pytest.mark.parametrize(
    ("hook", "is_offered"),
    [("probe_ok", True), ("wp_privacy_delete_old_export_files", False), (RUNNER_HOOK, False)],
)
def test_a_failing_job_that_works_for_many_is_not_paused(site, wordpress, hook, is_offered):
    wordpress.schedule(hook, schedule="hourly")
    add_runs(wordpress, *runs({"hook": hook, **FATAL}))
    [finding] = [f for f in site.check(site.snapshot()).findings if f.id == "failing-job"]
    assert bool(finding.last_resort) is is_offered


@pytest.mark.parametrize("mend", ["edited", "removed"])
@pytest.mark.parametrize("way", ["folder", "https"])
def test_new_code_ends_a_failure_only_if_the_callback_is_gone(open_site, wordpress, way, mend):
    def failing():
        if way == "https":
            take_notes(wordpress)
        site = open_site(wordpress, path=str(wordpress.path))
        return [severity for name, severity in found(site) if name == "failing-job"]

    if way == "https":
        over_https(wordpress)
    plugin = wordpress.add_mu_plugin("add_action('sync', fn () => missing());")
    os.utime(plugin, (1e9, 1e9))
    wordpress.schedule("sync", schedule="daily")
    add_runs(wordpress, *runs(*[{"hook": "sync", "plugin": "extra", **FATAL}] * 3))
    assert failing() == [Severity.CRITICAL]
    plugin.write_text("<?php add_action('sync', fn () => 1);" if mend == "edited" else "<?php")
    assert failing() == [Severity.WARNING] * (mend == "edited")


def test_a_stopped_system_cron_explains_what_is_overdue(site, wordpress):
    wordpress.schedule("probe_ok", delay=-7000, schedule="hourly")
    add_runs(wordpress, *starts("system-cron", 7200))
    assert found(site) == [("system-cron-stopped", Severity.CRITICAL)]


def test_a_job_that_starves_the_rest_is_one_problem_that_outlasts_a_pause(open_site, wordpress):
    wordpress.configure(WP_DEBUG=True, WP_DEBUG_LOG=True)
    site = open_site(wordpress, path=str(wordpress.path))
    wordpress.schedule("probe_fatal", delay=-9000, schedule="hourly")
    wordpress.schedule("probe_ok", delay=-8000)
    run_cron(wordpress)
    [finding] = site.check(site.snapshot()).findings
    assert finding.message == "probe_fatal (Lab probe) failed its last run: out of memory"
    assert "Allowed memory size" in finding.evidence[0]
    wordpress.set_option("_transient_doing_cron", None)
    site.apply(operation_for(finding.last_resort))
    run_cron(wordpress)
    assert wordpress.fired("probe_ok")
    assert [one.identity for one in site.check(site.snapshot()).problems] == [finding.identity]


def test_cron_that_crashes_while_loading(site, wordpress):
    wordpress.schedule("probe_ok", delay=-8000)
    wordpress.add_mu_plugin("add_action('init', function () { missing(); });")
    run_cron(wordpress)
    [finding] = site.check(site.snapshot()).findings
    assert finding.id == "cron-crashes"
    assert "missing()" in finding.evidence[0]


def test_an_event_that_was_lost_in_rescheduling(site, wordpress):
    wordpress.schedule("probe_ok", delay=-5, schedule="hourly")
    wordpress.add_mu_plugin("add_filter('pre_reschedule_event', '__return_false');")
    run_cron(wordpress)
    assert found(site) == [("scheduling-error", Severity.WARNING)]


def test_a_companion_that_was_deleted_by_hand_raises_no_alarm(site, wordpress):
    add_runs(wordpress, *starts("system-cron", 9000))
    (wordpress.path / "wp-content/mu-plugins/cronloupe-companion.php").unlink()
    wordpress.schedule("wp_version_check", ["again"], delay=-5, schedule="twicedaily")
    run_cron(wordpress)
    assert found(site) == [("companion-silent", Severity.NOTICE)]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("add_action('probe_ok', function () { missing(); });", "failing-job"),
        ("add_action('probe_ok', fn () => wp_die('No licence'));", "failing-job"),
        ("add_action('probe_ok', 'missing');", "failing-job"),
        ("add_action('probe_ok', fn () => posix_kill(getmypid(), 9));", "unfinished-job"),
        ("add_filter('pre_reschedule_event', '__return_false');", "scheduling-error"),
        ("add_action('init', fn () => class_exists('Cronloupe_Bridge') || no());", "cron-crashes"),
    ],
)
def test_the_log_and_the_lock_add_no_second_finding(open_site, wordpress, code, expected):
    wordpress.configure(WP_DEBUG=True, WP_DEBUG_LOG=True, WP_CRON_LOCK_TIMEOUT=0.1)
    wordpress.schedule("probe_ok", delay=-30, schedule="hourly")
    wordpress.schedule("probe_odd", delay=-20)
    site = open_site(wordpress, path=str(wordpress.path))
    site.check(site.snapshot())
    wordpress.add_mu_plugin(code)
    run_cron(wordpress)
    assert [kind for kind, _ in found(open_site(wordpress, path=str(wordpress.path)))] == [expected]


def test_an_interval_that_crashes_cron_is_named_rather_than_the_crash(site, wordpress):
    schedule = "['own' => ['interval' => INTERVAL, 'display' => 'Own']]"
    code = f"add_filter('cron_schedules', fn ($all) => $all + {schedule});"
    wordpress.add_mu_plugin(code.replace("INTERVAL", "900"))
    wordpress.schedule("probe_ok", delay=-30, schedule="own")
    wordpress.add_mu_plugin(code.replace("INTERVAL", "0.5"))
    run_cron(wordpress)
    assert site.snapshot().recent_runs.starts["system-cron"][-1].error
    assert [kind for kind, _ in found(site)] == ["invalid-interval"]
