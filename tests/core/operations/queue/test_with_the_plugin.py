"""Side by side with the real Action Scheduler, where CRONLOUPE_LAB_PLUGINS has it."""

import os
from pathlib import Path

import pytest

from cronloupe_core.access.queue.actions import ActionReader
from cronloupe_core.base.errors import Refused
from cronloupe_core.model.queue.action import ActionFilter
from cronloupe_core.operations.queue.changes import CancelActions, DeleteActions, RetryActions
from cronloupe_core.operations.queue.running import RunActions
from tests.core.doing import release, released, undo

RUN_QUEUE = "return ActionScheduler::runner()->run('Test');"


@pytest.fixture
def shop(make_wordpress):
    folder = os.environ.get("CRONLOUPE_LAB_PLUGINS")
    if not folder or not Path(folder, "action-scheduler").exists():
        pytest.skip("needs action-scheduler in CRONLOUPE_LAB_PLUGINS")
    wordpress = make_wordpress(plugins=["action-scheduler"])
    wordpress.set_option("action_scheduler_migration_status", "complete")
    wordpress.php("return ActionScheduler::store()->action_counts();")
    wordpress.sql("DELETE FROM wp_actionscheduler_actions")
    return wordpress


def status(shop, number):
    return shop.php("return ActionScheduler::store()->get_status($input);", number)


def later(shop, hook, *args):
    return shop.php("return as_schedule_single_action(time() + 999, ...$input);", [hook, args])


def test_each_sees_the_others_changes(shop, open_site):
    site = open_site(shop)
    hourly, nightly, long = shop.php(
        """return [
        as_schedule_recurring_action(time() + 500, 3600, 'probe_ok', [1], 'shop'),
        as_schedule_cron_action(time() + 500, '30 3 * * 1-5', 'probe_ok', [2]),
        as_schedule_single_action(time() + 500, 'probe_ok', [str_repeat('ü', 200)]),
        ];"""
    )
    seen = ActionReader(site.access).by_id([hourly, nightly, long])
    assert [action.recurrence for action in seen.values()] == [
        "Every 1 hour",
        "Cron 30 3 * * 1-5",
        "",
    ]
    assert (seen[hourly].group, seen[long].plain_args()) == ("shop", ["ü" * 200])

    site.apply(CancelActions([nightly]))
    assert status(shop, nightly) == "canceled"
    site.apply(DeleteActions([long]))
    assert shop.php("return ActionScheduler::logger()->get_logs($input);", long) == []
    undo(site)
    site.apply(RunActions([hourly, long]))
    assert shop.php(RUN_QUEUE) == 2
    assert sorted(str(firing.args) for firing in shop.fired()) == [str(["ü" * 200]), "[1]"]
    (successor,) = ActionReader(site.access).page(ActionFilter("pending"))
    assert successor.recurrence == "Every 1 hour"


def test_a_retry_of_a_recurring_action_runs_once(shop, open_site):
    site = open_site(shop)
    number = shop.php("return as_schedule_recurring_action(time() - 5, 3600, 'probe_throw');")
    shop.php(RUN_QUEUE)
    site.apply(RetryActions([number]))
    assert shop.php(RUN_QUEUE) == 1
    assert len(shop.fired("probe_throw")) == 2
    assert ActionReader(site.access).count(ActionFilter("pending")) == 1


def test_releasing_a_claim_lets_the_queue_run(shop, open_site):
    site = open_site(shop, path=str(shop.path))
    number = shop.php("return as_enqueue_async_action('probe_ok');")
    shop.php("ActionScheduler::store()->stake_claim(); return null;")
    assert shop.php(RUN_QUEUE) == 0
    with pytest.raises(Refused, match="has claimed"):
        site.apply(RunActions([number]))
    claims = [lock for lock in site.snapshot().locks if lock.table_release]
    assert released(release(site, claims, force=True))
    assert shop.php(RUN_QUEUE) == 1


@pytest.mark.parametrize("name", ["queue_runner_time_limit", "failure_period", "timeout_period"])
def test_a_claim_is_stale_when_the_cleaner_would_take_it(shop, cli, name):
    number = later(shop, "probe_ok")
    shop.add_mu_plugin(f"add_filter('action_scheduler_{name}', fn () => 3600);")
    shop.sql(
        "UPDATE wp_actionscheduler_actions SET status = 'in-progress', claim_id = 9,"
        " last_attempt_gmt = UTC_TIMESTAMP() - INTERVAL 10 MINUTE WHERE action_id = %s",
        [number],
    )
    stale = cli("lock list --state=stale --field=name", f"--path={shop.path}").ok
    shop.php(RUN_QUEUE)
    assert ("claim_9" in stale) is (status(shop, number) == "failed") is (name == "timeout_period")


@pytest.mark.parametrize(
    ("hook", "state", "stored"),
    [
        ("probe_print", "ran", "complete"),
        ("probe_throw", "failed", "failed"),
        ("probe_fatal", "failed", "failed"),
        ("probe_exit", "failed", "in-progress"),
    ],
)
def test_the_bridge_runs_just_that_action(shop, open_site, hook, state, stored):
    site = open_site(shop, path=str(shop.path))
    other = shop.php("return as_enqueue_async_action('probe_ok');")
    number = later(shop, hook, "hello")
    (run,) = site.apply(RunActions([number])).items
    assert (run.state, status(shop, number), status(shop, other)) == (state, stored, "pending")
    assert run.output == "hello" if state == "ran" else run.detail
    assert not [lock for lock in site.snapshot().locks if lock.table_release]
    assert site.reader.journal.entries()[0].summary == f"Run action {number} ({hook})"


def test_leftover_tables_are_not_taken_for_a_run(wordpress, queue, open_site):
    report = open_site(wordpress, path=str(wordpress.path)).apply(RunActions([2]))
    assert (report.items[0].state, queue.get(2)) == ("not run", "pending")
    assert "not active" in report.message
