import base64
import time

import pytest

from cronloupe_core.base.errors import (
    AccessDenied,
    CacheInTheWay,
    Cancelled,
    CronBusy,
    Refused,
    StoreFailure,
    UnreadableData,
)
from cronloupe_core.base.profile import FixedSecrets, Secret
from cronloupe_core.base.progress import Progress
from cronloupe_core.model.cron.arguments import args_from_json
from cronloupe_core.model.cron.edits import AddEvent, ChangeEvent, DeleteEvents, DeleteHook
from cronloupe_core.model.cron.lock_value import (
    CRON_LOCK,
    CRON_LOCK_EXPIRY,
    HOLD_MARK,
    new_lock_value,
)
from cronloupe_core.model.history.journal_entry import EntryState
from cronloupe_core.model.result import Outcome, WriteOptions
from cronloupe_core.site import Site
from tests.core.doing import run_now, undo
from tests.core.model.cron.rows import FUTURE, RANDOM_VALUES
from tests.lab import wait_until
from tests.lab.runners import in_background, request_cron, stale_writer

ADD = AddEvent("mine", FUTURE)
NO_WAIT = WriteOptions(wait=0)


def on_step(word, action):
    return Progress(lambda step: word in step and action())


def states(site):
    return [entry.state for entry in site.reader.journal.entries()]


@pytest.mark.parametrize("engine", ["InnoDB", "MyISAM"])
def test_wordpress_sees_each_edit_and_each_undo(make_wordpress, open_site, engine):
    wordpress = make_wordpress(engine=engine, prefix="my_Site_")
    site, original = open_site(wordpress, prefix=""), wordpress.option("cron")
    autoload = "SELECT autoload FROM my_Site_options WHERE option_name = 'cron'"
    was_autoloaded = wordpress.sql(autoload)

    added = site.apply(AddEvent("mine", FUTURE, "daily", args_from_json('[5, "5", 1.0, "🎉"]')))
    assert added.outcome is Outcome.CONFIRMED
    assert wordpress.php("return wp_next_scheduled('mine', [5, '5', 1.0, '🎉']);") == FUTURE

    site.apply(ChangeEvent(added.change.added[0], hook="ours", time=FUTURE + 1, schedule="weekly"))
    (seen,) = wordpress.events("ours")
    assert (seen.timestamp, seen.interval, seen.args) == (FUTURE + 1, 604800, [5, "5", 1.0, "🎉"])

    site.apply(DeleteHook("ours"))
    assert wordpress.option("cron") == original
    for hook in ("ours", "mine"):
        undo(site)
        assert len(wordpress.events(hook)) == 1
    undo(site)
    assert wordpress.option("cron") == original
    with pytest.raises(Refused, match="nothing to undo"):
        undo(site)
    assert wordpress.sql(autoload) == was_autoloaded
    assert wordpress.option(CRON_LOCK) is None


def test_a_large_row_of_every_kind_of_value_survives_bulk_edits(php, wordpress, site):
    for shared in (0, 1):
        code = "mt_srand(30); return stored(random_row(400, $input));"
        original = base64.b64decode(php(RANDOM_VALUES + code, shared))
        wordpress.set_option("cron", original)
        events = site.snapshot().events
        site.apply(ADD)
        site.apply(DeleteHook("mine"))
        assert wordpress.option("cron") == original
        site.apply(DeleteEvents(events[::2]))
        assert site.snapshot().events == events[1::2]
        undo(site)
        assert set(site.snapshot().events) == set(events)


def test_undo_keeps_what_wordpress_did_in_between(wordpress, site):
    site.apply(ADD)
    wordpress.schedule("theirs")
    undo(site)
    assert (len(wordpress.events("theirs")), wordpress.events("mine")) == (1, [])


def test_undo_makes_no_twin_of_an_event_that_core_added_again(wordpress, site):
    original = wordpress.events("wp_version_check")
    site.apply(DeleteHook("wp_version_check"))
    assert len(wordpress.events("wp_version_check")) == 1
    assert "put back to the old time" in undo(site).message
    assert wordpress.events("wp_version_check") == original


def test_a_site_without_a_cron_row_gets_one(wordpress, site):
    wordpress.set_option("cron", None)
    site.apply(ADD)
    assert len(wordpress.events("mine")) == 1


def test_an_unreadable_row_is_left_alone(wordpress, site):
    broken = wordpress.option("cron").replace(b"wp_version_check", b"short")
    wordpress.set_option("cron", broken)
    assert "byte offset" in site.snapshot().row_error
    with pytest.raises(UnreadableData):
        site.apply(ADD)
    assert (wordpress.option("cron"), wordpress.option(CRON_LOCK)) == (broken, None)


def test_a_read_only_profile_cannot_write(wordpress, open_site):
    site = open_site(wordpress, read_only=True)
    event = site.snapshot().events[0]
    for write in (lambda: site.apply(ADD), lambda: run_now(site, [event])):
        with pytest.raises(Refused, match="read-only"):
            write()


@pytest.mark.parametrize("rights", ["SELECT", "SELECT, INSERT", "SELECT, INSERT, UPDATE"])
def test_a_user_without_all_write_rights_leaves_no_lock(wordpress, open_site, rights):
    wordpress.sql(f"REVOKE ALL ON {wordpress.database}.* FROM {wordpress.user}")
    wordpress.sql(f"GRANT {rights} ON {wordpress.database}.* TO {wordpress.user}")
    before = wordpress.option("cron")
    with pytest.raises(AccessDenied, match="lacks a right"):
        open_site(wordpress).apply(ADD)
    assert (wordpress.option("cron"), wordpress.option(CRON_LOCK)) == (before, None)


def test_nothing_is_written_without_a_journal(wordpress, site, cronloupe_home):
    (cronloupe_home / "history.sqlite").write_bytes(b"not a database" * 20)
    assert site.snapshot().events
    with pytest.raises(StoreFailure, match="move it away"):
        site.apply(ADD)
    assert (wordpress.events("mine"), wordpress.option(CRON_LOCK)) == ([], None)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("_site_transient_update_core", None),
        ("_site_transient_update_core", 'O:8:"stdClass":1:{s:12:"last_checked";i:1700000000;}'),
        ("active_plugins", 'a:1:{i:0;s:27:"redis-cache/redis-cache.php";}'),
        ("active_plugins", 'a:1:{i:0;s:33:"w3-total-cache/w3-total-cache.php";}'),
        ("litespeed.conf.object", "1"),
    ],
)
def test_a_possible_object_cache_stops_a_write_until_ruled_out(wordpress, open_site, name, value):
    wordpress.sql("DELETE FROM wp_options WHERE option_name REGEXP 'update_(plugins|themes)$'")
    wordpress.set_option(name, value)
    before = wordpress.option("cron")
    with pytest.raises(CacheInTheWay, match="has no object cache"):
        open_site(wordpress).apply(ADD)
    assert wordpress.option("cron") == before
    open_site(wordpress, object_cache="none").apply(ADD)
    assert len(wordpress.events("mine")) == 1


@pytest.fixture
def running_job(wordpress):
    """wp-cron.php holds the lock, and will rewrite the row after its first job."""
    wordpress.schedule("probe_wait", delay=-9)
    wordpress.schedule("probe_ok", delay=-5)
    wordpress.serve()
    with in_background(lambda: request_cron(wordpress)):
        wait_until(wordpress.fired)
        yield
        wordpress.open_gate()


@pytest.mark.usefixtures("running_job")
class TestWhileAJobRuns:
    def test_a_write_waits_for_it(self, wordpress, site):
        result = site.apply(ADD, progress=on_step("running cron", wordpress.open_gate))
        assert result.outcome is Outcome.CONFIRMED
        assert (len(wordpress.events("mine")), len(wordpress.fired("probe_ok"))) == (1, 1)

    def test_a_write_is_refused_until_its_lock_expires(self, wordpress, site):
        with pytest.raises(CronBusy, match="apply anyway"):
            site.apply(ADD, WriteOptions(wait=0.3))
        assert wordpress.events("mine") == []

    def test_its_lock_is_never_taken_over_however_old_it_looks(self, wordpress, site):
        old = b"%.22f" % (time.time() - 300)
        wordpress.set_option(CRON_LOCK, old)
        assert site.apply(ADD, WriteOptions(wait=0.3)).outcome is Outcome.UNCONFIRMED
        assert (wordpress.option(CRON_LOCK), len(wordpress.events("mine"))) == (old, 1)

    def test_the_wait_can_be_cancelled(self, site):
        progress = on_step("running cron", lambda: progress.cancel())
        with pytest.raises(Cancelled):
            site.apply(ADD, progress=progress)
        assert states(site) == []

    def test_a_write_made_anyway_is_made_again_when_the_job_overwrites_it(self, wordpress, site):
        result = site.apply(ADD, WriteOptions(anyway=True), on_step("Saved", wordpress.open_gate))
        assert result.outcome is Outcome.CONFIRMED
        assert (len(wordpress.events("mine")), wordpress.events("probe_ok")) == (1, [])


@pytest.mark.parametrize("age", [5, 3600, -3600, None])
def test_a_dead_lock_is_taken_over_with_its_timeout_row(wordpress, site, age):
    wordpress.set_option(CRON_LOCK, "banana" if age is None else f"{time.time() - age:.22f}")
    wordpress.set_option(CRON_LOCK_EXPIRY, "1700000000")
    assert site.apply(ADD).outcome is Outcome.CONFIRMED
    assert (wordpress.option(CRON_LOCK), wordpress.option(CRON_LOCK_EXPIRY)) == (None, None)


def test_a_write_goes_ahead_under_a_maintenance_hold_and_keeps_it(wordpress, site):
    hold = new_lock_value(time.time() + 300, HOLD_MARK)
    wordpress.set_option(CRON_LOCK, hold)
    assert site.apply(ADD, NO_WAIT).outcome is Outcome.CONFIRMED
    assert wordpress.option(CRON_LOCK) == hold


def test_the_lock_of_another_copy_of_the_app_is_respected(wordpress, open_site):
    first, second, value = (
        open_site(wordpress),
        open_site(wordpress),
        new_lock_value(time.time() - 9),
    )
    wordpress.set_option(CRON_LOCK, value)
    first.access.process_list.mark_holder(value, True)
    with pytest.raises(CronBusy):
        second.apply(ADD, WriteOptions(wait=0.2))
    first.close()
    assert second.apply(ADD).outcome is Outcome.CONFIRMED


def test_an_overwrite_by_a_page_request_is_mended_before_confirming(wordpress, site):
    wordpress.schedule("doomed")
    with stale_writer(wordpress):
        result = site.apply(DeleteHook("doomed"), progress=on_step("Saved", wordpress.open_gate))
    assert result.outcome is Outcome.CONFIRMED
    assert (wordpress.events("doomed"), len(wordpress.events("stale_writer"))) == ([], 1)


def test_a_due_one_off_that_vanished_is_not_added_again(wordpress, site):
    with stale_writer(wordpress):
        result = site.apply(AddEvent("mine", 5), progress=on_step("Saved", wordpress.open_gate))
    assert result.outcome is Outcome.UNCONFIRMED
    assert "cannot fire twice" in result.message
    assert (wordpress.events("mine"), states(site)) == ([], [EntryState.UNSURE])


def sql_client(wordpress):
    import pymysql

    server = wordpress.mariadb
    login = {"user": wordpress.user, "password": wordpress.password, "ssl_disabled": True}
    return pymysql.connect(host=server.host, port=server.port, database=wordpress.database, **login)


def test_a_connection_that_never_closes_is_waited_for_only_once(wordpress, open_site, monkeypatch):
    monkeypatch.setattr("cronloupe_core.writing.open_requests._LINGER_SECONDS", 0.1)
    with sql_client(wordpress):
        open_site(wordpress).apply(ADD, WriteOptions(wait=0.2))
        result = open_site(wordpress).apply(DeleteHook("mine"), WriteOptions(wait=10_000))
    assert result.outcome is Outcome.UNCONFIRMED


@pytest.fixture
def as_other_user(wordpress, closing):
    user = f"{wordpress.user}x"
    wordpress.mariadb.grant(wordpress.database, user, "pw")
    return closing(Site(wordpress.profile(user=user), FixedSecrets({Secret.DATABASE: "pw"})))


def test_a_user_who_cannot_see_wordpress_confirms_nothing(wordpress, as_other_user):
    with stale_writer(wordpress):
        result = as_other_user.apply(ADD)
        assert result.outcome is Outcome.UNCONFIRMED
        assert "cannot be seen" in result.message
    assert len(as_other_user.snapshot().overwritten) == 1


def test_a_user_who_cannot_see_wordpress_takes_over_no_lock(wordpress, as_other_user):
    lock = b"%.22f" % (time.time() - 100)
    wordpress.set_option(CRON_LOCK, lock)
    with stale_writer(wordpress):
        assert as_other_user.apply(ADD).outcome is Outcome.UNCONFIRMED
    assert wordpress.option(CRON_LOCK) == lock
