"""Findings of fuzzing, and input on which careless code takes hours: the time limit catches it."""

import random

import pytest

from cronloupe_core.base.errors import InvalidInput, UnreadableData
from cronloupe_core.model.cron.arguments import plain_args
from cronloupe_core.model.cron.change import Lookup
from cronloupe_core.model.cron.edits import AddEvent, DeleteEvents
from cronloupe_core.model.cron.event import new_event
from cronloupe_core.model.cron.fate import Fate, fates
from cronloupe_core.model.cron.make_due import MakeDue
from cronloupe_core.model.cron.pause import PauseEvents
from cronloupe_core.model.cron.row import read_row
from cronloupe_core.model.transfer.plan import Incoming, plan_import
from cronloupe_core.php.values import encode
from tests.core.model.cron.rows import FUTURE, VERSION, as_php_lists, one_off
from tests.core.model.cron.test_repair import NOW, events_after, repaired

MANY = 40_000


@pytest.mark.parametrize(
    "data",
    [
        b"a:1:{i:2;R:1;}",
        b"a:1:{i:2;a:1:{i:3;R:1;}}",
        b"a:1:{" + b's:1:"a"' * 400_000,
        b" " * 1_000_000 + b"x",
        b"a:1:{i:0;" * 100_000,
    ],
    ids=["itself", "a cycle", "open strings", "spaces", "nesting"],
)
def test_repair_comes_to_an_end(data):
    assert events_after(data) == ()


def test_a_null_version_is_no_version():
    row = {FUTURE: {"a": one_off([])}}
    assert repaired(encode(row | {"version": None})).change.rewrite.after == encode(row | VERSION)


@pytest.mark.parametrize("name", ["a;b", "a b", "", "\\a", "A\\b", "é", "9a"])
def test_a_class_name_is_readable_only_if_php_takes_it(php, name):
    value = b'O:%d:"%b":0:{}' % (len(name.encode()), name.encode())
    data = encode({FUTURE: {"a": one_off([7])}} | VERSION).replace(b"i:7;", value)
    if as_php_lists(php, [data]) == [None]:
        with pytest.raises(UnreadableData, match="class name"):
            read_row(data)
    else:
        assert len(read_row(data).events) == 1


def test_references_to_a_long_string_are_not_spelled_out():
    references = b"".join(b"i:%d;R:2;" % number for number in range(1, 500))
    args = b"a:500:{i:0;%b%b}" % (encode("x" * 100_000), references)
    assert plain_args(args) == args.decode()


def test_half_a_surrogate_pair_from_json_is_no_hook():
    with pytest.raises(InvalidInput, match="not valid Unicode"):
        AddEvent("a\ud800", FUTURE).resolve([], [], NOW)


def test_an_event_beyond_the_paused_years_is_left_there():
    never = new_event(2**62, "a")
    assert PauseEvents([never]).resolve([never], [], NOW).is_empty


def test_a_flood_of_twins_can_be_run_and_imported():
    twins = [new_event(NOW + 2000 * number, "a") for number in range(1, MANY + 1)]
    assert len(MakeDue(twins, False).resolve(twins, [], NOW).added) == MANY
    between = [Incoming(twin._replace(time=twin.time + 1000)) for twin in twins]
    assert len(plan_import(between, twins, [], NOW).edit.events) == MANY


def test_deleting_half_of_a_flood_of_twins_can_be_confirmed():
    twins = [new_event(NOW - 7 * number, "a", schedule="daily") for number in range(2 * MANY)]
    change = DeleteEvents(twins[::2]).resolve(twins, [], NOW)
    assert set(fates(change, Lookup(twins[1::2]), NOW)) == {Fate.KEPT}


def test_the_order_of_twins_follows_each_change():
    rng, lookup, times = random.Random(5), Lookup([]), set()
    for _ in range(500):
        event = new_event(rng.randrange(1, 60), "a")
        (lookup.remove if event.time in times else lookup.add)(event)
        times ^= {event.time}
        earliest, latest, step = rng.randrange(30), rng.randrange(60), rng.choice([1, 3, 7])
        found = [twin.time for twin in lookup.twins(event, earliest, latest, step)]
        assert found == [time for time in range(earliest, latest + 1, step) if time in times]
