"""The rows themselves. Python runs only for the cells on screen, however many rows there are."""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import Any, Generic

from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QPersistentModelIndex,
    QPoint,
    QRect,
    Qt,
    Signal,
)
from PySide6.QtGui import (
    QFont,
    QFontMetrics,
    QKeyEvent,
    QKeySequence,
    QPainter,
    QPaintEvent,
    QResizeEvent,
)
from PySide6.QtWidgets import QHeaderView, QMenu, QTableView, QWidget

from cronloupe_core.base.text import printable
from cronloupe_gui.kit.column_layout import ColumnLayout
from cronloupe_gui.kit.columns import Column, R, TableSpec
from cronloupe_gui.kit.jobs import every
from cronloupe_gui.kit.pill import Pill, paint_pill
from cronloupe_gui.kit.theme import colour, ink, scaled_font, theme
from cronloupe_gui.kit.widgets import tooltip

Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
_Role = Qt.ItemDataRole
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class _Model(QAbstractTableModel, Generic[R]):
    def __init__(self, parent: QWidget, columns: Sequence[Column[R]]) -> None:
        super().__init__(parent)
        self.columns = columns
        self.rows: Sequence[R] = []

    def rowCount(self, parent: Index = _ROOT) -> int:
        return len(self.rows)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(self.columns)

    def data(self, index: Index, role: int = _Role.DisplayRole) -> str | None:
        if role in (_Role.DisplayRole, _Role.AccessibleTextRole):
            return printable(str(self.columns[index.column()].cell(self.rows[index.row()])))
        if role == _Role.ToolTipRole:
            return tooltip(printable(self.columns[index.column()].text(self.rows[index.row()])))
        return None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation == Qt.Orientation.Horizontal:
            if role == _Role.DisplayRole:
                return self.columns[section].title
            if role == _Role.TextAlignmentRole:
                return _RIGHT if self.columns[section].right else _LEFT
        return None


class Grid(QTableView, Generic[R]):
    typed = Signal(str)
    copy_wanted = Signal()

    def __init__(self, spec: TableSpec[R]) -> None:
        super().__init__()
        self._spec = spec
        self._model = _Model(self, spec.columns)
        self._fitting = False
        self._layout = ColumnLayout(spec)
        self.setAccessibleName(f"{spec.noun.capitalize()}s")
        self.setModel(self._model)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)

        side, header = self.verticalHeader(), self.horizontalHeader()
        side.hide()
        side.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        side.setDefaultSectionSize(self.fontMetrics().height() + 12)
        # A header asks of every row whether it is selected, so give both a selection that is empty.
        unselected = QItemSelectionModel(self._model, self)
        side.setSelectionModel(unselected)
        header.setSelectionModel(unselected)
        header.setHighlightSections(False)
        header.setSortIndicatorShown(True)
        header.setMinimumSectionSize(48)
        header.setFont(scaled_font(0.92, QFont.Weight.Medium))
        header.sectionResized.connect(self._remember_width)
        header.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        header.customContextMenuRequested.connect(self._offer_columns)

        every(self, 1000, self._tick)

    @property
    def rows(self) -> Sequence[R]:
        return self._model.rows

    def selected_rows(self) -> list[R]:
        selection = self.selectionModel().selection()
        spans = sorted(
            (selection.at(at).top(), selection.at(at).bottom() + 1)
            for at in range(selection.count())
        )
        return list(chain.from_iterable(self.rows[start:stop] for start, stop in spans))

    def replace_rows(self, rows: Sequence[R], selected: Sequence[range]) -> None:
        scroll = self.verticalScrollBar().value()
        current = self.currentIndex().row()
        self._model.beginResetModel()
        self._model.rows = rows
        self._model.endResetModel()
        if selected and not any(current in run for run in selected):
            current = selected[0].start
        self.select(selected, min(current, len(rows) - 1))
        self.doItemsLayout()  # Left for later, it would have the rows painted twice.
        self.verticalScrollBar().setValue(scroll)

    def select(self, runs: Sequence[range], current: int) -> None:
        cell, last = self._model.index, len(self._spec.columns) - 1
        selection = QItemSelection()
        for run in runs:
            selection.select(cell(run.start, 0), cell(run.stop - 1, last))
        flag = QItemSelectionModel.SelectionFlag
        self.setAutoScroll(False)
        self.selectionModel().setCurrentIndex(cell(current, 0), flag.NoUpdate)
        self.setAutoScroll(True)
        self.selectionModel().select(selection, flag.ClearAndSelect)

    def paintEvent(self, event: QPaintEvent) -> None:
        """Paints all cells in one call. A delegate would wait for busy workers at every cell."""
        dirty, colours = event.rect(), theme.colours
        height, offset = self.verticalHeader().defaultSectionSize(), self.verticalOffset()
        last = min((dirty.bottom() + offset) // height + 1, len(self.rows))
        visible = range((dirty.top() + offset) // height, last)
        with QPainter(self.viewport()) as painter:
            painter.setFont(scaled_font())
            for at in visible:
                ground = colours.stripe if at % 2 else colours.base
                if self.selectionModel().rowIntersectsSelection(at, _ROOT):
                    ground = colours.selection
                painter.fillRect(0, at * height - offset, self.width(), height, ink(ground))
            current = self.currentIndex().row()
            if self.hasFocus() and current in visible:
                painter.fillRect(0, current * height - offset, 2, height, ink(colours.accent))
            for section, column in enumerate(self._spec.columns):
                left, width = self.columnViewportPosition(section), self.columnWidth(section)
                if width and left <= dirty.right() and left + width > dirty.left():
                    self._paint_column(painter, column, left, width, visible)

    def _paint_column(
        self, painter: QPainter, column: Column[R], left: int, width: int, visible: range
    ) -> None:
        height, offset = self.verticalHeader().defaultSectionSize(), self.verticalOffset()
        elided, room = painter.fontMetrics().elidedText, width - (16 if column.right else 12)
        painter.setPen(colour(column.tone))
        for at in visible:
            cell, top = column.cell(self.rows[at]), at * height - offset
            if isinstance(cell, Pill):
                paint_pill(painter, left + 6, top + height // 2, width - 8, cell)
            elif cell:
                text = elided(printable(cell[:300]), Qt.TextElideMode.ElideRight, room)
                painter.drawText(
                    left + 8, top, room, height, _RIGHT if column.right else _LEFT, text
                )

    def currentChanged(self, current: Index, previous: Index) -> None:
        super().currentChanged(current, previous)
        self.viewport().update()

    def keyboardSearch(self, search: str) -> None:
        self.typed.emit(search)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy_wanted.emit()
        else:
            super().keyPressEvent(event)
            if event.key() == Qt.Key.Key_Down and not self.selectionModel().hasSelection():
                self.selectRow(self.currentIndex().row())

    def moveCursor(self, action: QTableView.CursorAction, held: Qt.KeyboardModifier) -> QModelIndex:
        # Qt would move along the row, which shows nothing where whole rows are selected.
        if action in (QTableView.CursorAction.MoveHome, QTableView.CursorAction.MoveEnd):
            at = 0 if action == QTableView.CursorAction.MoveHome else len(self.rows) - 1
            return self._model.index(at, self.columnAt(0))
        if action == QTableView.CursorAction.MoveDown and not self.selectionModel().hasSelection():
            # The row that has the cursor is not selected yet, and must not be passed over.
            return self._model.index(max(self.currentIndex().row(), 0), self.columnAt(0))
        return super().moveCursor(action, held)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.fit_columns()

    @property
    def wanted_columns(self) -> list[Column[R]]:
        """With those that are out of sight only for lack of room."""
        return [self._spec.columns[at] for at in self._layout.wanted]

    def make_room_for(self, rows: Sequence[R]) -> None:
        if self._layout.measure(rows, QFontMetrics(scaled_font()).horizontalAdvance):
            self.fit_columns()

    def fit_columns(self) -> None:
        scale = max(1, self.fontMetrics().horizontalAdvance("0" * 10) / 84)
        sorted_by = self.horizontalHeader().sortIndicatorSection()
        widths = self._layout.fit(self.viewport().width(), scale, sorted_by)
        self._fitting = True
        for at in range(len(self._spec.columns)):
            self.setColumnHidden(at, at not in widths)
            if at in widths:
                self.setColumnWidth(at, widths[at])
        self._fitting = False

    def show_column(self, title: str, shown: bool) -> None:
        at = [column.title for column in self._spec.columns].index(title)
        if (at in self._layout.left_out) == shown:
            self._layout.left_out ^= {at}
            self.fit_columns()

    def list_columns(self, menu: QMenu) -> None:
        """The column chooser."""
        for at, column in enumerate(self._spec.columns):
            if at not in self._layout.left_out:
                item = menu.addAction(column.title)
                item.setCheckable(True)
                item.setChecked(not self.isColumnHidden(at))
                item.setEnabled(not column.leads)
                item.toggled.connect(partial(self._choose_column, at))
        menu.addSeparator()
        menu.addAction("Reset Columns", self._reset_columns)

    def _offer_columns(self, point: QPoint) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.list_columns(menu)
        menu.popup(self.horizontalHeader().mapToGlobal(point))

    def _choose_column(self, at: int, shown: bool) -> None:
        self._layout.choose(at, shown)
        self.fit_columns()

    def _reset_columns(self) -> None:
        self._layout.reset()
        self.fit_columns()

    def _remember_width(self, at: int, _old: int, width: int) -> None:
        if not self._fitting:
            self._layout.choose_width(at, width)

    def _tick(self) -> None:
        port = self.viewport()
        for at, column in enumerate(self._spec.columns):
            if column.live:
                left = self.columnViewportPosition(at)
                port.update(QRect(left, 0, self.columnWidth(at), port.height()))
