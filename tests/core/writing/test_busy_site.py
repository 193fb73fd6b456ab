"""Edits while jobs run every second."""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from cronloupe_core.model.cron.edits import AddEvent, ChangeEvent, DeleteEvents
from cronloupe_core.model.result import Outcome, WriteOptions
from cronloupe_core.php.values import encode
from tests.core.model.cron.rows import FUTURE
from tests.lab import wait_until
from tests.lab.runners import busy, request_cron, run_lockless

PATIENT = WriteOptions(wait=60)


def edit_at_random(site, hook, number, seed, pause):
    """Add, move and delete; returns the events that must be there at the end."""
    rng, mine = random.Random(seed), []
    for n in range(number):
        old = mine.pop(rng.randrange(len(mine))) if mine and rng.random() < 0.5 else None
        if old is None:
            edit = AddEvent(hook, FUTURE + n, rng.choice([None, "daily"]), encode([n]))
        else:
            edit = rng.choice([ChangeEvent(old, time=FUTURE - n), DeleteEvents([old])])
        result = site.apply(edit, PATIENT)
        assert result.outcome is Outcome.CONFIRMED, result.message
        mine += result.change.added
        time.sleep(rng.random() * pause)
    return {(event.time, event.args) for event in mine}


def seen(wordpress, hook):
    return {(event.timestamp, event.serialized) for event in wordpress.events(hook)}


@pytest.mark.parametrize("runner", [request_cron, run_lockless])
def test_no_edit_is_lost(each_way, wordpress, site, runner):
    edits = 20 if each_way == "database" else 4  # Each takes several loads of WordPress.
    with busy(wordpress, runner):
        expected = edit_at_random(site, "mine", edits, seed=1, pause=0.15)
    assert seen(wordpress, "mine") == expected
    assert len(wordpress.fired()) >= 3


def test_two_copies_edit_at_once_and_no_one_off_fires_twice(each_way, wordpress, open_site):
    edits = 8 if each_way == "database" else 1
    sites = {hook: open_site(wordpress) for hook in ("first", "second")}

    def work(hook):
        expected = set()
        for batch in range(3):
            sites[hook].apply(AddEvent("probe_ok", 9 + batch, None, encode([hook, batch])), PATIENT)
            expected |= edit_at_random(sites[hook], f"{hook}{batch}", edits, batch, pause=0.01)
        return expected

    with busy(wordpress, request_cron), ThreadPoolExecutor() as pool:
        expected = dict(zip(sites, pool.map(work, sites), strict=True))
        wait_until(lambda: len(wordpress.fired("probe_ok")) >= 6)
    events = wordpress.events()
    for hook in sites:
        found = {(e.timestamp, e.serialized) for e in events if e.hook.startswith(hook)}
        assert found == expected[hook]
    assert set(Counter(firing.serialized for firing in wordpress.fired("probe_ok")).values()) == {1}
    assert wordpress.events("probe_ok") == []
