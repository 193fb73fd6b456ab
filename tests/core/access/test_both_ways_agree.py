"""SQL and HTTPS give the same figures, findings and refusals, with data above every cap."""

import random
import time
from dataclasses import replace
from datetime import UTC

import pytest

from cronloupe_core.access.https import tables as routed_tables
from cronloupe_core.access.queue import actions, histories, vitals
from cronloupe_core.access.tables import cavalcade_logs, posts
from cronloupe_core.access.tables import reads as r
from cronloupe_core.access.tables.cavalcade_logs import logged_runs
from cronloupe_core.base.errors import CronloupeError
from cronloupe_core.model.cron.edits import DeleteHook
from cronloupe_core.model.queue.action import ActionFilter, ActionOrder
from cronloupe_core.model.tables import AtLeast
from cronloupe_core.operations.queue.changes import DeleteActions
from tests.core.operations.queue.tables import HOURLY, NEVER, ONCE, Queue, date
from tests.core.schedulers import test_cavalcade as cavalcade
from tests.lab.https import over_https

ACTIONS, DAY = "wp_actionscheduler_actions", 86400
HOOKS = ["sync", "mail", "Grüße", "100%_done", "it's", "import"]
STATUSES = ["pending", "complete", "failed", "canceled", "in-progress"]
# Far from every threshold of the rules.
AGES = [-DAY, 120, 1500, 3 * 3600, 10 * 3600, 3 * DAY, 20 * DAY, 90 * DAY]
CAPS = {
    vitals: {
        "MOST_COUNTED": 40,
        "MOST_LATE": 60,
        "_SAMPLE": 25,
        "_MOST_HOOKS": 4,
    },
    histories: {"MOST_FAILURES": 150, "_SAMPLE": 25, "_MOST_HOOKS": 4},
    actions: {"_MAX_HOOKS": 4, "_MAX_GROUPS": 1, "_MAX_LOG_LINES": 2},
    posts: {"_MAX_POSTS": 20},
    cavalcade_logs: {"_MOST_AT_ONCE": 5},
    routed_tables: {"_PAGE": 170},
}


def insert(wordpress, table, columns, rows):
    marks = ", ".join([f"({', '.join(['%s'] * len(rows[0]))})"] * len(rows))
    wordpress.sql(f"INSERT INTO {table} ({columns}) VALUES {marks}", [c for r in rows for c in r])


def fill(wordpress, rng):
    def moment():
        return date(-rng.choice(AGES) - rng.randrange(60))

    def action():
        status, due = rng.choice(STATUSES), rng.choice([moment()] * 20 + [NEVER, None])
        tried = rng.choice([moment()] * 4 + [NEVER, None]) if status != "pending" else NEVER
        schedule, group = rng.choice([ONCE, HOURLY]), rng.randrange(4)
        return rng.choice(HOOKS), status, due, tried, f'["{rng.choice(HOOKS)}"]', schedule, group

    Queue(wordpress)
    columns = "hook, status, scheduled_date_gmt, last_attempt_gmt, args, schedule, group_id"
    insert(wordpress, ACTIONS, columns, [action() for _ in range(1500)])
    logs = [(rng.randrange(1800), f"action failed: {rng.choice(HOOKS)}") for _ in range(3000)]
    insert(wordpress, "wp_actionscheduler_logs", "action_id, message", logs)
    insert(
        wordpress, "wp_actionscheduler_claims", "date_created_gmt", [[moment()] for _ in AGES * 9]
    )
    kinds = [("scheduled-action", "pending"), ("scheduled-action", "publish"), ("post", "future")]
    rows = [(*rng.choice(kinds), rng.choice(HOOKS), *[moment()] * 2, *[""] * 5) for _ in range(300)]
    columns = "post_type, post_status, post_title, post_date, post_date_gmt, post_content"
    insert(
        wordpress,
        "wp_posts",
        f"{columns}, post_excerpt, to_ping, pinged, post_content_filtered",
        rows,
    )


@pytest.fixture
def agreed(wordpress, open_site, monkeypatch):
    """`agreed(work)` asserts that `work(site)` ends alike by both ways, and returns how."""
    sites = [open_site(wordpress, path=str(wordpress.path))]
    over_https(wordpress)
    sites.append(open_site(wordpress))

    def outcome(work, site):
        try:
            return work(site)
        except CronloupeError as error:
            return type(error), str(error)

    def compare(work):
        now = time.time()
        for site in sites:
            monkeypatch.setattr(site.access.database, "now", lambda: now)
        direct, routed = (outcome(work, site) for site in sites)
        assert direct == routed
        return direct

    return compare


def findings(site):
    found = site.check(site.snapshot()).findings
    return [(each.id, each.severity, each.message, each.evidence) for each in found]


def random_read(rng):
    def condition():
        return rng.choice(
            [
                r.among("hook", rng.sample([*HOOKS, None], rng.randrange(3))),
                r.differs("status", rng.choice(STATUSES)),
                r.at_least("scheduled_date_gmt", date(-rng.choice(AGES))),
                r.at_most("action_id", rng.randrange(1500)),
                r.equals("last_attempt_gmt", None),
                r.contains("args", rng.choice(["%", "_", "ü", "'", "MAIL"])),
                r.mentions("hook", rng.choice(["%", "S", "'"])),
                r.equals(slug, rng.choice(["shop", None])),
                r.among("group_id", r.Read("wp_actionscheduler_groups", ["group_id"], limit=1)),
            ]
        )

    def conditions():
        return [
            r.either(*(condition() for _ in range(rng.randint(1, 2))))
            for _ in range(rng.randrange(3))
        ]

    slug = r.lookup("group_id", "wp_actionscheduler_groups", "group_id", "slug")
    columns = [
        "action_id",
        "hook",
        "status",
        "args",
        "group_id",
        "scheduled_date_gmt",
        "last_attempt_gmt",
    ]
    order = [(rng.choice([*columns, slug]), rng.random() < 0.5), r.ascending("action_id")]
    limit = rng.choice([0, 7, 170, 400])
    read = r.Read(ACTIONS, columns, conditions(), (), order, rng.randrange(9), limit)
    if rng.random() < 0.5:
        return read._replace(fields=[*columns, slug, r.excerpt("hook", 4)])
    totals = [make("action_id", *conditions()) for make in (r.lowest, r.highest, r.total)]
    fields, order = ["status", r.count(*conditions()), *totals], [r.ascending("status")]
    return r.Read(rng.choice([read, ACTIONS]), fields, conditions(), ["status"], order)


def test_a_queue_above_every_cap(wordpress, agreed, monkeypatch):
    for module, caps in CAPS.items():
        for name, cap in caps.items():
            monkeypatch.setattr(module, name, cap)
    fill(wordpress, rng := random.Random(25))

    found = agreed(lambda site: vitals.read_vitals(site.access.tables, True))
    capped = (found.backlog.due, found.backlog.late, found.uncleaned, found.posts.total)
    assert [type(number) for number in capped] == [AtLeast] * 4
    assert found.hooks
    assert all(number for _, number in found.orphans)
    assert {"queue-backlog", "actions-in-posts"} <= {each[0] for each in agreed(findings)}
    assert len(agreed(lambda site: posts.future_posts(site.access.tables, UTC))) == 20

    reads = [random_read(rng) for _ in range(120)]
    assert sum(map(bool, agreed(lambda site: site.access.tables.read_all(reads)))) > 50

    def browse(site):
        queue = site.access.queue()
        filters = [
            *(ActionFilter(), ActionFilter("past-due"), ActionFilter(group="mail", search="ü")),
            ActionFilter("failed", hook="it's", tried_since=site.now() - 2 * DAY),
        ]
        return (
            [queue.page(each, 3, 9, order=order) for each in filters for order in ActionOrder],
            [(queue.count(each), queue.ids(each, STATUSES)) for each in filters],
            [each.count() for each in (*queue.orphans(), queue.old_actions(STATUSES, site.now()))],
            (queue.overview(), queue.hooks(), [queue.log(number) for number in range(1, 6)]),
        )

    assert len(agreed(browse)[1][0][1]) == 1500

    for damage in ("MODIFY action_id bigint, DROP PRIMARY KEY", "DROP COLUMN attempts"):
        wordpress.sql(f"ALTER TABLE {ACTIONS} {damage}")
        assert agreed(lambda site: vitals.read_vitals(site.access.tables, True)).faults
    wordpress.sql(f"ALTER TABLE {ACTIONS} ADD attempts int")
    wordpress.sql(f"UPDATE {ACTIONS} SET action_id = 1 WHERE action_id = 2")
    assert "primary key" in agreed(lambda site: site.apply(DeleteActions([1])))[1]


def test_a_backlog_above_the_cap_of_other_counts_is_judged_by_its_true_size(wordpress, agreed):
    queue = Queue(wordpress)
    queue.add_many(60_000, "pending", -3 * DAY)
    queue.add_many(7_500, "complete", -3 * DAY)
    # At 9,000 an hour, 50,000 would take under six hours, and 60,000 take more.
    wordpress.sql(
        f"UPDATE {ACTIONS} SET last_attempt_gmt = %s WHERE status = 'complete'", [date(-3000)]
    )
    backlog = agreed(lambda site: vitals.read_vitals(site.access.tables, True)).backlog
    assert (backlog.late, type(backlog.late), type(backlog.due)) == (60_000, int, AtLeast)
    assert backlog.late_per_hour == pytest.approx(9000, rel=0.05)
    assert (backlog.clears_within(6), backlog.clears_within(8)) == (False, True)
    assert not replace(backlog, late=AtLeast(10)).clears_within(8)
    assert "60,000 actions" in str(agreed(findings))


def test_cavalcade(wordpress, agreed, monkeypatch):
    monkeypatch.setattr(cavalcade_logs, "_MOST_AT_ONCE", 5)
    wordpress.add_mu_plugin(cavalcade.PLUGIN)
    wordpress.sql(cavalcade.TABLE.replace("PRIMARY KEY AUTO_INCREMENT", "NOT NULL DEFAULT 1"))
    wordpress.sql(cavalcade.LOGS)
    for hook in HOOKS:
        cavalcade.add_job(wordpress, hook, args=[hook], daily=True)
    lines = [(1, "completed", date(-60 * n), "é" * 9000) for n in range(9)]
    insert(wordpress, "wp_cavalcade_logs", "job, status, timestamp, content", lines)

    assert {e.hook for e in agreed(lambda site: site.snapshot().events)} == set(HOOKS)
    runs, last = agreed(lambda site: logged_runs(site.access.tables, "wp_cavalcade_jobs", 0))
    assert (len(runs), last) == (5, 9)
    assert "primary key" in agreed(lambda site: site.apply(DeleteHook("mail")))[1]
