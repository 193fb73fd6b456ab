"""The queue's findings over time, and on the command line."""

import time

from cronloupe_core.operations.health.alerts import Alarm
from cronloupe_core.operations.health.sources import queue as source
from tests.core.operations.queue.tables import Queue


def check(site):
    return site.check(site.snapshot())


def test_a_watch_reads_the_queue_only_now_and_then(wordpress, site, monkeypatch):
    queue = Queue(wordpress)
    assert not check(site).problems
    queue.add_many(400, "pending", -3 * 86400)
    assert not check(site).problems
    monotonic = time.monotonic
    monkeypatch.setattr(source.time, "monotonic", lambda: monotonic() + 301)
    report = check(site)
    assert report.queue.backlog.late == 400
    sent = []
    alarm = Alarm("test", sent.append)
    alarm.see(site.profile, report)
    alarm.send_due(1)
    assert "400 actions" in sent[0].text


def test_a_table_that_is_dropped_during_a_watch_is_missed(wordpress, site):
    Queue(wordpress)
    wordpress.schedule("action_scheduler_run_queue", schedule="hourly")
    check(site)
    wordpress.sql("DROP TABLE wp_actionscheduler_groups")
    site.access.changes_made += 1
    assert [finding.id for finding in check(site).problems] == ["queue-tables"]


def test_a_reason_is_grouped_masked_and_cured_from_the_command_line(wordpress, wp):
    queue = Queue(wordpress)
    for order in range(12):
        number = queue.add("charge", "failed", -600, -500, args='{"api_key":"hunter2hunter2"}')
        queue.sql(
            "INSERT INTO wp_actionscheduler_logs (action_id, message) VALUES (%s, %s)",
            [number, f"action failed via WP Cron: Order {order}: key hunter2hunter2 is wrong"],
        )
    done = wp("check --explain")
    assert (done.code, "12 × Order" in done.out, "hunter2" in done.out) == (1, True, False)
    assert "12 actions" in wp("fix queue-failures").ok
    assert wp("check").code == 0
