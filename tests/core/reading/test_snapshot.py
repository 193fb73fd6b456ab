import sqlite3
from contextlib import closing
from datetime import datetime, timedelta

import pytest

from cronloupe_core.access.database.install import Install, find_install, find_prefixes
from cronloupe_core.base.errors import AccessDenied, NotWordPress
from cronloupe_core.base.profile import FixedSecrets, Profile
from cronloupe_core.fleet.demo import demo_profiles
from cronloupe_core.model.cron.edits import AddEvent, DeleteHook
from cronloupe_core.model.cron.schedules import Source
from cronloupe_core.model.cron.status import Status, status
from cronloupe_core.model.result import Outcome
from cronloupe_core.php.values import encode
from cronloupe_core.site import Site
from tests.core.model.cron.rows import FUTURE


def test_events_and_schedules_are_those_that_wordpress_sees(wordpress, site):
    wordpress.schedule("theirs", [1, {"a": 1.5}], schedule="every_second")
    snapshot = site.snapshot()
    assert [event[:6] for event in snapshot.events] == [
        (e.timestamp, e.hook, e.key, e.schedule, e.interval, e.serialized)
        for e in wordpress.events()
    ]
    intervals = wordpress.php("return wp_list_pluck(wp_get_schedules(), 'interval');")
    assert {schedule.name: schedule.interval for schedule in snapshot.schedules} == intervals
    assert snapshot.schedules[0].source is Source.IN_USE


def test_a_refresh_reuses_what_is_unchanged_and_sees_what_is_not(wordpress, site):
    first = site.snapshot()
    wordpress.set_option("blogname", "Fish &amp; Chips")
    wordpress.set_option("core_updater.lock", "5")
    second = site.snapshot()
    assert second.events is first.events
    assert (second.name, [lock.name for lock in second.locks]) == (
        "Fish & Chips",
        ["core_updater.lock"],
    )
    wordpress.schedule("theirs")
    assert len(site.snapshot().events) == len(first.events) + 1


def test_a_connection_that_the_server_closed_is_opened_again(wordpress, site):
    events = site.snapshot().events
    wordpress.sql(f"KILL CONNECTION {site.access.database.connection_id}")
    assert site.snapshot().events is events


@pytest.mark.parametrize(
    ("name", "offset", "hours"),
    [
        ("Asia/Kolkata", "2", 5.5),
        ("", "-3.5", -3.5),
        ("", "", 0),
        ("../../etc", "5.75", 5.75),
        ("", "99", 0),
    ],
)
def test_the_time_zone_is_the_sites(wordpress, site, name, offset, hours):
    wordpress.set_option("timezone_string", name)
    wordpress.set_option("gmt_offset", offset)
    assert datetime.fromtimestamp(FUTURE, site.snapshot().zone).utcoffset() == timedelta(
        hours=hours
    )


def test_a_wrong_prefix_or_database_names_the_way_out(wordpress, open_site):
    with pytest.raises(NotWordPress, match=r"no table blog_options.*has the prefix wp_"):
        open_site(wordpress, prefix="blog_").snapshot()
    with pytest.raises(NotWordPress, match="prefix is wrong"):
        open_site(wordpress, prefix="wp_options`; DROP TABLE wp_posts; -- ").snapshot()
    with pytest.raises(AccessDenied, match="DB_NAME"):
        open_site(wordpress, database="elsewhere").snapshot()


def test_installs_are_told_from_plugin_tables_and_a_networks_sites():
    tables = {
        f"{prefix}{name}" for prefix in ("a_", "b2_", "b2_3_") for name in ("options", "posts")
    }
    tables |= {"b2_blogs", "b2_sitemeta", "a_shop_options"}
    assert find_prefixes(tables) == ["a_", "b2_"]
    assert find_install(tables, "b2_3_", "db") == Install("b2_3_", "b2_", 3)
    with pytest.raises(NotWordPress, match="Choose a table prefix: a_, b2_"):
        find_install(tables, "", "db")


def test_a_sqlite_site_keeps_its_row_as_text(wordpress, tmp_path):
    path, original = tmp_path / "odd #name?.sqlite", wordpress.option("cron")
    with closing(sqlite3.connect(path)) as file, file:
        file.execute(
            "CREATE TABLE wp_options (option_id INTEGER PRIMARY KEY, option_name TEXT UNIQUE,"
            " option_value TEXT, autoload TEXT)"
        )
        file.execute("INSERT INTO wp_options VALUES (1, 'cron', ?, 'yes')", [original.decode()])

    def stored():
        with closing(sqlite3.connect(path)) as file:
            query = "SELECT typeof(option_value), CAST(option_value AS BLOB) FROM wp_options"
            return file.execute(query).fetchall()

    with Site(Profile("Local", sqlite_file=str(path), object_cache="none"), FixedSecrets()) as site:
        result = site.apply(AddEvent("mine", FUTURE, None, encode(["🎉\0end"])))
        assert result.outcome is Outcome.UNCONFIRMED
        wordpress.set_option("cron", stored()[0][1])
        assert wordpress.events("mine")[0].args == ["🎉\0end"]
        site.apply(DeleteHook("mine"))
    assert stored() == [("text", original)]


def test_a_missing_sqlite_file_is_not_created(tmp_path):
    path = tmp_path / "missing.sqlite"
    with (
        Site(Profile("Local", sqlite_file=str(path)), FixedSecrets()) as site,
        pytest.raises(NotWordPress),
    ):
        site.snapshot()
    assert not path.exists()


def test_the_demo_has_a_healthy_site_a_stuck_one_and_a_flooded_one():
    snapshots = []
    for profile in demo_profiles():
        with Site(profile, FixedSecrets()) as site:
            snapshots.append(site.snapshot())
    blog, shop, flooded = snapshots
    assert {status(event, blog.now()) for event in blog.events} == {Status.SCHEDULED}
    assert Status.MISSED in {status(event, shop.now()) for event in shop.events}
    assert "stale" in {lock.state for lock in shop.locks}
    assert len(flooded.events) > 20_000
