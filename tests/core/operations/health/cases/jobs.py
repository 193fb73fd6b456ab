"""Jobs that crash, end the cron run or keep it waiting, with and without an error log."""

import os
import time
import urllib.error
from contextlib import contextmanager, suppress
from unittest import mock

from cronloupe_core.base.progress import Progress
from cronloupe_core.model.health.finding import Severity
from cronloupe_core.operations.health.fixes import operation_for
from cronloupe_core.store.notes import SiteNotes
from tests.core.doing import run_now
from tests.core.operations.health.cases import BOTH, BRIDGE, fault, healthy
from tests.core.operations.health.cases.running import SHIFT_ALL
from tests.lab import plugins
from tests.lab.process import wait_until
from tests.lab.runners import in_background, request_cron, request_page

PLUGIN = """<?php
/* Plugin Name: Acme Sync */
add_filter('cron_schedules', fn ($s) => $s + ['minutely' => ['interval' => 60]]);
function acme_hoard() {
    ini_set('memory_limit', (string) (memory_get_usage(true) + (4 << 20)));
    for ($hoard = [];; $hoard[] = str_repeat('x', 1000));
}
class Acme_Sync {
    public function pull($options = []) {
        %s
    }
}
add_action('acme_pull', [new Acme_Sync(), 'pull']);
add_action('init', function () {
    if (isset($_GET['throw'])) { (new Acme_Sync())->pull(); }
    if (isset($_GET['hoard'])) { acme_hoard(); }
});
function acme_descend($depth) {
    $depth ? acme_descend($depth - 1) : throw new RuntimeException('No feed');
}
"""
THROWS = "array_map(function () { throw new RuntimeException('No feed'); }, [1]);"
HOARDS = "ini_set('memory_limit', (string) (memory_get_usage(true) + (4 << 20)));" + (
    "for ($hoard = [];; $hoard[] = str_repeat('x', 1000));"
)
CRASHED = {"ways": BRIDGE, "subject": "acme_pull", "lasts": True}


def plant(patient, body=THROWS, schedule="hourly", args=(), victim=True, log=True):
    """A job of Acme Sync is overdue, and a sound one is due after it."""
    wordpress = patient.wordpress
    wordpress.add_mu_plugin(PLUGIN % body, "acme")
    if log:
        wordpress.configure(WP_DEBUG=True, WP_DEBUG_LOG=True, WP_DEBUG_DISPLAY=False)
    wordpress.schedule("acme_pull", args, -9300, schedule)
    wordpress.schedule("probe_odd", delay=1500, schedule="daily")
    if victim:
        wordpress.schedule("probe_ok", delay=-9000)


def crash(patient):
    """One cron run, to its end: PHP-FPM answers before that."""
    with suppress(urllib.error.HTTPError):
        patient.run_cron()
    wordpress = patient.wordpress
    wait_until(lambda: wordpress.option("_transient_doing_cron"))
    connected = "SELECT ID FROM information_schema.PROCESSLIST WHERE USER = %s AND ID != %s"
    own = patient.site.access.database.connection_id
    wait_until(lambda: not wordpress.sql(connected, [wordpress.user, own]))


def visit(patient, query):
    patient.server = patient.server or patient.wordpress.serve()
    with suppress(urllib.error.HTTPError):
        request_page(patient.wordpress, f"?{query}")


def the_rest_run(patient):
    patient.wordpress.set_option("_transient_doing_cron", None)
    patient.run_cron()
    wait_until(lambda: not patient.wordpress.option("_transient_doing_cron"))
    assert len(wait_until(lambda: patient.wordpress.fired("probe_ok"))) == 1


@fault("crashing-job", says=["acme_pull (Acme Sync) failed its last run", "No feed"], **CRASHED)
def an_exception(patient):
    plant(patient)
    crash(patient)
    finding = yield
    assert "No feed in wp-content/mu-plugins/acme.php on line 10" in finding.evidence[0]
    assert "probe_ok" in finding.evidence[-1]
    assert (finding.fix.label, finding.last_resort.label) == ("Run job again", "Pause job")
    the_rest_run(patient)
    patient.site.apply(operation_for(finding.last_resort))
    paused = patient.finding(finding.id)
    assert (paused.identity, paused.since) == (finding.identity, finding.since)
    assert paused.evidence[0].startswith("It was paused by ")


@fault("crashing-job", says=["acme_pull", "memory"], severity=Severity.WARNING, **CRASHED)
def out_of_memory_though_later_runs_went_well(patient):
    plant(patient, HOARDS)
    crash(patient)
    the_rest_run(patient)
    yield


@fault("crashing-job", says=["acme_pull", "memory"], **CRASHED)
def out_of_memory_further_down(patient):
    plant(patient, "acme_hoard();")
    crash(patient)
    yield
    the_rest_run(patient)


@fault("crashing-job", BRIDGE, says=["acme_pull (Acme Sync)"], fix=None)
def a_one_off_that_has_left_the_row(patient):
    plant(patient, schedule=None)
    crash(patient)
    yield
    time.sleep(1)
    patient.wordpress.add_mu_plugin(PLUGIN % "", "acme")
    the_rest_run(patient)


@fault("crashing-job", **CRASHED)
def a_crash_that_quotes_a_secret(patient):
    secret = [{"api_key": "open-sesame-77"}]
    plant(patient, "throw new Exception('Refused ' . $options['api_key']);", args=secret)
    SiteNotes(patient.site.reader.journal.site).set("ignored", ["secret-arguments"])
    crash(patient)
    finding = yield
    assert "Refused" in (finding.evidence[0] if patient.https else finding.message)
    assert "sesame" not in repr([finding.message, finding.evidence])
    the_rest_run(patient)


def log_named_by(name, set_up):
    def case(patient):
        plant(patient, log=False)
        set_up(patient, patient.wordpress.folder / "elsewhere.log")
        crash(patient)
        finding = yield
        assert "No feed" in (finding.evidence[0] if patient.https else finding.message)
        the_rest_run(patient)

    case.__name__ = f"a_log_named_by_{name}"
    fault("crashing-job", **CRASHED)(case)


def user_ini(patient, log):
    (patient.wordpress.path / ".user.ini").write_text(f'; Logs\r\nerror_log = "{log}"\r\n')
    patient.server = patient.wordpress.serve(fpm=True)


def fpm_pool(patient, log):
    patient.server = patient.wordpress.serve(fpm=True, pool=f"php_admin_value[error_log] = {log}")


log_named_by("user_ini", user_ini)
log_named_by("an_fpm_pool", fpm_pool)
log_named_by("wp_config", lambda p, log: p.wordpress.configure(WP_DEBUG=1, WP_DEBUG_LOG=str(log)))
log_named_by(
    "a_plugin", lambda p, log: p.wordpress.add_mu_plugin(f"ini_set('error_log', '{log}');")
)


def in_the_log_of_fpm(name, body, says, **environment):
    """wp-cron.php has answered by then, so nginx never hears of it."""

    def case(patient):
        patient.request.addfinalizer(time.tzset)
        (patch := mock.patch.dict(os.environ, environment)).start()
        patient.request.addfinalizer(patch.stop)
        plant(patient, body, log=False)
        settings = "catch_workers_output = yes\nphp_admin_flag[log_errors] = on"
        patient.server = patient.wordpress.serve(fpm=True, pool=settings)
        crash(patient)
        wait_until(lambda: says in (patient.server.folder / "fpm-errors.log").read_text())
        finding = yield
        assert "fpm-errors.log" in finding.evidence[0]
        the_rest_run(patient)

    case.__name__ = f"{name}_in_the_log_of_fpm"
    fault("crashing-job", says=["acme_pull (Acme Sync) failed", says], **CRASHED)(case)


in_the_log_of_fpm("a_trace_that_is_cut_short", "acme_descend(3);", "No feed")
in_the_log_of_fpm("a_trace_that_ends_below_the_job", "acme_descend(30);", "No feed")
in_the_log_of_fpm("a_time_in_a_zone_set_by_tz", "acme_descend(3);", "No feed", TZ="Pacific/Niue")


def plugin_that_crashes_in(wordpress, hook):
    plugins.install(wordpress, "mailer", "Mailer")
    file = wordpress.path / "wp-content/plugins/mailer/main.php"
    listener = f"add_action('{hook}', function () {{ throw new Exception('No relay'); }}, 20);"
    file.write_text(file.read_text() + listener)


@fault("crashing-job", says=["acme_pull (Mailer) failed its last run: "], **CRASHED)
def the_second_plugin_on_a_hook(patient):
    plant(patient, "")
    plugin_that_crashes_in(patient.wordpress, "acme_pull")
    crash(patient)
    yield
    the_rest_run(patient)


@fault("crashing-job", says=["acme_pull (Acme Sync) failed its last run in Mailer: "], **CRASHED)
def a_plugin_that_the_job_calls(patient):
    plant(patient, "do_action('send_mail');")
    plugin_that_crashes_in(patient.wordpress, "send_mail")
    crash(patient)
    yield
    the_rest_run(patient)


@healthy(BRIDGE)
def a_page_whose_trace_is_cut_short(patient):
    plant(patient, "if (!wp_doing_cron()) { acme_descend(3); }")
    pool = "catch_workers_output = yes\nphp_admin_flag[log_errors] = on"
    patient.wordpress.configure(WP_DEBUG=None, WP_DEBUG_LOG=None)
    patient.server = patient.wordpress.serve(fpm=True, pool=pool)
    the_rest_run(patient)
    visit(patient, "throw")
    wait_until(lambda: "No feed" in (patient.server.folder / "fpm-errors.log").read_text())


@fault("crashing-runs", BRIDGE, says=["before they reach the jobs", "Too early"])
def a_plugin_that_crashes_while_cron_loads(patient):
    plant(patient, "", victim=False)
    wordpress = patient.wordpress
    plugin = wordpress.add_mu_plugin(
        "if (wp_doing_cron() && PHP_SAPI !== 'cli') { throw new Exception('Too early'); }"
    )
    with suppress(urllib.error.HTTPError):
        patient.run_cron()
    yield
    plugin.unlink()
    patient.run_cron()


@fault("unfinished-run", BOTH, says=["probably in acme_pull"], subject="cron")
def a_frequent_job_that_exits(patient):
    plant(patient, "exit;", "minutely", log=False)
    crash(patient)
    finding = yield
    assert (finding.verdict, finding.severity) == ("not running", Severity.WARNING)
    the_rest_run(patient)


@fault("unfinished-run", says=["probably in acme_pull"], subject="cron")
def a_one_off_that_was_seen_to_leave(patient):
    plant(patient, "exit;", None, log=False)
    patient.report()
    crash(patient)
    yield
    the_rest_run(patient)


@fault("missed-events", BRIDGE, says=["ended before", "acme_pull"])
def a_one_off_that_is_put_back_at_the_front(patient):
    plant(patient, "exit;", None, log=False)
    crash(patient)
    patient.wordpress.schedule("acme_pull", delay=-9300)
    finding = yield
    assert patient.https or "such as acme_pull (Acme Sync)" in finding.advice
    patient.wordpress.add_mu_plugin(PLUGIN % "", "acme")
    the_rest_run(patient)


@fault("missed-events", BRIDGE, severity=Severity.WARNING)
def a_spawn_that_fails_blames_no_job(patient):
    wordpress = patient.wordpress
    wordpress.php(SHIFT_ALL, -400)
    wordpress.schedule("probe_odd", delay=3000, schedule="hourly")
    wordpress.schedule("probe_ok", delay=-500)
    wordpress.configure(DISABLE_WP_CRON=None, WP_HTTP_BLOCK_EXTERNAL=None)
    if patient.https:
        wordpress.add_mu_plugin("add_filter('pre_http_request', fn () => new WP_Error('no'));")
    wordpress.php("spawn_cron();")  # No web server answers.
    assert patient.report().problems == []  # The run may only have ended in a one-off.
    patient.site.test_spawning(Progress())
    finding = yield
    assert "the spawn test failed" in finding.advice
    the_rest_run(patient)


@contextmanager
def waiting_run(patient):
    wordpress = patient.wordpress
    wordpress.serve()
    with in_background(lambda: request_cron(wordpress)):
        try:
            wait_until(lambda: wordpress.fired("probe_wait"))
            yield
        finally:
            wordpress.open_gate()


@fault("long-job", BRIDGE, says=["running for", "probe_wait"], hooks=("probe_wait",))
def a_job_that_runs_long_now(patient):
    patient.wordpress.schedule("probe_odd", delay=-4400, schedule="daily")
    patient.wordpress.schedule("probe_wait", delay=-4300, schedule="daily")
    patient.wordpress.schedule("probe_ok", delay=-4000)
    patient.wordpress.configure(WP_CRON_LOCK_TIMEOUT=1)
    with waiting_run(patient):
        patient.report()  # It waits until it knows that the run is alive, which outlasts the lock.
        yield
    assert len(patient.wordpress.fired("probe_ok")) == 1


@fault("failed-jobs", BRIDGE, says=["acme_pull (Acme Sync)"], lasts=True)
def a_fatal_error_in_a_run_from_here(patient):
    plant(patient, victim=False)
    site = patient.site
    run_now(site, [e for e in site.snapshot().events if e.hook == "acme_pull"], advance=True)
    finding = yield
    assert "No feed" in finding.evidence[0]


@healthy()
def a_run_in_progress(patient):
    patient.wordpress.schedule("probe_wait", delay=-3, schedule="hourly")
    patient.wordpress.schedule("probe_ok", delay=-2)
    with waiting_run(patient):
        yield


@healthy(BRIDGE)
def pages_that_crash_in_the_code_of_a_job(patient):
    plant(patient, "if (!wp_doing_cron()) { throw new Exception('On a page'); }")
    patient.run_cron()
    visit(patient, "throw")
    visit(patient, "hoard")
    assert (patient.wordpress.path / "wp-content/debug.log").read_text().count("PHP Fatal") == 2


@healthy(BRIDGE)
def a_job_that_has_run_well_since_its_crash(patient):
    plant(patient, "if (!get_option('feed')) { throw new Exception('No feed'); }", "minutely")
    crash(patient)
    assert patient.ids() == ["failing-job" if patient.https else "crashing-job"]
    patient.wordpress.set_option("feed", "1")
    the_rest_run(patient)
    time.sleep(2)  # The log has whole seconds.
    site = patient.site
    run_now(site, [event for event in site.snapshot().events if event.hook == "acme_pull"])
    assert len(patient.report().problems) == 1  # A pass on the command line shows nothing.
    patient.wordpress.php("wp_unschedule_hook('acme_pull');")
    patient.wordpress.schedule("acme_pull", delay=-1, schedule="minutely")
    patient.report()
    patient.run_cron()
    wait_until(lambda: not patient.ids())
