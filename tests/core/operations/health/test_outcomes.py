"""Jobs that break, and jobs that only seem to, all on one WordPress and seen by each way in."""

import urllib.error
from contextlib import suppress

import pytest

from cronloupe_core.model.cron.edits import AddEvent
from cronloupe_core.operations.health.fixes import operation_for
from tests.core.operations.health.patient import Patient
from tests.lab import plugins
from tests.lab.companion import install_companion, run_cron
from tests.lab.process import wait_until

PLUGIN = """
function acme_answer($status) {
    $GLOBALS['acme_status'] = $status;
    wp_remote_get('https://api.example/feed');
}
add_filter('pre_http_request', fn ($no, $args, $url) => strpos($url, 'api.example')
    ? ['response' => ['code' => $GLOBALS['acme_status']], 'body' => ''] : $no, 10, 3);
add_action('acme_refused', fn () => acme_answer(401));
add_action('acme_mixed', fn () => [acme_answer(404), acme_answer(200)]);
add_action('acme_blocked', fn () => wp_remote_get('https://blocked.example/'));
add_action('acme_crashes', fn () => missing());
add_action('acme_dies', fn () => wp_die('No licence'));
add_action('acme_exits', function () { exit; });
add_action('acme_ends_itself', fn () => wp_clear_scheduled_hook('acme_ends_itself'));
add_action('acme_vanishes', '__return_null');
add_action('acme_put_off', '__return_null');
add_action('acme_made_due', '__return_null');
if (is_admin()) {
    add_action('acme_in_admin', '__return_null');
    add_option('acme_saw_admin', 'yes');
}
add_action('admin_init', fn () => touch(ABSPATH . 'upgraded'));
// Each start of cron stands for a later page load.
add_action('init', function () {
    if (get_option('acme_load')) {
        wp_clear_scheduled_hook('acme_put_off');
        wp_schedule_event(time() + 60 * get_option('acme_load'), 'hourly', 'acme_put_off');
        wp_clear_scheduled_hook('acme_made_due');
        wp_schedule_event(time() - 900 + 60 * get_option('acme_load'), 'weekly', 'acme_made_due');
        delete_option('acme_load');
    }
});
"""
DUE = ("refused", "mixed", "blocked", "ends_itself", "crashes", "dies", "exits")
FROM_THE_ROW = {
    "acme_vanishes": "stopped",
    "acme_put_off": "not running",
    "acme_made_due": "too often",
}
FROM_WP_ADMIN = {"acme_in_admin": "does nothing"}
FROM_THE_LOG = {"acme_crashes": "failing"}
FROM_THE_RECORD = {**FROM_THE_LOG, "acme_refused": "failing", "acme_dies": "failing"}
WAYS = pytest.mark.parametrize(
    ("way", "has_companion"),
    [*((way, has) for way in ("database", "bridge") for has in (False, True)), ("https", True)],
)


@pytest.fixture
def patient(wordpress, open_site, way, has_companion):
    if has_companion and way != "https":
        install_companion(wordpress)
    return Patient(wordpress, open_site, way == "bridge", https=way == "https")


def install_acme(wordpress, code):
    plugins.install(wordpress, "acme", "Acme")
    file = wordpress.path / "wp-content/plugins/acme/main.php"
    file.write_text(file.read_text() + code)
    return file


def start_cron(wordpress):
    wordpress.set_option("_transient_doing_cron", None)
    run_cron(wordpress)


@WAYS
def test_each_job_gets_the_verdict_of_its_outcome(patient, wordpress, way, has_companion):
    wordpress.configure(WP_DEBUG=True, WP_DEBUG_LOG=True, WP_DEBUG_DISPLAY=False)
    install_acme(wordpress, PLUGIN)
    delays = {name: -30 + number for number, name in enumerate(DUE)}
    delays |= dict.fromkeys(("in_admin", "switched_off"), 999)
    wordpress.php(
        """foreach ($input as $name => $delay) {
            wp_schedule_event(time() + $delay, 'daily', "acme_$name");
        }""",
        delays | {"vanishes": 999},
    )
    for load in range(1, 5):
        wordpress.set_option("acme_load", str(load))
        wordpress.php("")
        patient.site.check(patient.site.snapshot())
        if has_companion or load == 4:
            for _ in range(1 if has_companion else 4):
                start_cron(wordpress)
    wordpress.php("wp_clear_scheduled_hook('acme_vanishes');")

    report = patient.report()
    failing = FROM_THE_RECORD if has_companion else FROM_THE_LOG if way == "bridge" else {}
    expected = FROM_THE_ROW | failing | (FROM_WP_ADMIN if way == "bridge" else {})
    assert {problem.subject: problem.verdict for problem in report.problems} == expected
    assert all(problem.fix is None or not problem.fix.deletes for problem in report.findings)
    if has_companion:
        working = ("acme_mixed", "acme_blocked", "acme_exits")
        assert {report.verdicts[hook] for hook in working} == {"on time"}
    else:
        said = " ".join((*report.unchecked, *report.remarks))
        assert "how jobs end" in said or "outside requests" in said
    if patient.bridge or has_companion:
        unheard = {each.subject: each for each in report.findings if each.verdict == "does nothing"}
        assert unheard.keys() == {*FROM_WP_ADMIN, "acme_switched_off"}
        assert not any(each.fix or each.last_resort for each in unheard.values())
        assert "acme is active" in unheard["acme_switched_off"].advice.lower()
    assert wordpress.option("acme_saw_admin") is None
    assert not (wordpress.path / "upgraded").exists()


@pytest.mark.parametrize(("way", "has_companion"), [("bridge", False), ("database", True)])
def test_a_site_that_does_not_load_is_critical(patient, wordpress, has_companion):
    file = install_acme(wordpress, "add_action('init', fn () => missing());")
    for _ in range(2 * has_companion):
        start_cron(wordpress)
    [problem] = patient.report().problems
    assert (problem.severity.word, "Acme" in problem.message or "acme" in problem.message) == (
        "critical",
        True,
    )
    assert "missing()" in problem.message
    file.write_text("<?php")
    start_cron(wordpress)
    assert patient.report().problems == []


@pytest.mark.parametrize(("way", "has_companion"), [("database", True)])
def test_a_start_that_is_redirected_does_not_count(patient, wordpress):
    install_acme(wordpress, "add_action('init', function () { wp_redirect('/login'); exit; });")
    for _ in range(2):
        start_cron(wordpress)
    [problem] = patient.report().problems
    assert (problem.identity, problem.severity.word) == ("not running:cron", "critical")
    assert "by Acme before they reach the jobs: redirect to /login" in problem.message


@pytest.mark.parametrize(("way", "has_companion"), [("bridge", True)])
def test_a_pass_on_the_command_line_does_not_end_a_failure_under_the_web_server(patient, wordpress):
    hoard = "ini_set('memory_limit', '64M'); str_repeat('x', 99 << 20);"
    code = f"add_action('acme_import', function () {{ if (PHP_SAPI !== 'cli') {{ {hoard} }} }});"
    install_acme(wordpress, code)
    patient.site.apply(AddEvent("acme_import", int(patient.site.now()), "daily"))
    with suppress(urllib.error.HTTPError):
        patient.run_cron()
    [before] = wait_until(lambda: patient.report().problems)
    wordpress.set_option("_transient_doing_cron", None)
    assert [item.state for item in patient.site.apply(operation_for(before.fix)).items] == ["ran"]
    [after] = patient.report().problems
    assert (after.identity, after.since) == (before.identity, before.since)
    assert "passed when run by hand" in after.evidence[-1]


@pytest.mark.parametrize(("way", "has_companion"), [("bridge", False), ("database", True)])
def test_the_first_check_finds_an_event_that_every_load_resets(patient, wordpress, has_companion):
    code = """foreach (['put_off' => 60, 'made_due' => -60, 'kept' => null] as $name => $ahead) {
        add_action($hook = "acme_$name", '__return_null');
        add_action('init', function () use ($hook, $ahead) {
            $old = wp_next_scheduled($hook) ?: time() + 600;
            wp_clear_scheduled_hook($hook);
            $new = $ahead ? ($ahead > 0 ? $old + $ahead : time() + $ahead) : $old;
            wp_schedule_event($new, 'daily', $hook);
        });
    }
    add_action('acme_refused', '__return_null');
    add_action('init', fn () => wp_schedule_event(time() + 99, 'daily', 'acme_refused'));
    add_filter('pre_schedule_event', fn ($no, $e) => $e->hook == 'acme_refused' ?: $no, 10, 2);"""
    install_acme(wordpress, code)
    for _ in range(4):
        start_cron(wordpress)
    found = {problem.subject: problem.verdict for problem in patient.report().problems}
    assert found == {
        "acme_put_off": "not running",
        "acme_made_due": "too often",
        "acme_refused": "stopped",
    }
