"""Locks among 500,000 options, and a queue of 1,000,000 actions.

python -m tests.benchmarks.locks_and_queue
"""

import os
import statistics
import tempfile
import time
import tracemalloc

from sqlalchemy import text

from cronloupe_core.queues.action_scheduler.action import ActionFilter
from cronloupe_core.queues.action_scheduler.reading import ActionReader
from cronloupe_core.site import Site
from tests.core.locks.samples import plant, samples
from tests.core.queues.action_scheduler.tables import ONCE, Queue
from tests.lab import Lab

FILTERS = {
    "first page": ActionFilter(),
    "by status": ActionFilter("failed"),
    "by hook": ActionFilter(hook="hook_7"),
    "by group": ActionFilter(group="mail"),
    "by date": ActionFilter(until=time.time() - 30 * 86400),
    "search with no match": ActionFilter(search="nowhere"),
}


def show(name, job):
    times = []
    for _ in range(5):
        started = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - started)
    print(f"{name:32}{1000 * statistics.median(times):7.0f} ms")
    return result


def locks(wordpress):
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
            sent = site.database.rows(text("SHOW SESSION STATUS LIKE 'Bytes_sent'"))[0][1]
        return f"{found} locks, {sent} bytes from the server"

    print(show("Locks: connect and list", connect_and_list))


def queue(wordpress):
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
    wordpress.sql("ANALYZE TABLE wp_actionscheduler_actions")
    with Site(wordpress.profile(), wordpress.secrets) as site:
        for name, wanted in FILTERS.items():
            show(f"Queue: {name}", lambda wanted=wanted: ActionReader(site.access).page(wanted))
        reader = ActionReader(site.access)
        show("Queue: last page", lambda: reader.page(ActionFilter(), 999_800))
        show("Queue: counts", reader.overview)
        tracemalloc.start()
        for offset in range(0, 10_000, 200):
            reader.page(ActionFilter(), offset)
        print(f"Peak memory over 50 pages: {tracemalloc.get_traced_memory()[1] / 1e6:.1f} MB")
        tracemalloc.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, Lab() as lab:
        os.environ["CRONLOUPE_HOME"] = home
        for benchmark in (locks, queue):
            with lab.wordpress() as wordpress:
                benchmark(wordpress)
