"""Charsets and server settings under which a careless write damages the row."""

import time

import pytest

from cronloupe_core.base.errors import CronloupeError, Refused
from cronloupe_core.base.progress import Progress
from cronloupe_core.model.cron.edits import AddEvent, DeleteHook
from cronloupe_core.model.cron.lock_value import CRON_LOCK
from cronloupe_core.model.cron.status import Status, status
from cronloupe_core.php.values import encode
from tests.core.doing import repair_row, undo
from tests.core.model.cron.rows import FUTURE
from tests.lab.proxy import Proxy


def add(text):
    return AddEvent("mine", FUTURE, None, encode([text]))


def refused_untouched(wordpress, site, edit, cause):
    before = wordpress.option("cron")
    with pytest.raises(CronloupeError, match=cause):
        site.apply(edit)
    assert (wordpress.option("cron"), wordpress.option(CRON_LOCK)) == (before, None)
    assert site.reader.journal.entries() == []


@pytest.mark.parametrize("evidence", ["option", "event", "profile"])
@pytest.mark.parametrize(
    ("connection", "column", "text"),
    [
        ("latin1", "latin1", "zoë 🎉"),
        ("latin1", "utf8mb4", "zoë 🎉"),
        ("utf8mb4", "latin1", "zoë"),
        ("utf8", "utf8mb3", "zoë 日本"),
    ],
)
def test_text_arrives_whole_under_any_pair_of_charsets(
    make_wordpress, open_site, connection, column, text, evidence
):
    wordpress = make_wordpress(charset=connection, column_charset=column)
    if evidence == "option":
        wordpress.php("update_option('greeting', [$input]);", text)
    elif evidence == "event":
        wordpress.schedule("theirs", [text])
    site = open_site(wordpress, charset=connection if evidence == "profile" else "")
    before = wordpress.sql("SELECT HEX(option_value) FROM wp_options WHERE option_name = 'cron'")
    site.apply(add(text))
    assert wordpress.php("return wp_next_scheduled('mine', [$input]);", text) == FUTURE
    assert not any(event.problem for event in open_site(wordpress).snapshot().events)
    undo(site)
    assert (
        wordpress.sql("SELECT HEX(option_value) FROM wp_options WHERE option_name = 'cron'")
        == before
    )


@pytest.mark.parametrize("engine", ["InnoDB", "MyISAM"])
@pytest.mark.parametrize("column", ["utf8mb3", "latin1"])
def test_an_emoji_is_refused_by_a_column_that_lacks_it(make_wordpress, open_site, engine, column):
    wordpress = make_wordpress(column_charset=column, engine=engine)
    refused_untouched(
        wordpress, open_site(wordpress, charset="utf8"), add("a🎉"), "cannot store “🎉"
    )


def test_invalid_utf8_is_refused(wordpress, site):
    refused_untouched(wordpress, site, add("\udcff"), "cannot store")


def test_a_charset_that_cannot_be_known_is_asked_for(make_wordpress, open_site):
    wordpress = make_wordpress(charset="latin1", column_charset="latin1")
    site = open_site(wordpress)
    refused_untouched(wordpress, site, add("zoë"), "DB_CHARSET")
    site.apply(add("ascii"))
    assert len(wordpress.events("mine")) == 1


@pytest.mark.parametrize("place", ["option", "post"])
def test_twice_encoded_text_puts_utf8_in_doubt(make_wordpress, open_site, place):
    wordpress = make_wordpress(charset="latin1", column_charset="utf8mb4")
    if place == "option":
        wordpress.php("update_option('blogname', 'Café');")
    else:
        wordpress.php("wp_insert_post(['post_title' => 'a', 'post_content' => 'It’s here']);")
    refused_untouched(wordpress, open_site(wordpress), add("zoë"), "DB_CHARSET")


def test_ordinary_accents_leave_utf8_in_no_doubt(wordpress, site):
    wordpress.php(
        "update_option('blogname', 'Café SÃO'); wp_insert_post(['post_title' => '日本']);"
    )
    site.apply(add("zoë"))
    assert wordpress.events("mine")[0].args == ["zoë"]


def test_a_wrong_charset_in_the_profile_leads_to_no_write_and_no_repair(wordpress, open_site):
    wordpress.php("update_option('greeting', ['zoë']);")
    site = open_site(wordpress, charset="latin1")
    refused_untouched(wordpress, site, add("é"), "can only be read as utf8mb4")
    wordpress.schedule("theirs", ["zoë"])
    with pytest.raises(Refused, match="can only be read as utf8mb4"):
        repair_row(site)


@pytest.mark.parametrize("engine", ["InnoDB", "MyISAM"])
def test_a_small_packet_limit(make_mariadb, make_wordpress, open_site, engine):
    server = make_mariadb(sql_mode="")
    wordpress = make_wordpress(mariadb=server, engine=engine)
    for number in range(3):
        wordpress.schedule(f"big{number}", ["x" * 400_000])
    server.sql("SET GLOBAL max_allowed_packet = 1048576")
    site = open_site(wordpress)
    refused_untouched(wordpress, site, add("small"), "max_allowed_packet")
    site.apply(DeleteHook("big1"))
    assert {"big0", "big1", "big2"} & {event.hook for event in wordpress.events()} == {
        "big0",
        "big2",
    }


def test_a_slow_link_carries_little_of_a_large_row(wordpress, open_site, closing):
    wordpress.schedule("big", ["zoë " * 200_000])
    proxy = closing(Proxy(wordpress.mariadb.port, round_trip=0.03))
    site = open_site(wordpress, port=proxy.port, charset="utf8")
    assert site.snapshot().row_size == len(wordpress.option("cron")) > 1_000_000
    site.apply(add("a"))
    traffic = proxy.take()
    assert traffic.sent + traffic.received < 50_000
    assert len(wordpress.events("mine")) == len(wordpress.events("big")) == 1


def test_unusual_defaults_of_the_server(make_mariadb, make_wordpress, open_site):
    wordpress = make_wordpress(mariadb=make_mariadb())
    wordpress.sql(
        "SET GLOBAL sql_safe_updates = 1, GLOBAL completion_type = 1,"
        " GLOBAL sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES'"
    )
    open_site(wordpress).apply(add("é'\\"))
    assert encode("é'\\") in wordpress.option("cron")
    assert wordpress.option(CRON_LOCK) is None


def test_a_read_only_replica(make_mariadb, make_wordpress, open_site):
    wordpress = make_wordpress(mariadb=make_mariadb())
    wordpress.sql("SET GLOBAL read_only = 1")
    refused_untouched(wordpress, open_site(wordpress), add("a"), "read-only.*primary")


def test_a_server_that_is_out_of_space(make_mariadb, make_wordpress, open_site):
    server = make_mariadb(innodb_data_file_path="ibdata1:12M")
    wordpress = make_wordpress(mariadb=server)
    refused_untouched(wordpress, open_site(wordpress), add("x" * 20_000_000), "out of disk space")


def test_a_trigger_that_alters_the_row_is_noticed_and_rolled_back(wordpress, site):
    wordpress.sql(
        "CREATE TRIGGER meddle BEFORE UPDATE ON wp_options FOR EACH ROW"
        " SET NEW.option_value = REPLACE(NEW.option_value, 'mine', 'yours')"
    )
    refused_untouched(wordpress, site, add("a"), "stored other bytes")


@pytest.mark.parametrize("skew", [3600, -3600])
def test_a_workstation_clock_that_is_an_hour_off(wordpress, site, monkeypatch, skew):
    wordpress.schedule("soon", delay=600)
    wordpress.schedule("past", delay=-600)
    real_time, locks = time.time, []
    monkeypatch.setattr(time, "time", lambda: real_time() + skew)
    snapshot = site.snapshot()
    statuses = {event.hook: status(event, snapshot.now()) for event in snapshot.events}
    assert (statuses["soon"], statuses["past"]) == (Status.SCHEDULED, Status.MISSED)
    site.apply(add("a"), progress=Progress(lambda _: locks.append(wordpress.option(CRON_LOCK))))
    assert abs(float(locks[0]) - real_time()) < 60
