"""Having Action Scheduler repeat a step of its own set-up, such as creating its tables."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from cronloupe_core.model.options import RowChange, RowChanges
from cronloupe_core.model.result import Result
from cronloupe_core.writing.operation import Operation

if TYPE_CHECKING:
    from cronloupe_core.writing.writer import Writer


@dataclass(frozen=True)
class RepeatSetup(Operation):
    """Deletes the options by which Action Scheduler remembers that the step is done."""

    options: Sequence[str]
    summary: str

    def perform(self, writer: Writer) -> Result:
        rows = writer.access.options.read(*self.options).values()
        changes = RowChanges(tuple(RowChange(row, None) for row in rows))
        return replace(
            writer.change_rows(changes, self.summary),
            report="Action Scheduler starts on that with the site's next request.",
        )
