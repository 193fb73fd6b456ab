import csv
import time
from datetime import UTC, datetime

import pytest
from PySide6.QtCore import Qt

from cronloupe_gui.locks.holds import HoldDialog
from cronloupe_gui.queue.writes import PurgeDialog
from tests.core.operations.queue.tables import Queue
from tests.gui.forms import pick_file


def settle(app):
    app.settle()
    app.wait(lambda: app.view.settled)


def shown_ids(app):
    settle(app)
    return [int(text) for text in app.column("ID")]


def inspected(app, text):
    return app.wait(lambda: text in str(app.view.inspector.parts))


@pytest.fixture
def queue(app, wordpress):
    queue = Queue(wordpress).fill()
    app.connect(wordpress)
    app.window.open_view("Queue")
    settle(app)
    return queue


def test_filters_counts_and_the_inspector(app, queue):
    filters = app.view.filters
    assert shown_ids(app) == [4, 3, 2, 8, 7, 6, 1, 5]
    assert "blocked" in app.view.table.notices.notes[0].text
    assert inspected(app, "Hooks that fail most")
    app.press(filters, "Failed  2")
    assert shown_ids(app) == [8, 1]
    filters.choose_hook("sync")
    assert shown_ids(app) == [1]
    app.select_rows("ID", "1")
    assert inspected(app, "action created")
    assert inspected(app, "Every 1 hour")
    app.view.table.search_box.setText("body")
    assert shown_ids(app) == []
    app.press(app.view.table.placeholder, "Show All")
    settle(app)
    app.view.table.search_box.setText("body")
    assert shown_ids(app) == [4]


def test_an_export_holds_all_that_match(app, queue, tmp_path, monkeypatch):
    def export(name):
        app.view.export_list()
        pick_file(app, tmp_path / name)
        app.wait(lambda: name in app.toast)
        with (tmp_path / name).open(encoding="utf-8-sig", newline="") as file:
            return [int(row["ID"]) for row in csv.DictReader(file)]

    queue.add_many(300, "failed")
    app.press(app.view.filters, "Failed  2")
    page = shown_ids(app)
    app.view.filters.turned.emit(1)
    assert export("all.csv") == page + shown_ids(app)
    assert "302 actions" in app.toast
    monkeypatch.setattr("cronloupe_gui.queue.view._MOST_EXPORTED", 5)
    assert export("first.csv") == page[:5]
    assert "More match" in app.toast


def test_pages_and_their_order_come_from_the_database(app, queue):
    queue.add_many(300, due=99_999)
    titles = [column.title for column in app.view.table.spec.columns]
    filters, header = app.view.filters, app.view.table.grid.horizontalHeader()
    header.setSortIndicator(titles.index("Scheduled"), Qt.SortOrder.AscendingOrder)
    assert shown_ids(app)[:3] == [5, 1, 6]
    filters.next.click()
    assert shown_ids(app) == list(range(201, 309))
    assert not filters.next.isEnabled()
    header.setSortIndicator(titles.index("Hook"), Qt.SortOrder.DescendingOrder)
    assert shown_ids(app)[:4] == [2, 1, 3, 4]
    header.setSortIndicator(titles.index("Arguments"), Qt.SortOrder.AscendingOrder)
    assert shown_ids(app) == list(range(308, 108, -1))


def test_cancel_retry_run_and_delete(app, queue):
    def do(number, action, answer=None):
        app.select_rows("ID", str(number))
        app.act(action)
        if answer:
            app.answer(answer)
        settle(app)

    do(4, "Cancel Action…", "Call Off")
    assert (queue.get(4), app.column("Status")[0]) == ("canceled", "Canceled")
    do(4, "Retry Action")
    assert queue.get(4) == "pending"
    do(3, "Run Action")
    assert "Nothing has run yet" in app.toast
    do(5, "Delete Action…", "Delete")
    assert 5 not in shown_ids(app)
    app.press(app.window.context.toast, "Undo")
    assert 5 in shown_ids(app)


def test_a_purge_shows_its_count_first(app, queue):
    app.act("Purge…")
    app.press(app.dialog(PurgeDialog), "Continue")
    assert "Purge 1 " in app.dialog().lines[0]
    app.answer("Purge")
    assert 5 not in shown_ids(app)


def test_the_demo_shop_has_a_queue_and_the_others_say_that_they_have_none(app):
    shop = app.open_demo("Harbour Coffee")
    app.window.open_view("Queue")
    assert len(shown_ids(app)) == 200
    app.select_rows("Hook", "shop_sync_stock")
    app.act("Delete Action…")
    assert any("does not come back" in note.text for note in app.dialog().notes)
    app.answer("Delete")
    settle(app)
    assert "shop_sync_stock" not in app.column("Hook")
    app.press(app.window.context.toast, "Undo")
    app.answer("Undo")
    settle(app)
    assert "shop_sync_stock" in app.column("Hook")
    app.select(next(each.name for each in app.workspace.sessions if each is not shop))
    assert shown_ids(app) == []
    assert app.view.table.placeholder.state.title == "No Action Scheduler on this site"


def test_all_that_match_are_changed_beyond_the_page(app, queue):
    queue.add_many(300, "failed")
    assert not app.view.filters.for_all.isEnabled()
    app.view.filters.choose_hook("bulk")
    settle(app)
    assert app.view.filters.for_all.isEnabled()
    app.act("Delete All Matching…")
    app.answer("Delete")
    assert shown_ids(app) == []
    app.press(app.window.context.toast, "Undo")
    settle(app)
    assert len(queue.dump()[0]) == 308


def test_several_sites_are_one_list(app, queue, make_wordpress):
    other = make_wordpress()
    Queue(other).add_many(250, due=-5000)
    app.connect(other, name="Other")
    app.connect(make_wordpress(), name="No queue")
    app.window.select_all_sites()
    assert shown_ids(app)[:8] == [4, 3, 2, 8, 7, 6, 250, 249]
    assert app.view.overview.total == 258
    app.view.filters.next.click()
    assert shown_ids(app) == [*range(56, 0, -1), 1, 5]
    assert app.column("Site").count("Other") == 56


def test_a_hold_shows_its_true_end_and_quitting_asks(app, queue):
    app.window.open_view("Locks")
    app.settle()
    app.act("Hold Cron or a Job for a While…")
    dialog = app.dialog(HoldDialog)
    dialog.length.setCurrentText("2 hours")
    app.press(dialog, "Hold")
    (session,) = app.workspace.selected
    app.settle()
    end = datetime.fromtimestamp(session.holds["doing_cron"].until, UTC)
    assert end.timestamp() > time.time() + 7000
    app.wait(lambda: app.window.header.hold.text() == f"CRON HELD UNTIL {end:%H:%M} UTC")
    assert not app.window.close()
    app.answer("Cancel")
    app.press(app.window.context.toast, "Undo")
    app.wait(lambda: not app.window.header.hold.isVisible())
    assert app.window.loss_on_quitting() is None
