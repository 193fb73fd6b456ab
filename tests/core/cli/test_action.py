import pytest

from tests.core.operations.queue.tables import Queue


@pytest.fixture
def queue(wordpress):
    return Queue(wordpress).fill()


def test_list(wp, queue):
    (row,) = wp("action list --group=mail --status=Completed --format=json").json
    assert (row["id"], row["hook"], row["args"]) == (5, "mail", {"to": "100%"})
    assert row["scheduled_date"] == str(queue.get(5, "scheduled_date_gmt"))
    assert wp("action list --status=past-due --format=ids").ok == "7"
    assert wp("action list --format=ids --order=asc --since=now --offset=1 --limit=1").ok == "3"
    assert wp("action list --format=ids --claim_id=3").ok == "7 6"
    assert "not a status" in wp("action list --status=late").error


def test_a_long_list_says_that_it_was_cut_and_a_count_is_whole(wp, queue):
    queue.add_many(1100)
    done = wp("action list --format=ids")
    assert (len(done.ok.split()), "first 1,000" in done.err) == (1000, True)
    assert len(wp("action list --format=ids --limit=0").ok.split()) == 1108
    assert wp("action list --format=count").ok == "1108"
    assert wp("action list --format=count --attempts=0").ok == "1108"


def test_status_and_log(wp, queue):
    done = wp("action status")
    assert "past-due\t\t1\n" in done.ok
    assert "blocked" in done.err
    assert wp("action log 4 --field=message").ok == "action created\n"


def test_status_tells_of_a_claim_whose_runner_may_be_alive(wp, queue, busy_php):
    assert "waits for 1 silent runner" in wp("action status").err


def test_changes(wp, queue):
    before = queue.dump()
    for command in ("cancel 2", "retry 8", "delete 5", "run 3", "purge"):
        assert "Dry run" in wp(f"action {command} --dry-run").ok
    assert "not an action's id" in wp("action cancel sync").error
    assert "5 is complete" in wp("action cancel 2 5").error
    assert queue.dump() == before
    assert "Canceled 2 actions" in wp("action cancel 2,4").ok
    assert "Nothing has run yet" in wp("action run 3").ok
    assert wp("action retry 8").ok
    assert wp("action delete 1").ok
    assert "Purged 1 " in wp("action purge --older-than=30").ok
    assert [queue.get(number) for number in (1, 4, 5, 8)] == [[], "canceled", [], "pending"]


@pytest.mark.parametrize("options", ["--hook=mail --older-than=", "--older-than=0 --status="])
def test_a_purge_refuses_an_empty_filter(wp, queue, options):
    before = queue.dump()
    assert "is empty" in wp(f"action purge {options}").error
    assert queue.dump() == before


def test_a_site_without_the_plugin_says_so(wp):
    assert "wp_actionscheduler_actions" in wp("action list").error
