"""What can be done about an earlier change."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import Overwritten
from cronloupe_core.base.text import count
from cronloupe_core.model.cron.replay import Redo
from cronloupe_core.model.history.journal_entry import (
    OVERWRITTEN_STATES,
    REDO_SECONDS,
    EntryState,
    JournalEntry,
)
from cronloupe_core.model.result import ItemResult, ItemState, Result
from cronloupe_core.writing.operation import Operation, covering, with_notes

if TYPE_CHECKING:
    from cronloupe_core.writing.writer import Writer

_MAX_ROUNDS = 3


@dataclass(frozen=True)
class UndoChanges(Operation):
    entry_ids: Sequence[int] = ()  # Empty: the operator's last change.

    def perform(self, writer: Writer) -> Result:
        from cronloupe_core.writing.undo import undo

        first, *others = [undo(writer, each) for each in self.entry_ids] or [undo(writer, None)]
        notes = (note for result in others for note in result.change.notes)
        return with_notes(covering(first, [first, *others]), *notes)


@dataclass(frozen=True)
class Reapply(Operation):
    """Makes an overwritten change again. Unasked, it does so only where no person took it back."""

    entry: JournalEntry
    is_asked_for: bool = False

    def perform(self, writer: Writer) -> Result:
        journal = writer.reader.journal
        entry = journal.entry(self.entry.id)
        # Another copy of the app may have seen to it.
        if not entry or entry.state not in OVERWRITTEN_STATES or writer.is_preview:
            return writer.result(self.entry.summary, has_changed=False)
        watch, is_old = entry.watch, writer.now() - entry.time > REDO_SECONDS
        if not self.is_asked_for and (
            is_old or watch.looks_deliberate or watch.rounds >= _MAX_ROUNDS
        ):
            journal.settle(entry, EntryState.REPORTED)
            raise Overwritten(f"{entry.overwritten_notice} It was not applied again.")
        entry = replace(
            entry, watch=replace(watch, rounds=watch.rounds + 1, looks_deliberate=False)
        )
        if writer.reader.store.for_jobs(change := writer.watcher.steps_of(entry)):
            result = writer.edit(Redo(change))
            journal.settle(entry, EntryState.LOST)
            return result
        with writer.cron_lock() as locked:
            if (change := writer.watcher.steps_of(entry)).steps:
                return locked.reapply(entry, change)
        journal.settle(entry, EntryState.CHANGED)
        return writer.result(entry.summary, has_changed=False)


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
