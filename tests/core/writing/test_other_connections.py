"""What is concluded from the list of connections, and from edits that follow one another."""

import itertools
import time
from dataclasses import replace
from functools import partial

import pymysql
import pytest

from cronloupe_core.base.errors import NAME_THE_USER
from cronloupe_core.fleet.importing.url import profile_from_url
from cronloupe_core.model.cron.edits import AddEvent, DeleteEvents
from cronloupe_core.model.cron.lock_value import CRON_LOCK
from cronloupe_core.model.locks.lock import LockState
from cronloupe_core.model.result import Outcome, WriteOptions
from cronloupe_core.operations.journal import Reapply
from cronloupe_core.site import Site
from tests.core.model.cron.rows import FUTURE
from tests.lab import wait_until
from tests.lab.runners import in_background, stale_writer

ADD = AddEvent("mine", FUTURE)
NO_WAIT = WriteOptions(wait=0)


def connect(wordpress, user):
    server = wordpress.mariadb
    login = {"user": user, "password": wordpress.password, "ssl_disabled": True}
    return pymysql.connect(host=server.host, port=server.port, database=wordpress.database, **login)


def grant(wordpress, user):
    wordpress.mariadb.grant(wordpress.database, user, wordpress.password)
    return user


def test_a_user_name_with_an_at_sign_sees_its_own_connections(wordpress, open_site):
    user = grant(wordpress, f"{wordpress.user}@shop")
    with connect(wordpress, user):
        assert open_site(wordpress, user=user).apply(ADD, NO_WAIT).outcome is Outcome.UNCONFIRMED


def test_a_client_with_our_login_is_never_taken_for_wordpress(wordpress, open_site):
    user = grant(wordpress, f"{wordpress.user}y")
    ours = open_site(wordpress, user=user, is_wordpress_user=False)
    with stale_writer(wordpress):
        with connect(wordpress, user) as client:
            client.query("DO 1")
            ours.access.process_list.read()
        wordpress.set_option(CRON_LOCK, f"{time.time() - 100:.22f}")
        assert ours.apply(ADD).outcome is Outcome.UNCONFIRMED
        assert [lock.state for lock in ours.snapshot().locks] == [LockState.UNKNOWN]


def test_a_connection_that_describes_a_table_is_never_missed(wordpress, site):
    with connect(wordpress, wordpress.user) as php:
        describe = partial(php.query, "SHOW FULL COLUMNS FROM wp_options")
        with in_background(describe, repeat_after=0.002):
            for _ in range(300):
                assert site.access.process_list.read().others == {php.thread_id()}


def test_a_connection_at_work_in_the_information_schema_may_be_the_sites(wordpress, site):
    with connect(wordpress, wordpress.user) as php:
        php.select_db("information_schema")
        wait_until(lambda: not site.access.process_list.read().others)
        with in_background(lambda: php.query("DO SLEEP(1)")):
            wait_until(lambda: site.access.process_list.read().others == {php.thread_id()})


def test_a_connection_that_visits_another_database_is_still_waited_for(wordpress, site):
    with connect(wordpress, wordpress.user) as php:
        assert site.access.process_list.read().others == {php.thread_id()}
        php.select_db("information_schema")
        assert site.apply(ADD, NO_WAIT).outcome is Outcome.UNCONFIRMED


@pytest.mark.parametrize("missing_from", [0, 1])
def test_on_mysql_one_list_without_a_connection_proves_nothing(
    wordpress, site, monkeypatch, missing_from
):
    site.snapshot()
    read, lists = site.access.database.rows, itertools.count()

    def rows(statement):
        is_blind = "PROCESSLIST" in str(statement) and next(lists) == missing_from
        return [row for row in read(statement) if not is_blind or row.is_app]

    monkeypatch.setattr(site.access.database, "is_mysql", True)
    monkeypatch.setattr(site.access.database, "rows", rows)
    with connect(wordpress, wordpress.user) as php:
        assert site.access.process_list.read().others == {php.thread_id()}


def test_a_client_that_was_idle_before_the_lock_was_taken_does_not_hold_it(wordpress, site):
    with connect(wordpress, wordpress.user):
        idle = "SELECT 1 FROM information_schema.PROCESSLIST WHERE USER = %s AND TIME >= 3"
        wait_until(lambda: wordpress.sql(idle, [wordpress.user]))
        wordpress.set_option(CRON_LOCK, f"{time.time():.22f}")
        site.apply(ADD, WriteOptions(wait=3))
    assert (len(wordpress.events("mine")), wordpress.option(CRON_LOCK)) == (1, None)


def test_a_blind_user_is_told_the_way_out_and_it_works(wordpress, closing):
    def site(query):
        profile = profile_from_url(wordpress.db_url + query)
        return closing(Site(replace(profile, id=wordpress.database), wordpress.secrets))

    with wordpress.mariadb.connect():
        assert NAME_THE_USER in site("").apply(ADD).message
        result = site("?wordpress-user=yes").apply(AddEvent("other", FUTURE))
    assert result.outcome is Outcome.CONFIRMED


def test_each_overwritten_twin_is_reported_and_added_again(wordpress, site):
    with stale_writer(wordpress):
        for delay in (0, 5000):
            site.apply(AddEvent("mine", FUTURE + delay), NO_WAIT)
    for entry in site.snapshot().overwritten:
        site.apply(Reapply(entry))
    assert len(wordpress.events("mine")) == 2


@pytest.mark.parametrize("schedule", [None, "daily"])
def test_each_overwritten_deletion_of_a_twin_is_made_again(wordpress, site, schedule):
    for delay in (5000, 9000):
        wordpress.schedule("mine", delay=delay, schedule=schedule)
    with stale_writer(wordpress):
        for event in [event for event in site.snapshot().events if event.hook == "mine"]:
            site.apply(DeleteEvents([event]), NO_WAIT)
    for entry in site.snapshot().overwritten:
        site.apply(Reapply(entry))
    assert wordpress.events("mine") == []
