"""Cron that does not run, and the locks that stop it."""

import time

from cronloupe_core.model.health.finding import Severity
from tests.core.operations.health.cases import BRIDGE, fault, healthy

SHIFT_ALL = """
$crons = [];
foreach (_get_cron_array() as $hooks) {
    foreach ($hooks as $hook => $entries) { $crons[time() + $input][$hook] = $entries; }
}
_set_cron_array($crons);
"""


@fault("cron-not-running", BRIDGE, says=["3 hours"], severity=Severity.CRITICAL)
def no_system_cron(patient):
    patient.wordpress.schedule("probe_ok", schedule="hourly")
    patient.wordpress.php(SHIFT_ALL, -3 * 3600)
    finding = yield
    assert "probe_ok" in finding.hooks
    assert "DISABLE_WP_CRON is set" in finding.advice
    patient.run_cron()
    assert len(patient.wordpress.fired()) == 1


@fault("stale-locks", severity=Severity.WARNING)
def stale_locks(patient):
    wordpress = patient.wordpress
    wordpress.set_option("_transient_doing_cron", f"{time.time() + 86400:.22f}")
    wordpress.schedule("probe_ok", delay=-1)
    patient.run_cron()
    assert wordpress.fired() == []
    assert (yield).name == "stale-locks:doing_cron"
    patient.run_cron()
    assert len(wordpress.fired()) == 1


@fault("stale-locks", severity=Severity.NOTICE, subject="auto_updater.lock")
def a_stale_lock_that_blocks_nothing(patient):
    patient.wordpress.set_option("auto_updater.lock", str(int(time.time()) - 9000))
    yield
    assert patient.wordpress.option("auto_updater.lock") is None


@healthy()
def a_busy_site(patient):
    wordpress = patient.wordpress
    wordpress.configure(DISABLE_WP_CRON=None)
    wordpress.add_mu_plugin("remove_action('init', 'wp_cron');")
    wordpress.schedule("probe_ok", [1], -5, "hourly")
    wordpress.schedule("probe_ok", [2], 60, "hourly")
    wordpress.schedule("probe_ok", [2], 90, "daily")
    wordpress.schedule("probe_odd", [3], 3500, "hourly")
    wordpress.schedule("probe_ok", [{"cache_key": "abcdefgh", "bypass": "always"}])
    wordpress.set_option("_transient_doing_cron", f"{time.time() - 3:.22f}")
