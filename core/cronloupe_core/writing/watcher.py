"""Compares each reading of a site with the changes that were made to it in the last day."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from cronloupe_core.access.site_access import SiteAccess
from cronloupe_core.base.errors import Refused, StoreFailure, UnreadableData
from cronloupe_core.model.cron.change import Change, Lookup
from cronloupe_core.model.cron.event import Event, Family
from cronloupe_core.model.cron.fate import Fate, fates
from cronloupe_core.model.history.change_line import line_id
from cronloupe_core.model.history.journal_entry import (
    LOST_STATES,
    OVERWRITTEN_STATES,
    REDO_SECONDS,
    WATCH_SECONDS,
    EntryState,
    JournalEntry,
)
from cronloupe_core.model.history.watched_change import WatchedChange, watched_changes
from cronloupe_core.model.options import RowChanges
from cronloupe_core.model.tables import TableChanges
from cronloupe_core.reading.reader import SiteReader
from cronloupe_core.store.history_file import keeping_open
from cronloupe_core.store.journal import Journal

# A write in progress is given this long where its connection cannot be recognised.
_WRITE_SECONDS = 5


class Watcher:
    def __init__(self, reader: SiteReader) -> None:
        self.reader = reader
        self._changes: dict[int, Change] = {}  # By the id of their entry.
        # The events at the last look, and the entries that were found to agree with them.
        self._last_events: Sequence[Event] | None = None
        self._last_entries: list[JournalEntry] = []
        self._first_events: dict[int, Sequence[Event]] = {}  # At the first look after a change.

    def check(self) -> list[JournalEntry]:
        """Returns the entries that are watched or open, oldest first.

        Listing a site must not depend on the journal or the row being usable.
        """
        entries: list[JournalEntry] = []
        with suppress(StoreFailure, UnreadableData, Refused), keeping_open():
            entries = self._entries()
            if sum(self._settle(entry) for entry in entries):
                entries = self._entries()
            if self._events is not self._last_events or entries != self._last_entries:
                entries = self._compare(entries)
        return entries

    def steps_of(self, entry: JournalEntry) -> Change:
        """What is left of the entry's change, as the events that were last read show it."""
        entries = sorted({e.id: e for e in (entry, *self._entries())}.values(), key=lambda e: e.id)
        watched = next(each for each in self._watched(entries) if each.entry.id == entry.id)
        change = watched.as_found(Lookup(self._events), self._now)
        theirs = self._taken_back_by_colleagues(entry, change)
        return replace(change, steps=[s for n, s in enumerate(change.steps) if n not in theirs])

    @property
    def _events(self) -> Sequence[Event]:
        return self.reader.store.editable()

    @property
    def _now(self) -> float:
        return self.reader.access.database.now()

    def _entries(self) -> list[JournalEntry]:
        return self.reader.journal.open_entries(self._now - WATCH_SECONDS)[::-1]

    def _watched(self, entries: Sequence[JournalEntry]) -> list[WatchedChange]:
        journal, changes = self.reader.journal, {}
        for entry in (each for each in entries if each.is_watched):
            if isinstance(change := self._changes.get(entry.id) or journal.content(entry), Change):
                changes[entry.id] = change
        self._changes = changes
        return watched_changes((e, changes[e.id]) for e in entries if e.id in changes)

    def _compare(self, entries: list[JournalEntry]) -> list[JournalEntry]:
        reader, watched = self.reader, self._watched(entries)
        if self._news(watched):
            # Another process may have written since the row or the journal was read. It makes its
            # entry first, so the two agree if the journal is the same before and after a new read.
            reader.refresh()
            if (latest := self._entries()) != entries:
                return latest
            for entry in self._news(watched):
                reader.journal.settle(entry, entry.state)
            entries = self._entries()
        self._last_events, self._last_entries = self._events, entries
        self._first_events = {
            entry.id: self._first_events.get(entry.id, self._events)
            for entry in entries
            if self._now - entry.time < REDO_SECONDS
        }
        return entries

    def _news(self, watched: Sequence[WatchedChange]) -> list[JournalEntry]:
        """The entries whose state the row changes, in that new state."""
        if not watched:
            return []
        lookup = Lookup(self._events)
        judged = ((each.entry, self._judged(each, lookup)) for each in watched)
        return [new for old, new in judged if new != old]

    def _judged(self, watched: WatchedChange, lookup: Lookup) -> JournalEntry:
        entry, now = watched.entry, self._now
        is_over = now - entry.time > WATCH_SECONDS
        if entry.state in (EntryState.PENDING, *LOST_STATES) or (
            is_over and entry.state is not EntryState.UNCONFIRMED
        ):
            return entry
        change = watched.as_found(lookup, now)
        found = fates(change, lookup, now)
        if Fate.OVERWRITTEN in found:
            theirs = self._taken_back_by_colleagues(entry, change)
            found = [Fate.CHANGED if n in theirs else fate for n, fate in enumerate(found)]
        changed = (n for n, f in zip(watched.open_steps, found, strict=True) if f is Fate.CHANGED)
        watch = replace(entry.watch, changed_steps=[*entry.watch.changed_steps, *changed])
        state = entry.state
        if Fate.OVERWRITTEN in found:
            state = EntryState.OVERWRITTEN
            watch = replace(watch, looks_deliberate=self._looks_deliberate(entry))
        elif watch.changed_steps:
            state = EntryState.CHANGED
        elif state is EntryState.UNCONFIRMED and Fate.MAY_HAVE_FIRED in found:
            state = EntryState.UNSURE
        elif state is EntryState.UNCONFIRMED and is_over:
            state = EntryState.KEPT
        return replace(entry, state=state, watch=watch)

    def _taken_back_by_colleagues(self, entry: JournalEntry, change: Change) -> set[int]:
        """The indexes of the steps whose events another computer has changed since."""
        own = set(map(line_id, self._entries()))
        lines = self.reader.change_log.lines(max_age=0)
        later = [line for line in lines if line.time > entry.time and line.id not in own]
        return {
            index
            for index, step in enumerate(change.steps)
            if any(line.touches(event) for line in later for event in step if event)
        }

    def _looks_deliberate(self, entry: JournalEntry) -> bool:
        """Whether the other events show that it was no old copy of the row that came back.

        WordPress saves such a copy only along with a change of its own, and the copy lacks
        whatever was scheduled after ours.
        """
        if not self.reader.store.scheduler.uses_row:
            return True  # No request keeps a copy of a table of jobs.
        if self._last_events is None:
            return False
        ours = set().union(*map(_families, self._changes.values()))
        first, last, current = (
            {event for event in events if event.family not in ours}
            for events in (
                self._first_events.get(entry.id, self._last_events),
                self._last_events,
                self._events,
            )
        )
        return last == current or bool(current & (last - first))

    def _settle(self, entry: JournalEntry) -> bool:
        """Settles an entry that was interrupted or is no longer news. True if it did."""
        journal, state = self.reader.journal, None
        if entry.state is EntryState.PENDING and not _is_in_progress(self.reader.access, entry):
            state = _state_after_interruption(self.reader, entry)
        elif entry.state in OVERWRITTEN_STATES and _is_superseded(journal, entry):
            state = EntryState.LOST
        return bool(state and journal.entry(entry.id) == entry and journal.settle(entry, state))


def _is_in_progress(access: SiteAccess, entry: JournalEntry) -> bool:
    """Whether another copy of the app, or another thread, is still making the change."""
    age, writer = access.database.now() - entry.time, entry.watch.writer
    if writer < 0:
        return False
    if writer == 0 or (connections := access.process_list.read()).is_distributed:
        return age < _WRITE_SECONDS
    is_open = writer != access.database.connection_id and writer in connections.apps
    return is_open and age < REDO_SECONDS


def _state_after_interruption(reader: SiteReader, entry: JournalEntry) -> EntryState | None:
    """None while the write may still arrive."""
    access, content = reader.access, reader.journal.content(entry)
    if isinstance(content, Change):
        reader.refresh()
        lookup = Lookup(reader.store.editable())
        is_made = Fate.OVERWRITTEN not in fates(content, lookup, access.database.now())
    else:
        is_made = _rows_hold(access, content)
    if is_made:
        return EntryState.UNCONFIRMED if entry.is_watched else EntryState.KEPT
    may_arrive = 0 <= access.database.now() - entry.time < access.late_write_seconds
    return None if may_arrive else EntryState.NOT_APPLIED


def _rows_hold(access: SiteAccess, content: RowChanges | TableChanges) -> bool:
    if isinstance(content, TableChanges):
        return access.tables.hold(content.changes)
    from cronloupe_core.writing.row_store import RowStore

    return RowStore(access.options, access.cache(), content).went_through()


def _is_superseded(journal: Journal, entry: JournalEntry) -> bool:
    """An overwritten change needs no acknowledging once it is undone, or made anew from here."""
    later = (other for other in journal.applied_after(entry) if not other.automatic)
    touched = set().union(*(_families(journal.content(other)) for other in later))
    return bool(entry.undone_by or (touched and _families(journal.content(entry)) <= touched))


def _families(content: object) -> set[Family]:
    events = (*content.removed, *content.added) if isinstance(content, Change) else ()
    return {event.family for event in events}
