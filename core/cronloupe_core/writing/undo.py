"""Taking back a journal entry: all of it that still applies. A refusal changes nothing."""

from dataclasses import replace

from cronloupe_core.base.errors import ChangedSince, Refused
from cronloupe_core.base.text import some
from cronloupe_core.model.cron.change import Change, Rewrite
from cronloupe_core.model.cron.replay import Undo
from cronloupe_core.model.history.journal_entry import LOST_STATES, EntryState, JournalEntry
from cronloupe_core.model.history.last_change import operators_changes
from cronloupe_core.model.result import Outcome, Result
from cronloupe_core.reading.reader import SiteReader
from cronloupe_core.store.journal import Origin
from cronloupe_core.store.runs import exact_runs
from cronloupe_core.writing.operation import with_notes
from cronloupe_core.writing.recording import recorded
from cronloupe_core.writing.undo_rows import plan_rows_undo
from cronloupe_core.writing.writer import Writer


def undo(writer: Writer, entry_id: int | None) -> Result:
    """Without an id, the operator's last change that has not been taken back."""
    reader = writer.reader
    writer.watcher.check()
    if entry_id is not None:
        if not (entry := reader.journal.entry(entry_id)):
            raise Refused(f"This site has no change {entry_id} on record. History lists them.")
        return _take_back(writer, entry)
    entries = reader.journal.entries()
    if not (changes := operators_changes(entries)):
        raise Refused("There is nothing to undo: no change of yours to this site is on record.")
    last = changes[0]
    if last.is_shared:
        raise Refused(
            f"“{last.summary}” was recorded before Cronloupe told sites on one SSH host apart, so "
            f"it may be another site's. If it is this one's, undo it by its number, {last.id}."
        )
    try:
        result = _take_back(writer, last)
    except ChangedSince as error:
        way_on = "".join(
            f" The change before it, “{earlier.summary}”, is undone by its number, {earlier.id}."
            for earlier in changes[1:2]
        )
        raise ChangedSince(f"{error}{way_on}") from error
    if later := [e.summary for e in entries if e.automatic and e.id > last.id]:
        note = f"Runs and the monitor's releases since then stay as they are: {some(later, 3)}."
        return with_notes(result, note)
    return result


def _take_back(writer: Writer, entry: JournalEntry) -> Result:
    if not entry.can_undo:
        why = "was undone already" if entry.undone_by else "cannot be undone"
        raise ChangedSince(f"“{entry.summary}” {why}.")
    reader, summary = writer.reader, f"Undo: {entry.summary}"
    content, origin = reader.journal.left_to_undo(entry), Origin(undoes=entry.id)
    if isinstance(content, Change):
        edit = _inverse_edit(reader, entry, content)
        result = writer.change_events(lambda: _inverse(reader, edit), origin)
        if result.outcome is Outcome.UNCHANGED:
            # On record, so that the next undo goes further back. By its number it is still offered.
            origin = Origin(undoable=False, undoes=entry.id, rest=content)
            with recorded(reader, summary, result.change, origin) as noted:
                reader.journal.settle(noted, EntryState.NOTHING_TO_DO)
            return replace(result, report=f"“{entry.summary}” has left nothing to undo.")
        return result
    plan = plan_rows_undo(reader, content)
    if not plan.inverse.changes:
        raise ChangedSince(f"“{entry.summary}” cannot be undone now. {' '.join(plan.notes)}")
    origin = replace(origin, rest=plan.rest if plan.rest.changes else None)
    return with_notes(writer.change_rows(plan.inverse, summary, origin), *plan.notes)


def _inverse_edit(reader: SiteReader, entry: JournalEntry, change: Change) -> Undo:
    whole = reader.journal.content(entry) if entry.has_rest else change
    steps = whole.steps if isinstance(whole, Change) else ()
    seen = steps if entry.state in LOST_STATES else [steps[n] for n in entry.watch.changed_steps]
    runs = exact_runs(reader.journal.site, entry.time - 1)
    return Undo(
        change,
        seen_again={before.family for before, _ in seen if before},
        runs_from_here=[((run.hook, run.sig), run.started) for run in runs],
    )


def _inverse(reader: SiteReader, edit: Undo) -> Change:
    """Old bytes come back only after a repair, and only while nothing has been written since."""
    change = edit.change
    if change.rewrite and change.rewrite.after == reader.row.data:
        rewrite = Rewrite(change.rewrite.after, change.rewrite.before)
        return Change((), f"Undo: {change.summary}", rewrite=rewrite)
    if change.rewrite and not (change.rewrite.was_readable and change.steps):
        raise ChangedSince(f"“{change.summary}” cannot be undone: the row has changed since.")
    return reader.resolve(edit)
