"""The app seldom collects cycles, so a site's events must go as soon as they are dropped."""

import gc

from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication

from cronloupe_core.cron.event import Event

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
    app.open_demo(FLOODED)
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


def test_after_reconnecting_the_table_holds_no_second_copy(app):
    session = app.open_demo(FLOODED)
    app.workspace.reconnect(session)
    app.settle()
    shown = {id(event) for _, event in app.view.table.rows}
    assert len(shown & set(map(id, session.snapshot.events))) == len(shown) > FLOOD
