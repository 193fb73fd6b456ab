import pytest

from cronloupe_core.access.sql import table_rows
from cronloupe_core.base.errors import ChangedSince, InvalidInput, NeedsForce, Refused
from cronloupe_core.base.progress import Progress
from cronloupe_core.model.queue.blockage import queue_blockage
from cronloupe_core.operations.queue.changes import CancelActions, DeleteActions, RetryActions
from cronloupe_core.operations.queue.purge import PurgeActions
from cronloupe_core.operations.queue.running import RunActions
from cronloupe_core.site import Site
from tests.core.doing import release, released, undo
from tests.core.operations.queue.tables import HOURLY, ONCE, Queue, date

IS_DUE = "scheduled_date_gmt BETWEEN UTC_TIMESTAMP() - INTERVAL 2 MINUTE AND UTC_TIMESTAMP()"
VERBS = {"cancel": CancelActions, "retry": RetryActions, "delete": DeleteActions, "run": RunActions}
WRITES = {
    "cancel": CancelActions([2, 4]),
    "retry": RetryActions([1, 8]),
    "delete": DeleteActions([2, 3, 4, 5]),
    "run": RunActions([3, 4, 7]),
}


@pytest.mark.parametrize("engine", ["InnoDB", "MyISAM"])
@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_each_change_can_be_rehearsed_refused_and_undone(wordpress, open_site, write, engine):
    queue = Queue(wordpress, engine).fill()
    site, before = open_site(wordpress), queue.dump()
    assert len(site.preview(write).items) == len(write.selection)
    with pytest.raises(Refused, match="read-only"):
        open_site(wordpress, read_only=True).apply(write)
    assert queue.dump() == before
    site.apply(write)
    assert queue.dump() != before
    undo(site)
    assert queue.dump() == before


def test_undo_restores_zero_dates_on_a_strict_server(make_mariadb, make_wordpress, closing):
    wordpress = make_wordpress(mariadb=make_mariadb())
    queue = Queue(wordpress).fill()
    before = queue.dump()
    wordpress.sql("SET GLOBAL sql_mode = 'TRADITIONAL'")
    site = closing(Site(wordpress.profile(), wordpress.secrets))
    site.apply(DeleteActions([2]))
    undo(site)
    assert queue.dump() == before


def test_cancel_and_delete(queue, site):
    assert "does not come back" in site.apply(CancelActions([2])).message
    assert (queue.get(2), queue.log(2)) == ("canceled", ["action created", "action canceled"])
    site.apply(DeleteActions([2]))
    assert (queue.get(2), queue.log(2)) == ([], [])


def test_without_the_bridge_an_action_is_made_due_and_that_is_said(wordpress, queue, site):
    wordpress.set_option("gmt_offset", "5.5")
    message = site.apply(RunActions([4])).message
    assert "Nothing has run yet" in message
    assert "blocked" in message
    local = "TIMESTAMPDIFF(MINUTE, scheduled_date_gmt, scheduled_date_local)"
    assert queue.get(4, f"status, {IS_DUE}, {local}") == ("pending", 1, 330)


def test_a_retry_starts_no_second_series_but_resumes_one_that_ended(queue, site):
    site.apply(RetryActions([1]))
    assert queue.get(1, f"status, {IS_DUE}, schedule") == ("pending", 1, ONCE)
    ended = [queue.add("feed", "failed", -99, -99, schedule=HOURLY, claim_id=9) for _ in "ab"]
    site.apply(RetryActions(ended))
    assert [queue.get(n, "schedule, claim_id") for n in ended] == [(HOURLY, 0), (ONCE, 0)]


@pytest.mark.parametrize("verb", ["cancel", "delete"])
def test_undo_makes_no_twin_of_a_series_that_its_plugin_has_added_again(queue, site, verb):
    site.apply(VERBS[verb]([2]))
    queue.add("sync", schedule=HOURLY)
    before = queue.dump()
    with pytest.raises(ChangedSince, match="run twice"):
        undo(site)
    assert queue.dump() == before


@pytest.mark.parametrize(
    ("verb", "ids", "error", "words"),
    [
        ("cancel", [2, 5], Refused, "5 is complete"),
        ("delete", [2, 6], Refused, "release its claim"),
        ("retry", [1, 6], Refused, "6 is in-progress"),
        ("run", [2, 99], InvalidInput, "no action 99"),
    ],
)
def test_one_unfit_action_stops_them_all(queue, site, verb, ids, error, words):
    before = queue.dump()
    with pytest.raises(error, match=words):
        site.apply(VERBS[verb](ids))
    assert queue.dump() == before


@pytest.mark.parametrize("engine", ["InnoDB", "MyISAM"])
@pytest.mark.parametrize("verb", ["cancel", "delete"])
def test_an_action_that_starts_meanwhile_is_left_alone(wordpress, site, monkeypatch, verb, engine):
    queue, write = Queue(wordpress, engine).fill(), table_rows.write_changes

    def runner_comes_first(*arguments):
        queue.sql("UPDATE wp_actionscheduler_actions SET status='in-progress' WHERE action_id = 4")
        return write(*arguments)

    monkeypatch.setattr("cronloupe_core.access.sql.table_rows.write_changes", runner_comes_first)
    with pytest.raises(ChangedSince):
        site.apply(VERBS[verb]([2, 4]))
    assert (queue.get(2), queue.get(4)) == ("pending", "in-progress")
    assert (queue.log(2), site.reader.journal.entries()) == (["action created"], [])


@pytest.mark.parametrize("verb", ["cancel", "delete"])
def test_without_transactions_half_a_change_is_put_back(wordpress, site, monkeypatch, verb):
    queue, write = Queue(wordpress, "MyISAM").fill(), table_rows._write
    start = "UPDATE wp_actionscheduler_actions SET status = %s WHERE action_id = 4"
    before = queue.dump()

    def runner_comes_after_the_check(*arguments):
        queue.sql(start, ["in-progress"])
        write(*arguments)

    monkeypatch.setattr(table_rows, "_write", runner_comes_after_the_check)
    with pytest.raises(ChangedSince):
        site.apply(VERBS[verb]([2, 4]))
    queue.sql(start, ["pending"])
    assert queue.dump() == before


def test_more_actions_than_one_statement_holds(queue, site):
    queue.add_many(1200, "pending")
    before = queue.dump()
    site.apply(CancelActions(range(9, 1209)))
    site.apply(DeleteActions(range(9, 1209)))
    assert len(queue.dump()[0]) == 8
    undo(site)
    undo(site)
    assert queue.dump() == before


def test_a_purge_takes_only_old_finished_actions(queue, site):
    queue.add_many(4500)
    queue.add_many(3, "failed")
    queue.add_many(2, "pending")
    queue.add("recent", "complete", -90 * 86400, -60)

    def purge(statuses=("complete", "canceled"), progress=None):
        return site.apply(PurgeActions(statuses, 31 * 86400), progress=progress).message

    assert site.preview(PurgeActions(["complete"], 31 * 86400)).summary.startswith("Purge 4,501 ")
    progress = Progress(lambda step: "2,000" in step and progress.cancel())
    assert "cancelled" in purge(progress=progress)
    purge()
    assert (len(queue.dump()[0]), queue.log(5), queue.log(4)) == (13, [], ["action created"])
    assert [entry.can_undo for entry in site.reader.journal.entries()] == [False, False]
    with pytest.raises(InvalidInput):
        purge(["pending"])


def test_a_stale_claim_blocks_the_queue_and_is_released_as_the_cleaner_would(queue, site):
    before, locks = queue.dump(), site.snapshot().locks
    assert [(lock.name, lock.state) for lock in locks] == [("action_scheduler_claim_3", "stale")]
    assert released(release(site, queue_blockage(locks).claims))
    assert (queue.get(6), queue.get(7, "status, claim_id")) == ("failed", ("pending", 0))
    assert queue.log(7)[-1] == "action reset"
    assert queue_blockage(site.snapshot().locks) is None
    undo(site)
    assert queue.dump() == before


def test_a_claim_whose_runner_moves_on_is_left_alone(queue, site):
    shown = site.snapshot().locks
    queue.sql(
        "UPDATE wp_actionscheduler_actions SET last_attempt_gmt = %s WHERE action_id = 6", [date(0)]
    )
    assert isinstance(release(site, shown, force=True).errors[0], ChangedSince)
    held = site.snapshot().locks
    assert queue_blockage(held) is None
    assert isinstance(release(site, held).errors[0], NeedsForce)
