from dataclasses import replace

import pymysql
import pytest
from sqlalchemy import text

from cronloupe_core.access.database.connection import Database
from cronloupe_core.access.transport.failures import DuplicateRow
from cronloupe_core.access.transport.link import Link
from cronloupe_core.model.cron.edits import AddEvent
from cronloupe_core.model.result import Outcome
from cronloupe_core.site import Site
from tests.lab.proxy import Proxy

BUMP, READ = text("UPDATE tally SET n = n + 1"), text("SELECT n FROM tally")


@pytest.fixture
def proxy(wordpress, closing):
    return closing(Proxy(wordpress.mariadb.port))


@pytest.fixture
def database(wordpress, proxy, closing):
    wordpress.sql("CREATE TABLE tally (n INT PRIMARY KEY) SELECT 0 AS n")
    profile = replace(wordpress.profile(), port=proxy.port)
    database = closing(Database(profile, Link(profile, wordpress.secrets)))
    assert "tally" in database.tables
    # The login, then the session with its tables. A first login to MySQL takes two more.
    assert proxy.take().round_trips == (4 if database.is_mysql else 2)
    return database


def test_a_slow_follower_is_not_taken_for_distance(database):
    with database.then(text("SELECT SLEEP(0.3)")):
        database.rows(READ)
    assert database._driver.round_trip_seconds < 0.3


def test_a_proxy_is_told_the_database_by_itself(database, monkeypatch):
    chosen = []
    monkeypatch.setattr(pymysql.Connection, "select_db", lambda _, name: chosen.append(name))
    database.close()
    database.rows(READ)
    assert chosen == []
    monkeypatch.setattr(pymysql.Connection, "thread_id", lambda _: -1)
    database.close()
    database.rows(READ)
    assert chosen == [database.profile.database]


def test_a_transaction_and_its_check_take_two_round_trips(database, proxy, wordpress):
    with database.transaction(), database.then(READ):
        assert database.change(BUMP) == 1
        assert database.rows(READ) == [(1,)]
        assert wordpress.sql("SELECT n FROM tally") == [(0,)]
    assert (proxy.take().round_trips, wordpress.sql("SELECT n FROM tally")) == (2, [(1,)])


def test_an_answer_is_used_once_and_only_in_its_turn(database, wordpress):
    def read_after_a_change(before):
        with database.then(READ):
            database.rows(text("SELECT 1"))
            before()
            wordpress.sql("UPDATE tally SET n = n + 1")
            return database.rows(READ)

    assert read_after_a_change(lambda: None) == [(0,)]
    assert read_after_a_change(lambda: database.rows(READ)) == [(2,)]
    assert read_after_a_change(lambda: database.rows(text("SELECT 2"))) == [(3,)]
    with database.then(READ):
        database.rows(text("SELECT 1"))
    wordpress.sql("UPDATE tally SET n = 9")
    assert database.rows(READ) == [(9,)]


def test_an_error_goes_to_the_statement_that_caused_it(database):
    with pytest.raises(DuplicateRow), database.transaction():
        database.change(text("INSERT INTO tally VALUES (0)"))
    with database.then(text("SELECT * FROM absent"), READ):
        assert database.change(BUMP) == 1
    assert database.rows(READ) == [(1,)]


@pytest.mark.parametrize("value", ["'; UPDATE tally SET n = 5; -- ", "%s %(a)s \\", "é" * 20_000])
def test_values_stay_values(database, value):
    echo = text("SELECT :value").bindparams(value=value)
    with database.then(echo, READ):
        database.rows(text("SELECT 1"))
        assert (database.rows(echo), database.rows(READ)) == ([(value,)], [(0,)])


@pytest.mark.parametrize("is_wordpress_user", [True, False])
def test_the_round_trips_of_a_distant_site(
    make_wordpress, make_mariadb, closing, is_wordpress_user
):
    wordpress = make_wordpress(mariadb=make_mariadb())
    wordpress.php("update_option('greeting', ['Grüße']); wp_schedule_single_event(2e9, 'é');")
    proxy = closing(Proxy(wordpress.mariadb.port, 0.02))
    profile = wordpress.profile(port=proxy.port, is_wordpress_user=is_wordpress_user, charset="")
    site = closing(Site(profile, wordpress.secrets))
    site.snapshot(database_only=True)
    assert proxy.take().round_trips == 3
    for hook, round_trips in (("first", 7), ("second", 6)):
        assert site.apply(AddEvent(hook, 2_100_000_000)).outcome is Outcome.CONFIRMED
        assert proxy.take().round_trips == round_trips
        assert wordpress.events(hook)
        site.snapshot()
        proxy.take()
