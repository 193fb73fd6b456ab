"""What was unticked stays, whatever the site does between the preview and the write."""

import pytest

from cronloupe_core.model.cron.edits import DeleteEvents, DeleteHook
from cronloupe_core.model.cron.event import new_event
from cronloupe_core.model.cron.pause import PauseEvents
from cronloupe_core.model.health.edits import Dedupe
from cronloupe_core.model.result import Outcome, Result
from cronloupe_core.operations.narrowing import narrowed

NOW = 1_800_000_000
FIRST, SPARED, LAST = TWINS = [
    new_event(NOW + delay, "sync", schedule="hourly", interval=3600) for delay in (-300, -200, 900)
]


def applied(edit, events):
    preview = Result(edit.resolve(TWINS, [], NOW), Outcome.PREVIEW)
    return narrowed(edit, preview, {SPARED.place}).resolve(events, [], NOW)


@pytest.mark.parametrize(
    "edit", [DeleteEvents(TWINS), DeleteHook("sync"), PauseEvents(TWINS), Dedupe()]
)
@pytest.mark.parametrize("moved_by", [0, 3600, 17])
def test_a_twin_that_was_left_out_stays_wherever_it_has_moved(edit, moved_by):
    spared = SPARED._replace(time=SPARED.time + moved_by)
    change = applied(edit, [FIRST, spared, LAST])
    assert change.removed == ([LAST] if edit == Dedupe() else [FIRST, LAST])


def test_it_is_not_taken_for_a_chosen_twin_that_has_gone():
    change = applied(DeleteEvents(TWINS), [SPARED._replace(time=NOW + 3400)])
    assert change.is_empty
    assert change.notes == ("2 events had run, moved or gone meanwhile.",)


def test_the_summary_counts_only_what_is_taken():
    assert applied(DeleteHook("sync"), TWINS).summary == "Delete 2 events of sync"
