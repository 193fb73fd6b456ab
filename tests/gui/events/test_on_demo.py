"""The Events and Schedules views on the sample fleet."""

from datetime import UTC, datetime

import pytest
from PySide6.QtCore import QDate, Qt
from PySide6.QtWidgets import QApplication

from cronloupe_core.model.cron.edits import AddEvent
from cronloupe_core.model.cron.event import NO_ARGS
from cronloupe_core.site import Site
from cronloupe_gui.events.transfer import SiteChooser
from cronloupe_gui.kit.clock import TimeDisplay, clock, format_time
from cronloupe_gui.kit.inspector import Tree
from cronloupe_gui.kit.messages import Offer
from cronloupe_gui.shell.run_results import RunResults
from cronloupe_gui.shell.write_form import WriteForm
from tests.gui.forms import fill, form_error, pick_file, save

BLOG, SHOP, FLOODED = "Field Notes", "Harbour Coffee", "Daily Ledger"


def events_of(app, name, hook):
    return [event for event in app.workspace.find(name).snapshot.events if event.hook == hook]


def test_search_reaches_arguments_and_chips_count_what_it_found(app):
    app.open_samples(SHOP)
    app.keys("Ctrl+F")
    app.qtbot.keyClicks(QApplication.focusWidget(), "WAREHOUSE")
    app.settle()
    assert app.column("Hook") == ["shop_sync_stock"] * 2
    chips = [chip.text() for chip in app.view.table.chips.buttons if chip.isVisible()]
    assert chips == ["All  2", "Overdue  1", "Recurring  2", "Custom  2"]
    app.press(app.view, "Overdue  1")
    app.settle()
    assert app.column("Arguments") == ['"warehouse-east"']


def test_the_inspector_shows_types(app):
    app.open_samples(SHOP)
    app.select_rows("Hook", "shop_import_products")
    (tree,) = app.wait(lambda: [p for p in app.view.inspector.parts if isinstance(p, Tree)])
    types = [node.type for node in tree.nodes[0].children]
    assert types == ["string", "int", "bool", "float", "array"]


def test_times_follow_the_chosen_zone(app):
    app.open_samples(BLOG)
    time = app.view.table.rows[0][1].time
    in_berlin = app.column("Time")[0]
    clock.choose(TimeDisplay.UTC)
    assert app.column("Time")[0] != in_berlin
    assert f"{time // 3600 % 24:02}:{time // 60 % 60:02}" in app.column("Time")[0]


def test_add_edit_and_delete_by_keyboard_alone(app):
    app.open_samples(BLOG)
    app.keys("Ctrl+N")
    form = app.dialog(WriteForm)
    app.qtbot.keyClicks(form.focusWidget(), "zzz")
    app.qtbot.keySequence(form.focusWidget(), "Return")
    app.wait(lambda: app.toast == "Added zzz.")
    app.settle()
    app.keys("Return")
    form = app.dialog(WriteForm)
    assert form.hook.text() == "zzz"
    app.qtbot.keySequence(form, "Esc")
    app.keys("Del")
    question = app.dialog()
    assert question.title == "Delete zzz on Field Notes?"
    assert question.focusWidget().text() == "Cancel"
    app.answer("Delete")
    app.settle()
    assert events_of(app, BLOG, "zzz") == []


def test_a_flood_is_deleted_by_hook_and_undone_from_the_toast(app):
    app.open_samples(FLOODED)
    before = app.workspace.selected[0].snapshot.events
    app.view.table.grid.selectRow(500)
    app.act("Delete All of This Hook…")
    question = app.dialog()
    assert question.title == "Delete 20,000 events of cache_warm_url on Daily Ledger?"
    assert question.lines[-1] == "and 19,500 more"
    app.answer("Delete")
    app.settle()
    assert "cache_warm_url" not in app.column("Hook")
    app.press(app.window.context.toast, "Undo")
    app.settle()
    assert set(app.workspace.selected[0].snapshot.events) == set(before)


def test_one_job_is_moved_on_several_sites_each_in_its_own_zone(app):
    app.open_demo(BLOG)
    assert app.view.table.grid.isColumnHidden(1)
    app.select(BLOG, SHOP)
    assert not app.view.table.grid.isColumnHidden(1)
    app.select_rows("Hook", "wp_scheduled_delete")
    fill(app, "Edit…", time="2040-01-05 03:00").save_button.click()
    assert app.dialog().title == "Change wp_scheduled_delete on 2 sites?"
    app.answer("Change")
    app.settle()
    app.press(app.window.context.toast, "Details")
    assert app.dialog().title == "Changed 2 events of wp_scheduled_delete on 2 sites"
    for session in app.workspace.selected:
        (event,) = events_of(app, session.name, "wp_scheduled_delete")
        assert format_time(event.time, session.snapshot.zone, "%d %H:%M") == "05 03:00"


def test_editing_a_paused_event_leaves_it_paused(app):
    app.open_samples(BLOG)
    app.select_rows("Hook", "sitemap_rebuild")
    app.act("Pause Event Until Resumed")
    app.wait(lambda: "Paused" in app.column("Status"))
    app.settle()
    save(app, fill(app, "Edit…", time="@2000000000"))
    assert events_of(app, BLOG, "sitemap_rebuild")[0].paused
    app.act("Resume")
    app.wait(lambda: "Paused" not in app.column("Status"))
    assert events_of(app, BLOG, "sitemap_rebuild")[0].time == 2_000_000_000


def test_the_picker_keeps_the_time_of_day_and_the_preview_follows(app):
    app.open_samples(BLOG)
    form = fill(app, "Add Event…", time="2040-03-01 04:30", schedule="(weekly)")
    app.wait(lambda: "2040-03-15 04:30" in form.preview.toPlainText())
    form.picker.calendar.clicked.emit(QDate(2040, 5, 6))
    assert form.time.text() == "2040-05-06 04:30:00"
    assert "sitemap_rebuild" in form.hook.completer().model().stringList()


@pytest.mark.parametrize("is_accepted", [True, False])
def test_a_time_that_has_passed_is_asked_about(app, is_accepted):
    session = app.open_samples(BLOG)
    past = datetime.fromtimestamp(session.now() - 3600, UTC)
    today = datetime.fromtimestamp(session.now(), session.snapshot.zone).date()
    text = f"{past:%H:%M} UTC this week {past:%A}"
    if past.isocalendar().week != today.isocalendar().week:
        pytest.skip("The week has just begun in one of the two zones.")
    form = fill(app, "Add Event…", hook="weekly_report", time=text)
    assert "has passed" in form_error(app, form)
    with app.qtbot.waitSignal(form.accepted, timeout=60_000):
        app.press(form, form.notices.notes[0].offers[is_accepted].text)
    app.settle()
    [event] = (each for each in session.snapshot.events if each.hook == "weekly_report")
    assert event.time == int(past.timestamp()) // 60 * 60 + (0 if is_accepted else 7 * 86400)


def test_a_refusal_is_shown_in_the_form(app):
    app.open_samples(BLOG)
    app.select_rows("Arguments", "412")
    assert "duplicate" in form_error(app, fill(app, "Duplicate…"))


def test_the_demo_says_that_it_only_queues(app):
    app.open_samples(BLOG)
    app.select_rows("Hook", "sitemap_rebuild")
    app.act("Run Now")
    assert [run.state for _, run in app.dialog(RunResults).rows] == ["queued"]


def test_queued_copies_are_due_and_not_decades_late(app):
    session = app.open_samples(BLOG)
    with Site(session.profile, session.secrets) as site:
        site.apply(AddEvent("sitemap_rebuild", int(session.now()) + 9999, None, NO_ARGS))
    app.refresh()
    app.select_rows("Hook", "sitemap_rebuild")
    app.act("Run Now")
    app.answer("Run")
    app.dialog(RunResults).close()
    app.settle()
    assert app.column("Time")[:2] == ["Timestamp 1", "Timestamp 2"]
    assert (app.column("Status")[:2], app.column("Next run")[:2]) == (["Due"] * 2, ["At once"] * 2)
    listing, copy = app.view.table.rows[1]
    assert listing.facts.flags(copy) == []
    assert session.reading.summary.most_overdue is None


@pytest.mark.parametrize("name", ["events.json", "events.csv"])
def test_what_is_listed_is_exported_and_imported(app, tmp_path, name):
    app.open_demo(SHOP)
    app.view.table.search_box.setText("shop_s re")
    app.settle()
    app.act("Export Listed Events…")
    pick_file(app, tmp_path / name)
    app.wait(lambda: "Exported 6 events" in app.toast)
    app.select(BLOG)
    app.act("Import Events…")
    pick_file(app, tmp_path / name)
    question = app.dialog()
    assert [note.text for note in question.notes] == ["2 events cannot be added."]
    assert all("fifteen_minutes' is not known" in line for line in question.lines[:2])
    app.answer("Import")
    app.settle()
    for hook in ("shop_send_review_request", "shop_send_reports"):
        assert events_of(app, BLOG, hook) == events_of(app, SHOP, hook)


def test_events_are_copied_to_another_site(app):
    app.open_demo(SHOP)
    app.select_rows("Hook", "shop_send_reports")
    app.act("Copy to Sites…")
    chooser = app.dialog(SiteChooser)
    chooser.sites.findItems(BLOG, Qt.MatchFlag.MatchExactly)[0].setCheckState(Qt.CheckState.Checked)
    app.press(chooser, "Continue")
    app.answer("Add")
    app.wait(lambda: "Import" in app.toast)
    app.select(BLOG)
    assert events_of(app, BLOG, "shop_send_reports") == events_of(app, SHOP, "shop_send_reports")


def test_a_schedule_leads_to_its_events(app):
    app.open_samples(SHOP)
    app.view.table.search_box.setText("backup")
    app.window.open_view("Schedules")
    app.settle()
    app.select_rows("Name", "fifteen_minutes")
    app.act("Show Events")
    app.settle()
    assert [event.hook for _, event in app.view.table.selected] == ["shop_sync_stock"] * 2


def test_the_news_of_a_recovery_does_not_take_the_place_of_undo(app):
    app.open_samples(BLOG)
    toast = app.window.context.toast
    toast.say("Deleted.", Offer("Undo", list))
    toast.mention("Daily Ledger has recovered.")
    assert app.toast == "Deleted."
    toast.hide()
    app.wait(lambda: app.toast == "Daily Ledger has recovered.")
