import random
import time

import pytest

from cronloupe_core.model.queue.action import ActionFilter, NoQueue
from cronloupe_core.model.queue.schedule import recurrence
from tests.core.operations.queue.tables import HOURLY, LONG_ARGS, NEVER, NIGHTLY, Queue


def ids(site, **wanted):
    return [action.id for action in site.queue().page(ActionFilter(**wanted))]


def test_actions_are_read_in_full(each_way, queue, site):
    reader = site.queue()
    found = reader.by_id([2, 3, 4, 99])
    assert [action.recurrence for action in found.values()] == [
        "Every 1 hour",
        "Cron 30 3 * * 1-5",
        "",
    ]
    mail = found[4]
    assert (mail.args, mail.group, mail.last_attempt) == (LONG_ARGS, "mail", None)
    assert mail.scheduled == pytest.approx(time.time() + 9000, abs=120)
    assert [(line.time, line.message) for line in reader.log(4)] == [(None, "action created")]


def test_the_overview(each_way, queue, site):
    queue.add("sync", "failed")
    overview = site.queue().overview()
    assert overview.counts == {
        "pending": 4,
        "in-progress": 1,
        "complete": 1,
        "failed": 3,
        "canceled": 0,
    }
    assert (overview.past_due, overview.groups) == (1, ("mail", "shop"))
    assert overview.failing_hooks == (("sync", 2), ("import", 1))


def test_filters(each_way, queue, site):
    now = time.time()
    assert ids(site) == [4, 3, 2, 8, 7, 6, 1, 5]
    assert ids(site, status="past-due") == [7]
    assert ids(site, hook="import", status="failed") == [8]
    assert (ids(site, group="mail"), ids(site, group="none")) == ([4, 5], [])
    assert ids(site, since=now - 5000, until=now) == [8, 7, 6]
    assert (ids(site, search="%"), ids(site, search="BODY")) == ([5], [4])
    assert (ids(site, search="7"), ids(site, search="' OR 1 -- ")) == ([7], [])


def test_pages_leave_no_gap_where_dates_are_equal(queue, site):
    queue.add_many(450)
    reader, bulk = site.queue(), ActionFilter(hook="bulk")
    pages = [reader.page(bulk, offset, 200, descending=False) for offset in (0, 200, 400)]
    assert [action.id for page in pages for action in page] == list(range(9, 459))


def test_odd_rows_and_an_old_table_are_read(each_way, wordpress, site):
    with pytest.raises(NoQueue):
        site.queue()
    queue = Queue(wordpress)
    queue.add("a", "invented", scheduled_date_gmt=None, args="{oops", schedule=HOURLY[:-9])
    queue.add("b", scheduled_date_gmt=NEVER, args=None, schedule=None, group_id=77)
    queue.sql("ALTER TABLE wp_actionscheduler_actions DROP priority, DROP extended_args")
    first, second = site.queue().by_id([1, 2]).values()
    assert (first.args_summary(), first.recurrence) == ('"{oops"', "Unreadable schedule")
    assert (second.scheduled, second.group, second.plain_args()) == (None, "", [])
    assert ids(site, search="oops") == [1]


def test_a_damaged_schedule_still_gives_words():
    rng = random.Random(7)
    for _ in range(2000):
        data = bytearray(rng.choice([HOURLY, NIGHTLY]).encode())
        data[rng.randrange(len(data))] = rng.choice(b'0129:;{}"isNbdrR\xff')
        assert isinstance(recurrence(bytes(data)), str)
