"""Changes to all that match a filter, purges of one hook and of orphans, and sorting."""

import pytest

from cronloupe_core.base.progress import Progress
from cronloupe_core.model.queue.action import ActionFilter
from cronloupe_core.operations.journal import UndoChanges
from cronloupe_core.operations.queue import changes
from cronloupe_core.operations.queue.changes import CancelActions, DeleteActions
from tests.core.operations.queue.tables import date

BULK = ActionFilter(hook="bulk")


def tally(queue):
    query = "SELECT status, COUNT(*) FROM wp_actionscheduler_actions WHERE hook = 'bulk' GROUP BY 1"
    return dict(queue.sql(query))


@pytest.mark.parametrize(
    ("command", "before", "after"),
    [
        ("cancel --hook=bulk", "pending", {"canceled": 2100}),
        ("retry --hook=bulk", "failed", {"pending": 2100}),
        ("delete --hook=bulk --status=complete", "complete", {}),
    ],
)
def test_all_that_match_change_and_one_undo_takes_it_back(wp, queue, command, before, after):
    others = queue.dump()[0]
    queue.add_many(2100, before)
    whole = queue.dump()
    assert "2,100 actions" in wp(f"action {command} --dry-run").ok
    assert queue.dump() == whole
    assert "2,100 actions" in wp(f"action {command}").ok
    assert (tally(queue), queue.dump()[0][:8]) == (after, others)
    assert "2,100 actions" in wp("undo").ok
    assert queue.dump() == whole


def test_what_is_not_asked_for_is_left_alone(wp, queue):
    queue.add("sync", "canceled")
    before = queue.dump()
    for bad, why in {
        "delete": "either by id or with a filter",
        "delete 4 --hook=mail": "either by id or with a filter",
        "delete --hook=": "empty",
        "purge --hook=": "empty",
        "purge --orphans --hook=mail": "no filter",
        "cancel --status=failed": "Only pending",
    }.items():
        assert why in wp(f"action {bad}").error
    assert "matches" in wp("action delete --group=nowhere").ok
    assert "1 future action" in wp("action run --hook=report").ok
    assert queue.dump() == before
    assert "1 canceled action" in wp("action retry --hook=sync").err
    assert (queue.get(1), queue.get(9)) == ("pending", "canceled")
    assert "2 actions" in wp("action delete --hook=import").ok
    assert queue.get(6) == "in-progress"


def test_a_cancel_stops_between_batches_and_says_how_far_it_got(site, queue):
    queue.add_many(2500, "pending")
    progress = Progress(lambda step: "1,000 of" in step and progress.cancel())
    result = site.apply(CancelActions(BULK), progress=progress)
    assert tally(queue) == {"canceled": 2000, "pending": 500}
    assert "Canceled 2,000 actions. Then it was cancelled, with 500 to go" in result.report


def test_an_action_that_a_runner_starts_meanwhile_is_left_to_it(site, queue):
    queue.add_many(1200, "pending")
    start = "UPDATE wp_actionscheduler_actions SET status = 'in-progress' WHERE action_id = 1100"
    progress = Progress(lambda step: "1,000 of" in step and queue.sql(start))
    assert "Left alone: 1 " in site.apply(DeleteActions(BULK), progress=progress).report
    assert tally(queue) == {"in-progress": 1}


def test_a_very_large_change_takes_several_entries(site, queue, monkeypatch):
    monkeypatch.setattr(changes, "MAX_ACTIONS", 2000)
    queue.add_many(2100, "pending")
    result = site.apply(CancelActions(BULK))
    summaries = [entry.summary for entry in site.reader.journal.entries()]
    assert summaries == ["Cancel 100 actions", "Cancel 2,000 actions"]
    site.apply(UndoChanges(result.entry_ids))
    assert tally(queue) == {"pending": 2100}


def test_a_purge_of_one_hook_takes_only_its_finished_actions(wp, queue):
    assert "Purged 1 " in wp("action purge --hook=import").ok
    assert [row[0] for row in queue.dump()[0]] == [1, 2, 3, 4, 5, 6, 7]


def test_a_purge_of_orphans_spares_what_has_an_owner(wp, queue, wordpress):
    post = wordpress.php(
        "return wp_insert_post(['post_type' => 'scheduled-action', 'import_id' => 700,"
        " 'post_title' => 'old']);"
    )
    add_log = "INSERT INTO wp_actionscheduler_logs (action_id, message) VALUES (%s, '')"
    add_claim = "INSERT INTO wp_actionscheduler_claims VALUES (%s, %s)"
    queue.sql(add_log, [post])
    queue.sql(add_claim, [3, date(-9 * 86400)])
    queue.sql(add_claim, [4, date(-5)])
    before = queue.dump()
    queue.sql(add_log, [555])
    queue.sql(add_claim, [5, date(-9 * 86400)])
    assert "Purged 2 orphan rows" in wp("action purge --orphans").ok
    assert queue.dump() == before


@pytest.mark.parametrize(
    ("order", "ids"),
    [
        ("hook", "6 7 8 5 4 3 1 2"),
        ("status", "5 1 8 6 7 2 3 4"),
        ("group", "5 4 1 6 7 8 2 3"),
        ("id", "1 2 3 4 5 6 7 8"),
    ],
)
def test_the_database_sorts(wp, queue, order, ids):
    assert wp(f"action list --format=ids --order=asc --orderby={order}").ok == ids
