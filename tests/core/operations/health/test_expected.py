import json
import time

from cronloupe_core.model.cron.edits import DeleteHook
from cronloupe_core.model.cron.pause import PauseEvents
from cronloupe_core.model.result import WriteOptions
from cronloupe_core.operations.health.fixes import operation_for
from tests.lab.companion import add_runs, install_companion

DAY, AT_ONCE = 86400, WriteOptions(wait=0)
TIMEOUT = '{"all_requests_failed": true, "requests": [{"host": "a.example", "error": "Timeout"}]}'
# Each job's runs, and the problem that it then has.
JOBS = {
    "sound": ([{"ago": 100}], None),
    "paused_briefly": ([{"ago": 100}], None),
    "crashes": ([{"ago": 100, "result": "fatal"}], ("failing-job", "failing", "critical")),
    "times_out": ([{"ago": 100, "details": TIMEOUT}], ("failing-job", "failing", "critical")),
    "paused": ([{"ago": 100}], ("expected-paused", "paused", "warning")),
    "paused_for_long": ([{"ago": 3 * DAY}], ("expected-paused", "paused", "critical")),
    "deleted": ([], ("expected-deleted", "stopped", "critical")),
    "never_due": ([{"ago": 3 * DAY}], ("missed-deadline", "not running", "critical")),
    "unheard": ([{"ago": 100}], ("no-callback", "does nothing", "critical")),
}


def test_each_way_in_which_an_expected_job_lets_us_down(wordpress, open_site):
    listens = "".join(f"add_action('{hook}', 'time');" for hook in JOBS if hook != "unheard")
    (wordpress.path / "wp-content/mu-plugins/jobs.php").write_text(f"<?php {listens}")
    install_companion(wordpress)
    schedule = "foreach ($input as $hook) wp_schedule_event(time() + 3000, 'daily', $hook);"
    wordpress.php(schedule, list(JOBS))
    add_runs(
        wordpress, *({"hook": hook, **run} for hook, (runs, _) in JOBS.items() for run in runs)
    )
    rule = {"every": DAY, "grace": 7200, "since": int(time.time()) - 5 * DAY}
    wordpress.set_option("cronloupe_expectations", json.dumps({"jobs": dict.fromkeys(JOBS, rule)}))
    wordpress.sql("UPDATE wp_cronloupe_days SET last_success = 0 WHERE hook = 'times_out'")
    site = open_site(wordpress, path=str(wordpress.path))
    events = {event.hook: event for event in site.snapshot().events}
    site.apply(PauseEvents([events["paused"], events["paused_for_long"]]), AT_ONCE)
    site.apply(PauseEvents([events["paused_briefly"]], int(time.time()) + 600), AT_ONCE)
    site.apply(DeleteHook("deleted"), AT_ONCE)

    found = {problem.subject: problem for problem in site.check(site.snapshot()).problems}

    assert {hook: (f.id, f.verdict, f.severity.word) for hook, f in found.items()} == {
        hook: problem for hook, (_, problem) in JOBS.items() if problem
    }
    assert "not due for another" in found["never_due"].message
    assert "last succeeded 3 days ago" in found["never_due"].evidence[0]
    assert "paused it" in found["paused"].evidence[1]
    site.apply(operation_for(found["paused"].fix), AT_ONCE)
    assert "paused" not in {problem.subject for problem in site.check(site.snapshot()).problems}


def test_a_dead_cron_is_named_as_the_cause(wordpress, site):
    install_companion(wordpress).schedule("probe_ok", delay=-DAY, schedule="daily")
    add_runs(wordpress, {"kind": "start", "hook": "", "ago": 60, "result": "fatal"})
    rule = {"every": DAY, "grace": 0, "since": int(time.time()) - 5 * DAY}
    wordpress.set_option("cronloupe_expectations", json.dumps({"jobs": {"probe_ok": rule}}))
    found = {problem.subject: problem for problem in site.check(site.snapshot()).problems}
    assert found["probe_ok"].message.endswith(f"missed its deadline. {found['cron'].message}")
