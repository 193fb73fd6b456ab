import json
import math
import time

import pytest

from cronloupe_core.base.durations import parse_duration
from cronloupe_core.base.errors import InvalidInput, NeedsForce, Refused
from cronloupe_core.model.cron.edits import AddEvent
from cronloupe_core.model.cron.event import NO_ARGS
from cronloupe_core.model.queue.hold import ASYNC_LOCK
from cronloupe_core.operations.locks.hold import EndHold, Hold, RenewHold
from cronloupe_core.operations.locks.release import ReleaseLocks
from tests.core.doing import undo
from tests.core.model.locks.samples import TOKEN, lock_named, plant, stored, token_lock
from tests.core.operations.queue.tables import Queue
from tests.lab import wait_until
from tests.lab.runners import in_background, request_cron

JOB = "shop_cron_lock_orders"
SEEN = f"$lock = get_option('{JOB}'); return [$lock->token, $lock->expires_at - time()];"


def beat(site, hold):
    site.apply(RenewHold(hold))
    return hold.needs_heartbeat


def skip_ahead(monkeypatch, site, seconds):
    now = site.access.database.now
    monkeypatch.setattr(site.access.database, "now", lambda: now() + seconds)


def test_a_free_token_lock_is_taken_and_given_back(each_way, wordpress, site):
    hold = Hold(JOB, 7200)
    site.apply(hold)
    token, left = wordpress.php(SEEN)
    assert (len(token), left, hold.needs_heartbeat) == (32, pytest.approx(7200, abs=60), False)
    assert lock_named(site, JOB).owner == "Cronloupe hold"
    assert site.apply(EndHold(hold)).entry_ids
    assert wordpress.option(JOB) is None


def test_a_workers_lock_keeps_its_token_and_is_never_shortened(wordpress, site):
    now = int(time.time())
    wordpress.set_option(JOB, token_lock(now, now + 900))
    for seconds, left in ((60, 900), (3600, 3600)):
        hold = Hold(JOB, seconds)
        site.apply(hold)
        assert wordpress.php(SEEN) == [TOKEN, pytest.approx(left, abs=60)]
    assert not site.apply(EndHold(hold)).entry_ids
    undo(site)
    assert wordpress.option(JOB).decode() == token_lock(now, now + 900)


def test_a_stale_lock_is_replaced_in_its_own_format(wordpress, site):
    wordpress.set_option(JOB, json.dumps({"token": TOKEN, "expires_at": int(time.time()) - 5}))
    site.apply(Hold(JOB, 600))
    assert json.loads(wordpress.option(JOB))["token"] != TOKEN
    assert lock_named(site, JOB).state == "held"


@pytest.mark.parametrize("name", ["blogname", "widget_block", "core_updater.lock", "a_lock", ""])
def test_other_rows_are_never_overwritten(wordpress, site, name):
    plant(wordpress, {"a_lock": "busy"})
    before = stored(wordpress)
    with pytest.raises(InvalidInput, match="cannot be held"):
        site.apply(Hold(name, 60, force=True))
    assert stored(wordpress) == before


def test_no_event_fires_under_a_hold_but_edits_go_ahead(wordpress, site):
    wordpress.schedule("probe_ok", delay=-5)
    wordpress.set_option("_transient_timeout_doing_cron", "5")
    wordpress.serve()
    hold = Hold("doing_cron", 3600)
    site.apply(hold)
    request_cron(wordpress)
    assert wordpress.php("return spawn_cron();") is False
    assert not wordpress.fired()
    site.apply(AddEvent("later", int(time.time()) + 999, None, NO_ARGS))
    assert wordpress.events("later")
    assert site.apply(EndHold(hold)).entry_ids
    request_cron(wordpress)
    assert wait_until(lambda: wordpress.fired("probe_ok"))


def test_a_heartbeat_renews_the_hold_until_someone_ends_it(wordpress, site, monkeypatch):
    hold = Hold("doing_cron", math.inf)
    site.apply(hold)
    first = lock_named(site, "doing_cron")
    assert beat(site, hold)
    assert lock_named(site, "doing_cron") == first
    skip_ahead(monkeypatch, site, 400)
    assert beat(site, hold)
    assert lock_named(site, "doing_cron").expires - first.expires >= 400
    wordpress.set_option("_transient_doing_cron", None)
    with pytest.raises(Refused, match="someone released it"):
        beat(site, hold)


def test_one_undo_ends_a_hold_that_was_renewed(wordpress, site, monkeypatch):
    site.apply(hold := Hold("doing_cron", math.inf))
    skip_ahead(monkeypatch, site, 400)
    beat(site, hold)
    assert len(site.history().entries()) == 1
    undo(site)
    assert wordpress.option("_transient_doing_cron") is None


def test_a_run_that_ignores_the_hold_is_reported(wordpress, site):
    for hook in ("edited", "probe_ok"):
        wordpress.schedule(hook, delay=-50, schedule="hourly")
    hold = Hold("doing_cron", math.inf)
    site.apply(hold)
    move = """$due = wp_next_scheduled($input);
        $input === 'edited' ? wp_schedule_event($due + 999, 'hourly', $input)
            : wp_reschedule_event($due, 'hourly', $input);
        wp_unschedule_event($due, $input);"""
    wordpress.php(move, "edited")
    assert site.apply(RenewHold(hold)).warnings == ()
    wordpress.php(move, "probe_ok")
    assert (
        site.apply(RenewHold(hold)).warnings[0].startswith("probe_ok has run in spite of the hold")
    )
    assert site.apply(RenewHold(hold)).warnings == ()


def test_the_last_beat_covers_just_the_time_that_is_left(site, monkeypatch):
    hold = Hold("doing_cron", 900)
    site.apply(hold)
    assert hold.needs_heartbeat
    skip_ahead(monkeypatch, site, 400)
    assert not beat(site, hold)
    assert lock_named(site, "doing_cron").expires == pytest.approx(hold.until)


def test_a_running_cron_is_stopped_only_by_force(wordpress, site):
    wordpress.schedule("probe_wait", delay=-9)
    wordpress.schedule("probe_ok", delay=-5)
    wordpress.serve()
    with in_background(lambda: request_cron(wordpress)):
        try:
            wait_until(wordpress.fired)
            with pytest.raises(NeedsForce):
                site.apply(Hold("doing_cron", 60))
            site.apply(Hold("doing_cron", 60, force=True))
        finally:
            wordpress.open_gate()
    assert not wordpress.fired("probe_ok")


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90", 90), (" 30M ", 1800), ("1 hour 30 minutes", 5400), ("1h30m", 5400), ("1.5 d", 129600)],
)
def test_lengths_of_time(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "-5", "soon", "3 months", "1h 30", "1,5h", "9" * 99])
def test_what_is_not_a_length_of_time(text):
    with pytest.raises(InvalidInput):
        parse_duration(text)


@pytest.mark.parametrize("earlier", [None, "65f1a2.123|1700000000"])
@pytest.mark.parametrize("ending", ["undo", "end", "release"])
def test_a_hold_on_cron_covers_the_queue(wordpress, site, monkeypatch, ending, earlier):
    Queue(wordpress)
    wordpress.set_option(ASYNC_LOCK, earlier, "no")
    hold = Hold("doing_cron", 3600)
    site.apply(hold)
    skip_ahead(monkeypatch, site, 400)
    assert beat(site, hold)
    (lock,) = site.snapshot().locks
    assert float(wordpress.option(ASYNC_LOCK)) == pytest.approx(lock.expires)
    assert lock.expires > time.time() + 900
    if ending == "undo":
        undo(site)
    else:
        site.apply(EndHold(hold) if ending == "end" else ReleaseLocks([lock], force=True))
    restored = earlier.encode() if earlier and ending == "undo" else None
    assert (wordpress.option(ASYNC_LOCK), site.snapshot().locks) == (restored, ())
