"""Thresholds and other details of findings. `test_diagnosis.py` has the table of faults."""

import time

import pytest
from sqlalchemy import text

from cronloupe_core.model.cron.make_due import MakeDue
from cronloupe_core.operations.health.fixes import operation_for
from tests.core.doing import run_now
from tests.core.operations.health.cases.content import FUTURE_POST
from tests.core.operations.health.cases.running import SHIFT_ALL
from tests.core.operations.queue.tables import Queue
from tests.lab.companion import install_companion


def test_a_fresh_site_shows_nothing(patient, bridged):
    assert patient.ids() == bridged.ids() == []
    assert patient.report().headline == "Partly checked"
    assert "Callbacks" in patient.report().unchecked[0]
    assert bridged.report().unchecked == ()
    not_judged, no_log = bridged.report().remarks
    assert "outside requests" in not_judged
    assert "No PHP error log" in no_log


def test_the_companion_makes_up_for_a_missing_error_log(bridged):
    install_companion(bridged.wordpress)
    assert not any("No PHP error log" in remark for remark in bridged.report().remarks)


def test_a_site_just_installed_shows_nothing(patient):
    patient.wordpress.php(SHIFT_ALL, -120)
    assert patient.ids() == []
    patient.wordpress.set_option("cron", 'a:1:{s:7:"version";i:2;}')
    assert patient.ids() == []


def test_the_sites_of_a_network_show_nothing(make_wordpress, open_site):
    network = make_wordpress(multisite=True)
    for prefix in ("wp_", "wp_2_"):
        site = open_site(network, prefix=prefix)
        assert site.check(site.snapshot()).findings == ()


def test_copies_of_run_now_are_not_decades_overdue(patient):
    patient.wordpress.php(SHIFT_ALL, 1800)
    for delay in (3600, 7200):
        patient.wordpress.schedule("probe_ok", delay=delay)
    twins = [event for event in patient.site.snapshot().events if event.hook == "probe_ok"]
    patient.site.apply(MakeDue(twins, advance=False))
    (finding,) = patient.report().findings
    assert finding.message == "2 missed events (probe_ok)"
    assert finding.evidence == ("probe_ok was told to run now, and has not.",) * 2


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


@pytest.mark.parametrize(("offset", "words"), [(600, "ahead of"), (-90, "behind")])
def test_clock_skew(patient, offset, words):
    patient.site.access.database.change(text(f"SET timestamp = {time.time() + offset}"))
    assert words in patient.finding("clock-skew").message


def test_a_missed_post_that_only_waits_for_cron_gets_no_second_event(patient):
    patient.wordpress.php(FUTURE_POST, ["Waiting", -900, True])
    assert patient.finding("missed-posts").fix is None


def test_a_post_scheduled_after_the_snapshot_is_no_alarm(patient):
    snapshot = patient.site.snapshot()
    patient.wordpress.php(FUTURE_POST, ["Just now", 7200, True])
    assert patient.site.check(snapshot).findings == ()


def test_posts_that_cannot_be_read_are_said_to_be_unchecked(patient):
    patient.site.snapshot()
    patient.wordpress.sql("DROP TABLE wp_posts")
    assert any("posts" in line for line in patient.report().unchecked)


def test_hooks_without_a_working_callback(bridged):
    wordpress = bridged.wordpress
    wordpress.add_mu_plugin("add_action('broken', 'no_such_function');")
    for hook in ("orphan", "broken", "probe_ok"):
        wordpress.schedule(hook)
    assert bridged.finding("broken-callback").hooks == ("broken",)
    assert bridged.finding("no-callback").hooks == ("orphan",)
    assert bridged.finding("no-callback").fix is None  # Nothing shows that its plugin is gone.
    bridged.site.apply(operation_for(bridged.finding("no-callback").last_resort))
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


def test_a_blocked_queue_is_found_and_freed(patient):
    queue = Queue(patient.wordpress).fill()
    # The sample also has a recurring action whose series has ended in failure.
    assert patient.ids() == ["queue-failures", "blocked-queue"]
    patient.fix("blocked-queue")
    assert queue.get(7, "status, claim_id") == ("pending", 0)
    assert "blocked-queue" not in patient.ids()
