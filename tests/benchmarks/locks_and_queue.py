"""Locks among 500,000 options, and a queue of 1,000,000 actions."""

import time
import tracemalloc
from functools import partial

from sqlalchemy import text

from cronloupe_core.access.queue.vitals import read_vitals
from cronloupe_core.base.text import byte_size
from cronloupe_core.model.queue.action import ActionFilter
from cronloupe_core.site import Site
from tests.benchmarks.command_line import ours
from tests.benchmarks.measure import Figure, median
from tests.core.model.locks.samples import plant, samples
from tests.core.operations.queue.tables import ONCE, Queue

FILTERS = {
    "first page": ActionFilter(),
    "by status": ActionFilter("failed"),
    "by hook": ActionFilter(hook="hook_7"),
    "by group": ActionFilter(group="mail"),
    "by date": ActionFilter(until=time.time() - 30 * 86400),
    "search with no match": ActionFilter(search="nowhere"),
}
_COUNT = "SELECT COUNT(*) FROM wp_actionscheduler_actions"


def figures(lab, _seed):
    for benchmark in (_locks, _queue):
        with lab.wordpress() as wordpress:
            yield from benchmark(wordpress)


def _locks(wordpress):
    wordpress.sql(
        "INSERT INTO wp_options (option_name, option_value, autoload) SELECT CONCAT('_transient_',"
        " IF(seq MOD 100, 'feed_', 'wc_block_'), MD5(seq)), REPEAT('x', 300), 'no'"
        " FROM seq_1_to_500000"
    )
    for sample in samples(int(time.time()) - 7200):
        plant(wordpress, sample.rows)

    def connect_and_list():
        with Site(wordpress.profile(), wordpress.secrets) as site:
            found = len(site.snapshot().locks)
            sent = site.access.database.rows(text("SHOW SESSION STATUS LIKE 'Bytes_sent'"))[0][1]
        return f"{found} locks, {byte_size(int(sent))}"

    yield Figure("Connect and list locks among 500,000 options", median(connect_and_list))
    yield Figure("Transferred for that", connect_and_list())


def _queue(wordpress):
    Queue(wordpress)
    date = "UTC_TIMESTAMP() - INTERVAL (1000000 - seq) * 5 SECOND"
    wordpress.sql(
        "INSERT INTO wp_actionscheduler_actions"
        " (hook, status, scheduled_date_gmt, last_attempt_gmt, args, schedule, group_id)"
        " SELECT CONCAT('hook_', seq MOD 40),"
        " IF(seq > 995000, 'pending', IF(seq MOD 51, 'complete', 'failed')),"
        f" {date}, {date}, CONCAT('[', seq, ']'), %s, IF(seq MOD 10, 1, 2) FROM seq_1_to_1000000",
        [ONCE],
    )
    wordpress.sql(
        "INSERT INTO wp_actionscheduler_logs (action_id, message) SELECT action_id,"
        " CONCAT('action ', status, ' via WP Cron') FROM wp_actionscheduler_actions"
    )
    wordpress.sql("ANALYZE TABLE wp_actionscheduler_actions, wp_actionscheduler_logs")
    yield Figure("`check` on 1,000,000 actions", median(partial(ours, wordpress, "check")))
    with Site(wordpress.profile(), wordpress.secrets) as site:
        for name, wanted in FILTERS.items():
            seconds = median(lambda wanted=wanted: site.queue().page(wanted))
            yield Figure(f"1,000,000 actions: {name}", seconds)
        yield Figure(
            "The queue's part of a check", median(partial(read_vitals, site.access.tables, True))
        )
        reader = site.queue()
        yield Figure("The last page", median(lambda: reader.page(ActionFilter(), 999_800)))
        yield Figure("The counts, which load after the page", median(reader.overview))
        tracemalloc.start()
        for offset in range(0, 10_000, 200):
            reader.page(ActionFilter(), offset)
        yield Figure("Peak memory over 50 pages", byte_size(tracemalloc.get_traced_memory()[1]))
        tracemalloc.stop()
    for verb in ("cancel", "retry", "run", "delete"):
        yield Figure(f"`action {verb}`", _on_five_actions(wordpress, verb))
    purge = partial(ours, wordpress, "action purge --older-than=50")
    seconds, [(left,)] = median(purge, repeats=1), wordpress.sql(_COUNT)
    yield Figure(f"`action purge` of {999_995 - left:,}", seconds)


def _on_five_actions(wordpress, verb):
    pending = iter(range(999_001, 999_006))
    return median(lambda: ours(wordpress, f"action {verb} {next(pending)}"))
