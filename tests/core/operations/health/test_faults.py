"""Each fault is planted in WordPress, found and fixed; then WordPress must run properly."""

import time
from dataclasses import replace

import pytest
from sqlalchemy import text

from cronloupe_core.model.cron.make_due import MakeDue
from cronloupe_core.model.health.edits import UPDATE_HOOKS
from cronloupe_core.model.health.finding import Severity
from tests.core.doing import run_now, undo
from tests.core.operations.queue.tables import Queue

FUTURE_POST = """
[$title, $shift, $keeps_event] = $input;
$date = gmdate('Y-m-d H:i:s', time() + 9999);
$id = wp_insert_post(['post_title' => $title, 'post_status' => 'future', 'post_date_gmt' => $date]);
wp_clear_scheduled_hook('publish_future_post', [$id]);
$date = gmdate('Y-m-d H:i:s', time() + $shift);
$GLOBALS['wpdb']->update(
    $GLOBALS['wpdb']->posts, ['post_date' => $date, 'post_date_gmt' => $date], ['ID' => $id]
);
if ($keeps_event) { wp_schedule_single_event(time() + $shift, 'publish_future_post', [$id]); }
return $id;
"""
SHIFT_ALL = """
$crons = [];
foreach (_get_cron_array() as $hooks) {
    foreach ($hooks as $hook => $entries) { $crons[time() + $input][$hook] = $entries; }
}
_set_cron_array($crons);
"""


def post_status(wordpress, post):
    return wordpress.php("return get_post_status($input);", post)


def lock_cron(wordpress, age):
    wordpress.set_option("_transient_doing_cron", f"{time.time() - age:.22f}")


def test_a_fresh_site_shows_nothing(patient, bridged):
    assert patient.ids() == bridged.ids() == []
    assert patient.report().headline == "Partly checked"
    assert "Callbacks" in patient.report().unchecked[0]
    assert bridged.report().unchecked == ()


def test_a_site_just_installed_shows_nothing(patient):
    patient.wordpress.php(SHIFT_ALL, -120)
    assert patient.ids() == []
    patient.wordpress.set_option("cron", 'a:1:{s:7:"version";i:2;}')
    assert patient.ids() == []


def test_a_busy_site_that_is_in_order_shows_nothing(patient):
    wordpress = patient.wordpress
    wordpress.schedule("probe_ok", [1], -5, "hourly")
    wordpress.schedule("probe_ok", [2], 60, "hourly")
    wordpress.schedule("probe_ok", [2], 90, "daily")
    wordpress.schedule("probe_ok", [{"cache_key": "abcdefgh", "bypass": "always"}])
    wordpress.php(FUTURE_POST, ["On time", 7200, True])
    lock_cron(wordpress, 3)
    assert patient.ids() == []


def test_the_sites_of_a_network_show_nothing(make_wordpress, open_site):
    network = make_wordpress(multisite=True)
    for prefix in ("wp_", "wp_2_"):
        site = open_site(network, prefix=prefix)
        assert site.check(site.snapshot()).findings == ()


@pytest.mark.parametrize(
    ("disabled", "overdue", "expected"),
    [
        (False, 20, None),
        (False, 120, ("late-events", Severity.NOTICE)),
        (False, 400, ("missed-events", Severity.WARNING)),
        (True, 800, None),
        (True, 1000, ("late-events", Severity.WARNING)),
        (True, 3700, ("missed-events", Severity.WARNING)),
    ],
)
def test_lateness_follows_site_health(patient, disabled, overdue, expected):
    patient.wordpress.php(SHIFT_ALL, 1800)
    patient.wordpress.schedule("probe_ok", delay=-overdue)
    snapshot = replace(patient.site.snapshot(), cron_disabled=disabled)
    findings = patient.site.check(snapshot).findings
    assert [(one.id, one.severity, one.hooks) for one in findings] == (
        [(*expected, ("probe_ok",))] if expected else []
    )


def test_copies_of_run_now_are_not_decades_overdue(patient):
    patient.wordpress.php(SHIFT_ALL, 1800)
    for delay in (3600, 7200):
        patient.wordpress.schedule("probe_ok", delay=delay)
    twins = [event for event in patient.site.snapshot().events if event.hook == "probe_ok"]
    patient.site.apply(MakeDue(twins, advance=False))
    (finding,) = patient.report().findings
    assert finding.message == "2 missed events (probe_ok)"
    assert finding.evidence == ("probe_ok was told to run now, and has not.",) * 2


def test_cron_that_does_not_run(bridged):
    bridged.wordpress.schedule("probe_ok", schedule="hourly")
    bridged.wordpress.php(SHIFT_ALL, -3 * 3600)
    finding = bridged.finding("cron-not-running")
    assert finding.severity is Severity.CRITICAL
    assert "3 hours" in finding.message
    assert "probe_ok" in finding.hooks
    assert "DISABLE_WP_CRON is set" in finding.advice
    bridged.run_cron()
    assert bridged.ids() == []


def test_visits_that_renew_the_lock_while_nothing_runs(patient):
    wordpress = patient.wordpress
    wordpress.schedule("probe_ok", delay=-900)
    wordpress.configure(DISABLE_WP_CRON=None, WP_CRON_LOCK_TIMEOUT=0)
    seen = []
    for _ in range(2):  # No web server answers the site's request for wp-cron.php.
        wordpress.php("spawn_cron();")
        seen += patient.ids()
    assert seen == ["missed-events", "lock-churn"]
    patient.run_cron()
    assert len(wordpress.fired("probe_ok")) == 1
    assert patient.ids() == []


def test_stale_locks(patient):
    wordpress = patient.wordpress
    wordpress.set_option("auto_updater.lock", str(int(time.time()) - 9000))
    wordpress.set_option("_transient_doing_cron", f"{time.time() + 86400:.22f}")
    wordpress.schedule("probe_ok", delay=-1)
    patient.run_cron()
    assert wordpress.fired() == []
    assert set(patient.finding("stale-locks").locks) == {"auto_updater.lock", "doing_cron"}
    patient.fix("stale-locks")
    patient.run_cron()
    assert len(wordpress.fired()) == 1
    assert patient.ids() == []


@pytest.mark.parametrize(("offset", "words"), [(600, "ahead of"), (-90, "behind")])
def test_clock_skew(patient, offset, words):
    patient.site.access.database.change(text(f"SET timestamp = {time.time() + offset}"))
    assert words in patient.finding("clock-skew").message


def test_a_post_that_missed_its_schedule(patient):
    wordpress = patient.wordpress
    post = wordpress.php(FUTURE_POST, ["Café &amp; news", -600, False])
    patient.run_cron()
    finding = patient.finding("missed-posts")
    assert finding.posts == (post,)
    assert "Café & news" in finding.message
    patient.fix("missed-posts")
    assert wordpress.events("publish_future_post")[0].args == [post]
    assert patient.ids() == []
    undo(patient.site)
    patient.fix("missed-posts")
    patient.run_cron()
    assert post_status(wordpress, post) == "publish"
    assert patient.ids() == []


def test_a_missed_post_whose_event_is_set_too_late(patient):
    post = patient.wordpress.php(FUTURE_POST, ["Late event", -600, False])
    patient.wordpress.schedule("publish_future_post", [post], 86400)
    patient.fix("missed-posts")
    patient.run_cron()
    assert post_status(patient.wordpress, post) == "publish"
    assert patient.wordpress.events("publish_future_post") == []


def test_a_missed_post_that_only_waits_for_cron_gets_no_second_event(patient):
    patient.wordpress.php(FUTURE_POST, ["Waiting", -900, True])
    assert patient.finding("missed-posts").fix is None


def test_a_post_that_will_miss_its_schedule(patient):
    wordpress = patient.wordpress
    post = wordpress.php(FUTURE_POST, ["Tomorrow", 86400, False])
    patient.fix("unscheduled-posts")
    due = wordpress.php("return get_post_time('U', true, $input);", post)
    assert [event.timestamp for event in wordpress.events("publish_future_post")] == [due]
    assert patient.ids() == []


def test_a_post_scheduled_after_the_snapshot_is_no_alarm(patient):
    snapshot = patient.site.snapshot()
    patient.wordpress.php(FUTURE_POST, ["Just now", 7200, True])
    assert patient.site.check(snapshot).findings == ()


def test_posts_that_cannot_be_read_are_said_to_be_unchecked(patient):
    patient.site.snapshot()
    patient.wordpress.sql("DROP TABLE wp_posts")
    assert any("posts" in line for line in patient.report().unchecked)


def test_missing_update_checks(patient):
    wordpress = patient.wordpress
    wordpress.add_mu_plugin("remove_action('init', 'wp_schedule_update_checks');")
    wordpress.php("array_map('wp_unschedule_hook', $input);", list(UPDATE_HOOKS))
    assert patient.finding("missing-update-checks").hooks == UPDATE_HOOKS
    patient.fix("missing-update-checks")
    assert (
        wordpress.php("return array_map('wp_get_schedule', $input);", list(UPDATE_HOOKS))
        == ["twicedaily"] * 3
    )
    assert patient.ids() == []


def test_duplicates(patient):
    wordpress = patient.wordpress
    times = [wordpress.schedule("probe_ok", [5], delay, "hourly") for delay in (-30, -20, -10)]
    wordpress.schedule("probe_ok", ["5"], 500, "hourly")
    assert "2 duplicate events" in patient.finding("duplicate-events").message
    assert [event.time for event in patient.fix("duplicate-events").change.removed] == times[1:]
    patient.run_cron()
    assert [firing.args for firing in wordpress.fired()] == [[5]]
    assert patient.ids() == []


def test_a_flood_that_makes_the_row_too_large(patient):
    wordpress = patient.wordpress
    before = wordpress.option("cron")
    wordpress.flood([("warm", [f"{'x' * 200}{n}"]) for n in range(3000)], delay=999_999)
    assert (
        patient.finding("oversized-row").hooks == patient.finding("hook-flood").hooks == ("warm",)
    )
    patient.fix("hook-flood")
    assert wordpress.option("cron") == before
    assert patient.ids() == []


def test_an_unregistered_schedule(bridged):
    wordpress = bridged.wordpress
    plugin = wordpress.add_mu_plugin(
        "add_filter('cron_schedules', fn ($all) => $all + "
        "['every_day' => ['interval' => 86400, 'display' => 'Every day']]);"
    )
    wordpress.schedule("probe_ok", delay=-1, schedule="every_day")
    assert bridged.ids() == []
    plugin.unlink()
    assert bridged.finding("unregistered-schedule").hooks == ("probe_ok",)
    bridged.fix("unregistered-schedule")
    bridged.run_cron()
    assert len(wordpress.fired()) == 1
    assert [event.schedule for event in wordpress.events("probe_ok")] == ["daily"]


def test_an_interval_below_the_lock_timeout(bridged):
    bridged.wordpress.schedule("probe_ok", schedule="every_second")
    assert bridged.finding("short-interval").hooks == ("probe_ok",)
    bridged.wordpress.configure(WP_CRON_LOCK_TIMEOUT=1)
    assert bridged.ids() == []


def test_hooks_without_a_working_callback(bridged):
    wordpress = bridged.wordpress
    wordpress.add_mu_plugin("add_action('broken', 'no_such_function');")
    for hook in ("orphan", "broken", "probe_ok"):
        wordpress.schedule(hook)
    assert bridged.finding("broken-callback").hooks == ("broken",)
    assert bridged.finding("no-callback").hooks == ("orphan",)
    bridged.fix("no-callback")
    assert {"orphan", "broken", "probe_ok"} - {e.hook for e in wordpress.events()} == {"orphan"}


def test_secrets_are_named_but_never_shown(patient):
    patient.wordpress.schedule("probe_ok", [{"user": "ann", "password": "open-sesame"}])
    finding = patient.finding("secret-arguments")
    assert finding.hooks == ("probe_ok",)
    assert "ann" in finding.evidence[0]
    assert "sesame" not in repr(finding)


def test_jobs_that_failed_or_were_slow(wordpress, open_site):
    wordpress.configure(WP_CRON_LOCK_TIMEOUT=1)
    wordpress.schedule("probe_sleep", [1.1])
    wordpress.schedule("probe_throw")
    site = open_site(wordpress, path=str(wordpress.path))
    for event in site.snapshot().events:
        if event.hook.startswith("probe_"):
            run_now(site, [event])
    findings = {one.id: one.hooks for one in site.check(site.snapshot()).findings}
    assert findings == {"slow-jobs": ("probe_sleep",), "failed-jobs": ("probe_throw",)}


def first_member(row, member):
    count = int(row[2 : row.index(b":{")])
    return b"a:%d:{%b%b" % (count + 1, member, row[row.index(b"{") + 1 :])


def without_version(row):
    count = int(row[2 : row.index(b":{")])
    return b"a:%d:%b" % (count - 1, row[row.index(b"{") :].replace(b's:7:"version";i:2;', b""))


@pytest.mark.parametrize(
    ("damage", "expected"),
    [
        (lambda row: row.replace(b"old.example", b"newer.example"), "unreadable-row"),
        (lambda row: row[:-30], "unreadable-row"),
        (lambda row: row.replace(b"old.example", b"new.example"), "damaged-row"),
        (lambda row: first_member(row, b'i:5;a:1:{s:1:"h";a:1:{s:1:"k";s:1:"x";}}'), "damaged-row"),
        (lambda row: first_member(row, b"i:5;b:0;"), "damaged-row"),
        (without_version, "damaged-row"),
    ],
)
def test_a_damaged_row(patient, damage, expected):
    wordpress = patient.wordpress
    wordpress.schedule("probe_ok", ["old.example"], -5)
    wordpress.set_option("cron", damage(wordpress.option("cron")))
    assert patient.ids() == [expected]
    patient.fix(expected)
    patient.run_cron()
    patient.run_cron()
    assert len(wordpress.fired("probe_ok")) == 1
    assert patient.ids() == []


def test_an_ignored_finding_is_kept_apart(patient):
    patient.wordpress.schedule("probe_ok", delay=-900)
    patient.site.history().ignore_finding("missed-events", True)
    report = patient.report()
    assert (report.findings, [one.id for one in report.ignored]) == ((), ["missed-events"])
    patient.site.history().ignore_finding("missed-events", False)
    assert patient.ids() == ["missed-events"]


def test_a_blocked_queue_is_found_and_freed(patient):
    queue = Queue(patient.wordpress).fill()
    assert patient.ids() == ["blocked-queue"]
    patient.fix("blocked-queue")
    assert (patient.ids(), queue.get(7, "status, claim_id")) == ([], ("pending", 0))
