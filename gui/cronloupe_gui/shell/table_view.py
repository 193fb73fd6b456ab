"""The usual view: a table, its actions, and an inspector beside it."""

from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QWidget

from cronloupe_core.base.text import count, printable, to_bytes
from cronloupe_core.store.files import save_file
from cronloupe_gui.kit.columns import R, TableSpec, csv_text
from cronloupe_gui.kit.dialogs import show_error
from cronloupe_gui.kit.files import CSV_KIND, choose_file
from cronloupe_gui.kit.icons import set_icon
from cronloupe_gui.kit.inspector import Inspector, Part
from cronloupe_gui.kit.jobs import JobQueue, Latest, every
from cronloupe_gui.kit.secrecy import secrecy
from cronloupe_gui.kit.settings import recall_number, remember
from cronloupe_gui.kit.table import Table
from cronloupe_gui.kit.widgets import action_button, column, split, tooltip
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import SITE_COLUMN
from cronloupe_gui.shell.view import View, ViewContext

T = TypeVar("T")


def by_site(rows: Iterable[tuple[Session, T]]) -> dict[Session, list[T]]:
    groups: dict[Session, list[T]] = {}
    for session, item in rows:
        groups.setdefault(session, []).append(item)
    return groups


@dataclass(frozen=True)
class ViewAction(Generic[R]):
    """In the Actions menu and the context menu and, with an icon, above the table."""

    text: str
    run: Callable[[list[R]], object]  # Gets the selected rows.
    icon: str = ""
    shortcuts: Sequence[str] = ()  # "Ctrl" is Cmd on macOS. Bare keys work in the table only.
    enabled: Callable[[list[R]], bool] = bool  # On the UI thread: look at a row or two, not all.
    writes: bool = True  # Off while every selected site is read-only.
    default: bool = False  # For a double click.
    button: str = ""  # Its words above the table, if not its text without the table's noun.
    rare: bool = False  # Left out of the menus while it is disabled.


class TableView(View, Generic[R]):
    """Subclasses write `show_rows` and `describe`, and call `add_action`."""

    def __init__(self, context: ViewContext, spec: TableSpec[R]) -> None:
        super().__init__(context)
        self.table = Table(spec)
        self.inspector = Inspector()
        self._wants_inspector = True
        self.actions_by_text: dict[str, QAction] = {}
        self._actions: list[tuple[ViewAction[R], QAction]] = []
        self._describing, self._exporting = Latest(self), JobQueue()
        self._shown_for: Sequence[Session] = ()

        self._splitter = split(
            self.table, self.inspector, [600, recall_number("inspector/width", 290)], stretch=0
        )
        self._splitter.splitterMoved.connect(self._remember_split)
        self.setLayout(column(self._splitter))
        self.first_focus = self.table.pages
        self._last_tool: QWidget = self.table.search_box

        self.table.grid.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.table.grid.customContextMenuRequested.connect(self._context_menu)
        self.table.selection_changed.connect(self._selection_changed)
        secrecy.changed.connect(self.table.repaint_rows)
        secrecy.changed.connect(self._inspect)
        every(self, 1000, self._tick)

    def show_rows(self) -> None:
        """Call `self.table.set_rows` with what `self.sessions` hold."""
        raise NotImplementedError

    def forget_rows(self) -> None:
        """In place of `show_rows`, while no selected site has answered."""

    def describe(self, row: R) -> Sequence[Part]:
        """The inspector's content. Runs on a worker thread, every second: touch no widget."""
        raise NotImplementedError

    def describe_many(self, rows: list[R]) -> Sequence[Part]:
        """As `describe`, for a selection of no rows or of several. Empty hides the inspector."""
        return []

    def summary(self) -> str:
        return self.table.summary

    def add_action(self, action: ViewAction[R]) -> None:
        item = QAction(action.text, self)
        item.setShortcuts([QKeySequence(keys) for keys in action.shortcuts])
        item.triggered.connect(lambda: action.run(self.table.selected))
        item.setEnabled(False)
        if all(keys.startswith("Ctrl") for keys in action.shortcuts):
            self.addAction(item)
        else:
            item.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
            self.table.grid.addAction(item)
        if action.default:
            self.table.grid.doubleClicked.connect(item.trigger)
        if action.icon:
            self._add_button(item, action)
        self._actions.append((action, item))
        self.actions_by_text[action.text] = item
        self.menu_actions.append(item)

    def add_separator(self) -> None:
        line = QAction(self)
        line.setSeparator(True)
        self.menu_actions.append(line)

    def show_sessions(self) -> None:
        if SITE_COLUMN in self.table.spec.columns:
            self.table.grid.show_column(SITE_COLUMN.title, len(self.sessions) > 1)
        if waiting := self.waiting_state():
            self.forget_rows()
            self.table.set_rows([], waiting)
            self.table.notices.show_notes([])
        else:
            self.show_rows()
        # Until the new rows are up, the selection may be of a site that is no longer in view.
        if self._shown_for != self.sessions:
            self._shown_for = self.sessions
            for _, item in self._actions:
                item.setEnabled(False)

    def focus_search(self) -> None:
        self.table.search_box.setFocus()
        self.table.search_box.selectAll()

    def select_first(self) -> None:
        self.table.grid.setFocus()
        self.table.grid.selectRow(0)

    def show_inspector(self, shown: bool) -> None:
        self._wants_inspector = shown
        self._show_parts(self.inspector.parts)

    def list_columns(self, menu: QMenu) -> None:
        self.table.grid.list_columns(menu)

    @property
    def can_export(self) -> bool:
        return bool(self.table.rows)

    def export_list(self) -> None:
        name = f"cronloupe-{self.title.lower().replace(' ', '-')}"
        choose_file(self, "Export List", [CSV_KIND], self.export_to, name)

    def export_to(self, path: Path) -> None:
        self.save_rows(path, self.table.rows)

    def save_rows(self, path: Path, rows: Sequence[R], remark: str = "") -> None:
        columns = self.table.grid.wanted_columns
        said = f"Exported {count(len(rows), self.table.spec.noun)} to {printable(path.name)}."
        self._exporting.submit(
            self,
            lambda _: save_file(path, BOM_UTF8 + to_bytes(csv_text(columns, rows))),
            lambda _: self.context.toast.say(f"{said} {remark}".rstrip()),
            partial(show_error, self),
        )

    def _show_parts(self, parts: Sequence[Part]) -> None:
        self.inspector.setVisible(self._wants_inspector and bool(parts))
        self.inspector.show_parts(parts)

    def _add_button(self, item: QAction, action: ViewAction[R]) -> None:
        set_icon(item, action.icon)
        item.setIconVisibleInMenu(False)
        name = item.text().removesuffix("…")
        keys = item.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        item.setIconText(action.button or name.removesuffix(f" {self.table.spec.noun.title()}"))
        item.setToolTip(tooltip(f"{name} ({keys})" if keys else name))
        button = action_button(item)
        self.table.tools.addWidget(button)
        item.visibleChanged.connect(lambda: button.setVisible(item.isVisible()))
        self.setTabOrder(self._last_tool, button)
        self._last_tool = button

    def _selection_changed(self) -> None:
        rows = self.table.selected
        writable = any(session.writable for session in self.sessions)
        for action, item in self._actions:
            enabled = (writable or not action.writes) and action.enabled(rows)
            item.setVisible(enabled or not action.rare)
            item.setEnabled(enabled)
        self.summary_changed.emit(self.summary())
        self._inspect()

    def _tick(self) -> None:
        if self.isVisible() and len(self.table.selected) == 1 and not self._describing.pending:
            self._inspect()

    def _inspect(self) -> None:
        rows = self.table.selected
        self._describing.submit(
            lambda: self.describe(rows[0]) if len(rows) == 1 else self.describe_many(rows),
            self._show_parts,
        )

    def _context_menu(self, point: QPoint) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addActions(self.menu_actions)
        menu.addSeparator()
        menu.addAction("Copy with Headers", self.table.copy).setEnabled(bool(self.table.selected))
        menu.popup(self.table.grid.viewport().mapToGlobal(point))

    def _remember_split(self) -> None:
        remember("inspector/width", self.inspector.width())
