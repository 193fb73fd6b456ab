"""Sites that differ only in their SSH route, and history files of format 1."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from cronloupe_core.base.profile import Profile, Ssh
from cronloupe_core.operations.health.alerts import Alarm, failure_report
from cronloupe_core.store.profiles import ProfileStore
from cronloupe_core.store.site_key import by_host_only, database_location
from tests.lab.sshd import Sshd, isolate_ssh

SHOP = Profile("Shop", database="wp", user="wp", ssh=Ssh("example.org", user="deploy"))


@pytest.mark.parametrize("other", [{"port": 2222}, {"user": "a@b>c"}, {"jump": "me@gate:2/x"}])
def test_each_part_of_the_route_tells_sites_apart(other):
    copy = replace(SHOP, ssh=replace(SHOP.ssh, **other))
    assert database_location(copy) != database_location(SHOP)
    assert by_host_only(database_location(copy)) == "example.org>localhost:3306/wp"
    outage = failure_report(ValueError("Down."))
    sent = []
    for profile in (SHOP, copy):
        alarm = Alarm("desktop", sent.append)
        alarm.see(profile, outage)
        alarm.send_due(1)
    assert len(sent) == 2


def test_the_usual_port_need_not_be_spelled_out():
    assert database_location(replace(SHOP, ssh=replace(SHOP.ssh, port=22))) == database_location(
        SHOP
    )


@pytest.fixture
def save(wordpress, closing, monkeypatch, tmp_path):
    """Each name reaches the same tables, through an SSH server of its own."""
    dot_ssh = isolate_ssh(monkeypatch, tmp_path)
    monkeypatch.setenv("CRONLOUPE_DB_PASSWORD", wordpress.password)

    def save(name):
        ssh = closing(Sshd()).trust(dot_ssh).ssh()
        ProfileStore().save(wordpress.profile(name=name, id=name, ssh=ssh))

    return save


def as_format_1(home):
    with closing(sqlite3.connect(home / "history.sqlite")) as file, file:
        file.create_function("old_key", 1, by_host_only)
        for table in ("changes", "notes", "runs", "watches", "vanished", "sightings"):
            file.execute(f"UPDATE OR REPLACE {table} SET site = old_key(site)")
        file.execute("UPDATE changes SET undoable = 0")  # As after a refused undo.
        for column in ("automatic", "rest", "is_watched", "note"):
            file.execute(f"ALTER TABLE changes DROP COLUMN {column}")
        file.execute("PRAGMA user_version = 1")


def test_a_change_to_staging_is_not_undone_in_production(save, cli, wordpress):
    save("prod")
    save("staging")
    assert cli("event schedule mine +1day --site=staging").ok
    assert "nothing to undo" in cli("undo --site=prod").error
    assert "no change 1" in cli("undo 1 --site=prod").error
    assert cli("undo --site=staging").ok


def test_old_history_stays_with_the_only_site_that_it_can_belong_to(
    save, cli, wordpress, cronloupe_home
):
    save("prod")
    assert cli("event schedule mine +1day --site=prod").ok
    as_format_1(cronloupe_home)
    assert cli("undo --site=prod").ok
    assert wordpress.events("mine") == []


def test_old_history_of_either_site_is_listed_and_undone_only_by_number(
    save, cli, wordpress, cronloupe_home
):
    save("prod")
    save("staging")
    assert cli("event schedule mine +1day --site=staging").ok
    as_format_1(cronloupe_home)
    for name in ("prod", "staging"):
        assert "perhaps on another site" in cli(f"history --site={name}").ok
        assert "may be another site's" in cli(f"undo --site={name}").error
    assert cli("undo 1 --site=staging").ok
    assert wordpress.events("mine") == []
