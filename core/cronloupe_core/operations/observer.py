"""Turns one snapshot after another into history."""

from collections import Counter
from collections.abc import Sequence

from cronloupe_core.model.cron.change import Change
from cronloupe_core.model.cron.event import Event, Family
from cronloupe_core.model.history.compare import compare, departed
from cronloupe_core.model.history.journal_entry import EntryState
from cronloupe_core.model.history.observation import Observation
from cronloupe_core.model.snapshot import Snapshot
from cronloupe_core.reading.reader import SiteReader
from cronloupe_core.store.journal import Journal
from cronloupe_core.store.notes import SiteNotes
from cronloupe_core.store.observations import ObservationLog
from cronloupe_core.store.retention import prune_if_due
from cronloupe_core.store.runs import exact_runs, save_runs

# What is stored of a row, for the next start. While the program runs, it compares whole rows.
MOST_OF_A_HOOK = 200
MOST_EVENTS = 5_000
_NOTE_SECONDS = 30
_RECENT_ENTRIES = 200


class Observer:
    def __init__(self, reader: SiteReader) -> None:
        self._reader = reader
        self._key = ""
        self._last: Observation | None = None
        self._stored: Observation | None = None

    def observe(self, snapshot: Snapshot) -> None:
        """An unreadable row is not a look: the last readable one is what a restore will need."""
        if not snapshot.knows_events:
            return
        journal = self._reader.journal
        self._copy_schedulers_log(journal.site)
        observations = ObservationLog(journal.site)
        if journal.site != self._key:
            self._last = self._stored = observations.last()
            self._key = journal.site
        before, after = self._last, Observation(snapshot.taken, snapshot.events)
        has_changed = before is None or before.events is not after.events
        if before and has_changed and (gone := departed(before, after)):
            found = compare(before, after, gone, _changed_from_here(journal, before, gone))
            save_runs(journal.site, found.runs)
            if found.vanished:
                observations.add_vanished(before.time, after.time, found.vanished)
        stored = self._stored
        if has_changed or not stored or after.time - stored.time > _NOTE_SECONDS:
            kept = stored.events if stored and not has_changed else _worth_keeping(after.events)
            observations.note_look(after.time, None if stored and kept == stored.events else kept)
            self._stored = Observation(after.time, kept)
            prune_if_due(journal.site)
        self._last = after

    def _copy_schedulers_log(self, key: str) -> None:
        store, notes = self._reader.store, SiteNotes(key)
        runs, last = store.logged_runs(lambda: notes.get("cavalcade log", 0))
        if runs:
            save_runs(key, runs)
            notes.set("cavalcade log", last)


def _changed_from_here(journal: Journal, before: Observation, gone: Sequence[Event]) -> set[Family]:
    """An entry is written before its change, so one from just before the last look may count."""
    families = {run.family for run in exact_runs(journal.site, before.time) if run.due is None}
    places = {event.place for event in gone}
    for entry in journal.entries(_RECENT_ENTRIES):
        if entry.time < before.time - _NOTE_SECONDS:
            break
        content = None if entry.state is EntryState.NOT_APPLIED else journal.content(entry)
        if isinstance(content, Change):
            is_since = entry.time >= before.time
            families.update(e.family for e in content.removed if is_since or e.place in places)
    return families


def _worth_keeping(events: Sequence[Event]) -> list[Event]:
    kept = []
    seen: dict[str, int] = Counter()
    for event in events:
        if seen[event.hook] < MOST_OF_A_HOOK:
            seen[event.hook] += 1
            kept.append(event)
            if len(kept) == MOST_EVENTS:
                break
    return kept
