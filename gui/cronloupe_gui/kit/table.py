"""A searchable, filterable, sortable table. Rows are arranged on a worker thread."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Generic

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication, QStackedWidget, QWidget

from cronloupe_core.base.text import count
from cronloupe_gui.kit.chips import Chips
from cronloupe_gui.kit.clock import clock
from cronloupe_gui.kit.columns import (
    Filter,
    R,
    Search,
    TableSpec,
    find_again,
    ordered,
    spreadsheet_text,
    text_search,
)
from cronloupe_gui.kit.grid import Grid
from cronloupe_gui.kit.jobs import Latest, one_at_a_time
from cronloupe_gui.kit.messages import Empty, Note, Notices, Offer, Placeholder
from cronloupe_gui.kit.settings import recall, remember
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.kit.widgets import STRETCH, column, frame, row, search_box

ALL = "All"
# Qt paints a selection in time that grows with its gaps, so a more scattered one is dropped.
_MOST_RUNS = 1000
_RECOUNT_SECONDS = 20
_MANY_ROWS = 2000


class Table(QWidget, Generic[R]):
    selection_changed = Signal()  # Also after a refresh, which may bring news of the same rows.
    arranged = Signal()

    def __init__(self, spec: TableSpec[R]) -> None:
        super().__init__()
        self.spec = spec
        self.grid = Grid(spec)
        self.placeholder = Placeholder()
        self.notices = Notices(margins=8)
        self.gap_notices = Notices(margins=8)
        self._gaps: Mapping[str, str] = {}
        self.search_box = search_box(f"Search {spec.noun}s")
        self._filters = [Filter[R](ALL, bool)] * spec.lists_all + list(spec.filters)
        self.chips = Chips([each.label for each in self._filters])
        self.tools = row(spacing=2)  # A view's buttons go here.
        self.all_rows: Sequence[R] = []
        self.selected: list[R] = []
        self._search: Search = lambda _: []
        self._empty = Empty("")
        self._wanted: Callable[[R], object] | None = None
        self._replacing = False
        self._counted: tuple[Sequence[R], float] = [], 0
        self._arranging, self._counting, self._copying = Latest(self), Latest(self), Latest(self)

        self.search_box.setPlaceholderText("Search")  # More would be cut off in a narrow window.
        self.search_box.setMinimumWidth(110)
        self.search_box.setMaximumWidth(300)
        top = row(self.search_box, STRETCH, self.tools)
        top.setStretchFactor(self.search_box, 3)
        self.pages = QStackedWidget()
        self.pages.addWidget(self.grid)
        self.pages.addWidget(self.placeholder)
        bar = frame("bar", column(top, self.chips, spacing=7, margins=(10, 9, 10, 7)))
        box = column(bar, self.notices, self.gap_notices, self.pages, spacing=0)
        box.setStretchFactor(self.pages, 1)
        self.setLayout(box)
        if not spec.filters:
            self.chips.hide()

        self._restore_sort()
        self.grid.horizontalHeader().sortIndicatorChanged.connect(self._sort_changed)
        self.grid.selectionModel().selectionChanged.connect(self._selection_moved)
        self.grid.typed.connect(self._type_to_search)
        self.grid.copy_wanted.connect(self.copy)
        self.search_box.textChanged.connect(self._query_changed)
        self.search_box.installEventFilter(self)
        self.chips.changed.connect(self._query_changed)
        self.chips.changed.connect(self._show_gap)
        clock.changed.connect(self.repaint_rows)

    @property
    def rows(self) -> Sequence[R]:
        """What is listed, in order."""
        return self.grid.rows

    @property
    def settled(self) -> bool:
        return not (self._arranging.pending or self._counting.pending)

    @property
    def summary(self) -> str:
        if not self.all_rows:
            return ""  # They may be unknown rather than none.
        text = count(len(self.all_rows), self.spec.noun)
        if len(self.rows) != len(self.all_rows):
            text = f"{len(self.rows):,} of {text}"
        return f"{text}, {len(self.selected):,} selected" if self.selected else text

    def set_rows(self, rows: Sequence[R], empty: Empty, search: Search | None = None) -> None:
        """`empty` shows if there are no rows. Without `search`, the columns' text is searched."""
        self.all_rows, self._empty = rows, empty
        self._search = search or text_search(rows, self.spec.columns)
        self.grid.make_room_for(rows)
        self._arrange()

    def set_gaps(self, gaps: Mapping[str, str]) -> None:
        """For a filter's label, a sentence on what that filter could not judge, if anything."""
        self._gaps = {label: text for label, text in gaps.items() if text}
        self.chips.mark_incomplete(self._gaps)
        self._show_gap()

    def _show_gap(self) -> None:
        text = self._gaps.get(self.chips.chosen_label)
        self.gap_notices.show_notes([Note(text, Tone.WARNING)] if text else [])

    def reveal(self, wanted: Callable[[R], object]) -> None:
        """Select these rows and scroll to them, clearing a search or filter that hides them."""
        self._wanted = wanted
        self._arrange()

    def clear_query(self) -> None:
        self.search_box.clear()
        self.chips.choose(self._filters[0].label)

    def copy(self) -> None:
        rows, shown = self.selected, self.grid.wanted_columns
        if rows:
            self._copying.submit(
                lambda: spreadsheet_text(shown, rows), QApplication.clipboard().setText
            )

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress:
            if event.key() == Qt.Key.Key_Escape:
                self.search_box.clear()
                self.grid.setFocus()
                return True
            if event.key() in (Qt.Key.Key_Down, Qt.Key.Key_Return, Qt.Key.Key_Enter):
                self.grid.setFocus()
                if not self.selected:
                    self.grid.selectRow(0)
                return True
        return False

    def _arrange(self) -> None:
        spec, rows, search, selected = self.spec, self.all_rows, self._search, self.selected
        shown, wanted, text = self.rows, self._wanted, self.search_box.text().strip()
        is_narrowed = bool(text or self.chips.chosen)
        is_filtered = self.chips.chosen or not spec.lists_all
        keep = self._filters[self.chips.chosen].keep if is_filtered else None
        header = self.grid.horizontalHeader()
        section = header.sortIndicatorSection()
        sort = spec.columns[section] if 0 <= section < len(spec.columns) else None
        descending = header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder

        def arrange() -> tuple[Sequence[R], Sequence[R], list[range]]:
            found = [rows[at] for at in search(text)] if text else rows
            listed = ordered(list(filter(keep, found)) if keep else found, sort, descending)
            if not wanted and listed == shown:
                return found, shown, []
            chosen = list(filter(wanted, rows)) if wanted else selected
            return found, listed, find_again(spec, chosen, listed)

        def show(result: tuple[Sequence[R], Sequence[R], list[range]]) -> None:
            found, listed, runs = result
            if wanted and not runs and is_narrowed:
                self.clear_query()
            elif listed is not shown and not wanted and selected is not self.selected:
                self._arrange()
            else:
                self._show(listed, runs)
                self._recount(found)

        self._arranging.submit(arrange, show)

    def _recount(self, rows: Sequence[R]) -> None:
        """Counts follow the clock too, but a huge unchanged table is not counted every refresh."""
        counted, fresh_until = self._counted

        def count_rows() -> tuple[list[int], float]:
            if time.monotonic() < fresh_until and rows == counted:
                return self.chips.counts, fresh_until
            if len(rows) > _MANY_ROWS:
                time.sleep(0.1)  # Let the window finish showing them first.
            started = time.thread_time()
            with one_at_a_time:
                counts = [len(list(filter(each.keep, rows))) for each in self.spec.filters]
            cost = time.thread_time() - started
            counts = [len(rows)] * self.spec.lists_all + counts
            return counts, time.monotonic() + (_RECOUNT_SECONDS if cost > 0.02 else 0)

        def show(result: tuple[list[int], float]) -> None:
            self._counted = rows, result[1]
            self.chips.show_counts(result[0])

        self._counting.submit(count_rows, show)

    def _show(self, listed: Sequence[R], runs: list[range]) -> None:
        is_new = listed is not self.rows
        if is_new:
            self._replacing = True
            self.grid.replace_rows(listed, runs if len(runs) <= _MOST_RUNS else [])
            self._replacing = False
        if self._wanted and runs:
            self.grid.scrollTo(self.grid.model().index(runs[0].start, self.grid.columnAt(0)))
        self._wanted = None
        is_narrowed = self.all_rows and (self.search_box.text().strip() or self.chips.chosen)
        empty = self._no_match() if is_narrowed else self._empty
        self.placeholder.show_state(Empty("") if listed else empty)
        self.pages.setCurrentWidget(self.grid if listed else self.placeholder)
        # Now, before the counting and the inspector compete with it for the interpreter.
        self.grid.viewport().repaint()
        if is_new:
            self.selected = self.grid.selected_rows()
        self.selection_changed.emit()
        self.arranged.emit()

    def _no_match(self) -> Empty:
        return Empty(
            f"No matching {self.spec.noun}s",
            "Try fewer words, or another filter.",
            "search",
            offers=(Offer("Show All", self.clear_query),),
        )

    def repaint_rows(self) -> None:
        self.grid.viewport().update()

    def _selection_moved(self) -> None:
        if not self._replacing:
            self.selected = self.grid.selected_rows()
            self.selection_changed.emit()

    def _query_changed(self) -> None:
        self.grid.scrollToTop()
        self._arrange()

    def _type_to_search(self, text: str) -> None:
        if text.isprintable() and text.strip():
            self.search_box.setFocus()
            self.search_box.setText(text)

    def _restore_sort(self) -> None:
        spec = self.spec
        saved = recall(f"{spec.noun}/sort", f"{'-' if spec.descending else '+'}{spec.sort_by}")
        titles = [each.title for each in spec.columns]
        self.grid.horizontalHeader().setSortIndicator(
            titles.index(saved[1:]) if saved[1:] in titles else -1,
            Qt.SortOrder.DescendingOrder if saved[:1] == "-" else Qt.SortOrder.AscendingOrder,
        )

    def _sort_changed(self, section: int, order: Qt.SortOrder) -> None:
        sign = "-" if order == Qt.SortOrder.DescendingOrder else "+"
        remember(f"{self.spec.noun}/sort", sign + self.spec.columns[section].title)
        self._query_changed()
