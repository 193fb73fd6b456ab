"""Conditional writes on plugins' own tables, many rows to a statement."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from sqlalchemy import String, and_, cast, column, or_, select, table
from sqlalchemy.sql import ColumnElement, TableClause

from cronloupe_core.access.database.connection import Database
from cronloupe_core.access.database.table_shape import insert_rows, table_shape
from cronloupe_core.access.tables.tables import HAS_CHANGED, HAS_TWIN, as_texts, batches
from cronloupe_core.access.transport.failures import Contention, DuplicateRow
from cronloupe_core.model.tables import Cell, Cells, TableChange


class _RowChanged(Exception):
    pass


def as_text(value: Any) -> ColumnElement[str]:
    """Drivers turn a date of all zeros into None or an error; as text it survives."""
    return cast(value, String)


def _read_cells(
    database: Database, name: str, columns: Sequence[str], *where: Any, lock: bool = False
) -> list[dict[str, Cell]]:
    query = select(*(as_text(column(c)) for c in columns)).select_from(table(name)).where(*where)
    rows = database.rows(query.with_for_update() if lock else query)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def blocked_changes(
    database: Database, changes: Sequence[TableChange], *, lock: bool = False
) -> Iterator[tuple[TableChange, str]]:
    for group in _groups((each for each in changes if each.key in each.row), lambda _: None):
        changed = set(map(id, _outdated(database, group, lock)))
        for change in group:
            if id(change) in changed:
                yield change, HAS_CHANGED
            elif _makes_twin(database, change):
                yield change, HAS_TWIN


def write_changes(database: Database, changes: Sequence[TableChange]) -> set[str]:
    """Makes all of them, or returns the reasons for which it made none."""
    groups = _groups(changes, lambda c: c.before and (c.after and frozenset(_values(c).items()),))
    try:
        with database.transaction():
            # Every check comes before the first write, because MyISAM cannot roll back.
            if obstacles := {why for _, why in blocked_changes(database, changes, lock=True)}:
                return obstacles
            for done, group in enumerate(groups):
                try:
                    _write(database, group)
                except (_RowChanged, DuplicateRow):
                    _put_back(database, [c for written in groups[: done + 1] for c in written])
                    raise
    except (_RowChanged, DuplicateRow, Contention):
        return {HAS_CHANGED}
    return set()


def _groups(
    changes: Iterable[TableChange], likeness: Callable[[TableChange], object]
) -> list[Sequence[TableChange]]:
    """Each group has one table, the same columns and the same likeness, and fits a statement."""
    alike: dict[object, list[TableChange]] = defaultdict(list)
    for change in changes:
        alike[change.table, change.key, tuple(change.row), likeness(change)].append(change)
    return [batch for group in alike.values() for batch in batches(group)]


def _put_back(database: Database, changes: Sequence[TableChange]) -> None:
    """MyISAM has no row locks either, so a row can change between its check and its write."""
    for change in reversed(changes):
        inverse = [replace(change.inverse(), unique=None)]
        with suppress(_RowChanged, DuplicateRow):
            if not any(blocked_changes(database, inverse, lock=True)):
                _write(database, inverse)


def _values(change: TableChange) -> dict[str, Cell]:
    before = change.before or {}
    return {k: v for k, v in (change.after or {}).items() if k not in before or before[k] != v}


def _outdated(database: Database, group: Sequence[TableChange], lock: bool) -> list[TableChange]:
    """Those whose row is not as `before` says. All have the same table and columns."""
    name, key = group[0].table, group[0].key
    keys = column(key).in_([change.row[key] for change in group])
    found = _read_cells(database, name, list(group[0].row), keys, lock=lock)
    # Whole rows are counted, because a table that has lost its key can repeat an id.
    stored = Counter(frozenset(row.items()) for row in found)
    expected = Counter(frozenset(as_texts(c.before).items()) for c in group if c.before)
    taken = {row[key] for row in found} if key in table_shape(database, name).unique else set()
    return [
        change
        for change in group
        if stored[cells := frozenset(as_texts(change.row).items())] != expected[cells]
        or (not change.before and str(change.row[key]) in taken)
    ]


def _makes_twin(database: Database, change: TableChange) -> bool:
    after, unique = change.after, change.unique
    if not (after and unique) or any(after.get(name, v) != v for name, v in unique.items()):
        return False
    others = column(change.key) != after[change.key]
    return bool(_read_cells(database, change.table, [change.key], others, *_equal(unique)))


def _equal(cells: Cells) -> list[Any]:
    return [column(name) == cell for name, cell in cells.items()]


def _same_text(cells: Cells) -> list[Any]:
    return [as_text(column(name)) == cell for name, cell in as_texts(cells).items()]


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
    common = set.intersection(*(set(as_texts(change.row).items()) for change in group))
    guards = _same_text(dict(sorted(common)))
    keys = column(first.key).in_([change.row[first.key] for change in group])
    if first.key not in table_shape(database, first.table).unique:
        guards.append(or_(*(and_(*_same_text(change.row)) for change in group)))
    if database.change(statement.where(keys, *guards)) != len(group):
        raise _RowChanged
