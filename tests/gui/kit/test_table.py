import csv
import io
import threading

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QTextDocument
from PySide6.QtWidgets import QApplication

from cronloupe_gui.kit.columns import Column, Filter, TableSpec
from cronloupe_gui.kit.messages import Empty
from cronloupe_gui.kit.table import Table

COLUMNS = [
    Column("Name", lambda row: row[0]),
    Column("Size", lambda row: str(row[1]), 80, sort=lambda row: row[1]),
]
SPEC = TableSpec(
    "thing",
    COLUMNS,
    lambda row: row,
    [Filter("Odd", lambda row: row[1] % 2)],
    "Size",
    loose_key=lambda row: row[0],
)


def numbered(numbers):
    return [(f"thing {number}", number) for number in numbers]


@pytest.fixture
def make_table(qtbot):
    def make(rows, spec=SPEC):
        table = Table(spec)
        qtbot.addWidget(table)
        table.resize(600, 400)
        table.show()
        table.settle = lambda: qtbot.waitUntil(lambda: table.settled, timeout=60_000)
        table.set_rows(rows, Empty("Nothing"))
        table.settle()
        return table

    return make


def test_a_refresh_keeps_selection_sort_and_scroll(make_table):
    table = make_table(numbered(range(500)))
    table.grid.horizontalHeader().setSortIndicator(1, Qt.SortOrder.DescendingOrder)
    table.settle()
    table.grid.select([range(10, 12), range(20, 21)], 10)
    table.grid.verticalScrollBar().setValue(3000)
    table.set_rows(numbered(range(505)), Empty(""))
    table.settle()
    assert table.rows[0][1] == 504
    assert table.selected == numbered([489, 488, 479])
    assert table.grid.verticalScrollBar().value() == 3000
    assert make_table(numbered(range(3))).rows == numbered([2, 1, 0])


def test_a_row_that_moved_stays_selected_only_if_it_has_no_twin(make_table):
    table = make_table([("a", 1), ("b", 2)])
    table.grid.selectRow(0)
    table.set_rows([("a", 3), ("b", 2)], Empty(""))
    table.settle()
    assert table.selected == [("a", 3)]
    table.set_rows([("a", 4), ("a", 5), ("b", 2)], Empty(""))
    table.settle()
    assert table.selected == []


def test_a_selection_made_during_a_refresh_wins(make_table):
    table = make_table(numbered(range(5)))
    table.grid.selectRow(0)
    table.set_rows(numbered(range(-2, 5)), Empty(""))
    table.grid.selectRow(3)
    table.settle()
    assert table.selected == numbered([3])


def test_hidden_rows_leave_the_selection(make_table):
    table = make_table(numbered(range(4)))
    table.grid.selectAll()
    table.chips.choose("Odd")
    table.settle()
    assert table.selected == numbered([1, 3])
    table.search_box.setText("no such")
    table.settle()
    assert table.selected == []
    assert table.placeholder.isVisible()
    assert table.placeholder.state.title == "No matching things"


def test_chips_without_room_go_into_a_menu_whole(make_table, qtbot):
    filters = [Filter(f"Larger than {size}", lambda row, n=size: row[1] > n) for size in range(12)]
    table = make_table(numbered(range(20)), TableSpec("thing", COLUMNS, lambda row: row, filters))
    chips, menu = table.chips, table.chips.more.menu()

    def shown():
        visible = [chip for chip in chips.buttons if chip.isVisible()]
        qtbot.waitUntil(lambda: all(chip.width() >= chip.sizeHint().width() for chip in visible))
        return [chip.text() for chip in visible]

    menu.aboutToShow.emit()
    assert chips.more.isVisible()
    assert shown() + [each.text() for each in menu.actions()] == [c.text() for c in chips.buttons]
    menu.actions()[-1].trigger()
    table.settle()
    assert (len(table.rows), shown()[-1]) == (8, "Larger than 11  8")
    table.resize(3000, 400)
    qtbot.waitUntil(chips.more.isHidden)
    assert len(shown()) == 13


def test_the_ui_thread_looks_only_at_rows_on_screen(make_table, monkeypatch):
    seen = []

    def look(row):
        if threading.current_thread() is threading.main_thread():
            seen.append(row)
        return row[0]

    spec = TableSpec("thing", [Column("Name", look)], look, [Filter("Any", look)], "Name")
    table = make_table(numbered(range(50_000)), spec)
    model = type(table.grid.model())
    monkeypatch.setattr(model, "rowCount", lambda self, _=None: seen.append(0) or len(self.rows))
    table.grid.selectAll()
    table.repaint()
    table.set_rows(numbered(range(50_001)), Empty(""))
    table.settle()
    table.repaint()
    assert len(table.selected) == 50_000
    assert 0 < len(seen) < 2000


def test_copied_text_is_inert_in_a_spreadsheet(make_table, qtbot):
    names = ["=1+1", " @x", "a\tb\nc", '"open']
    table = make_table([(name, at) for at, name in enumerate(names)])
    table.grid.selectAll()
    QApplication.clipboard().clear()
    qtbot.keySequence(table.grid, "Ctrl+C")
    qtbot.waitUntil(lambda: bool(QApplication.clipboard().text()), timeout=60_000)
    cells = list(csv.reader(io.StringIO(QApplication.clipboard().text()), delimiter="\t"))
    assert [line[0] for line in cells] == ["Name", "'=1+1", "' @x", "a\\tb\\nc", '"open']


def test_a_tooltip_shows_markup_as_text(make_table):
    model = make_table([("<img src=x><b>bold", 1)]).grid.model()
    shown = QTextDocument()
    shown.setHtml(model.index(0, 0).data(Qt.ItemDataRole.ToolTipRole))
    assert shown.toPlainText() == "<img src=x><b>bold"


def test_home_and_end_move_the_selection(make_table, qtbot):
    table = make_table(numbered(range(100)))
    table.grid.selectRow(5)
    qtbot.keyClick(table.grid, Qt.Key.Key_End)
    assert table.selected == numbered([99])
    qtbot.keyClick(table.grid, Qt.Key.Key_Home, Qt.KeyboardModifier.ShiftModifier)
    assert len(table.selected) == 100
