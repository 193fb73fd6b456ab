"""Counts of rows in plugins' own tables, and changes to those rows."""

from collections.abc import Mapping
from dataclasses import dataclass

# Dates are text too, so that a row can be stored as JSON.
Cell = str | int | None
Cells = Mapping[str, Cell]


class AtLeast(int):
    """A count that stopped at its cap. The true number is larger, by an unknown amount."""


@dataclass(frozen=True)
class TableChange:
    """None before is an insert and None after a delete.

    It applies only while the row still holds every cell of `before`, which includes the key. An
    insert without the key, such as a line of a log, leaves the key to the table.
    """

    table: str
    key: str  # The column that identifies the row.
    before: Cells | None
    after: Cells | None
    # The row may not come to hold these cells while another row does: an undo makes no twin.
    unique: Cells | None = None

    @property
    def row(self) -> Cells:
        return self.before or self.after or {}

    def inverse(self) -> "TableChange":
        return TableChange(self.table, self.key, self.after, self.before, self.unique)


@dataclass(frozen=True)
class TableChanges:
    """The content of one journal entry."""

    changes: tuple[TableChange, ...]
