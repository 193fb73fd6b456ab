"""Deleting finished actions, and rows that belong to none, for good."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import CronloupeError, InvalidInput
from cronloupe_core.base.text import count, duration, printable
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
    hook: str = ""

    def perform(self, writer: Writer) -> Result:
        if not self.statuses or not set(self.statuses) <= set(FINISHED):
            raise InvalidInput(f"Only finished actions are purged: {', '.join(FINISHED)}.")
        old = writer.access.queue().old_actions(self.statuses, writer.now() - self.age, self.hook)
        return _purge(writer, old.count(), old.purge(), self._named)

    def _named(self, number: int) -> str:
        what = count(number, f"{' or '.join(self.statuses)} action")
        of_hook = f" of {printable(self.hook)}" if self.hook else ""
        return f"{what}{of_hook}" + (f" older than {duration(self.age)}" if self.age else "")


@dataclass(frozen=True)
class PurgeOrphans(Operation):
    def perform(self, writer: Writer) -> Result:
        tables = writer.access.queue().orphans()
        return _purge(
            writer,
            sum(rows.count() for rows in tables),
            (deleted for rows in tables for deleted in rows.purge()),
            lambda number: f"{count(number, 'orphan row')} of logs and claims",
        )


def _purge(
    writer: Writer, total: int, batches: Iterable[int], named: Callable[[int], str]
) -> Result:
    purged, progress = 0, writer.progress
    result = writer.result(f"Purge {named(total)}", has_changed=total > 0)
    if result.outcome is not Outcome.CONFIRMED:
        return replace(result, report=f"Found {named(total)}.")
    progress.check()
    stopped, summary = "", f"Purge up to {named(total)}"
    with writer.recording(summary, TableChanges(()), Origin(undoable=False)) as entry:
        try:
            for deleted in batches:
                purged += deleted
                progress.step(f"Purged {purged:,} of {total:,}")
                if progress.cancelled:
                    stopped = " Then it was cancelled."
                    break
        except CronloupeError as error:
            if not purged:
                raise
            result = replace(result, outcome=Outcome.UNCONFIRMED, doubt=f"Then it failed. {error}")
    return writer.shared(replace(result, report=f"Purged {named(purged)}.{stopped}"), entry.id)
