"""The app seldom collects cycles, so a site's events must go as soon as they are dropped."""

import gc

import pytest
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication

from cronloupe_core.model.cron.entries import entry_bytes
from cronloupe_core.model.cron.event import Event, new_event
from cronloupe_core.php.values import encode

FLOODED, FLOOD = "Daily Ledger", 20_000


def garbage():
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.set_debug(gc.DEBUG_SAVEALL)
    gc.collect()
    gc.set_debug(0)
    found = gc.garbage[:]
    gc.garbage.clear()
    return found


def test_a_bulk_edit_and_its_undo_leave_no_cycle_for_each_event(app):
    app.open_samples(FLOODED)
    gc.collect()
    app.view.table.grid.selectRow(500)
    app.act("Delete All of This Hook…")
    app.answer("Delete")
    app.settle()
    app.window.context.writes.undo()
    app.settle()
    assert app.column("Hook").count("cache_warm_url") == FLOOD
    found = garbage()
    assert sum(isinstance(each, Event) for each in found) == 0
    assert len(found) < FLOOD


def test_encoding_events_leaves_no_cycle_for_each():
    gc.collect()
    for time in range(1000):
        args = encode([time, f"text {time}", b"bytes", 0.5, {"key": None}, True])
        entry_bytes(new_event(time, "hook", args, "daily", 86400))
    assert len(garbage()) < 1000


@pytest.mark.parametrize("in_front", ["Events", "Locks"])
def test_after_reconnecting_the_table_holds_no_second_copy(app, in_front):
    session = app.open_samples(FLOODED)
    app.window.open_view(in_front)
    app.workspace.reconnect(session)
    app.settle()
    app.window.open_view("Events")
    app.settle()
    shown = {id(event) for _, event in app.view.table.rows}
    assert len(shown & set(map(id, session.snapshot.events))) == len(shown) > FLOOD
