"""Reads and conditional writes on plugins' own tables, many rows to a statement."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

from sqlalchemy import String, and_, cast, column, func, or_, select, table
from sqlalchemy.sql import ColumnElement, TableClause

from cronloupe_core.access.database import Database
from cronloupe_core.access.failures import Contention, DuplicateRow
from cronloupe_core.access.interfaces import Among, AtLeast
from cronloupe_core.access.table_shape import insert_rows, table_shape
from cronloupe_core.base.errors import ChangedSince, Refused
from cronloupe_core.model.tables import Cell, Cells, TableChange

BATCH = 500
WOULD_RUN_TWICE = (
    "An identical job has been scheduled since, so this would make it run twice. "
    "Nothing was changed."
)

T = TypeVar("T")


class _RowChanged(Exception):
    pass


def find_table(database: Database, name: str) -> str | None:
    """The table as this server spells it: some store names in lower case."""
    return next((found for found in (name, name.lower()) if found in database.tables), None)


def column_names(database: Database, name: str) -> list[str]:
    return list(table_shape(database, name, fresh=True).columns)


def as_text(value: Any) -> ColumnElement[str]:
    """Drivers turn a date of all zeros into None or an error; as text it survives."""
    return cast(value, String)


def read_cells(
    database: Database, name: str, columns: Sequence[str], *where: Any, lock: bool = False
) -> list[dict[str, Cell]]:
    query = select(*(as_text(column(c)) for c in columns)).select_from(table(name)).where(*where)
    rows = database.rows(query.with_for_update() if lock else query)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def matching_rows(
    database: Database, table_name: str, columns: Sequence[str], /, **among: Among
) -> list[dict[str, Cell]]:
    """Those in which each named column holds one of the given values."""
    return read_cells(database, table_name, columns, *map(_holds, among, among.values()))


def _holds(name: str, values: Among) -> Any:
    if isinstance(values, AtLeast):
        return column(name) >= values.lowest
    if None in values:
        return or_(*(column(name) == value for value in values))
    return column(name).in_(values)


def batches(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[start : start + BATCH] for start in range(0, len(items), BATCH))


def apply_table_changes(database: Database, changes: Sequence[TableChange]) -> bool:
    """All of them, or none and False where a row is no longer as `before` says."""
    alike: dict[object, list[TableChange]] = defaultdict(list)
    for change in changes:
        values = change.before and change.after and frozenset(_values(change).items())
        alike[change.table, change.key, tuple(change.row), not change.before, values].append(change)
    groups = [batch for group in alike.values() for batch in batches(group)]
    try:
        with database.transaction():
            # Every check comes before the first write, because MyISAM cannot roll back.
            for group in groups:
                _check(database, group)
            for done, group in enumerate(groups):
                try:
                    _write(database, group)
                except (_RowChanged, DuplicateRow):
                    _put_back(database, [c for written in groups[: done + 1] for c in written])
                    raise
    except (_RowChanged, DuplicateRow, Contention):
        return False
    return True


def _put_back(database: Database, changes: Sequence[TableChange]) -> None:
    """MyISAM has no row locks either, so a row can change between its check and its write."""
    for change in reversed(changes):
        inverse = [replace(change.inverse(), unique=None)]
        with suppress(_RowChanged, DuplicateRow):
            _check(database, inverse)
            _write(database, inverse)


def _values(change: TableChange) -> dict[str, Cell]:
    before = change.before or {}
    return {k: v for k, v in (change.after or {}).items() if k not in before or before[k] != v}


def _texts(cells: Cells) -> dict[str, Cell]:
    return {name: None if cell is None else str(cell) for name, cell in cells.items()}


def _check(database: Database, group: Sequence[TableChange]) -> None:
    if group[0].key not in group[0].row:
        return
    if outdated(database, group, lock=True):
        raise _RowChanged
    if any(makes_twin(database, change) for change in group):
        raise ChangedSince(WOULD_RUN_TWICE)


def outdated(
    database: Database, group: Sequence[TableChange], *, lock: bool = False
) -> list[TableChange]:
    """Those whose row is not as `before` says. All have the same table and columns."""
    name, key = group[0].table, group[0].key
    keys = column(key).in_([change.row[key] for change in group])
    found = read_cells(database, name, list(group[0].row), keys, lock=lock)
    # Whole rows are counted, because a table that has lost its key can repeat an id.
    stored = Counter(frozenset(row.items()) for row in found)
    expected = Counter(frozenset(_texts(c.before).items()) for c in group if c.before)
    taken = {row[key] for row in found} if key in table_shape(database, name).unique else set()
    return [
        change
        for change in group
        if stored[cells := frozenset(_texts(change.row).items())] != expected[cells]
        or (not change.before and str(change.row[key]) in taken)
    ]


def refuse_shared_ids(database: Database, name: str, key: str, ids: Sequence[int]) -> None:
    """For a change that is asked for by id."""
    if key in table_shape(database, name).unique:
        return
    query: Any = select(column(key)).select_from(table(name)).group_by(column(key))
    if shared := {row[0] for row in database.rows(query.having(func.count() > 1))} & set(ids):
        raise shared_id(name, key, min(shared))


def shared_id(name: str, key: str, number: Cell) -> Refused:
    return Refused(
        f"Several rows of {name} have the {key} {number}, so the change would hit them "
        "all. Nothing was changed. Give the table back its primary key and AUTO_INCREMENT."
    )


def makes_twin(database: Database, change: TableChange) -> bool:
    after, unique = change.after, change.unique
    if not (after and unique) or any(after.get(name, v) != v for name, v in unique.items()):
        return False
    others = column(change.key) != after[change.key]
    return bool(read_cells(database, change.table, [change.key], others, *_equal(unique)))


def _equal(cells: Cells) -> list[Any]:
    return [column(name) == cell for name, cell in cells.items()]


def _same_text(cells: Cells) -> list[Any]:
    return [as_text(column(name)) == cell for name, cell in _texts(cells).items()]


def _write(database: Database, group: Sequence[TableChange]) -> None:
    first = group[0]
    target: TableClause = table(first.table, *map(column, {**first.row, **(first.after or {})}))
    if not first.before:
        insert_rows(database, first.table, first.key, [change.row for change in group])
        return
    if first.key not in first.row:
        database.change(target.delete().where(or_(*(and_(*_equal(c.row)) for c in group))))
        return
    if first.after and not _values(first):
        return
    statement = target.update().values(_values(first)) if first.after else target.delete()
    # Where there are no row locks, what the rows have in common still guards the statement.
    common = set.intersection(*(set(_texts(change.row).items()) for change in group))
    guards = _same_text(dict(sorted(common)))
    keys = column(first.key).in_([change.row[first.key] for change in group])
    if first.key not in table_shape(database, first.table).unique:
        guards.append(or_(*(and_(*_same_text(change.row)) for change in group)))
    if database.change(statement.where(keys, *guards)) != len(group):
        raise _RowChanged


def tables_hold(database: Database, changes: Sequence[TableChange]) -> bool:
    """Whether they went through. They were one transaction, so the first tells for all."""
    change = next((change for change in changes if change.key in change.row), None)
    if change is None:
        return True
    is_row = column(change.key) == change.row[change.key]
    found = read_cells(database, change.table, list(change.after or change.row), is_row)
    return (_texts(change.after or change.row) in found) == bool(change.after)
