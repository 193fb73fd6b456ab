"""A table's columns and filters as data, and the pure work of arranging its rows."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from cronloupe_core.base.text import printable
from cronloupe_core.model.transfer.cells import csv_cell, guarded
from cronloupe_gui.kit.pill import Pill
from cronloupe_gui.kit.theme import Tone

R = TypeVar("R")
Search = Callable[[str], Sequence[int]]  # From typed text to the positions of matching rows.


@dataclass(frozen=True)
class Column(Generic[R]):
    """The functions run on worker threads too, so they must not touch widgets."""

    title: str
    cell: Callable[[R], str | Pill]
    width: int = 120
    sort: Callable[[R], Any] | None = None  # None: by the cell's text.
    full: Callable[[R], str] | None = None  # For the tooltip and copying. None: the cell's text.
    grow: int = 0  # Its share of spare width.
    tone: Tone = Tone.TEXT
    right: bool = False
    leads: bool = False  # It names the row, so it gets the room that its text needs first.
    gives_way: bool = False  # The first to go in a crowded table, unless the user has chosen it.
    live: bool = False  # Repainted every second, and left out of the default search.

    def text(self, row: R) -> str:
        return self.full(row) if self.full else str(self.cell(row))


@dataclass(frozen=True)
class Filter(Generic[R]):
    """A chip. One that matches nothing is hidden."""

    label: str
    keep: Callable[[R], object]


@dataclass(frozen=True)
class TableSpec(Generic[R]):
    noun: str  # "event"; also names the remembered layout.
    columns: Sequence[Column[R]]
    key: Callable[[R], Hashable]  # What keeps a row selected across a refresh.
    filters: Sequence[Filter[R]] = ()
    sort_by: str = ""  # A column's title. Empty: the order given.
    descending: bool = False
    # Finds a lone selected row whose key has changed.
    loose_key: Callable[[R], Hashable] | None = None
    lists_all: bool = True  # Otherwise there is no chip for all rows, and the first filter is on.


def text_search(rows: Sequence[R], columns: Sequence[Column[R]]) -> Search:
    haystacks: list[str] = []
    searched = [column for column in columns if not column.live]

    def search(text: str) -> list[int]:
        if not haystacks:
            haystacks.extend("\n".join(c.text(row) for c in searched).casefold() for row in rows)
        words = text.casefold().split()
        return [at for at, hay in enumerate(haystacks) if all(word in hay for word in words)]

    return search


def ordered(rows: Sequence[R], column: Column[R] | None, descending: bool) -> list[R]:
    if column is None:
        return list(rows)
    cell = column.cell
    return sorted(
        rows, key=column.sort or (lambda row: str(cell(row)).casefold()), reverse=descending
    )


def find_again(spec: TableSpec[R], wanted: Sequence[R], rows: Sequence[R]) -> list[range]:
    """Where the rows that were selected are now, as runs of neighbours."""
    if not wanted:
        return []
    found = _positions(id, wanted, rows)
    if len(found) != len(wanted):
        found = _positions(spec.key, wanted, rows)
    if not found and spec.loose_key and len(wanted) == 1:
        found = _positions(spec.loose_key, wanted, rows)
        found = found if len(found) == 1 else []
    members = set(found)
    starts = [at for at in found if at - 1 not in members]
    stops = [at + 1 for at in found if at + 1 not in members]
    return list(map(range, starts, stops))


def _positions(key: Callable[[R], Hashable], wanted: Sequence[R], rows: Sequence[R]) -> list[int]:
    keys = set(map(key, wanted))
    return [at for at, each in enumerate(map(key, rows)) if each in keys]


def spreadsheet_text(columns: Sequence[Column[R]], rows: Sequence[R]) -> str:
    """Tab-separated, for pasting."""
    return "".join("\t".join(map(_inert, line)) + "\n" for line in _lines(columns, rows))


def csv_text(columns: Sequence[Column[R]], rows: Sequence[R]) -> str:
    return "".join(",".join(map(csv_cell, line)) + "\n" for line in _lines(columns, rows))


def _lines(columns: Sequence[Column[R]], rows: Sequence[R]) -> Iterator[list[str]]:
    yield [column.title for column in columns]
    for row in rows:
        yield [printable(column.text(row)) for column in columns]


def _inert(text: str) -> str:
    # A bare opening quote would make a spreadsheet read on into the next cells.
    text = guarded(text)
    return '"{}"'.format(text.replace('"', '""')) if text.startswith('"') else text
