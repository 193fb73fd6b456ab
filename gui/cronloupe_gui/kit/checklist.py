"""A small table for a dialog, whose rows can have tick boxes and stand in groups."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QFont
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem, QWidget

from cronloupe_core.base.text import printable
from cronloupe_gui.kit.theme import Tone, colour, scaled_font
from cronloupe_gui.kit.widgets import Label, column, tooltip

_State = Qt.CheckState
_WIDEST_CELL, _WIDEST_TABLE = 400, 920
_GAP = 22


@dataclass(frozen=True, eq=False)
class ListedRow:
    """With `members`, it heads a group, and its box stands for them all."""

    cells: Sequence[str]
    key: Hashable = None  # None: it has no box.
    tone: Tone = Tone.TEXT
    members: Sequence["ListedRow"] = ()

    def __str__(self) -> str:
        return " ".join(filter(None, self.cells))


class Checklist(QWidget):
    """Every box starts ticked. A column that is empty throughout is left out."""

    changed = Signal()

    def __init__(
        self, titles: Sequence[str], lines: Sequence[ListedRow], most_rows: int = 9
    ) -> None:
        super().__init__()
        self.items: dict[ListedRow, QTreeWidgetItem] = {}
        self.tree = tree = QTreeWidget()
        tree.setAccessibleName("Details")
        tree.setHeaderLabels(titles)
        tree.setRootIsDecorated(False)
        tree.setItemsExpandable(False)
        tree.setUniformRowHeights(True)
        tree.setAllColumnsShowFocus(True)
        tree.header().setSectionsMovable(False)
        tree.header().setFont(scaled_font(0.92, QFont.Weight.Medium))
        for line in lines:
            self._add(tree.invisibleRootItem(), line)
        tree.expandAll()
        self._in_full = Label("", Tone.MUTED, wrap=True)
        self.setLayout(column(tree, self._in_full))
        self._fit(most_rows)
        tree.itemChanged.connect(self._ticked)
        tree.currentItemChanged.connect(self._show_in_full)

    def unticked(self) -> set[ListedRow]:
        return {
            line
            for line, item in self.items.items()
            if line.key is not None and item.checkState(0) is _State.Unchecked
        }

    def _add(self, parent: QTreeWidgetItem, line: ListedRow) -> None:
        cells = [printable(cell[:500]) for cell in line.cells]
        item = self.items[line] = QTreeWidgetItem(parent, cells)
        for at, cell in enumerate(cells):
            item.setToolTip(at, tooltip(cell))
            if line.tone is not Tone.TEXT:  # Plain text follows a change of theme by itself.
                item.setForeground(at, colour(line.tone))
        if line.key is not None:
            item.setCheckState(0, _State.Checked)
        if len(cells) == 1:
            item.setFirstColumnSpanned(True)
        if line.members:
            item.setFont(0, scaled_font(1, QFont.Weight.DemiBold))
        for member in line.members:
            self._add(item, member)

    def _fit(self, most_rows: int) -> None:
        tree, measure = self.tree, self.fontMetrics().horizontalAdvance
        rows = [item for line, item in self.items.items() if len(line.cells) > 1]
        has_groups = any(line.members for line in self.items)
        total, last = 24, 0
        for at in range(tree.columnCount()):
            texts = [item.text(at) for item in rows]
            longest = sorted({*texts, tree.headerItem().text(at)}, key=len)[-5:]
            width = min(max(map(measure, longest)), _WIDEST_CELL) + _GAP
            width += 0 if at else 32 + tree.indentation() * has_groups
            tree.setColumnWidth(at, width)
            tree.setColumnHidden(at, bool(at) and not any(texts))
            if any(texts):
                total, last = total + width, at
        tree.setHeaderHidden(not rows)
        tree.setColumnWidth(last, 40)  # The last one takes what is left.
        tree.setMinimumWidth(min(total, _WIDEST_TABLE))
        tree.ensurePolished()
        shown = min(len(self.items), most_rows + 0.5)
        heading = tree.header().sizeHint().height() if rows else 0
        tree.setFixedHeight(round(shown * tree.sizeHintForRow(0)) + heading + 8)
        cut_off = next((item for item in rows if any(self._long_cells(item))), None)
        self._in_full.setVisible(cut_off is not None)
        self._in_full.setFixedHeight(self.fontMetrics().lineSpacing() * 3)
        self._in_full.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._show_in_full(cut_off)

    def _long_cells(self, item: QTreeWidgetItem) -> Iterator[str]:
        texts = map(item.text, range(item.columnCount()))
        return (t for t in texts if self.fontMetrics().horizontalAdvance(t) > _WIDEST_CELL)

    def _show_in_full(self, item: QTreeWidgetItem | None) -> None:
        self._in_full.setText("  ".join(self._long_cells(item)) if item else "")

    def _ticked(self, item: QTreeWidgetItem) -> None:
        with QSignalBlocker(self.tree):
            for box in _boxes(item):
                box.setCheckState(0, item.checkState(0))
            if group := item.parent():
                states = {box.checkState(0) for box in _boxes(group)}
                group.setCheckState(
                    0, states.pop() if len(states) == 1 else _State.PartiallyChecked
                )
        self.changed.emit()


def _boxes(group: QTreeWidgetItem) -> list[QTreeWidgetItem]:
    members = map(group.child, range(group.childCount()))
    return [each for each in members if each.data(0, Qt.ItemDataRole.CheckStateRole) is not None]
