"""What Qt needs from us to behave as a Mac app. Its own part runs only on a Mac."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu

from cronloupe_gui.kit.dock import DockClick

Role, State = QAction.MenuRole, Qt.ApplicationState


def test_a_click_on_the_dock_icon_reopens_the_window(app, qapp):
    DockClick(app.window)
    app.window.close()
    qapp.applicationStateChanged.emit(State.ApplicationInactive)
    assert not app.window.isVisible()
    qapp.applicationStateChanged.emit(State.ApplicationActive)
    assert app.window.isVisible()


def test_only_items_with_a_role_leave_their_menu(app):
    app.workspace.load_demo()
    menus, roles = app.window.menus, {}
    for view in app.window.view_types:
        app.window.open_view(view.title)
        for menu in (menus.file, menus.edit, menus.view, menus.site, menus.actions, menus.help):
            submenus = [each.menuAction() for each in menu.findChildren(QMenu)]
            items = (each for each in menu.actions() if each.text() and each not in submenus)
            roles |= {each.text(): each.menuRole() for each in items}
    placed = (Role.NoRole, Role.PreferencesRole)
    assert {text: role for text, role in roles.items() if role not in placed} == {
        "Quit": Role.QuitRole,
        "About Cronloupe": Role.AboutRole,
        "Copy": Role.TextHeuristicRole,
        "Select All": Role.TextHeuristicRole,
    }
    assert [text for text, role in roles.items() if role is Role.PreferencesRole] == [
        "Preferences…"
    ]
