"""The menu bar."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QUrl
from PySide6.QtGui import QAction, QDesktopServices, QKeySequence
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
from cronloupe_gui.kit.checklist import Checklist, ListedRow
from cronloupe_gui.kit.clock import TimeDisplay, clock
from cronloupe_gui.kit.dialogs import Question
from cronloupe_gui.kit.grid import Grid
from cronloupe_gui.kit.messages import Offer
from cronloupe_gui.kit.settings import recall_number, remember
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.kit.widgets import bring_forward, caption
from cronloupe_gui.shell.companion_dialog import CompanionDialog
from cronloupe_gui.shell.manual import Manual
from cronloupe_gui.shell.preferences import PreferencesDialog

if TYPE_CHECKING:
    from cronloupe_gui.shell.window import MainWindow

Key = QKeySequence.StandardKey
MenuRole = QAction.MenuRole
_TABLE_KEYS = (
    ("Search the table", "Start typing"),
    ("Go from the search to the rows", "Down or Return"),
    ("Clear the search", "Esc"),
    ("Tick or untick", "Space"),
)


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

        export = add_item(self.file, "Export List as CSV…", lambda: window.view.export_list())
        self.file.aboutToShow.connect(lambda: export.setEnabled(window.view.can_export))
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
        add_item(
            self.edit, "Go to Site", lambda: window.sidebar.focus_search(), "Ctrl+P", "Ctrl+Shift+F"
        )
        self.edit.addSeparator()
        add_item(
            self.edit,
            "Preferences…",
            self.open_preferences,
            "Ctrl+,",
            role=MenuRole.PreferencesRole,
        )

        for number, view in enumerate(window.view_types):
            text = f"{view.way_to_view} as {view.title}" if view.way_to_view else view.title.title()
            add_item(self.view, text, partial(window.open_view, view.title), f"Ctrl+{number}")
        self.view.addSeparator()
        self.inspector = add_item(self.view, "Inspector", self._toggle_inspector, "Ctrl+I")
        self.inspector.setCheckable(True)
        self.inspector.setChecked(bool(recall_number("inspector/shown", 1)))
        self.columns = self.view.addMenu("Columns")
        self.columns.aboutToShow.connect(self._list_columns)
        self.times = self.view.addMenu("Times")
        for display in TimeDisplay:
            add_item(self.times, display, partial(clock.choose, display)).setCheckable(True)
        self.times.aboutToShow.connect(self._tick_times)

        add_item(self.site, "Refresh", window.refresh, "Ctrl+R", "F5")
        add_item(self.site, "Select All Sites", window.select_all_sites, "Ctrl+Shift+A")
        companion = add_item(self.site, "Companion…", self._open_companion)
        self.site.aboutToShow.connect(lambda: companion.setEnabled(bool(window.workspace.sessions)))

        add_item(self.help, "Cronloupe Manual", self._open_manual, Key.HelpContents)
        add_item(self.help, "Keyboard Shortcuts", self._list_shortcuts, "Ctrl+/")
        add_item(self.help, "Explore the Demo", window.open_demo)
        self.help.addSeparator()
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

    def open_preferences(self) -> None:
        bring_forward(self._window)  # On macOS the menu outlives the window.
        PreferencesDialog(self._window, self._window.workspace).open()

    def _list_columns(self) -> None:
        self.columns.clear()
        self._window.view.list_columns(self.columns)
        if self.columns.isEmpty():
            self.columns.addAction("This view has no columns").setEnabled(False)

    def _tick_times(self) -> None:
        for item in self.times.actions():
            item.setChecked(item.text() == clock.display)

    def _open_manual(self) -> None:
        bring_forward(self._window.findChild(Manual) or Manual(self._window))

    def _list_shortcuts(self) -> None:
        menus = {f"In {self._window.view.title}": self.actions} | {
            menu.title().removeprefix("&"): menu
            for menu in (self.file, self.edit, self.view, self.site, self.help)
        }
        groups = [
            ListedRow([title], members=lines)
            for title, menu in menus.items()
            if (lines := [_shortcut_line(item) for item in menu.actions() if item.shortcuts()])
        ]
        groups.insert(
            1, ListedRow(["In a table or a preview"], members=[*map(ListedRow, _TABLE_KEYS)])
        )
        table = Checklist(("Does", "Keys"), groups, most_rows=18)
        Question(self._window, "Keyboard shortcuts", tone=Tone.INFO, table=table).open()

    def _open_companion(self) -> None:
        window = self._window
        sessions = window.workspace.selected or window.workspace.sessions
        CompanionDialog(window, window.context.writes, sessions).open()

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


def _shortcut_line(item: QAction) -> ListedRow:
    keys = (each.toString(QKeySequence.SequenceFormat.NativeText) for each in item.shortcuts())
    return ListedRow([item.text().removesuffix("…").replace("&&", "&"), " or ".join(keys)])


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
