"""Deleting finished actions for good."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import CronloupeError, InvalidInput
from cronloupe_core.base.text import count, duration
from cronloupe_core.model.queue.action import FINISHED
from cronloupe_core.model.result import Outcome, Result
from cronloupe_core.model.tables import TableChanges
from cronloupe_core.store.journal import Origin
from cronloupe_core.writing.operation import Operation

if TYPE_CHECKING:
    from cronloupe_core.writing.writer import Writer


@dataclass(frozen=True)
class PurgeActions(Operation):
    statuses: Collection[str]
    age: float

    def perform(self, writer: Writer) -> Result:
        if not self.statuses or not set(self.statuses) <= set(FINISHED):
            raise InvalidInput(f"Only finished actions are purged: {', '.join(FINISHED)}.")
        old = writer.access.queue().old_actions(self.statuses, writer.now() - self.age)
        total, purged, progress = old.count(), 0, writer.progress
        result = writer.result(f"Purge {self._named(total)}", has_changed=total > 0)
        if result.outcome is not Outcome.CONFIRMED:
            return replace(result, report=f"Found {self._named(total)}.")
        progress.check()
        stopped = ""
        with writer.recording(
            f"Purge up to {self._named(total)}", TableChanges(()), Origin(undoable=False)
        ):
            try:
                for deleted in old.purge():
                    purged += deleted
                    progress.step(f"Purged {purged:,} of {count(total, 'action')}")
                    if progress.cancelled:
                        stopped = " Then it was cancelled."
                        break
            except CronloupeError as error:
                if not purged:
                    raise
                result = replace(
                    result, outcome=Outcome.UNCONFIRMED, doubt=f"Then it failed. {error}"
                )
        return replace(result, report=f"Purged {self._named(purged)}.{stopped}")

    def _named(self, number: int) -> str:
        what = count(number, f"{' or '.join(self.statuses)} action")
        return f"{what} older than {duration(self.age)}"
