"""Settling changes that could not be confirmed at the time, from a later look at the site."""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from cronloupe_core.access.process_list import Connections
from cronloupe_core.access.site_access import SiteAccess
from cronloupe_core.base.errors import Overwritten, Refused, StoreFailure, UnreadableData
from cronloupe_core.model.cron.change import Change, Fate, Lookup, fates
from cronloupe_core.model.cron.event import Family
from cronloupe_core.model.history.journal_entry import (
    OVERWRITTEN_STATES,
    EntryState,
    JournalEntry,
    Watch,
)
from cronloupe_core.model.options import RowChanges
from cronloupe_core.model.result import Result
from cronloupe_core.model.tables import TableChanges
from cronloupe_core.reading.reader import SiteReader
from cronloupe_core.store.journal import Journal

if TYPE_CHECKING:
    from cronloupe_core.writing.writer import Writer

# After this long, a difference is as likely someone's deliberate change as an overwrite.
WATCH_SECONDS = 15 * 60
_MAX_ROUNDS = 3
# Without a list of connections, this is how long a write in progress is given.
_WRITE_SECONDS = 5


def settle_open_entries(reader: SiteReader) -> list[JournalEntry]:
    """Those that remain open. Listing a site must not depend on the journal being usable."""
    journal, entries = reader.journal, []
    with suppress(StoreFailure, UnreadableData, Refused):
        entries = [entry for entry in journal.open_entries() if not _is_superseded(journal, entry)]
        if any(entry.state not in OVERWRITTEN_STATES for entry in entries):
            # In this order: whoever is gone now cannot write after the row has been read.
            connections = reader.access.process_list.read()
            reader.row.reload()
            entries = [_settled(reader, entry, connections) for entry in entries]
    return entries[::-1]


def _settled(reader: SiteReader, entry: JournalEntry, connections: Connections) -> JournalEntry:
    journal, watch, now = reader.journal, entry.watch, reader.access.database.now()
    interrupted = entry.state is EntryState.PENDING
    if entry.state in OVERWRITTEN_STATES or (
        interrupted and _in_progress(reader, entry, connections)
    ):
        return entry
    content = journal.content(entry)
    may_yet_arrive = interrupted and 0 <= now - watch.since < reader.access.late_write_seconds
    if not isinstance(content, Change):
        holds = _rows_hold(reader.access, content)
        if may_yet_arrive and not holds:
            return entry
        return journal.settle(entry, EntryState.KEPT if holds else EntryState.NOT_APPLIED)

    found = fates(_still_wanted(journal, entry, content), Lookup(reader.store.editable()), now)
    if Fate.OVERWRITTEN in found:
        if may_yet_arrive:
            return entry
        return journal.settle(
            entry, EntryState.NOT_APPLIED if interrupted else EntryState.OVERWRITTEN
        )
    if interrupted:
        watch = Watch(0, sorted(connections.others) if connections.is_complete else None, now)
    if watch.peers is None and connections.is_complete:
        watch = replace(watch, peers=sorted(connections.others))
    if _are_gone(reader, watch, connections):
        state = EntryState.UNSURE if Fate.UNSURE in found else EntryState.CONFIRMED
    elif now - watch.since > WATCH_SECONDS:
        state = EntryState.UNSURE if Fate.UNSURE in found else EntryState.KEPT
    else:
        state = EntryState.UNCONFIRMED
    is_same = (state, watch) == (entry.state, entry.watch)
    return entry if is_same else journal.settle(entry, state, watch)


def _are_gone(reader: SiteReader, watch: Watch, connections: Connections) -> bool:
    if watch.may_be_cached or watch.peers is None or not connections.have_ended(watch.peers):
        return False
    return not (watch.peers and reader.access.process_list.has_restarted_since(watch.since))


def _rows_hold(access: SiteAccess, content: RowChanges | TableChanges) -> bool:
    if isinstance(content, TableChanges):
        return access.tables.hold(content.changes)
    from cronloupe_core.writing.row_store import RowStore

    return RowStore(access.options, access.cache(), content).went_through()


def _is_superseded(journal: Journal, entry: JournalEntry) -> bool:
    """An overwritten change needs no acknowledging once it is undone, or made anew from here."""
    if entry.state not in OVERWRITTEN_STATES:
        return False
    later = (other for other in journal.applied_after(entry) if not other.automatic)
    touched = set().union(*(_families(journal, other) for other in later))
    if is_superseded := bool(entry.undone_by or (touched and _families(journal, entry) <= touched)):
        journal.settle(entry, EntryState.LOST)
    return is_superseded


def _families(journal: Journal, entry: JournalEntry) -> set[Family]:
    content = journal.content(entry)
    events = (*content.removed, *content.added) if isinstance(content, Change) else ()
    return {event.family for event in events}


def _in_progress(reader: SiteReader, entry: JournalEntry, connections: Connections) -> bool:
    """Another copy of the app, or another thread, is in the middle of making it."""
    age, writer = reader.access.database.now() - entry.watch.since, entry.watch.writer
    # On a cluster or behind a proxy, the writer's connection cannot be recognised.
    if writer == 0 or (writer > 0 and connections.is_distributed):
        return age < _WRITE_SECONDS
    mine = reader.access.database.connection_id
    return writer != mine and writer in connections.apps and age < WATCH_SECONDS


def _still_wanted(journal: Journal, entry: JournalEntry, change: Change) -> Change:
    """Without the events that were changed again from here; the later entry speaks for those."""
    contents = (journal.content(other) for other in journal.applied_after(entry))
    later = [content for content in contents if isinstance(content, Change)]
    removed = {event.family for other in later for event in other.removed}
    added = {event.family for other in later for event in other.added}
    # Only a removal explains that an event is missing, and only an addition that one is back.
    steps = [
        (before, after)
        for before, after in change.steps
        if not (after.family in removed if after else before and before.family in added)
    ]
    return replace(change, steps=steps)


def reapply(writer: "Writer", entry: JournalEntry) -> Result:
    reader, journal = writer.reader, writer.reader.journal
    change = journal.content(entry)
    is_old = reader.access.database.now() - entry.watch.since > WATCH_SECONDS
    if is_old or entry.watch.rounds >= _MAX_ROUNDS or not isinstance(change, Change):
        journal.settle(entry, EntryState.REPORTED)
        raise Overwritten(
            f"“{entry.summary}” is no longer in place: the site overwrote it, or someone changed "
            "it on purpose. It was not applied again. Repeat the edit if you still want it."
        )
    entry = replace(entry, watch=replace(entry.watch, rounds=entry.watch.rounds + 1))
    with writer.cron_lock() as locked:
        return locked.reapply(entry, _still_wanted(journal, entry, change))
