import base64
import random

import pytest

from cronloupe_core.base.errors import Refused, UnreadableData
from cronloupe_core.model.cron import row as row_module
from cronloupe_core.model.cron.event import new_event
from cronloupe_core.model.cron.row import EMPTY_ROW, read_row
from cronloupe_core.model.cron.splice import join, splice
from cronloupe_core.php.values import encode
from tests.core.model.cron.rows import (
    DAMAGED,
    FUTURE,
    HEALTHY,
    PAST,
    RANDOM_VALUES,
    TOLERATED,
    VERSION,
    as_php_lists,
    one_off,
    random_rows,
)


def changed(data, remove=(), add=()):
    row = read_row(data)
    return join(row.data, splice(row, remove, add))


def test_rows_list_as_php_lists_them(php):
    rows = random_rows(php, seed=1, number=300)
    for data, expected in zip(rows, as_php_lists(php, rows), strict=True):
        events = read_row(data).events
        assert [event[:6] for event in events] == expected
        assert [event.problem for event in events] == [None] * len(events)


def test_edits_give_the_bytes_that_php_gives(php):
    cases = php(
        RANDOM_VALUES
        + """mt_srand(2);
        return array_map(function ($n) {
            $row = random_row(mt_rand(1, 12), $n % 2);
            $before = stored($row);
            $events = listed($row);
            [$time, $hook, $key] = $events[mt_rand(0, count($events) - 1)];
            $new = [1900000000 + mt_rand(-1, 13), pick('a', '12', 'new'), [$n, random_args(true)]];
            add_event($row, ...$new);
            unset($row[$time][$hook][$key]);
            if (!$row[$time][$hook]) { unset($row[$time][$hook]); }
            if (!$row[$time]) { unset($row[$time]); }
            $new[2] = base64_encode(serialize($new[2]));
            return [$before, [$time, $hook, $key], $new, stored($row)];
        }, range(1, 400));"""
    )
    for before, place, (time, hook, args), after in cases:
        data = changed(
            base64.b64decode(before), add=[new_event(time, hook, base64.b64decode(args))]
        )
        gone = [event for event in read_row(data).events if list(event.place) == place]
        assert changed(data, remove=gone) == base64.b64decode(after)


def test_moving_events_keeps_references_pointing_at_the_same_values(php):
    rng = random.Random(4)
    rows, expected = [], []
    for data in random_rows(php, seed=4, number=200):
        events = read_row(data).events
        chosen = rng.sample(events, min(len(events), 2))
        moved = [e._replace(time=rng.choice((5, FUTURE)) + n) for n, e in enumerate(chosen)]
        rows.append(changed(data, chosen, moved))
        expected.append({event[:6] for event in (*events, *moved) if event not in chosen})
    assert [set(events) for events in as_php_lists(php, rows)] == expected


def test_a_mutated_row_is_read_only_if_php_reads_it(php):
    rng = random.Random(5)
    rows = []
    for data in random_rows(php, seed=5, number=120, size=4):
        if b";C:" in data or b";E:" in data:  # PHP judges these by the site's classes.
            continue
        for _ in range(40):
            at = rng.randrange(len(data))
            patch = rng.choice([b"", b"}", b'"', b";", b"0", b"1", b"9", b"a", data[at : at + 9]])
            rows.append(data[:at] + patch + data[at + rng.choice((0, 1, 1, 4)) :])
    readable = php(
        "return array_map(function ($text) { $text = trim(base64_decode($text));"
        "try { return strspn($text, ';}', -1) && is_array(@unserialize($text)); }"
        "catch (Throwable $error) { return false; } }, $input);",
        [base64.b64encode(row).decode() for row in rows],
    )
    assert 100 < sum(readable) < len(rows) - 100
    for data, php_reads_it in zip(rows, readable, strict=True):
        try:
            fast = read_row(data).entries
        except UnreadableData:
            assert not php_reads_it, data
        else:
            # PHP also refuses class names that are not identifiers, which moves no bytes for us.
            assert php_reads_it or b";O:" in data, data
            assert [e[:6] for e in fast] == [e[:6] for e in row_module._read_as_tree(data).entries]


def test_a_row_reads_the_same_with_or_without_an_earlier_one(php):
    def outcome(data, earlier=None):
        try:
            row = read_row(data, earlier)
        except UnreadableData as error:
            return str(error)
        return row.events, row.entries, row.starts, row.firsts

    rng = random.Random(6)
    odd = [*(case[0] for case in DAMAGED.values()), *TOLERATED.values(), EMPTY_ROW]
    rows = [*random_rows(php, seed=6, number=150, size=30), *odd]
    for data in rows:
        earlier = read_row(data)
        gone = rng.sample(earlier.events, min(len(earlier.events), rng.randrange(4)))
        added = [new_event(1900000000 + rng.randrange(-2, 40), "new") for _ in range(2)]
        later = [data, rng.choice(rows), changed(data, gone), changed(data, gone, added)]
        for at in rng.sample(range(len(data)), 12):
            later.append(data[:at] + rng.choice([b"", b"}", b"0", b"1", b"9"]) + data[at + 1 :])
        for each in later:
            assert outcome(each, earlier) == outcome(each), (data, each)


def test_unchanged_events_are_shared_with_the_earlier_row():
    earlier = read_row(encode({FUTURE + n: {"a": one_off([n])} for n in range(100)} | VERSION))
    gone, added = earlier.events[::7], new_event(FUTURE - 1, "new")
    kept = [event for event in earlier.events if event not in gone]
    later = read_row(changed(earlier.data, gone, [added]), earlier)
    assert later.events[0] == added
    assert [*map(id, later.events[1:])] == [*map(id, kept)]


@pytest.mark.parametrize("name", DAMAGED)
def test_a_damaged_entry_is_flagged_and_can_be_deleted(name):
    data, problem, _ = DAMAGED[name]
    odd, healthy = read_row(data).events
    assert (odd.problem.name, healthy.hook, healthy.problem) == (problem, "probe_ok", None)
    assert changed(data, remove=[odd]) == encode(HEALTHY | VERSION)


@pytest.mark.parametrize("name", TOLERATED)
def test_what_wordpress_copes_with_is_not_flagged(name):
    events = read_row(TOLERATED[name]).events
    assert events[-1].hook == "probe_ok"
    assert not any(event.problem for event in events)


@pytest.mark.parametrize("data", [*(case[0] for case in DAMAGED.values()), *TOLERATED.values()])
@pytest.mark.parametrize("time", [1, PAST + 1, PAST + 60, FUTURE + 1])
def test_adding_and_deleting_leaves_odd_rows_as_they_were(data, time):
    event = new_event(time, "mine")
    assert changed(changed(data, add=[event]), remove=[event]) == data


def test_an_added_event_stands_ahead_of_a_word_that_would_hold_it_back():
    data = changed(DAMAGED["word for a time"][0], add=[new_event(FUTURE, "mine")])
    assert read_row(data).events[0].hook == "mine"


def test_one_misplaced_event_does_not_get_the_others_blamed():
    times = [10, 20, 30, 40, 5]
    data = encode({time: {"hook": one_off([])} for time in times} | VERSION)
    assert [event.time for event in read_row(data).events if event.problem] == [5]


@pytest.mark.parametrize("data", [None, b"", b"a:0:{}", EMPTY_ROW])
def test_a_blank_row_has_no_events_and_gains_a_version(data):
    assert read_row(data).events == ()
    assert changed(data, add=[new_event(9, "a")]) == encode({9: {"a": one_off([])}} | VERSION)


def test_a_wrong_length_is_reported_with_its_offset():
    data = encode({FUTURE: {"a": one_off(["http://old"])}} | VERSION).replace(b"old", b"longer")
    with pytest.raises(UnreadableData, match=f"byte offset {data.index(b's:10:')}"):
        read_row(data)


def test_a_row_past_the_size_limit_is_refused(monkeypatch):
    monkeypatch.setattr(row_module, "MAX_ROW_BYTES", 100)
    with pytest.raises(UnreadableData, match="more than the limit"):
        read_row(encode(HEALTHY | VERSION))


def test_references_beside_a_repeated_key_are_not_renumbered_on_a_guess():
    args = b'a:3:{i:0;O:1:"Y":0:{}i:0;N;i:1;O:1:"Y":1:{s:2:"me";r:4;}}'
    with pytest.raises(Refused, match="repeated key"):
        changed(EMPTY_ROW, add=[new_event(5, "a", args)])


def test_references_beside_an_opaque_object_are_not_renumbered_on_a_guess():
    args = b'a:3:{i:0;C:1:"X":5:{x:i:0}i:1;O:1:"Y":0:{}i:2;r:3;}'
    with pytest.raises(Refused, match="references"):
        changed(EMPTY_ROW, add=[new_event(5, "a", args)])


def test_of_a_key_that_stands_twice_only_what_php_keeps_is_listed_or_comes_back(php):
    rng = random.Random(5)

    def array(keys, member):
        chosen = [rng.choice(keys) for _ in range(rng.randint(1, 3))]
        return len(chosen), b"".join(encode(key) + member(key) for key in chosen)

    def entry(_):
        return encode({"schedule": "daily", "args": [], "interval": rng.randrange(1, 999)})

    def entries(_):
        return b"a:%d:{%b}" % array([new_event(1, "").sig], entry)

    def hooks(_):
        return b"a:%d:{%b}" % array(["a", "b", "c"], entries)

    times = [array([FUTURE, FUTURE + 1, FUTURE + 2], hooks) for _ in range(200)]
    rows = [b'a:%d:{%bs:7:"version";i:2;}' % (size + 1, body) for size, body in times]
    listed = [read_row(data).events for data in rows]
    assert [[event[:6] for event in events] for events in listed] == as_php_lists(php, rows)
    edited = [changed(data, remove=events[-1:]) for data, events in zip(rows, listed, strict=True)]
    assert as_php_lists(php, edited) == [[event[:6] for event in events[:-1]] for events in listed]
