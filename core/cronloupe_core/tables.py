"""Changes to rows of plugins' own tables."""

from collections.abc import Mapping
from dataclasses import dataclass

# Text is kept losslessly (see `text.to_text`) and dates are text, so a row can be stored as JSON.
Cell = str | int | None
Cells = Mapping[str, Cell]


@dataclass(frozen=True)
class TableChange:
    """None before is an insert and None after a delete.

    It applies only while the row still holds every cell of `before`, which includes the key.
    """

    table: str
    key: str  # The column that identifies the row.
    before: Cells | None
    after: Cells | None

    def inverse(self) -> "TableChange":
        return TableChange(self.table, self.key, self.after, self.before)
