"""Queued actions in the record.

The runner here fires the hooks that Action Scheduler's does. The last test uses the library itself.
"""

import os
from collections import Counter
from pathlib import Path

import pytest

from tests.lab.companion import install_companion, recorded, run_cron, summaries
from tests.lab.process import wait_until
from tests.lab.runners import request_page

LIBRARY = """<?php /* Plugin Name: Forms */
add_action('action_scheduler_run_queue', function () {
    foreach (get_option('queued') as $id => $hook) {
        try {
            do_action('action_scheduler_before_execute', $id);
            do_action('action_scheduler_begin_execute', $id);
            apply_filters('action_scheduler_stored_action_instance', null, $hook, [$id], null);
            do_action($hook, $id);
            do_action('action_scheduler_after_execute', $id);
        } catch (Throwable $e) {
            do_action('action_scheduler_failed_execution', $id, new Exception('', 0, $e));
        }
    }
});"""
SHOP = """<?php /* Plugin Name: Shop */
add_action('renew', function ($id) { $GLOBALS['wpdb']->query('DO SLEEP(0.002)'); });
add_action('charge', function ($id) { if ($id % 2) { throw new LogicException('Declined'); } });
add_action('crash', fn () => eval('function time() {}'));
add_action('killed', fn () => posix_kill(getmypid(), 9));"""


def queue(site, hooks):
    site.add_mu_plugin(LIBRARY, "forms")
    site.add_mu_plugin(SHOP, "shop")
    site.php("update_option('queued', $input);", hooks)
    site.schedule("action_scheduler_run_queue", delay=-5)


def test_each_action_counts_for_its_own_plugin_and_few_get_a_row(site):
    queue(site, ["renew"] * 100 + ["charge"] * 41)
    run_cron(site)
    actions = recorded(site, "action")
    assert Counter((run["hook"], run["plugin"], run["result"]) for run in actions) == {
        ("renew", "Shop", "ok"): 6,
        ("charge", "Shop", "ok"): 4,
        ("charge", "Shop", "exception"): 7,
    }
    assert [run["details"]["action_id"] for run in actions[-2:]] == [99, 140]
    failed = next(run for run in actions if run["result"] != "ok")
    assert failed["details"]["error"]["message"] == "Uncaught LogicException: Declined"
    charge, renew = summaries(site, "action")
    assert (charge["runs"], charge["failures"], renew["runs"], renew["queries"]) == (
        41,
        20,
        100,
        100,
    )
    [run], [runner] = recorded(site), summaries(site)
    assert (runner["plugin"], runner["failures"]) == ("Action Scheduler", 0)
    assert runner["queries"] == run["queries"] - 100
    assert runner["seconds"] == pytest.approx(
        run["seconds"] - renew["seconds"] - charge["seconds"], abs=0.001
    )


@pytest.mark.parametrize(("hook", "result"), [("crash", "fatal"), ("killed", "killed")])
def test_a_death_is_the_actions_and_not_its_runners(site, hook, result):
    queue(site, ["renew", hook])
    run_cron(site)
    wait_until(lambda: run_cron(site) and recorded(site)[0]["result"])
    assert [run["result"] for run in recorded(site, "action")] == ["ok", result]
    [runner] = recorded(site)
    assert (runner["result"], runner["details"]["ended_by"]) == ("exit", hook)
    assert {start["result"] for start in recorded(site, "start")} == {"ok"}


def test_the_queues_own_request_is_no_start_of_cron(site):
    queue(site, ["renew"])
    runner = "<?php require 'wp-load.php'; do_action('action_scheduler_run_queue');"
    (site.path / "runner.php").write_text(runner)
    site.serve()
    request_page(site, "runner.php")
    assert [(r["started_by"], r["result"]) for r in recorded(site, "action")] == [("queue", "ok")]
    assert recorded(site, "start") == recorded(site) == []


def test_the_real_action_scheduler(make_wordpress):
    if not Path(os.environ.get("CRONLOUPE_LAB_PLUGINS", "/none"), "action-scheduler").exists():
        pytest.skip("needs action-scheduler in CRONLOUPE_LAB_PLUGINS")
    site = install_companion(make_wordpress(plugins=["action-scheduler"]))
    site.set_option("action_scheduler_migration_status", "complete")
    site.add_mu_plugin(SHOP, "shop")
    due = site.php(
        """as_schedule_recurring_action($due = time() - 90, 3600, 'renew', [1]);
        as_schedule_single_action($due + 1, 'charge', [1]);
        as_schedule_single_action($due + 2, 'unheard');
        as_schedule_single_action($due + 3, 'crash');
        return $due;"""
    )
    run_cron(site)
    ours = [run for run in recorded(site, "action") if "action_scheduler" not in run["hook"]]
    assert [(run["hook"], run["plugin"], run["result"], run["due"] - due) for run in ours] == [
        ("renew", "Shop", "ok", 0),
        ("charge", "Shop", "exception", 1),
        ("unheard", "", "exception", 2),
        ("crash", "Shop", "fatal", 3),
    ]
    assert (ours[0]["details"]["interval"], ours[2]["details"]["no_callback"]) == (3600, True)
    statuses = site.sql("SELECT status FROM wp_actionscheduler_actions WHERE hook = 'crash'")
    assert statuses[0][0] == "failed"
