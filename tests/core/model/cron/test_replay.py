"""What became of a change, and taking it back or making it again."""

import pytest

from cronloupe_core.base.errors import ChangedSince
from cronloupe_core.model.cron.change import Lookup
from cronloupe_core.model.cron.edits import AddEvent, Batch, ChangeEvent, DeleteEvents, DeleteHook
from cronloupe_core.model.cron.event import PAUSE_SHIFT
from cronloupe_core.model.cron.fate import Fate, fates
from cronloupe_core.model.cron.pause import PauseEvents, ResumeEvents
from cronloupe_core.model.cron.replay import Redo, Undo
from tests.core.model.cron.test_edits import HOUR, NOW, hourly, once, resolve

KEPT, BACK, CHANGED, FIRED = Fate.KEPT, Fate.OVERWRITTEN, Fate.CHANGED, Fate.MAY_HAVE_FIRED
ADD, DELETE = AddEvent("job", NOW + 50, "hourly"), DeleteHook("job")


def move(event, delay):
    return ChangeEvent(event, time=NOW + delay)


def rename(event):
    return ChangeEvent(event, hook="new")


def after(edit, events):
    change = resolve(edit, *events)
    return sorted({*events} - {*change.removed} | {*change.added})


@pytest.mark.parametrize(
    ("edit", "before", "later", "fate", "made_again"),
    [
        (AddEvent("job", NOW + 50), [], [once(50)], KEPT, None),
        (AddEvent("job", NOW + 50), [], [], BACK, [once(50)]),
        (AddEvent("job", NOW + 50), [], [once(900)], CHANGED, None),
        (AddEvent("job", NOW - 5), [], [], FIRED, None),
        (AddEvent("job", NOW - 5, "hourly"), [], [hourly(HOUR - 5)], KEPT, None),
        (AddEvent("job", NOW - 5, "hourly"), [], [], BACK, None),  # It may have fired first.
        (ADD, [], [hourly(70)], CHANGED, None),
        (ADD, [hourly(70)], [hourly(70)], BACK, [hourly(50), hourly(70)]),
        (DELETE, [once(50)], [once(50)], BACK, []),
        (DELETE, [hourly(-5)], [hourly(HOUR - 5)], BACK, []),
        (DELETE, [hourly(-5)], [hourly(0)], CHANGED, None),
        # The twin that was kept has run, and landed where the deleted one stood.
        (DeleteEvents([hourly(HOUR)]), [hourly(0), hourly(HOUR)], [hourly(HOUR)], KEPT, None),
        (move(hourly(99), 500), [hourly(99)], [hourly(99)], BACK, [hourly(500)]),
        (move(hourly(99), 500), [hourly(99)], [hourly(900)], CHANGED, None),
        (move(hourly(99), 500), [hourly(99)], [], CHANGED, None),
        # This hour's run was made at the old time.
        (move(hourly(-5), 99), [hourly(-5)], [hourly(HOUR - 5)], BACK, [hourly(HOUR + 99)]),
        (move(hourly(99), -5), [hourly(99)], [hourly(99)], BACK, None),
        (move(once(-5), HOUR), [once(-5)], [], CHANGED, None),
        (rename(hourly(-5)), [hourly(-5)], [hourly(-5)], BACK, [hourly(-5, "new")]),
        (rename(hourly(-5)), [hourly(-5)], [hourly(HOUR - 5)], BACK, [hourly(HOUR - 5, "new")]),
        (rename(hourly(9)), [hourly(9)], [hourly(9), hourly(9, "new")], KEPT, None),
        (
            PauseEvents([hourly(-5)]),
            [hourly(-5)],
            [hourly(HOUR - 5)],
            BACK,
            [hourly(PAUSE_SHIFT + HOUR - 5)],
        ),
    ],
)
def test_only_an_exact_return_is_an_overwrite(edit, before, later, fate, made_again):
    change = resolve(edit, *before)
    assert fates(change, Lookup(later), NOW) == [fate]
    assert after(Redo(change), later) == (later if made_again is None else made_again)
    assert bool(resolve(Redo(change), *later).notes) == (fate is BACK and made_again is None)


def test_one_event_that_is_back_beside_one_that_stays_was_not_overwritten():
    events = [hourly(1), hourly(2, "other")]
    change = resolve(Batch([move(event, 500) for event in events], "Move"), *events)
    assert fates(change, Lookup([hourly(1), hourly(500, "other")]), NOW) == [CHANGED, KEPT]


def test_under_the_lock_a_due_recurring_event_is_added_again():
    change = resolve(AddEvent("job", NOW - 5, "hourly"))
    assert after(Redo(change, was_locked=True), []) == [hourly(-5)]


PAUSED = hourly(PAUSE_SHIFT - 5)


@pytest.mark.parametrize(
    ("edit", "before", "later", "expected"),
    [
        (rename(hourly(-5)), [hourly(-5)], [hourly(-5, "new")], [hourly(-5)]),
        (rename(hourly(-5)), [hourly(-5)], [hourly(HOUR - 5, "new")], [hourly(HOUR - 5)]),
        # It ran twice, and its third run is owed.
        (rename(hourly(-7205)), [hourly(-7205)], [hourly(-5, "new")], [hourly(-5)]),
        (move(hourly(-900), -5), [hourly(-900)], [hourly(HOUR - 5)], [hourly(HOUR - 900)]),
        (move(hourly(900), -5), [hourly(900)], [hourly(HOUR - 5)], [hourly(HOUR + 900)]),
        (move(hourly(99_000), -5), [hourly(99_000)], [hourly(HOUR - 5)], [hourly(99_000)]),
        (ChangeEvent(once(-5), schedule="hourly"), [once(-5)], [hourly(HOUR - 5)], []),
        (ResumeEvents([PAUSED]), [PAUSED], [hourly(HOUR - 5)], [hourly(PAUSE_SHIFT + HOUR - 5)]),
        (
            AddEvent("job", NOW - 5, "hourly"),
            [hourly(70)],
            [hourly(70), hourly(HOUR - 5)],
            [hourly(70)],
        ),
        (DELETE, [hourly(-5)], [], [hourly(-5)]),
        # Its plugin has added it again.
        (DELETE, [hourly(100)], [hourly(900)], [hourly(100)]),
        (DELETE, [hourly(-5)], [hourly(900)], [hourly(HOUR - 5)]),
        (DELETE, [hourly(-5)], [hourly(-1)], [hourly(-5)]),
        (DELETE, [once(100)], [once(900)], [once(100)]),
        (DELETE, [hourly(1), hourly(2)], [hourly(900)], [hourly(1), hourly(2)]),
        (rename(hourly(9)), [hourly(9)], [hourly(9, "new"), hourly(900)], [hourly(9)]),
    ],
)
def test_undo_puts_the_time_back_and_repeats_no_run(edit, before, later, expected):
    assert after(Undo(resolve(edit, *before)), later) == expected


@pytest.mark.parametrize(
    ("edit", "before", "later"),
    [
        (ADD, [hourly(70)], [hourly(70)]),
        (ADD, [], [hourly(900)]),
        (move(hourly(9), 500), [hourly(9)], [hourly(900)]),
        (move(once(HOUR), 0), [once(HOUR)], []),
        (DELETE, [once(-5)], [once(900)]),
    ],
)
def test_undo_leaves_alone_what_has_run_or_is_someone_elses(edit, before, later):
    with pytest.raises(ChangedSince, match="cannot be undone now"):
        resolve(Undo(resolve(edit, *before)), *later)


def test_undo_does_not_restore_what_came_back_by_itself_and_may_have_fired():
    events = [once(-5), once(-5, "other"), hourly(-5, "sync")]
    undo = Undo(resolve(DeleteEvents(events), *events), [events[0].family, events[2].family])
    assert after(undo, []) == [once(-5, "other"), hourly(HOUR - 5, "sync")]
