"""The menu bar."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtCore import QUrl
from PySide6.QtGui import QAction, QActionGroup, QDesktopServices, QKeySequence
from PySide6.QtWidgets import (
    QAbstractItemView,
    QApplication,
    QLineEdit,
    QMenu,
    QPlainTextEdit,
    QTextEdit,
)

from cronloupe_core import __version__
from cronloupe_core.base.debug_log import set_debugging
from cronloupe_core.store.home import log_file
from cronloupe_gui.kit.clock import TimeDisplay, clock
from cronloupe_gui.kit.dialogs import Question
from cronloupe_gui.kit.grid import Grid
from cronloupe_gui.kit.messages import Offer
from cronloupe_gui.kit.settings import recall_number, remember
from cronloupe_gui.kit.theme import Appearance, Tone, theme
from cronloupe_gui.kit.widgets import caption
from cronloupe_gui.shell.companion_dialog import CompanionDialog

if TYPE_CHECKING:
    from cronloupe_gui.shell.window import MainWindow

Key = QKeySequence.StandardKey
MenuRole = QAction.MenuRole
Choice = TypeVar("Choice", bound=str)


def add_item(
    menu: QMenu,
    text: str,
    run: Callable[[], object],
    *keys: str | Key,
    role: MenuRole = MenuRole.NoRole,
) -> QAction:
    """On macOS a `role` moves the item to the application's menu."""
    item = menu.addAction(text)
    # Left to itself, Qt would move an item for its text, such as that of a group named "Setup".
    item.setMenuRole(role)
    item.setShortcuts([QKeySequence(each) for each in keys])
    item.triggered.connect(lambda: run())
    return item


class Menus:
    """`site` is the sidebar's context menu too."""

    def __init__(self, window: MainWindow) -> None:
        self._window = window
        bar = window.menuBar()
        self.file = bar.addMenu("&File")
        self.edit = bar.addMenu("&Edit")
        self.view = bar.addMenu("&View")
        self.site = bar.addMenu("&Site")
        self.actions = bar.addMenu("&Actions")
        self.help = bar.addMenu("&Help")

        add_item(self.file, "Open the Demo", window.workspace.load_demo)
        self.file.addSeparator()
        add_item(self.file, "Close Window", window.close, "Ctrl+W")
        add_item(self.file, "Quit", window.quit, "Ctrl+Q", role=MenuRole.QuitRole)

        self.undo = add_item(self.edit, "Undo", window.context.writes.undo, Key.Undo)
        self.edit.addSeparator()
        # Known by their text, these two also work in macOS's own file dialogs.
        by_text = MenuRole.TextHeuristicRole
        add_item(self.edit, "Copy", _copy, Key.Copy, role=by_text)
        add_item(self.edit, "Select All", _select_all, Key.SelectAll, role=by_text)
        self.edit.addSeparator()
        add_item(self.edit, "Find", lambda: window.view.focus_search(), Key.Find)
        add_item(self.edit, "Find a Site", window.focus_sites, "Ctrl+Shift+F")

        for number, view in enumerate(window.view_types, 1):
            add_item(self.view, view.title, partial(window.open_view, view.title), f"Ctrl+{number}")
        self.view.addSeparator()
        self.inspector = add_item(self.view, "Inspector", self._toggle_inspector, "Ctrl+I")
        self.inspector.setCheckable(True)
        self.inspector.setChecked(bool(recall_number("inspector/shown", 1)))
        self.times = self.view.addMenu("Times")
        _add_choices(self.times, TimeDisplay, clock.display, clock.choose)
        _add_choices(self.view.addMenu("Appearance"), Appearance, theme.appearance, theme.choose)

        add_item(self.site, "Refresh", window.refresh, "Ctrl+R", "F5")
        add_item(self.site, "Select All Sites", window.select_all_sites, "Ctrl+Shift+A")
        add_item(self.site, "Companion…", self._open_companion)

        self.debug = add_item(self.help, "Write a Debug Log", self._toggle_debug_log)
        self.debug.setCheckable(True)
        add_item(self.help, "Open the Log Folder", _open_logs)
        add_item(self.help, "About Cronloupe", self._about, role=MenuRole.AboutRole)

    def show_undo(self, what: str) -> None:
        self.undo.setText(caption(f"Undo {what[:60]}".strip()))
        self.undo.setEnabled(bool(what))

    def show_actions(self, actions: list[QAction]) -> None:
        self.actions.clear()
        for action in actions:
            action.setMenuRole(MenuRole.NoRole)
        self.actions.addActions(actions)
        self.actions.menuAction().setEnabled(bool(actions))

    def _open_companion(self) -> None:
        window = self._window
        CompanionDialog(window, window.context.writes, window.workspace.selected).open()

    def _toggle_inspector(self) -> None:
        remember("inspector/shown", int(self.inspector.isChecked()))
        self._window.view.show_inspector(self.inspector.isChecked())

    def _toggle_debug_log(self) -> None:
        set_debugging(self.debug.isChecked())
        if self.debug.isChecked():
            self._window.context.toast.say(
                f"Each step goes to {log_file().name} until you quit, without passwords.",
                Offer("Show", _open_logs),
            )

    def _about(self) -> None:
        text = "See and manage the cron events, schedules and locks of WordPress sites."
        self._window.show()  # On macOS the menu outlives the window.
        Question(self._window, f"Cronloupe {__version__}", text, tone=Tone.INFO).open()


def _add_choices(
    menu: QMenu, choices: Iterable[Choice], chosen: Choice, choose: Callable[[Choice], None]
) -> None:
    group = QActionGroup(menu)
    for choice in choices:
        item = group.addAction(add_item(menu, choice, partial(choose, choice)))
        item.setCheckable(True)
        item.setChecked(choice == chosen)


def _copy() -> None:
    focus = QApplication.focusWidget()
    if isinstance(focus, Grid):
        focus.copy_wanted.emit()
    elif isinstance(focus, QLineEdit | QTextEdit | QPlainTextEdit):
        focus.copy()


def _select_all() -> None:
    focus = QApplication.focusWidget()
    if isinstance(focus, QAbstractItemView | QLineEdit | QTextEdit | QPlainTextEdit):
        focus.selectAll()


def _open_logs() -> None:
    QDesktopServices.openUrl(QUrl.fromLocalFile(log_file().parent))
