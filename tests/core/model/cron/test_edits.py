import random

import pytest

from cronloupe_core.base.errors import InvalidInput, Refused
from cronloupe_core.model.cron.edits import (
    ONE_OFF,
    AddEvent,
    Batch,
    ChangeEvent,
    DeleteEvents,
    DeleteHook,
)
from cronloupe_core.model.cron.event import new_event
from cronloupe_core.model.cron.row import read_row
from cronloupe_core.model.cron.schedules import next_runs, next_time, schedules_of
from tests.core.model.cron.rows import DAMAGED, TOLERATED

NOW, HOUR = 1_800_000_000, 3600


def once(delay, hook="job"):
    return new_event(NOW + delay, hook)


def hourly(delay, hook="job"):
    return new_event(NOW + delay, hook, schedule="hourly", interval=HOUR)


def resolve(edit, *events):
    return edit.resolve(events, schedules_of(events), NOW)


def test_duplicates_are_refused_exactly_when_wordpress_refuses_them(wordpress):
    rng = random.Random(6)
    delays = [-5000, -700, -300, 5, 300, 590, 610, 900, 1190, 1210, 1500, 5000]
    pairs = [(rng.choice(delays), rng.choice(delays)) for _ in range(80)]
    accepted = wordpress.php(
        """return array_map(function ($pair) {
            _set_cron_array([]);
            $now = time();
            wp_schedule_single_event($now + $pair[0], 'job');
            return wp_schedule_single_event($now + $pair[1], 'job');
        }, $input);""",
        pairs,
    )
    assert set(accepted) == {True, False}
    for (first, second), expected in zip(pairs, accepted, strict=True):
        try:
            resolve(AddEvent("job", NOW + second), once(first))
        except Refused:
            assert not expected, (first, second)
        else:
            assert expected, (first, second)


def test_the_next_time_is_where_wordpress_reschedules_to(wordpress):
    delays = [-100_000, -HOUR - 50, -50, 50, 100_000]
    moves = wordpress.php(
        """return array_map(function ($delay) {
            do {
                _set_cron_array([]);
                $now = time();
                wp_reschedule_event($now + $delay, 'hourly', 'job');
            } while ($now !== time());
            return [$now, wp_next_scheduled('job')];
        }, $input);""",
        delays,
    )
    for delay, (now, expected) in zip(delays, moves, strict=True):
        assert next_time(now + delay, HOUR, now) == expected


def test_an_overdue_event_runs_once_and_then_keeps_its_phase():
    assert next_runs(NOW - 2 * HOUR - 5, HOUR, NOW, 3) == [
        NOW - 2 * HOUR - 5,
        NOW + HOUR - 5,
        NOW + 2 * HOUR - 5,
    ]
    assert next_runs(NOW + 9, HOUR, NOW, 2) == [NOW + 9, NOW + 9 + HOUR]


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (AddEvent("  ", NOW), "hook is empty"),
        (AddEvent("job", 0), "after 1 January 1970"),
        (AddEvent("job", NOW * 1000), "before the year 10000"),
        (AddEvent("job", NOW, "fortnightly"), "not a valid schedule name.*hourly"),
        (DeleteHook("job"), "No events found"),
    ],
)
def test_bad_edits_name_their_cause(edit, cause):
    with pytest.raises(InvalidInput, match=cause):
        resolve(edit)


@pytest.mark.parametrize("typed", ["hourly", "Hourly", " once hourly "])
def test_a_schedule_is_found_by_name_or_label(typed):
    assert resolve(AddEvent(" job ", NOW, typed)).added == [hourly(0)]


def test_an_addition_never_replaces_an_event_in_the_same_place():
    with pytest.raises(Refused, match="already scheduled"):
        resolve(AddEvent("job", NOW, "daily"), hourly(0))


def test_an_edit_follows_an_event_that_moved_and_keeps_its_new_time():
    change = resolve(ChangeEvent(hourly(-5), hook="renamed"), hourly(HOUR - 5))
    assert change.steps == [(hourly(HOUR - 5), hourly(HOUR - 5, "renamed"))]


def test_an_edit_does_not_guess_between_twins():
    with pytest.raises(Refused, match="no longer there"):
        resolve(ChangeEvent(hourly(-5), time=NOW), hourly(100), hourly(200))


def test_a_recurring_event_can_become_a_one_off():
    assert resolve(ChangeEvent(hourly(9), schedule=ONE_OFF), hourly(9)).added == [once(9)]


def test_a_move_keeps_fields_that_a_plugin_added():
    event = read_row(TOLERATED["extra field"]).events[0]
    (moved,) = resolve(ChangeEvent(event, time=NOW), event).added
    assert (moved.when, moved.stored.value) == (NOW, event.stored.value)


def test_editing_an_event_with_a_stale_key_gives_it_the_right_one():
    event = read_row(DAMAGED["stale key"][0]).events[0]
    change = resolve(ChangeEvent(event, time=NOW), event)
    assert change.added == [new_event(NOW, "probe_odd", event.args)]


def test_deleting_a_one_off_that_has_fired_spares_its_successor():
    change = resolve(DeleteEvents([once(-5)]), once(900))
    assert change.is_empty
    assert "had run" in change.notes[0]


def test_a_batch_that_touches_an_event_twice_records_one_step():
    edits = [ChangeEvent(hourly(1), time=NOW + 2), ChangeEvent(hourly(2), time=NOW + 3)]
    assert resolve(Batch(edits, "Move"), hourly(1)).steps == [(hourly(1), hourly(3))]
