"""The tabs, All sites, the ways to view a tab, and where the focus goes."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QApplication, QPushButton

from cronloupe_gui.main import _open_site
from cronloupe_gui.views import build_window


@pytest.fixture
def fleet(app):
    """As the app starts."""
    app.workspace.load_demo(lambda: _open_site(app.window, None))
    app.wait(lambda: app.view.title == "All sites" and len(app.view.table.rows) == 3)
    return app.workspace.sessions


def sidebar_selection(app):
    return [item.text(0) for item in app.window.sidebar.tree.selectedItems()]


def click_in_sidebar(app, text):
    tree = app.window.sidebar.tree
    [item] = tree.findItems(text, Qt.MatchFlag.MatchRecursive)
    at = tree.visualItemRect(item).center()
    app.qtbot.mouseClick(tree.viewport(), Qt.MouseButton.LeftButton, pos=at)


def test_there_are_six_tabs_on_the_digits_1_to_6(app):
    app.open_demo("Field Notes")
    tabs, titles = (
        app.window.header.tabs,
        ["Health", "Events", "Schedules", "Locks", "Queue", "History"],
    )
    assert [tabs.tabText(at) for at in range(tabs.count()) if tabs.isTabVisible(at)] == titles
    for digit, title in enumerate(titles, 1):
        app.keys(f"Ctrl+{digit}")
        assert app.view.title == tabs.tabText(tabs.currentIndex()) == title


def test_a_fleet_opens_on_all_sites_and_a_site_on_its_last_view(app, fleet):
    assert (sidebar_selection(app), app.workspace.selected) == (["All sites"], [])
    click_in_sidebar(app, "Harbour Coffee")
    assert (app.view.title, sidebar_selection(app)) == ("Events", ["Harbour Coffee"])
    app.keys("Ctrl+4")
    click_in_sidebar(app, "All sites")
    assert (app.view.title, app.workspace.selected) == ("All sites", [])
    app.keys("Down")  # Onto a group's heading.
    assert app.view.title == "All sites"
    app.keys("Down")
    assert (app.view.title, sidebar_selection(app)) == ("Locks", ["Daily Ledger"])


def test_a_tab_shows_the_rows_selected_in_all_sites_or_else_every_site(app, fleet):
    app.keys("Ctrl+1")
    assert app.workspace.selected == fleet
    app.keys("Ctrl+0")
    app.settle()
    app.select_rows("Site", "Field Notes")
    assert (app.view.title, sidebar_selection(app)) == ("All sites", ["All sites"])
    app.keys("Return")
    assert (app.view.title, sidebar_selection(app)) == ("Health", ["Field Notes"])
    app.keys("Ctrl+0")
    app.settle()
    assert app.view.table.selected == app.workspace.selected == []


@pytest.mark.parametrize(("tab", "way"), [("Events", "Timeline"), ("History", "Costs")])
def test_a_way_to_view_keeps_its_tab(app, tab, way):
    app.open_demo("Field Notes")
    tabs, ways = app.window.header.tabs, app.window.footer.ways
    app.window.open_view(tab)
    ways.setCurrentIndex(1)
    assert (app.view.title, tabs.tabText(tabs.currentIndex())) == (way, tab)
    ways.setCurrentIndex(0)
    assert app.view.title == tab
    next(a for a in app.window.findChildren(QAction) if a.text() == f"{tab} as {way}").trigger()
    assert (app.view.title, ways.tabText(ways.currentIndex())) == (way, way)
    app.window.open_view("Locks")
    assert not ways.isVisible()


def test_after_a_fix_the_focus_is_on_the_next_problem(app):
    app.open_demo("Daily Ledger")
    app.keys("Ctrl+1")
    app.open_problem("duplicate-events")
    inspector = app.view.inspector
    [fix] = app.wait(lambda: [b for b in inspector.findChildren(QPushButton) if b.isVisible()])
    fix.setFocus()
    app.keys("Return")
    app.confirm("Remove")
    assert "duplicate-events" not in app.problems()
    app.window.activateWindow()
    app.wait(lambda: app.window.isActiveWindow() and not app.view._describing.pending)
    assert app.view.isAncestorOf(QApplication.focusWidget())
    assert len(app.view.table.selected) == 1


@pytest.mark.parametrize("is_active", [True, False])
def test_a_button_that_goes_away_leaves_the_focus_in_the_view(app, is_active):
    app.open_demo("Field Notes")
    toast = app.window.context.toast
    app.keys("Ctrl+2")
    toast.say("Done.", details=print)
    toast._details_button.setFocus()
    if not is_active:
        app.window.menus.open_preferences()
        dialog = app.wait(QApplication.activeModalWidget)
        app.wait(dialog.isActiveWindow)
    toast.hide()
    if not is_active:
        dialog.reject()
        app.window.activateWindow()
    assert (
        app.wait(lambda: app.window.isActiveWindow() and QApplication.focusWidget())
        is app.view.table.grid
    )


def test_the_layout_that_0_2_0_stored_still_opens(qtbot, cronloupe_home):
    (cronloupe_home / "window.ini").write_text(
        "[General]\nversion=1\nsite=gone\ntimes=UTC\n"
        "[sidebar]\nwidth=260\n[timeline]\nspan=2\n[site]\nsort=-Events\n"
        "[event]\nsort=-Hook\nwidth\\Hook=301\nshown\\Plugin=0\n"
    )
    qtbot.addWidget(window := build_window())
    window.show()
    grid = window.open_view("Events").table.grid
    titles = [column.title for column in window.view.table.spec.columns]
    assert window.sidebar.width() == 260
    assert titles[grid.horizontalHeader().sortIndicatorSection()] == "Hook"
    assert grid.columnWidth(titles.index("Hook")) == 301
    assert grid.isColumnHidden(titles.index("Plugin"))
    assert window.open_view("Timeline").spans.currentIndex() == 2
    table = window.open_view("All sites").table
    assert (
        table.spec.columns[table.grid.horizontalHeader().sortIndicatorSection()].title == "Events"
    )
