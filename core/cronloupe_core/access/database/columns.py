"""A table's columns and keys as they really are.

A migration often loses AUTO_INCREMENT, keys and defaults. WordPress carries on, because it connects
without the strict mode.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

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


def numbering_sql(table: str, key: str, shape: TableShape) -> str:
    """Statements that give `key` back its AUTO_INCREMENT.

    Left to itself, the server would give the rows whose id is 0 ids that other rows have. In its
    strict mode it would also refuse the table's zero dates.
    """
    primary = "" if key in shape.unique else " PRIMARY KEY"
    return (
        f"SET sql_mode = '', @id = (SELECT COALESCE(MAX({key}), 0) FROM {table}); "
        f"UPDATE {table} SET {key} = (@id := @id + 1) WHERE COALESCE({key}, 0) = 0; "
        f"ALTER TABLE {table} MODIFY {key} bigint unsigned NOT NULL AUTO_INCREMENT{primary};"
    )


def _implicit_default(kind: str) -> int | str:
    if kind.startswith("enum"):
        return 1  # Its first member.
    return "null" if kind == "json" else "" if _TEXT_TYPE.search(kind) else 0
