"""Asks the database for a table's shape, and inserts rows that fit it."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import column, func, select, table, text

from cronloupe_core.access.database.columns import TableShape, shape_of
from cronloupe_core.access.database.connection import Database


def table_shape(database: Database, name: str, *, fresh: bool = False) -> TableShape:
    shape: TableShape | None = None if fresh else database.table_shapes.get(name)
    if shape is None:
        shape = database.table_shapes[name] = _read(database, name)
    return shape


def complete_rows(
    database: Database, name: str, key: str, rows: Sequence[Mapping[str, Any]]
) -> list[dict[str, Any]]:
    """New rows with the cells that the table will not fill in. `key` is its column of ids."""
    shape = table_shape(database, name)
    if key in shape.numbered or key in rows[0]:
        return [{**shape.required, **row} for row in rows]
    # WordPress would store 0, which a primary key takes only once.
    last = database.rows(select(func.max(column(key))).select_from(table(name)))[0][0] or 0
    return [{**shape.required, **row, key: n} for n, row in enumerate(rows, int(last) + 1)]


def insert_rows(database: Database, name: str, key: str, rows: Sequence[Mapping[str, Any]]) -> None:
    complete = complete_rows(database, name, key, rows)
    database.change(table(name, *map(column, complete[0])).insert().values(complete))


def _read(database: Database, name: str) -> TableShape:
    quoted = "`{}`".format(name.replace("`", "``").replace(":", "\\:"))
    if database.is_sqlite:
        found = database.batched_rows(text(f"PRAGMA table_info({quoted})"))
        described = [_as_mysql_describes(*row[1:]) for row in found]
    else:
        described = list(database.batched_rows(text(f"SHOW COLUMNS FROM {quoted}")))
    return shape_of(described)


def _as_mysql_describes(field: str, kind: str, not_null: int, default: Any, key: int) -> Any:
    extra = "auto_increment" if key and kind.lower() == "integer" else ""
    return field, kind, "NO" if not_null else "YES", "PRI" if key else "", default, extra
