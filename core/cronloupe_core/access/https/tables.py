"""Rows of the few tables that the companion shows, asked for by their cells."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

from cronloupe_core.access.https.calls import Call, SiteCalls
from cronloupe_core.access.interfaces import Among, AtLeast
from cronloupe_core.access.table_conflicts import HAS_CHANGED, HAS_TWIN
from cronloupe_core.access.table_rows import WOULD_RUN_TWICE, batches, shared_id
from cronloupe_core.base.errors import ChangedSince
from cronloupe_core.model.tables import Cell, TableChange

# A column, or a total ("count", "min", "max" or "sum") and its column.
Field = str | tuple[str, str]
# A column, a comparison and a value.
Test = tuple[str, str, object]
# Holds where one of its tests does.
Condition = Sequence[Test]


def among(column: str, values: Iterable[object]) -> Condition:
    return [(column, "among", list(values))]


def equals(column: str, value: object) -> Condition:
    return among(column, [value])


def compared(column: str, how: str, value: object) -> Condition:
    """`how` is "from", "until", "not" or "contains"."""
    return [(column, how, value)]


def rows(
    table: str,
    fields: Sequence[Field],
    *where: Condition,
    group: Sequence[str] = (),
    order: Sequence[Field] = (),
    descending: Collection[Field] = (),
    ranks: Mapping[Field, Sequence[Cell]] | None = None,
    offset: int = 0,
    limit: int | None = None,
) -> Call:
    """The answer's cells are text or None. `ranks` list a column's values in their order."""
    sorting = [(field, field in descending, (ranks or {}).get(field, ())) for field in order]
    return Call("rows", (table, list(fields), where, list(group), sorting, offset, limit))


class RouteTables:
    def __init__(self, calls: SiteCalls, names: Callable[[], Collection[str]]) -> None:
        self._calls, self._names = calls, names
        self._columns: dict[str, list[str]] = {}

    def find(self, name: str) -> str | None:
        return next((found for found in (name, name.lower()) if found in self._names()), None)

    def columns(self, name: str, fresh: bool = True) -> Sequence[str]:
        """Asked once: a column that has gone since is refused by name."""
        if name not in self._columns:
            self._columns[name] = [row[0] for row in self._calls.read(Call("columns", (name,)))]
        return self._columns[name]

    def forget(self) -> None:
        self._columns = {}

    def matching(
        self, name: str, columns: Sequence[str], /, **wanted: Among
    ) -> list[dict[str, Cell]]:
        where = (
            compared(key, "from", values.lowest)
            if isinstance(values, AtLeast)
            else among(key, values)
            for key, values in wanted.items()
        )
        found = self._calls.read(rows(name, columns, *where), "action_id" not in wanted)
        return [dict(zip(columns, row, strict=True)) for row in found]

    def refuse_shared_ids(self, name: str, key: str, ids: Sequence[int]) -> None:
        found = (
            self._calls.read_all([rows(name, [key], among(key, b)) for b in batches(ids)])
            if ids
            else []
        )
        counts = Counter(int(row[0]) for batch in found for row in batch)
        if shared := [number for number, times in counts.items() if times > 1]:
            raise shared_id(name, key, min(shared))

    def apply(self, changes: Sequence[TableChange]) -> bool:
        blocked = self._calls.write(_changing(changes, only_check=False))
        if blocked and all(why == "twin" for _, why in blocked):
            raise ChangedSince(WOULD_RUN_TWICE)
        return not blocked

    def hold(self, changes: Sequence[TableChange]) -> bool:
        """They were one transaction, so the first tells for all."""
        change = next((change for change in changes if change.key in change.row), None)
        if change is None:
            return True
        cells = change.after or change.row
        is_row = equals(change.key, change.row[change.key])
        found = self._calls.read(rows(change.table, list(cells), is_row))
        texts = [None if cell is None else str(cell) for cell in cells.values()]
        return (texts in found) == bool(change.after)

    def blocked(self, changes: Sequence[TableChange]) -> Iterable[tuple[TableChange, str]]:
        found = self._calls.read(_changing(changes, only_check=True)) if changes else []
        return [(changes[at], HAS_TWIN if why == "twin" else HAS_CHANGED) for at, why in found]


def _changing(changes: Sequence[TableChange], only_check: bool) -> Call:
    sent: list[Any] = [(c.table, c.before, c.after, c.unique) for c in changes]
    return Call("change_rows", (sent, only_check))
