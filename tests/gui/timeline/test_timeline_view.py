from dataclasses import replace
from datetime import UTC, datetime
from time import time
from zoneinfo import ZoneInfo

import pytest
from PySide6.QtCore import QPoint, Qt

from cronloupe_core.model.cron.event import new_event
from cronloupe_core.model.cron.timeline import TimelineSpan
from cronloupe_gui.timeline.picture import make_picture


@pytest.fixture
def canvas(app):
    app.open_demo("Harbour Coffee")
    canvas = app.window.open_view("Timeline").canvas
    app.wait(lambda: canvas.picture and canvas.isVisible())
    return canvas


def point_on(canvas, hook, slot=None):
    places, lanes = canvas.places(canvas.picture), canvas.picture.timeline.lanes
    index = [lane.hook for lane in lanes].index(hook)
    x = places.labels + 9
    if slot is not None:
        x = places.left + (sorted(lanes[index].counts())[slot] + 0.5) * places.slot_width
    return QPoint(int(x), places.y_of(index) + 9)


def chosen(app):
    app.wait(lambda: app.view.title == "Events" and app.view.table.selected)
    return [row[1] for row in app.view.table.selected]


@pytest.mark.parametrize(("slot", "argument"), [(None, b"58213"), (0, b"58240"), (1, b"58262")])
def test_a_click_selects_that_event(app, canvas, slot, argument):
    point = point_on(canvas, "shop_send_review_request", slot)
    assert ("1 overdue" if slot is None else "1 run from") in canvas.text_at(point)
    app.qtbot.mouseClick(canvas.viewport(), Qt.MouseButton.LeftButton, pos=point)
    (event,) = chosen(app)
    assert argument in event.args


def test_search_span_and_keyboard(app, canvas):
    app.view.search_box.setText("IMPORT")
    app.view.spans.setCurrentIndex(2)
    # The week starts at the last half hour, which can leave the last run outside it.
    app.wait(lambda: sum(canvas.picture.timeline.totals.values()) in (7 * 24 - 1, 7 * 24))
    for key in (Qt.Key.Key_Down, Qt.Key.Key_Return):
        app.qtbot.keyClick(canvas, key)
    assert [event.hook for event in chosen(app)] == ["shop_import_products"]


def test_a_clock_change_is_drawn(app, canvas):
    night = datetime(2027, 3, 27, 22, tzinfo=UTC).timestamp()
    snapshot = replace(app.workspace.selected[0].snapshot, clock_offset=night - time())
    picture = make_picture([snapshot], ["Shop"], TimelineSpan.DAY, ZoneInfo("Europe/Berlin"), "")
    (midnight, _), (three, label) = picture.ticks[:2]
    assert (three - midnight, label) == (2 * 3600, "03:00")
    assert picture.clock_changes == [(three, "Clocks change: jobs run 1 hour later by the clock")]
    canvas.show_picture(replace(picture, clock_changes=()))
    without = canvas.grab().toImage()
    canvas.show_picture(picture)
    assert canvas.grab().toImage() != without


def test_a_queued_copy_has_no_age(app, canvas):
    snapshot = replace(app.workspace.selected[0].snapshot, events=(new_event(1, "queued"),))
    canvas.show_picture(make_picture([snapshot], ["Shop"], TimelineSpan.DAY, UTC, ""))
    assert canvas.text_at(point_on(canvas, "queued")) == "queued\n1 due"


def test_several_sites_get_a_line_each_on_which_frequent_jobs_hide_nothing(app, canvas):
    app.select("Harbour Coffee", "Daily Ledger", "Field Notes")
    app.wait(lambda: len(canvas.picture.tracks) == 3)
    ledger, _, shop = tracks = canvas.picture.tracks
    assert [track.name for track in tracks] == ["Daily Ledger", "Field Notes", "Harbour Coffee"]
    assert "cache_warm_url" in [lane.hook for lane in ledger.frequent]
    assert {lane.hook for lane in shop.frequent} == {
        "action_scheduler_run_queue",
        "shop_sync_stock",
    }
    assert all(0 < len(track.marks) < TimelineSpan.DAY.slots / 3 for track in tracks)
    for key in (Qt.Key.Key_Down, Qt.Key.Key_Down, Qt.Key.Key_Return):
        app.qtbot.keyClick(canvas, key)
    app.wait(lambda: "sitemap_rebuild" in [track.name for track in canvas.picture.tracks])
    assert app.view.title == "Timeline"
