"""What is erased by age, and the upgrade of the file that holds it."""

import json
import time

import pytest

from cronloupe_core.model.cron.change import Change
from cronloupe_core.model.history.journal_entry import EntryState, Watch
from cronloupe_core.store import retention
from cronloupe_core.store.history_file import history_file
from cronloupe_core.store.journal import BY_OPERATOR, Journal
from cronloupe_core.store.notes import SiteNotes

DAY, NOW = 86400, time.time()
JOURNAL = Journal("site")


@pytest.fixture
def on_day(monkeypatch):
    """Prunes with the computer's date that many days ahead, and returns what is left."""

    def prune(*days):
        for day in days:
            monkeypatch.setattr(retention.time, "time", lambda day=day: NOW + day * DAY)
            retention.prune("site")
        return [entry.summary for entry in JOURNAL.entries()]

    return prune


def add(summary, day):
    return JOURNAL.begin(summary, Change((), summary), NOW + day * DAY, Watch(), BY_OPERATOR)


@pytest.mark.parametrize("dates", [(100,), (100, 101, 200, 9000), (-9000, 100, 0, 100, 0)])
@pytest.mark.parametrize("was_read_before", [True, False])
def test_a_wrong_date_erases_nothing(on_day, dates, was_read_before):
    add("older", -80)
    add("new", 0)
    if not was_read_before:
        SiteNotes("").set("believed time", None)
    assert on_day(*dates, 0) == ["new", "older"]


def test_a_change_that_the_server_dated_wrongly_stays(on_day):
    add("right", 0)
    add("wrong", -500)
    assert on_day(0, 1) == ["wrong", "right"]


def test_history_still_expires_and_catches_up_after_a_break(on_day):
    add("older", -88.5)
    add("new", -80)
    assert on_day(1, 2) == ["new"]
    assert on_day(11, 11.5, 12) == ["new"]
    assert on_day(*(12.5 + n / 2 for n in range(6))) == []


def test_format_2_opens_whole_without_what_it_learnt_about_logins():
    entry = JOURNAL.settle(add("Add mine", 0), EntryState.UNCONFIRMED)
    notes = SiteNotes("site")
    for name in ("wordpress logs in as ann", "ignored"):
        notes.set(name, True)
    watch = {"writer": 0, "peers": [7], "since": entry.time, "rounds": 2, "may_be_cached": False}
    with history_file() as file:
        file.execute("UPDATE changes SET watch = ?", [json.dumps(watch)])
        for column in ("is_watched", "note"):
            file.execute(f"ALTER TABLE changes DROP COLUMN {column}")
        file.execute("PRAGMA user_version = 2")
    (found,) = JOURNAL.entries()
    assert (found.summary, found.is_watched, found.watch) == ("Add mine", True, Watch(rounds=2))
    assert (notes.get("wordpress logs in as ann", None), notes.get("ignored", None)) == (None, True)
