"""Undo after the site has moved on, judged by what WordPress then sees."""

import sqlite3
import time
from contextlib import closing

import pytest

from cronloupe_core.model.cron.pause import PauseEvents
from cronloupe_core.model.result import Outcome, WriteOptions
from cronloupe_core.operations.events import Resume
from cronloupe_core.operations.journal import UndoChanges
from cronloupe_core.operations.queue.changes import CancelActions
from cronloupe_core.operations.queue.reset import RepeatSetup
from cronloupe_core.php.values import encode
from tests.core.operations.queue.tables import HOURLY, Queue
from tests.core.schedulers.test_cavalcade import DAY, LOGS, TABLE, add_job, date, jobs
from tests.lab.runners import run_lockless

MIDNIGHT = (int(time.time()) // DAY + 2) * DAY
READDS = f"""add_action('init', function () {{
    if (!wp_next_scheduled('shop_sales')) wp_schedule_event({MIDNIGHT}, 'daily', 'shop_sales');
}});"""


def journal(home):
    with closing(sqlite3.connect(home / "history.sqlite")) as file:
        return file.execute("SELECT * FROM changes").fetchall()


def times(wordpress, hook):
    return [event.timestamp for event in wordpress.events(hook)]


@pytest.mark.parametrize("args", ["[$n]", "[]"])
def test_one_event_that_the_site_adds_again_costs_the_others_nothing(wordpress, wp, args):
    wordpress.add_mu_plugin(READDS)
    wordpress.php(
        "foreach (range(1, 50) as $n)"
        f" wp_schedule_single_event(time() + 3600 * $n, 'probe_ok', {args});"
    )
    before = wordpress.events("probe_ok")
    assert wp("event schedule earlier +1day").ok
    with wordpress.mariadb.connect():  # Another tenant, so that nothing can be confirmed.
        assert "not yet confirmed" in wp("event delete probe_ok shop_sales").err
        assert times(wordpress, "shop_sales") == [MIDNIGHT]
        assert wp("event list").err == ""
        undone = wp("undo")
    assert "Delete 51 events" in undone.ok
    assert wordpress.events("probe_ok") == before
    assert (times(wordpress, "shop_sales"), len(wordpress.events("earlier"))) == ([MIDNIGHT], 1)


def test_a_new_one_off_stands_in_for_only_one_of_its_deleted_twins(wordpress, wp):
    for hours in (1, 2, 3):
        wordpress.schedule("mail", delay=3600 * hours)
    assert wp("event delete mail").ok
    wordpress.schedule("mail", delay=9 * 3600)
    assert wp("undo").ok
    assert len(wordpress.events("mail")) == 3


def test_an_overwritten_change_is_still_the_last_change(wordpress, wp):
    assert wp("event schedule earlier +1day").ok
    old_row = wordpress.option("cron")
    with wordpress.mariadb.connect():
        assert wp("event schedule mine +1day").ok
        wordpress.set_option("cron", old_row)
        assert "“Add mine” cannot be undone now" in wp("undo").error
    assert len(wordpress.events("earlier")) == 1


def test_a_refused_undo_changes_nothing_and_is_offered_again(wordpress, wp, cronloupe_home):
    first = wordpress.schedule("mine")
    assert wp("event edit mine --next-run=+2days").ok
    assert wp("event edit mine --next-run=+3days").ok
    wp("event list")
    entries = journal(cronloupe_home)
    assert "cannot be undone now" in wp("undo 1").error
    assert [entry[6:9] for entry in journal(cronloupe_home)] == [entry[6:9] for entry in entries]
    assert wp("undo 2").ok
    assert wp("undo 1").ok
    assert times(wordpress, "mine") == [first]
    assert "undone already" in wp("undo 1").error


def test_what_an_undo_left_can_be_undone_later_and_only_once(wordpress, wp):
    kept = wordpress.schedule("twin", schedule="daily")
    wordpress.schedule("other")
    assert wp("event delete twin other").ok
    for delay in (50_000, 99_999):
        wordpress.schedule("twin", delay=delay, schedule="daily")
    assert "added it again: twin" in wp("undo").err
    assert wp("history --id=1 --field=result").ok == "undone in part\n"
    wordpress.php("wp_unschedule_hook('twin'); wp_unschedule_hook('other');")
    moved = wordpress.schedule("other", delay=9999)
    assert wp("undo 1").ok
    assert (times(wordpress, "twin"), times(wordpress, "other")) == ([kept], [moved])


def test_an_undo_with_nothing_to_do_is_offered_again(wordpress, wp):
    add = f"event schedule mine {MIDNIGHT} daily"
    assert all(wp(command).ok for command in (add, "event delete mine", add))
    assert "nothing to undo" in wp("undo 2").ok
    assert wp("undo").ok
    assert times(wordpress, "mine") == []
    assert wp("undo 2").ok
    assert times(wordpress, "mine") == [MIDNIGHT]


def test_undo_repeats_no_run(wordpress, wp):
    due = wordpress.schedule("probe_ok", [1], delay=-5, schedule="daily")
    assert wp("event edit probe_ok --args-json=[2]").ok
    run_lockless(wordpress)
    assert "Set for its next run" in wp("undo").err
    run_lockless(wordpress)
    assert [firing.args for firing in wordpress.fired()] == [[2]]
    assert [(e.timestamp, e.args) for e in wordpress.events("probe_ok")] == [(due + DAY, [1])]


def test_undo_puts_back_the_time_of_an_event_that_its_plugin_added_again(wordpress, wp):
    backup = wordpress.schedule("shop_sales", delay=7200, schedule="daily")
    wordpress.add_mu_plugin(READDS)
    assert wp("event delete shop_sales").ok
    assert times(wordpress, "shop_sales") == [MIDNIGHT]
    assert "put back to the old time: shop_sales" in wp("undo").err
    assert times(wordpress, "shop_sales") == [backup]


def test_undo_follows_an_early_run_from_here_but_not_someones_edit(wordpress, wp):
    for hook in ("probe_ok", "probe_odd"):
        assert wp("event schedule", hook, "+2hours", "daily").ok
    assert wp(f"event run probe_ok --path={wordpress.path}").ok
    wordpress.php("wp_unschedule_hook('probe_odd');")
    theirs = wordpress.schedule("probe_odd", delay=20_000, schedule="daily")
    assert wp("undo 1").ok
    assert "changed since: probe_odd" in wp("undo 2").error
    assert (times(wordpress, "probe_ok"), times(wordpress, "probe_odd")) == ([], [theirs])


def test_a_change_that_was_made_again_is_the_last_change(wordpress, wp):
    for hook in ("earlier", "mine"):
        assert wp("event schedule", hook, "+1day").ok
    assert wp("undo").ok
    assert wp("undo 3").ok
    assert wp("undo").ok
    assert (len(wordpress.events("earlier")), wordpress.events("mine")) == (1, [])


def test_deleted_actions_come_back_without_the_one_that_has_a_twin(wordpress, wp):
    queue = Queue(wordpress)
    ids = [queue.add("mail", args=f"[{n}]") for n in range(20)] + [
        queue.add("sync", schedule=HOURLY)
    ]
    before = queue.dump()
    assert wp("action delete", *ids).ok
    twin = queue.add("sync", schedule=HOURLY, action_id=99)
    assert f"action {ids[-1]} (sync)" in wp("undo").err
    assert [bool(queue.get(number)) for number in ids] == [True] * 20 + [False]
    assert (queue.log(ids[0]), queue.log(ids[-1])) == (["action created"], [])
    assert "run twice" in wp("undo 1").error
    for table in ("actions", "logs"):
        wordpress.sql(f"DELETE FROM wp_actionscheduler_{table} WHERE action_id = {twin}")
    assert wp("undo 1").ok
    assert queue.dump() == before


def test_released_locks_come_back_without_the_one_that_was_taken_again(wordpress, wp):
    old, new = str(int(time.time()) - DAY), str(int(time.time()))
    for name in ("core_updater.lock", "auto_updater.lock"):
        wordpress.set_option(name, old)
    assert wp("lock release --stale").ok
    wordpress.set_option("core_updater.lock", new)
    assert "changed since: core_updater.lock" in wp("undo").err
    assert wordpress.option("core_updater.lock") == new.encode()
    assert wordpress.option("auto_updater.lock") == old.encode()


def test_undo_means_the_operators_change_and_not_the_monitors(wordpress, wp):
    assert wp("event schedule mine +1day").ok
    wordpress.set_option("core_updater.lock", str(int(time.time()) - DAY))
    assert "Released" in wp("lock monitor --once").ok
    assert "Release lock core_updater.lock" in wp("undo").err
    assert (wordpress.events("mine"), wordpress.option("core_updater.lock")) == ([], None)
    assert "nothing to undo" in wp("undo").error


def test_undo_does_not_pass_over_a_purge(wordpress, wp):
    Queue(wordpress).add_many(3)
    assert wp("event schedule mine +1day").ok
    assert wp("action purge").ok
    assert "“Add mine”, is undone by its number, 1" in wp("undo").error
    assert len(wordpress.events("mine")) == 1


@pytest.mark.parametrize(
    ("command", "said"),
    [("event resume sync mail", "paused copy was removed"), ("undo", "old time: sync.")],
)
def test_ending_a_pause_makes_no_twin_of_an_event_that_the_site_added_again(
    wordpress, wp, command, said
):
    sync = wordpress.schedule("sync", schedule="daily")
    mail = wordpress.schedule("mail", schedule="daily")
    assert wp("event pause sync mail").ok
    added = wordpress.schedule("sync", delay=500, schedule="hourly")
    one_off = wordpress.schedule("mail", delay=500)
    assert said in wp(command).err
    assert times(wordpress, "sync") == [sync if command == "undo" else added]
    assert times(wordpress, "mail") == [one_off, mail]


def test_resume_keeps_twins_that_were_there_before_the_pause(wordpress, site):
    both = [wordpress.schedule("sync", delay=delay, schedule="daily") for delay in (500, 40_000)]
    site.apply(PauseEvents([e for e in site.snapshot().events if e.time == both[0]]))
    site.apply(Resume([event for event in site.snapshot().events if event.paused]))
    assert times(wordpress, "sync") == both


def test_editing_a_paused_event_leaves_it_paused(wordpress, wp):
    wordpress.schedule("sync", schedule="daily")
    assert wp("event pause sync").ok
    assert "stays paused" in wp(f"event edit sync --next-run={MIDNIGHT}").err
    assert wp("event list --hook=sync --field=status").ok == "paused\n"
    assert wp("event resume sync").ok
    assert times(wordpress, "sync") == [MIDNIGHT]


@pytest.mark.parametrize(
    "commands",
    [
        ("event pause sync", "event resume sync"),
        ("event delete sync", "undo"),
        ("lock release cavalcade_job_1 --force",),
    ],
)
def test_cavalcade_gets_no_time_from_which_it_would_replay_missed_runs(wordpress, wp, commands):
    wordpress.sql(TABLE)
    wordpress.sql(LOGS)
    last_missed = int(time.time()) - 600
    status = "running" if len(commands) == 1 else "waiting"
    add_job(wordpress, "sync", last_missed - 7 * DAY, daily=True, status=status)
    for command in commands:
        assert wp(command, "--scheduler=cavalcade").ok
    assert [job[0] for job in jobs(wordpress, "sync")] == [date(last_missed)]


def test_an_undo_of_two_changes_has_the_doubt_and_the_note_of_both(wordpress, open_site):
    action = Queue(wordpress).add("sync", "pending")
    wordpress.set_option("step_is_done", "1")
    wordpress.set_option("active_plugins", encode(["w3-total-cache/w3-total-cache.php"]))
    site = open_site(wordpress, object_cache="none")
    changes = (CancelActions([action]), RepeatSetup(["step_is_done"], "Repeat the step"))
    ids = [number for change in changes for number in site.apply(change).entry_ids]
    result = site.apply(UndoChanges(ids), WriteOptions(note="Too soon"))
    assert (result.outcome, "database cache" in result.doubt) == (Outcome.UNCONFIRMED, True)
    assert [entry.note for entry in site.reader.journal.entries()] == ["Too soon"] * 2 + [""] * 2
