import random
import re

import pytest

from cronloupe_core.base.errors import UnreadableData
from cronloupe_core.model.cron.repair import repair
from cronloupe_core.model.cron.row import read_row
from cronloupe_core.model.cron.salvage import salvage
from cronloupe_core.model.cron.scan import Scanner
from cronloupe_core.php.values import encode
from tests.core.model.cron.rows import (
    FUTURE,
    PAST,
    TOLERATED,
    VERSION,
    as_php_lists,
    key,
    one_off,
    random_rows,
)

NOW = 1_800_000_000


def repaired(data):
    try:
        row = read_row(data)
    except UnreadableData:
        row = None
    return repair(data, row, NOW)


def events_after(data):
    return read_row(repaired(data).change.rewrite.after).events


def test_sound_rows_need_nothing(php):
    for data in (*random_rows(php, seed=20, number=60), *TOLERATED.values()):
        assert repaired(data).change.rewrite is None


@pytest.mark.parametrize("new", [b"w", b"a_much_longer_word_than_before_", "wörd".encode()])
def test_every_event_survives_a_search_and_replace(php, new):
    rows = [data for data in random_rows(php, seed=21, number=500, size=6) if b'"word' in data]
    rows = [data for data in rows if b";C:" not in data]
    assert len(rows) > 5
    mended = [repaired(data.replace(b'"word', b'"' + new)) for data in rows]
    assert [found.lost for found in mended] == [()] * len(rows)
    listings = as_php_lists(php, [found.change.rewrite.after for found in mended])
    for data, listing in zip(rows, listings, strict=True):
        assert [event[:2] for event in listing] == [event[:2] for event in read_row(data).events]


def test_a_cut_off_row_keeps_its_whole_events_and_says_what_is_gone(php):
    rng = random.Random(22)
    for data in random_rows(php, seed=22, number=80):
        cut = data[: rng.randrange(1, len(data))]
        whole = read_row(data).events
        kept = events_after(cut)
        assert kept == whole[: len(kept)]
        begun = len(re.findall(rb'[{}]s:32:"', cut)) - cut.count(b'{s:1:"h";a:1:{s:32:"')
        assert len(kept) >= begun - 1
        assert "cut off" in repaired(cut).lost[-1]


def test_garbage_in_one_event_costs_only_that_event():
    row = {FUTURE + n: {f"hook{n}": one_off([n])} for n in range(3)}
    data = encode(row | VERSION).replace(b"i:0;i:1;", b"\xff\xfe")
    assert [event.hook for event in events_after(data)] == ["hook0", "hook2"]
    assert repaired(data).lost[0].startswith("An event of hook1 at byte offset")


def test_text_in_a_lost_event_is_never_taken_for_an_event():
    fake = encode({5: {"injected": one_off([])}}).decode()
    data = encode({FUTURE: {"a": one_off([1, fake])}} | VERSION).replace(b"i:0;i:1;", b"?")
    assert events_after(data) == ()


def test_a_row_that_was_serialized_twice_is_recovered():
    sound = encode({FUTURE: {"a": one_off([])}} | VERSION)
    assert repaired(encode(sound.decode())).change.rewrite.after == sound


def test_a_replaced_hook_name_is_recovered():
    data = encode({FUTURE: {"old": one_off([])}} | VERSION).replace(b"old", b"newer")
    assert [event.hook for event in events_after(data)] == ["newer"]


def test_a_missing_version_is_put_back():
    row = {FUTURE: {"a": one_off([])}}
    assert repaired(encode(row)).change.rewrite.after == encode(row | VERSION)


def test_a_core_schedule_gets_its_own_interval():
    data = encode({FUTURE: {"a": {key([]): {"schedule": "daily", "args": []}}}} | VERSION)
    assert events_after(data)[0].interval == 86400


def test_seventeen_digits_are_shortened_only_in_an_event_that_is_stuck():
    long, short = b"d:0.10000000000000001;", b"d:0.1;"

    def with_long_float(time):
        data = encode({time: {"a": one_off([0.1])}} | VERSION).replace(short, long)
        (event,) = read_row(data).events
        return repaired(data).change.rewrite.after, event

    # Under the short form's key, it is this site's PHP that writes 17 digits.
    stuck, _ = with_long_float(PAST)
    assert long in stuck
    assert short in repaired(stuck).change.rewrite.after
    assert repaired(with_long_float(FUTURE)[0]).change.rewrite is None


def test_passing_over_sound_timestamps_changes_no_outcome(php, monkeypatch):
    rng = random.Random(23)
    damaged = []
    for data in random_rows(php, seed=23, number=200, size=8):
        at = rng.randrange(len(data))
        junk = rng.choice([b"", b"}", b"?", b'"'])
        damaged += [data[:at] + junk + data[at + rng.randrange(1, 60) :], data[:at]]
        damaged.append(data.replace(b'"word', b'"longer', 1))
    scanned = []
    scan = Scanner.scan

    def counting(self, position, *rest):
        end = scan(self, position, *rest)
        scanned.append(end > position)
        return end

    monkeypatch.setattr(Scanner, "scan", counting)
    quick = list(map(salvage, damaged))
    assert sum(scanned) > 100
    monkeypatch.setattr(Scanner, "scan", lambda _, position, *rest: position)
    assert quick == list(map(salvage, damaged))
