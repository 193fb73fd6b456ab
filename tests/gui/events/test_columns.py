import pytest
from PySide6.QtWidgets import QApplication

from cronloupe_gui.kit.table import Table


def test_the_time_column_gives_way_but_is_still_copied(app):
    app.open_samples("Harbour Coffee")
    table = app.view.table
    at = [column.title for column in table.spec.columns].index("Time")
    app.wait(lambda: table.grid.isColumnHidden(at))
    table.grid.selectRow(0)
    table.copy()
    app.wait(lambda: "\tTime\t" in QApplication.clipboard().text())
    app.window.resize(2000, 720)
    app.wait(lambda: not table.grid.isColumnHidden(at))


def shown(app):
    table = app.view.table
    columns = enumerate(table.spec.columns)
    return [column.title for at, column in columns if not table.grid.isColumnHidden(at)]


def choose_column(app, text):
    columns = app.window.menus.columns
    columns.aboutToShow.emit()
    next(each for each in columns.actions() if each.text() == text).trigger()


@pytest.mark.parametrize(
    ("view", "name"), [("Events", "Hook"), ("Locks", "Name"), ("Queue", "Hook")]
)
def test_hook_and_site_are_whole_beside_the_inspector(app, view, name):
    app.open_samples("Harbour Coffee", "Field Notes")
    table = app.window.open_view(view).table
    app.wait(lambda: table.rows)
    table.grid.selectRow(0)
    app.wait(lambda: app.view.inspector.isVisible() and table.width() < 800)
    for at, column in enumerate(table.spec.columns):
        if column.title in ("Site", name):
            widest = max(map(app.window.fontMetrics().horizontalAdvance, app.column(column.title)))
            assert table.grid.columnWidth(at) >= widest + 12
    assert table.grid.horizontalScrollBar().maximum() == 0


def test_an_inspector_with_nothing_to_say_takes_no_room(app):
    app.open_samples("Harbour Coffee", "Field Notes")
    app.wait(lambda: not app.view.inspector.isVisible())
    app.view.table.grid.selectRow(0)
    app.wait(app.view.inspector.isVisible)
    app.keys("Ctrl+I")
    app.view.table.grid.selectRow(1)
    app.refresh()
    assert not app.view.inspector.isVisible()


def test_chosen_columns_are_remembered_until_they_are_reset(app):
    app.open_samples("Harbour Coffee", "Field Notes")
    usual = app.wait(lambda: "Plugin" in shown(app) and shown(app))
    assert "Time" not in usual
    choose_column(app, "Plugin")
    choose_column(app, "Time")
    assert ("Time" in shown(app), "Plugin" in shown(app)) == (True, False)
    assert "Plugin" not in [each.title for each in Table(app.view.table.spec).grid.wanted_columns]
    choose_column(app, "Reset Columns")
    assert shown(app) == usual
