"""Rows of the options table, or of a network's sitemeta table, and changes to them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

AUTOLOADED = ("yes", "on", "auto", "auto-on")
T = TypeVar("T")
TableKind = Literal["options", "sitemeta"]


@dataclass(frozen=True)
class OptionRow:
    table: TableKind
    name: str
    value: bytes
    autoload: str = "no"


@dataclass(frozen=True)
class RowChange:
    """None before is an insert and None after a delete; another name after is a rename.

    The same row on both sides changes nothing, but must still be there for the rest to apply.
    """

    before: OptionRow | None
    after: OptionRow | None
    # What the row belongs to, such as a lock. One subject's rows are undone all or none.
    subject: str = field(default="", compare=False)

    @property
    def row(self) -> OptionRow:
        row = self.before or self.after
        assert row is not None
        return row

    def inverse(self) -> "RowChange":
        return RowChange(self.after, self.before, self.subject)


@dataclass(frozen=True)
class RowChanges:
    changes: tuple[RowChange, ...]
    raw_sql: bool = False  # Their owner reads them with SQL, so an object cache does not matter.


def as_wordpress_reads(rows: Iterable[tuple[Any, str, T]]) -> dict[Any, T]:
    """One for each name, from (name, autoload, row) in the table's order.

    A table without its unique key can hold a name twice. WordPress then gets the last row that is
    autoloaded, or else the first.
    """
    found: dict[Any, T] = {}
    for name, autoload, row in rows:
        if name not in found or autoload in AUTOLOADED:
            found[name] = row
    return found
