"""Walks every view, and every dialog that a menu opens on the demo, as a keyboard user would."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractButton, QApplication, QFileDialog, QLineEdit, QTabBar

from cronloupe_gui.kit.widgets import column, icon_button, wrapped
from cronloupe_gui.views import VIEWS
from tests.gui.inspection import controls, unnamed, widget_faults

LEAVE_THE_WINDOW = ("Quit", "Close Window", "Log", "Demo", "Manual")


def tab_stops(app, window):
    stops = []
    while True:
        app.strike(window, "Tab")
        if (focus := window.focusWidget()) in stops:
            return stops
        stops.append(focus)


def is_reached_otherwise(control, menu_texts):
    """By a menu, by the arrow keys in its group, or by typing in the box that it stands in."""
    if isinstance(control, QTabBar):
        return control.accessibleName() == "Way to view"
    if not isinstance(control, QAbstractButton):
        return control.focusPolicy() == Qt.FocusPolicy.NoFocus
    is_in_menu = control.accessibleName() in menu_texts or "zone" in control.accessibleName()
    return is_in_menu or control.group() or isinstance(control.parent(), QLineEdit)


def check_keyboard(app, window):
    menus = app.window.menus
    texts = [item.text() for menu in (menus.site, menus.actions) for item in menu.actions()]
    wanted = [c for c in controls(window) if c.isEnabled() and not is_reached_otherwise(c, texts)]
    stops = tab_stops(app, window)
    missed = [c for c in wanted if c not in stops and c.isVisible() and c.isEnabled()]
    assert not [(type(window), type(each), each.accessibleName()) for each in missed]
    assert not widget_faults(window)


def check_dialog_of(app, item):
    """Returns whether the item opened one."""
    item.trigger()
    writes = app.window.context.writes
    preparing = getattr(app.view, "_preparing", None)
    app.wait(lambda: not preparing or preparing.idle)
    app.wait(lambda: QApplication.activeModalWidget() or not writes.busy)
    if not (dialog := QApplication.activeModalWidget()):
        return False
    if not isinstance(dialog, QFileDialog):
        check_keyboard(app, dialog)
    with app.qtbot.waitSignal(dialog.rejected, timeout=60_000):
        app.strike(dialog, "Esc")
    app.settle()
    return True


def test_the_inspection_finds_a_control_without_a_name():
    nameless, named = QLineEdit(), icon_button("add", "Add", print)
    assert unnamed(window := wrapped(column(nameless, named))) == [nameless]
    nameless.setAccessibleName("Hook")
    assert unnamed(window) == []


@pytest.mark.parametrize("title", [view.title for view in VIEWS])
def test_a_view_and_its_dialogs_are_named_and_work_by_keyboard(app, title):
    shop = app.open_demo("Harbour Coffee")
    app.wait(lambda: shop.report)
    view = app.window.open_view(title)
    if table := getattr(view, "table", None):
        app.wait(lambda: table.rows)
        app.settle()
        app.keys("Down")
        app.wait(lambda: table.selected and view.inspector.isVisible())
    check_keyboard(app, app.window)
    asking = [item for item in view.menu_actions if item.text().endswith("…") and item.isEnabled()]
    assert [item.text() for item in asking if not check_dialog_of(app, item)] == []


def test_the_menus_dialogs_are_named_and_work_by_keyboard(app):
    app.open_demo("Harbour Coffee")
    menus, opened = app.window.menus, 0
    for menu in (menus.file, menus.edit, menus.site, menus.help):
        menu.aboutToShow.emit()
        for item in menu.actions():
            if item.isEnabled() and not any(word in item.text() for word in LEAVE_THE_WINDOW):
                app.select("Harbour Coffee")
                opened += check_dialog_of(app, item)
    assert opened >= 8
