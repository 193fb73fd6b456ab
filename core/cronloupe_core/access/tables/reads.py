"""A read of a table, described as a value.

`sql/tables.py` turns it into SQL. `https/tables.py` sends it to the companion, where Rows.php
checks it against its own list of tables and columns.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple


class Computed(NamedTuple):
    """A field that the server works out. The functions below make each kind."""

    kind: str
    column: str
    detail: Any


Field = str | Computed


class Comparison(NamedTuple):
    field: Field
    how: str
    value: Any


# A condition holds where any one of its comparisons does.
Condition = Sequence[Comparison]
Order = tuple[Field, bool]


class Read(NamedTuple):
    # A table's name, or a read of plain columns whose rows are then filtered and totalled.
    source: "str | Read"
    fields: Sequence[Field]
    where: Sequence[Condition] = ()
    group: Sequence[str] = ()
    order: Sequence[Order] = ()
    offset: int = 0
    limit: int | None = None
    # Each refresh is likely to want the same read, so over HTTPS it travels with the refresh.
    is_routine: bool = False
    # The cells go into a `TableChange`, so they are not converted to WordPress's charset.
    as_stored: bool = False


def among(field: Field, values: "Iterable[object] | Read") -> Condition:
    """None among the values matches NULL. A read must have one plain column."""
    if isinstance(values, Read):
        return [Comparison(field, "within", values)]
    return [Comparison(field, "among", list(values))]


def equals(field: Field, value: object) -> Condition:
    return among(field, [value])


def differs(field: Field, value: object) -> Condition:
    return [Comparison(field, "not", value)]


def at_least(field: Field, value: object) -> Condition:
    return [Comparison(field, "from", value)]


def at_most(field: Field, value: object) -> Condition:
    return [Comparison(field, "until", value)]


def contains(field: Field, text: str) -> Condition:
    """Letter case counts as the column's collation says."""
    return [Comparison(field, "contains", text)]


def mentions(field: Field, text: str) -> Condition:
    """Letter case is ignored, whatever the collation."""
    return [Comparison(field, "mentions", text.lower())]


def either(*conditions: Condition) -> Condition:
    return [comparison for condition in conditions for comparison in condition]


def ascending(field: Field) -> Order:
    return field, False


def descending(field: Field) -> Order:
    return field, True


def count(*only: Condition) -> Computed:
    """Like the other totals, it covers only the rows that meet the conditions."""
    return Computed("count", "", only)


def lowest(column: str, *only: Condition) -> Computed:
    return Computed("min", column, only)


def highest(column: str, *only: Condition) -> Computed:
    return Computed("max", column, only)


def total(column: str, *only: Condition) -> Computed:
    return Computed("sum", column, only)


def excerpt(column: str, characters: int) -> Computed:
    return Computed("excerpt", column, characters)


def lookup(column: str, table: str, key: str, value: str, *where: Condition) -> Computed:
    """The `value` of the row of another table whose `key` equals `column`, or else NULL."""
    return Computed("lookup", column, (table, key, value, where))
