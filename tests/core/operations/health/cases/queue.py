"""Action Scheduler. With the real plugin in CRONLOUPE_LAB_PLUGINS, it runs and judges the cures."""

import os
import time
from pathlib import Path

from cronloupe_core.model.cron.pause import PauseEvents
from cronloupe_core.model.queue.action import RUNNER_HOOK
from cronloupe_core.model.queue.hold import ASYNC_LOCK
from cronloupe_core.operations.queue.purge import PurgeActions
from tests.core.operations.health.cases import BOTH, BRIDGE, DATABASE, fault, healthy
from tests.core.operations.health.cases.storage import follow_advice
from tests.core.operations.queue.tables import HOURLY, NEVER, Queue, date

DAY = 86400
IS_REAL = Path(os.environ.get("CRONLOUPE_LAB_PLUGINS", "/none"), "action-scheduler").exists()
SHOP = {"plugins": ["action-scheduler"]} if IS_REAL else {}
ACTIONS = "wp_actionscheduler_actions"
SCHEMA = "schema-ActionScheduler_StoreSchema"
# What the checks see of the plugin, where it is not at hand.
STAND_IN = """
add_filter('cron_schedules', fn ($all) => $all + ['every_minute' => ['interval' => 60]]);
add_action('action_scheduler_stored_action', '__return_null');
add_action('action_scheduler_run_queue', '__return_null');
"""
MAILER = """/* Plugin Name: Order Mail */
add_action('order_mail_send', function ($order) {
    if (get_option('smtp_is_down')) {
        throw new Exception("SMTP refused order $order");
    }
});
"""


class Shop(Queue):
    def __init__(self, patient):
        self.patient, self.wordpress = patient, patient.wordpress
        wordpress, self.sql = self.wordpress, patient.wordpress.sql
        wordpress.add_mu_plugin(MAILER, "order-mail")
        wordpress.set_option("action_scheduler_migration_status", "complete")
        if IS_REAL:
            wordpress.php("return null;")
            for name in ("actions", "logs"):
                self.sql(f"DELETE FROM wp_actionscheduler_{name}")
        else:
            super().__init__(wordpress)
            wordpress.add_mu_plugin(STAND_IN, "scheduler")
            wordpress.set_option(SCHEMA, "7.0.1700000000")
            wordpress.schedule("action_scheduler_run_queue", ["WP Cron"], 50, "every_minute")

    def mails(self, number, status, due, tried=None, log=None, hook="order_mail_send"):
        last = self.sql(f"SELECT COALESCE(MAX(action_id), 0) FROM {ACTIONS}")[0][0]
        self.add_many(number, status, due)
        attempt = NEVER if tried is None else date(tried)
        update = f"UPDATE {ACTIONS} SET hook = %s, last_attempt_gmt = %s WHERE action_id > %s"
        self.sql(update, [hook, attempt, last])
        if log:
            self.sql(
                "INSERT INTO wp_actionscheduler_logs (action_id, message) SELECT action_id,"
                f" CONCAT('action failed via WP Cron: ', %s, ' ', action_id) FROM {ACTIONS}"
                " WHERE action_id > %s",
                [log, last],
            )
        return self

    def work_off(self):
        if IS_REAL:
            self.wordpress.php("return ActionScheduler::runner()->run('Test');")
        else:
            done = f"UPDATE {ACTIONS} SET status = 'complete', last_attempt_gmt = UTC_TIMESTAMP()"
            self.sql(f"{done} WHERE status = 'pending'")
        self.reopen()

    def reopen(self):
        """A site that stays open reads its queue only now and then."""
        self.patient.site.access.changes_made += 1

    def count(self, status):
        """Without the housekeeping that Action Scheduler 4 queues for itself."""
        where = "status = %s AND INSTR(hook, 'action_scheduler') != 1"
        return self.sql(f"SELECT COUNT(*) FROM {ACTIONS} WHERE {where}", [status])[0][0]


@fault("queue-backlog", site=SHOP, says=("400 actions are up to 3 days late", "not running"))
def late_for_days(patient):
    shop = Shop(patient).mails(400, "pending", -3 * DAY).mails(30, "complete", -4 * DAY, -4 * DAY)
    patient.wordpress.serve()
    finding = yield
    assert finding.hooks == ("order_mail_send",)
    assert shop.count("pending") == (0 if IS_REAL else 400)
    shop.work_off()


@fault("queue-backlog", site=SHOP, says=("other actions run ahead",))
def starved_by_newer_actions(patient):
    shop = Shop(patient).mails(60, "pending", -2 * DAY).mails(90, "complete", -90, -60, hook="sync")
    patient.wordpress.serve()
    yield
    shop.work_off()


@fault("queue-backlog", site=SHOP, says=("is paused",))
def the_runner_was_left_paused(patient):
    shop, site = Shop(patient).mails(60, "pending", -DAY), patient.site
    site.apply(PauseEvents([e for e in site.snapshot().events if e.hook == RUNNER_HOOK]))
    yield
    assert shop.count("pending") == 60
    assert patient.wordpress.events(RUNNER_HOOK)[0].timestamp < time.time() + 61
    shop.work_off()


@fault("queue-failures", BRIDGE, ("of removed_hook",), SHOP, fix=None)
def failures_that_no_retry_can_cure(patient):
    shop = Shop(patient).mails(15, "failed", -600, -500, "No callbacks", "removed_hook")
    finding = yield
    assert "purge them" in finding.advice
    patient.site.apply(PurgeActions(("failed",), 0, "removed_hook"))
    assert shop.count("failed") == 0


@fault("queue-backlog", site=SHOP, says=("cannot keep up",))
def draining_too_slowly(patient):
    shop = Shop(patient).mails(60, "pending", -2 * DAY).mails(2, "complete", -2 * DAY, -3000)
    patient.wordpress.serve()
    yield
    shop.work_off()


if IS_REAL:

    @fault("queue-runner-unhooked", BRIDGE, site=SHOP)
    def runner_unhooked(patient):
        shop = Shop(patient).mails(30, "pending", -1800)
        patient.wordpress.add_mu_plugin(
            "add_action('init', fn () => remove_all_actions('action_scheduler_run_queue'), 99);"
        )
        yield
        assert shop.count("complete") == 30


@fault("queue-failures", BOTH, ("40 failed actions of order_mail_send", "SMTP refused"), SHOP)
def a_wave_of_failures(patient):
    shop = (
        Shop(patient)
        .mails(4, "failed", -20 * DAY, -20 * DAY)
        .mails(500, "complete", -900, -800, hook="sync")
    )
    if IS_REAL:
        shop.mails(40, "pending", -600)
        patient.wordpress.set_option("smtp_is_down", "1")
        shop.work_off()
        patient.wordpress.set_option("smtp_is_down", None)
    else:
        shop.mails(40, "failed", -600, -500, "SMTP refused order")
    finding = yield
    assert "20 × SMTP refused order" in finding.evidence[0]
    assert ("(Order Mail)" in finding.message) is patient.bridge
    assert (shop.count("pending"), shop.count("failed")) == (40, 4)
    shop.work_off()
    assert shop.count("complete") == 540


@fault("queue-failures", site=SHOP, says=("300 failed actions",))
def a_wave_from_before_the_weekend(patient):
    Shop(patient).mails(300, "failed", -3 * DAY, -3 * DAY, "Key expired")
    yield


@fault("queue-failures", site=SHOP, verdict="stopped", subject="stock_sync")
def a_daily_action_whose_series_ended_nine_days_ago(patient):
    shop = Shop(patient)
    patient.wordpress.add_mu_plugin("add_action('stock_sync', '__return_null');")
    for days in range(5):
        ago = (days - 13) * DAY
        shop.add("stock_sync", "failed", ago, ago, schedule=HOURLY)
    yield
    pending = f"SELECT COUNT(*) FROM {ACTIONS} WHERE status = 'pending' AND schedule = %s"
    assert (shop.count("failed"), shop.sql(pending, [HOURLY])[0][0]) == (4, 1)
    shop.work_off()
    if not IS_REAL:
        shop.add("stock_sync", schedule=HOURLY)


@fault("queue-failures", site=SHOP, says=("order_mail_send", "its last 12 runs", "Timeout"))
def every_action_of_a_hook_fails_over_three_days(patient):
    shop = Shop(patient).mails(900, "complete", -7200, -7100, hook="sync")
    for days in range(3, 0, -1):
        shop.mails(4, "failed", -days * DAY - 60, -days * DAY - 60, "Timeout")
    yield
    assert shop.count("pending") == 12


@fault("queue-flood", site=SHOP, says=("queued 1,500 times",), verdict="too often")
def one_action_is_queued_again_and_again(patient):
    shop = Shop(patient).mails(1500, "pending", -2 * DAY)
    shop.sql(f"UPDATE {ACTIONS} SET args = '[700]'")
    shop.mails(30, "pending", -DAY)
    yield
    assert (shop.count("pending"), shop.count("canceled")) == (31, 1499)
    shop.work_off()


@fault("postponed-job", site=SHOP, subject="order_mail_send", lasts=True)
def a_recurring_action_that_is_put_off_again_and_again(patient):
    shop = Shop(patient).mails(12, "canceled", -600).mails(1, "pending", 60)
    shop.sql(f"UPDATE {ACTIONS} SET args = '[]', schedule = %s", [HOURLY])
    yield


@fault("blocked-queue", BRIDGE, ("silent runner",), site=SHOP, severity=1)
def a_claim_that_the_site_lets_stand_for_a_day(patient):
    shop = Shop(patient).mails(173, "pending", -4 * 3600).mails(5, "complete", -90, -60)
    shop.add("order_mail_send", "in-progress", -4 * 3600, -3 * 3600, claim_id=3)
    patience = "add_filter('action_scheduler_failure_period', fn () => 86400);"
    patient.wordpress.add_mu_plugin("class ActionScheduler {}" * (not IS_REAL) + patience)
    yield
    shop.sql(f"UPDATE {ACTIONS} SET status = 'complete', claim_id = 0")


@fault("blocked-queue", BOTH, ("blocked by 1 stale claim",), site=SHOP)
def a_stale_claim_explains_the_backlog_behind_it(patient):
    shop = Shop(patient).mails(173, "pending", -4 * 3600)
    shop.add("order_mail_send", "pending", -4 * 3600, -3 * 3600, claim_id=3)
    yield
    shop.sql(f"UPDATE {ACTIONS} SET status = 'complete'")


@fault("queue-lock-empty", BOTH, site=SHOP)
def empty_lock_row(patient):
    Shop(patient)
    patient.wordpress.set_option(ASYNC_LOCK, "", "no")
    take = "global $wpdb; $wpdb->suppress_errors(); return ActionScheduler::lock()->set($input);"
    assert not IS_REAL or not patient.wordpress.php(take, "async-request-runner")
    yield
    assert patient.wordpress.option(ASYNC_LOCK) is None
    assert not IS_REAL or patient.wordpress.php(take, "async-request-runner")


def _rebuilt(shop, by_hand):
    assert shop.wordpress.option(SCHEMA) is None
    if IS_REAL:
        shop.wordpress.php("return as_enqueue_async_action('order_mail_send', [1], 'mail');")
    else:
        shop.sql(by_hand)
        shop.mails(1, "pending", -5)
    shop.work_off()
    assert shop.count("complete") == 1


@fault("queue-tables", BRIDGE, ("wp_actionscheduler_claims is missing",), SHOP)
def a_table_is_missing(patient):
    shop = Shop(patient)
    shop.sql("RENAME TABLE wp_actionscheduler_claims TO gone")
    yield
    _rebuilt(shop, "RENAME TABLE gone TO wp_actionscheduler_claims")


@fault("queue-tables", BOTH, (f"{ACTIONS} is missing",), SHOP)
def the_main_table_is_missing(patient):
    shop = Shop(patient)
    shop.sql(f"RENAME TABLE {ACTIONS} TO gone")
    yield
    _rebuilt(shop, f"RENAME TABLE gone TO {ACTIONS}")


@fault("queue-tables", says=("has no column priority",), site=SHOP)
def an_upgrade_left_a_column_out(patient):
    shop = Shop(patient)
    shop.sql(f"ALTER TABLE {ACTIONS} DROP priority")
    yield
    _rebuilt(shop, f"ALTER TABLE {ACTIONS} ADD priority int")


@fault("queue-tables", says=("has no column claim_id",), site=SHOP)
def a_column_that_every_refresh_reads_is_gone(patient):
    shop = Shop(patient)
    shop.sql(f"ALTER TABLE {ACTIONS} DROP claim_id")
    yield
    _rebuilt(shop, f"ALTER TABLE {ACTIONS} ADD claim_id int NOT NULL DEFAULT 0")


@fault("queue-tables", says=("lost AUTO_INCREMENT",), site=SHOP, fix=None)
def a_migration_lost_auto_increment(patient):
    shop = Shop(patient)
    shop.sql("ALTER TABLE wp_actionscheduler_claims MODIFY claim_id bigint, DROP PRIMARY KEY")
    finding = yield
    follow_advice(shop.wordpress, finding)
    shop.mails(1, "pending", -5).work_off()
    assert shop.count("complete") == 1


@fault("queue-tables", says=("a table is damaged",), site=SHOP, fix=None)
def a_crashed_table(patient):
    shop = Shop(patient).mails(5, "pending", -5)
    shop.sql(f"ALTER TABLE {ACTIONS} ENGINE=MyISAM")
    shop.sql(f"FLUSH TABLES {ACTIONS}")
    folder, database = shop.sql("SELECT @@datadir, DATABASE()")[0]
    Path(folder, database, f"{ACTIONS}.MYI").write_bytes(b"")
    yield
    shop.sql(f"REPAIR TABLE {ACTIONS} USE_FRM")
    shop.work_off()
    assert shop.count("complete") == 5


@fault("actions-in-posts", says=("1 action is still kept in wp_posts", "order_mail"), site=SHOP)
def stranded_in_posts(patient):
    shop = Shop(patient)
    shop.wordpress.php(
        """global $wpdb;
        $date = gmdate('Y-m-d H:i:s', time() - 86400);
        return $wpdb->insert($wpdb->posts, ['post_type' => 'scheduled-action', 'post_date' => $date,
            'post_date_gmt' => $date, 'post_status' => 'pending', 'post_content' => '[7]',
            'post_title' => 'order_mail_send']);"""
    )
    if IS_REAL:
        shop.wordpress.php(
            """$id = max(get_posts(['post_type' => 'scheduled-action', 'post_status' => 'any',
                'fields' => 'ids']) ?: [$GLOBALS['wpdb']->get_var('SELECT MAX(ID) FROM wp_posts')]);
            return update_post_meta($id, '_action_manager_schedule',
                new ActionScheduler_SimpleSchedule(new DateTime('-1 day')));"""
        )
    yield
    assert shop.wordpress.option("action_scheduler_migration_status") is None
    if not IS_REAL:
        shop.sql("DELETE FROM wp_posts WHERE post_type = 'scheduled-action'")
    shop.work_off()
    assert not IS_REAL or shop.count("complete") >= 1


@fault("queue-bloat", site=SHOP, says=("10,000 finished actions",))
def never_cleaned(patient):
    shop = Shop(patient).mails(10_000, "complete", -90 * DAY, -90 * DAY)
    shop.mails(20, "complete", -DAY, -DAY)
    yield
    assert shop.count("complete") == 20


@fault("queue-orphans", site=SHOP, says=("600 log lines",))
def actions_deleted_with_sql(patient):
    shop = Shop(patient).mails(610, "complete", -DAY, -DAY, "Done")
    shop.sql(f"DELETE FROM {ACTIONS} ORDER BY action_id LIMIT 600")
    yield
    assert shop.sql("SELECT COUNT(*) FROM wp_actionscheduler_logs")[0][0] == 10


@healthy(DATABASE, SHOP)
def a_working_shop_with_a_few_old_failures(patient):
    shop = Shop(patient).mails(900, "complete", -7200, -7100).mails(9, "pending", DAY)
    shop.mails(30, "failed", -20 * DAY, -20 * DAY, "Timeout").mails(
        2, "failed", -900, -890, "Timeout", "sync"
    )
    shop.mails(12, "failed", -9000, -8900, "Mailbox full").mails(3, "pending", -40)


@healthy(BRIDGE, SHOP)
def a_runner_that_was_unhooked_for_a_system_cron(patient):
    Shop(patient).mails(20, "complete", -200, -190).mails(3, "pending", -40)
    patient.wordpress.add_mu_plugin(
        """add_action('action_scheduler_stored_action', '__return_true');
        add_action('init', fn () => remove_all_actions('action_scheduler_run_queue'), 99);"""
    )


@healthy(DATABASE, SHOP)
def a_fresh_burst(patient):
    Shop(patient).mails(5000, "pending", -300)


@healthy(DATABASE, SHOP)
def a_burst_that_is_draining(patient):
    shop = Shop(patient).mails(5000, "pending", -9000).mails(300, "complete", -9000, -120)
    shop.mails(15, "failed", -8990, -200, "Mailbox full")


@healthy(DATABASE, SHOP)
def an_old_backlog_that_is_nearly_gone(patient):
    Shop(patient).mails(400, "pending", -3 * DAY).mails(200, "complete", -3 * DAY, -60)


@healthy(DATABASE, SHOP)
def actions_without_a_date(patient):
    shop = Shop(patient).mails(50, "pending", 0)
    shop.sql(f"UPDATE {ACTIONS} SET scheduled_date_gmt = %s", [NEVER])


@healthy()
def tables_that_a_removed_plugin_left(patient):
    Queue(patient.wordpress).add_many(50)
    patient.wordpress.sql("DROP TABLE wp_actionscheduler_claims")
