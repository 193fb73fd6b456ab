"""Schedules that WordPress cannot work with, and the events that it loses."""

import time
import urllib.error
from contextlib import suppress

from cronloupe_core.base.profile import Scheduler
from cronloupe_core.model.health.edits import UPDATE_HOOKS, DeleteHooks
from cronloupe_core.model.health.finding import Severity
from tests.core.operations.health.cases import BOTH, BRIDGE, fault, healthy
from tests.core.schedulers import test_cavalcade as cavalcade

ACME = "<?php\n/* Plugin Name: Acme Sync */\nadd_action('acme_sync_pull', '__return_true');"


def register(wordpress, interval):
    entry = f"['odd' => ['interval' => {interval}, 'display' => 'Odd']]"
    return wordpress.add_mu_plugin(f"add_filter('cron_schedules', fn ($all) => $all + {entry});")


def activate_acme(wordpress):
    folder = wordpress.path / "wp-content/plugins/acme-sync"
    folder.mkdir()
    (folder / "acme-sync.php").write_text(ACME)
    wordpress.php("update_option('active_plugins', ['acme-sync/acme-sync.php']);")


def an_interval_of(interval, runs_first):
    def case(patient):
        wordpress = patient.wordpress
        wordpress.configure(WP_DEBUG=True, WP_DEBUG_LOG=True, WP_DEBUG_DISPLAY=False)
        register(wordpress, interval)
        wordpress.schedule("probe_odd", delay=-5000, schedule="odd")
        wordpress.schedule("probe_ok", delay=-4000)
        if runs_first:
            with suppress(urllib.error.HTTPError):
                patient.run_cron()
            assert wordpress.fired() == []
        yield
        patient.run_cron()
        assert [firing.hook for firing in wordpress.fired()] == ["probe_ok"]

    case.__name__ = f"an_interval_of_{interval}"
    fault("invalid-interval", BOTH, [f"interval of {interval}"], hooks=("probe_odd",))(case)


an_interval_of("0.5", runs_first=True)
an_interval_of("false", runs_first=False)
an_interval_of("'hourly'", runs_first=True)


@healthy(BRIDGE)
def a_plugin_that_was_switched_off_with_its_schedule(patient):
    wordpress = patient.wordpress
    wordpress.configure(WP_DEBUG=True, WP_DEBUG_LOG=True, WP_DEBUG_DISPLAY=False)
    plugin = register(wordpress, 86400)
    wordpress.schedule("acme_sync_pull", delay=-1, schedule="odd")
    plugin.unlink()
    assert patient.ids() == ["no-callback"]
    patient.run_cron()
    assert wordpress.events("acme_sync_pull") == []


@fault("unregistered-schedule", BRIDGE, hooks=("probe_ok",))
def an_unregistered_schedule(patient):
    wordpress = patient.wordpress
    plugin = register(wordpress, 86400)
    wordpress.schedule("probe_ok", delay=-1, schedule="odd")
    assert patient.ids() == []
    plugin.unlink()
    yield
    patient.run_cron()
    assert len(wordpress.fired()) == 1
    assert [event.schedule for event in wordpress.events("probe_ok")] == ["daily"]


@fault("short-interval", BRIDGE, hooks=("probe_ok",))
def an_interval_below_the_lock_timeout(patient):
    patient.wordpress.schedule("probe_ok", schedule="every_second")
    yield
    patient.wordpress.configure(WP_CRON_LOCK_TIMEOUT=1)


def seen_with_acme(patient):
    activate_acme(patient.wordpress)
    due = patient.wordpress.schedule("acme_sync_pull", [7], schedule="daily")
    assert patient.ids() == []
    return due


@fault("vanished-events", BOTH, says=["acme_sync_pull"], hooks=("acme_sync_pull",))
def a_recurring_event_that_vanished(patient):
    due = seen_with_acme(patient)
    patient.wordpress.php("wp_unschedule_hook('acme_sync_pull');")
    cli = patient.request.getfixturevalue("on")(patient.wordpress)
    assert cli("history --hook=acme_sync_pull --field=kind").ok == "vanished\n"
    assert cli("history --hook=another --format=count").ok == "0"
    yield
    assert patient.wordpress.php("return wp_next_scheduled('acme_sync_pull', [7]);") == due


@fault("vanished-events", BRIDGE, says=["nightly_pull (Acme Sync)"], severity=Severity.WARNING)
def a_vanished_event_that_is_not_named_after_its_plugin(patient):
    activate_acme(patient.wordpress)
    plugin = patient.wordpress.path / "wp-content/plugins/acme-sync/acme-sync.php"
    plugin.write_text(f"{ACME}\nadd_action('nightly_pull', function () {{}});")
    patient.wordpress.schedule("nightly_pull", schedule="daily")
    assert patient.ids() == []
    patient.wordpress.php("wp_unschedule_hook('nightly_pull');")
    yield
    assert len(patient.wordpress.events("nightly_pull")) == 1


@fault("vanished-events", BOTH, severity=Severity.WARNING)
def a_recurring_event_that_vanished_beside_a_one_off(patient):
    patient.wordpress.schedule("acme_sync_pull", [8])
    seen_with_acme(patient)
    patient.wordpress.php("wp_clear_scheduled_hook('acme_sync_pull', [7]);")
    yield
    assert len(patient.wordpress.events("acme_sync_pull")) == 2


@healthy()
def an_event_that_its_plugin_gave_other_arguments(patient):
    seen_with_acme(patient)
    patient.wordpress.php("wp_unschedule_hook('acme_sync_pull');")
    patient.wordpress.schedule("acme_sync_pull", [8], schedule="daily")


@healthy()
def an_event_that_went_with_its_plugin(patient):
    seen_with_acme(patient)
    patient.wordpress.php(
        "wp_unschedule_hook('acme_sync_pull'); update_option('active_plugins', []);"
    )


@healthy()
def an_event_that_was_deleted_from_here(patient):
    seen_with_acme(patient)
    patient.site.apply(DeleteHooks(["acme_sync_pull"]))


@fault("reschedule-errors", BRIDGE, says=["probe_ok", "is gone"], hooks=("probe_ok",))
def a_loss_that_only_the_log_knows(patient):
    wordpress = patient.wordpress
    wordpress.configure(WP_DEBUG=True, WP_DEBUG_LOG=True)
    wordpress.schedule("probe_ok", delay=-1, schedule="daily")
    if patient.https:  # The record lacks the event's schedule, so only one seen before comes back.
        patient.report()
    plugin = wordpress.add_mu_plugin("add_filter('pre_reschedule_event', '__return_false', 9);")
    wordpress.add_mu_plugin(
        "add_filter('pre_reschedule_event', fn ($no, $e) => $e->hook === 'probe_ok' ? $no : null,"
        " 10, 2);",
        "only",
    )
    patient.run_cron()
    plugin.unlink()
    assert wordpress.events("probe_ok") == []
    yield
    assert [event.schedule for event in wordpress.events("probe_ok")] == ["daily"]


@healthy()
def cavalcade_with_a_schedule_that_nobody_registers(patient):
    wordpress = patient.wordpress
    wordpress.sql(cavalcade.TABLE)
    wordpress.add_mu_plugin(cavalcade.PLUGIN)
    wordpress.set_option("cron", None)
    for hook in (*UPDATE_HOOKS, "probe_ok"):
        cavalcade.add_job(wordpress, hook, time.time() + 3600, daily=True)
    wordpress.sql(
        "UPDATE wp_cavalcade_jobs SET schedule = '__fake_schedule' WHERE hook = 'probe_ok'"
    )
    assert patient.site.snapshot().scheduler is Scheduler.CAVALCADE
