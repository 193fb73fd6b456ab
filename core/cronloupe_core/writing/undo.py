"""Taking back a journal entry."""

from dataclasses import replace
from typing import Any

from cronloupe_core.base.errors import ChangedSince, Refused
from cronloupe_core.base.progress import Progress
from cronloupe_core.model.cron.change import Change, Rewrite
from cronloupe_core.model.cron.replay import Undo
from cronloupe_core.model.history.journal_entry import JournalEntry
from cronloupe_core.model.result import Outcome, WriteOptions, WriteResult
from cronloupe_core.reading.reader import SiteReader
from cronloupe_core.writing.cron_write import preview
from cronloupe_core.writing.event_write import write_events
from cronloupe_core.writing.follow_up import settle_open_entries
from cronloupe_core.writing.row_write import write_rows


def undo(
    reader: SiteReader,
    entry_id: int | None,
    options: WriteOptions,
    progress: Progress,
    dry_run: bool,
) -> WriteResult:
    """Without an id, the last change that has not been taken back."""
    reader.refresh()
    settle_open_entries(reader)
    journal = reader.journal
    entry = journal.last_undoable() if entry_id is None else journal.entry(entry_id)
    if entry is None:
        raise Refused(
            "There is nothing to undo: this computer has no change to this site on record."
        )
    if not entry.can_undo:
        why = "was undone already" if entry.undone_by else "cannot be undone"
        raise Refused(f"“{entry.summary}” {why}.")
    if dry_run:
        content = journal.content(entry)
        change = _inverse(reader, content) if isinstance(content, Change) else None
        return WriteResult(change or Change((), f"Undo: {entry.summary}"), Outcome.UNCHANGED)
    try:
        result = _take_back(reader, entry, options, progress)
    except ChangedSince as error:
        # Otherwise it would stand in the way of every earlier entry for ever.
        journal.give_up_undo(entry)
        raise ChangedSince(f"{error} The next undo takes back the change before it.") from error
    if result.outcome is Outcome.UNCHANGED:
        journal.give_up_undo(entry)
    return result


def _inverse(reader: SiteReader, change: Change) -> Change:
    """Old bytes come back only after a repair, and only while nothing has been written since."""
    if change.rewrite and change.rewrite.after == reader.cron:
        rewrite = Rewrite(change.rewrite.after, change.rewrite.before)
        return Change((), f"Undo: {change.summary}", rewrite=rewrite)
    if change.rewrite and not (change.rewrite.was_readable and change.steps):
        raise ChangedSince(f"“{change.summary}” cannot be undone: the row has changed since.")
    return preview(reader, Undo(change))


def _take_back(
    reader: SiteReader, entry: JournalEntry, options: WriteOptions, progress: Progress
) -> WriteResult:
    content = reader.journal.content(entry)
    if isinstance(content, Change):
        return write_events(reader, lambda: _inverse(reader, content), options, progress, entry.id)
    changes: Any = tuple(change.inverse() for change in content.changes[::-1])
    inverse = replace(content, changes=changes)
    return write_rows(reader, inverse, f"Undo: {entry.summary}", undoes=entry.id)
