"""Side by side with the real Action Scheduler, where CRONLOUPE_LAB_PLUGINS has it."""

import os
import time
from pathlib import Path

import pytest

from cronloupe_core.base.errors import Refused
from cronloupe_core.base.progress import Progress
from cronloupe_core.model.queue.action import ActionFilter
from cronloupe_core.operations.locks.hold import Hold
from cronloupe_core.operations.queue import running
from cronloupe_core.operations.queue.changes import CancelActions, DeleteActions, RetryActions
from cronloupe_core.operations.queue.running import WHOLE_BACKLOG, RunActions
from tests.core.doing import release, released, undo
from tests.lab import wait_until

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
    seen = site.queue().by_id([hourly, nightly, long])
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
    (successor,) = site.queue().page(ActionFilter("pending", "probe_ok"))
    assert successor.recurrence == "Every 1 hour"


def test_a_retry_of_a_recurring_action_runs_once(shop, open_site):
    site = open_site(shop)
    number = shop.php("return as_schedule_recurring_action(time() - 5, 3600, 'probe_throw');")
    shop.php(RUN_QUEUE)
    site.apply(RetryActions([number]))
    assert shop.php(RUN_QUEUE) == 1
    assert len(shop.fired("probe_throw")) == 2
    assert site.queue().count(ActionFilter("pending", "probe_throw")) == 1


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


@pytest.mark.parametrize("has_row", [True, False])
def test_a_claim_blocks_the_queue_when_the_runner_says_so(shop, cli, has_row):
    shop.php("as_enqueue_async_action('probe_ok'); ActionScheduler::store()->stake_claim();")
    if not has_row:
        shop.sql("DELETE FROM wp_actionscheduler_claims")
    blocks = cli("lock list --field=blocks", f"--path={shop.path}").ok
    is_full = shop.php("return ActionScheduler::runner()->has_maximum_concurrent_batches();")
    assert ("whole queue" in blocks, "Its own actions" in blocks) == (is_full, not is_full)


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


@pytest.mark.parametrize("keys", ["", ", DROP PRIMARY KEY"])
def test_an_action_runs_though_the_claims_have_lost_auto_increment(shop, open_site, keys):
    shop.sql(f"ALTER TABLE wp_actionscheduler_claims MODIFY claim_id bigint NOT NULL{keys}")
    number = later(shop, "probe_ok")
    (run,) = open_site(shop, path=str(shop.path)).apply(RunActions([number])).items
    assert (run.state, status(shop, number)) == ("ran", "complete")
    assert not shop.sql("SELECT * FROM wp_actionscheduler_claims")


def test_leftover_tables_are_not_taken_for_a_run(wordpress, queue, open_site):
    report = open_site(wordpress, path=str(wordpress.path)).apply(RunActions([2]))
    assert (report.items[0].state, queue.get(2)) == ("not run", "pending")
    assert "not active" in report.message


def test_the_queue_is_run_oldest_first_in_few_processes(shop, cli):
    shop.php(
        """foreach (range(1, 40) as $n) {
            $hook = $n == 20 ? 'probe_fatal' : 'probe_ok';
            as_schedule_single_action(time() - 100 * $n, $hook, [$n]);
        }"""
    )
    future = later(shop, "probe_ok")
    shop.add_mu_plugin(
        "add_action('action_scheduler_begin_execute',"
        " fn () => file_put_contents(ABSPATH . 'pids', getmypid() . ' ', FILE_APPEND));"
    )
    assert "Ran 39 of 40" in cli("action run --due-now", f"--path={shop.path}").error
    assert [firing.args[0] for firing in shop.fired()] == list(range(40, 0, -1))
    assert len(set((shop.path / "pids").read_text().split())) < 5
    assert status(shop, future) == "pending"
    assert not shop.sql("SELECT * FROM wp_actionscheduler_claims")


def test_a_cancel_cuts_no_action_in_half(shop, open_site, monkeypatch):
    monkeypatch.setattr(running, "_PROCESS_SECONDS", 0.3)
    shop.add_mu_plugin("add_action('nap', fn () => usleep(200000));")
    shop.php("foreach (range(1, 9) as $n) { as_enqueue_async_action('nap', [$n]); }")
    site = open_site(shop, path=str(shop.path))
    progress = Progress(lambda step: "action 1 of" in step and progress.cancel())
    assert "not started" in site.apply(RunActions(WHOLE_BACKLOG), progress=progress).report
    assert {action.status for action in site.queue().page(ActionFilter())} == {
        "complete",
        "pending",
    }


def test_without_php_the_queue_is_run_through_its_event(shop, open_site):
    shop.serve()
    shop.php("foreach (range(1, 30) as $n) { as_enqueue_async_action('probe_ok', [$n]); }")
    assert "Now: 0" in open_site(shop).apply(RunActions(WHOLE_BACKLOG)).report
    assert len(shop.fired("probe_ok")) == 30


def test_wp_admin_starts_no_run_during_a_hold(shop, open_site):
    def view_wp_admin():
        shop.php("return null;", before="define('WP_ADMIN', true);")

    shop.serve()
    site = open_site(shop)
    site.apply(Hold("doing_cron", 300))
    shop.php("return as_enqueue_async_action('probe_ok');")
    view_wp_admin()
    time.sleep(2)
    assert not shop.fired()
    undo(site)
    shop.configure(DISABLE_WP_CRON=True)
    view_wp_admin()
    assert wait_until(lambda: shop.fired("probe_ok"))
