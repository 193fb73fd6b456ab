"""A table's columns and keys as they really are.

A migration often loses AUTO_INCREMENT, keys and defaults. WordPress carries on, because it connects
without the strict mode.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import column, func, select, table, text

from cronloupe_core.access.database import Database

_TEXT_TYPE = re.compile("char|text|blob|binary|^set", re.IGNORECASE)


@dataclass(frozen=True)
class TableShape:
    columns: tuple[str, ...]
    # Columns in which no two rows can have the same value.
    unique: frozenset[str]
    # Those that the database numbers by itself.
    numbered: frozenset[str]
    # Those that an insert must name, each with what it would get from WordPress's connection.
    required: Mapping[str, int | str]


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
        found = database.rows(text(f"PRAGMA table_info({quoted})"))
        described = [_as_mysql_describes(*row[1:]) for row in found]
    else:
        described = list(database.rows(text(f"SHOW COLUMNS FROM {quoted}")))
    return shape_of(described)


def shape_of(described: Sequence[Sequence[Any]]) -> TableShape:
    """From the rows of SHOW COLUMNS."""
    primary = [field for field, _, _, key, _, _ in described if key == "PRI"]
    unique = [field for field, _, _, key, _, _ in described if key == "UNI"]
    return TableShape(
        tuple(field for field, *_ in described),
        frozenset(unique + primary if len(primary) == 1 else unique),
        frozenset(field for field, *_, extra in described if "auto_increment" in extra),
        {
            field: _implicit_default(kind.decode() if isinstance(kind, bytes) else kind)
            for field, kind, nullable, _, default, extra in described
            if nullable == "NO" and default is None and extra in ("", "INVISIBLE")
        },
    )


def _as_mysql_describes(field: str, kind: str, not_null: int, default: Any, key: int) -> Any:
    extra = "auto_increment" if key and kind.lower() == "integer" else ""
    return field, kind, "NO" if not_null else "YES", "PRI" if key else "", default, extra


def _implicit_default(kind: str) -> int | str:
    if kind.startswith("enum"):
        return 1  # Its first member.
    return "null" if kind == "json" else "" if _TEXT_TYPE.search(kind) else 0
