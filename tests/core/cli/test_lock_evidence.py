"""What is released unasked, and what a check says of it."""

import json
import time

import pytest

from tests.core.model.locks.samples import plant, stored, token_lock
from tests.core.operations.queue.tables import Queue

CLAIM = "action_scheduler_claim_3"


def ago(seconds):
    return int(time.time()) - seconds


def locks(run, field="state"):
    return {
        row["name"]: row[field]
        for row in run(f"lock list --fields=name,{field} --format=json").json
    }


def finding(run, name):
    findings = json.loads(run("check --format=json").out)
    return next((found for found in findings if found["id"] == name), None)


def test_settings_and_live_locks_outlast_every_unasked_release(wordpress, wp):
    account = {"client_id": "c", "token": "t", "refresh_token": "r", "expires_at": ago(9000)}
    wordpress.php("update_option('smart_lock_api_credentials', $input);", account)
    rows = {
        "my_cron_lock_dir": "/var/lock/shop",
        "theme.header.lock": "0",
        "shop_cron_lock_mail": "running",
        "shop_cron_lock_feed": "",
        "big_import.lock": str(ago(3720)),
        "_site_transient_mail_process_lock": f"0.12345600 {ago(120)}",
    }
    plant(wordpress, rows)
    before = stored(wordpress)
    assert "Released" not in wp("lock monitor --once --grace=0s").ok
    assert "No stale lock" in wp("lock release --stale").ok
    assert finding(wp, "stale-locks") is None
    assert stored(wordpress) == before
    assert locks(wp) == dict.fromkeys(
        ("big_import.lock", "mail_process_lock", "shop_cron_lock_mail"), "unknown"
    )


def test_an_emptied_token_lock_can_be_held_and_a_setting_cannot(wordpress, wp):
    plant(wordpress, {"shop_cron_lock_feed": "", "my_cron_lock_dir": ""})
    assert wp("lock hold shop_cron_lock_feed --for=1h").ok
    assert "cannot be held" in wp("lock hold my_cron_lock_dir --for=1h").error
    assert locks(wp) == {"shop_cron_lock_feed": "held"}


def test_wordpress_agrees_on_what_a_stale_lock_blocks(wordpress, wp):
    take = """require_once ABSPATH . 'wp-admin/includes/class-wp-upgrader.php';
        return [WP_Upgrader::create_lock('auto_updater'), WP_Upgrader::create_lock('core_updater'),
            !get_site_transient('a_process_lock'), !get_site_transient('b_process_lock')];"""
    rows = {
        "auto_updater.lock": str(ago(9000)),
        "core_updater.lock": "0",
        "_site_transient_a_process_lock": f"0.5 {ago(900)}",
        "_site_transient_timeout_a_process_lock": str(ago(840)),
        "_site_transient_b_process_lock": f"0.5 {ago(90_000)}",
    }
    plant(wordpress, rows)
    blocks = locks(wp, "blocks")
    names = ("auto_updater.lock", "core_updater.lock", "a_process_lock", "b_process_lock")
    said = [blocks[name].startswith("Nothing") for name in names]
    assert said == wordpress.php(take) == [True, False, True, False]


def test_a_stale_lock_that_blocks_nothing_is_a_notice(wordpress, wp):
    wordpress.set_option("shop_cron_lock_feed", token_lock(ago(900), ago(600)))
    assert finding(wp, "stale-locks")["severity"] == "notice"
    assert "It blocks nothing." in wp("check --explain").out


@pytest.fixture
def shop(wordpress, cli):
    """Through the bridge, on a site whose runner last started an action ten minutes ago."""

    def shop(**filters):
        Queue(wordpress).add("import", "in-progress", -4000, -600, claim_id=3)
        added = (f"add_filter('action_scheduler_{k}', fn () => {v});" for k, v in filters.items())
        wordpress.add_mu_plugin("class ActionScheduler {}" + "".join(added))
        return lambda words: cli(words, f"--path={wordpress.path}")

    return shop


@pytest.mark.parametrize(
    ("filters", "state"),
    [
        ({}, "stale"),
        ({"queue_runner_time_limit": 120}, "held"),
        ({"maximum_execution_time": 120}, "held"),
        ({"failure_period": 3600}, "held"),
        ({"timeout_period": 3600}, "stale"),
        ({"failure_period": -1}, "unknown"),
        ({"failure_period": "PHP_INT_MAX"}, "unknown"),
    ],
)
def test_a_claim_lasts_as_long_as_the_site_says(wordpress, shop, busy_php, filters, state):
    run = shop(**filters)
    assert locks(run) == {CLAIM: state}
    assert ("Released" in run("lock monitor --once").ok) is (state == "stale")


def test_a_stale_claim_does_not_block_a_queue_with_room_for_more(shop):
    run = shop(queue_runner_concurrent_batches=5)
    assert locks(run, "blocks")[CLAIM].startswith("Its own actions")
    assert finding(run, "blocked-queue") is None
    assert finding(run, "stale-locks")["severity"] == "warning"


@pytest.mark.parametrize(
    ("version", "has_row", "is_blocked"),
    [("3.9.3", False, True), ("4.0.0", False, False), ("4.0.0", True, True)],
)
def test_a_claim_without_its_row_blocks_only_an_older_queue(
    wordpress, shop, version, has_row, is_blocked
):
    run = shop()
    wordpress.add_mu_plugin(
        "class ActionScheduler_Versions { static function instance() { return new self(); }"
        f" function latest_version() {{ return '{version}'; }} }}",
        "versions",
    )
    if has_row:
        wordpress.sql("INSERT INTO wp_actionscheduler_claims (claim_id) VALUES (3)")
    assert bool(finding(run, "blocked-queue")) is is_blocked
    assert bool(finding(run, "stale-locks")) is not is_blocked


def test_without_the_bridge_a_connected_runner_keeps_its_claim(wordpress, wp, busy_php):
    queue = Queue(wordpress).fill()
    assert locks(wp) == {CLAIM: "unknown"}
    assert "Released" not in wp("lock monitor --once").ok
    assert queue.get(6) == "in-progress"
    assert "silent runner" in finding(wp, "blocked-queue")["message"]


def test_a_runner_between_two_actions_is_at_work(wordpress, wp):
    queue = Queue(wordpress)
    queue.add("import", "pending", -4000, -3600, claim_id=3)
    queue.add("import", "complete", -4000, -5, claim_id=3)
    assert locks(wp) == {CLAIM: "held"}
