"""What can be done about an earlier change."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from cronloupe_core.base.text import count
from cronloupe_core.model.history.journal_entry import EntryState, JournalEntry
from cronloupe_core.model.result import ItemResult, ItemState, Result
from cronloupe_core.writing.operation import Operation

if TYPE_CHECKING:
    from cronloupe_core.writing.writer import Writer


@dataclass(frozen=True)
class UndoChanges(Operation):
    entry_ids: Sequence[int] = ()  # Empty: the operator's last change.

    def perform(self, writer: Writer) -> Result:
        from cronloupe_core.writing.undo import undo

        first, *others = [undo(writer, each) for each in self.entry_ids] or [undo(writer, None)]
        notes = (note for result in (first, *others) for note in result.change.notes)
        return replace(first, change=replace(first.change, notes=tuple(notes)))


@dataclass(frozen=True)
class Reapply(Operation):
    """Makes an overwritten change again, unless it is too old for that to be safe."""

    entry: JournalEntry

    def perform(self, writer: Writer) -> Result:
        from cronloupe_core.writing.follow_up import reapply

        return (
            writer.result(self.entry.summary) if writer.is_preview else reapply(writer, self.entry)
        )


@dataclass(frozen=True)
class Acknowledge(Operation):
    """The operator knows that these changes were overwritten, so Health may stop saying so."""

    entries: Sequence[JournalEntry]

    def perform(self, writer: Writer) -> Result:
        for entry in () if writer.is_preview else self.entries:
            writer.reader.journal.settle(entry, EntryState.LOST)
        what = count(len(self.entries), "lost change")
        items = [ItemResult(entry.summary, ItemState.PLANNED) for entry in self.entries]
        result = writer.result(f"Acknowledge {what}")
        return replace(result, report=f"Acknowledged {what}.", items=items)
