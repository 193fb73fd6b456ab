"""What this computer has seen the site do."""

from dataclasses import replace
from functools import cache

from cronloupe_core.base.text import printable
from cronloupe_core.model.cron.change import Change
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.model.history.journal_entry import EntryState, JournalEntry
from cronloupe_core.model.history.observation import Vanished
from cronloupe_core.model.history.run import RunSource
from cronloupe_core.operations.health.sources.source import FactSource
from cronloupe_core.operations.observer import Observer
from cronloupe_core.reading.reader import SiteReader
from cronloupe_core.store.notes import SPAWN_NOTE, SiteNotes
from cronloupe_core.store.observations import ObservationLog
from cronloupe_core.store.runs import exact_runs, saved_runs

_MOST_RUNS = 200
_MOST_LOSSES = 20
_MOST_ENTRIES = 30
_SPAWN_TEST_SECONDS = 86400


class HistorySource(FactSource):
    subject = "History is not being recorded"

    def __init__(self, reader: SiteReader) -> None:
        super().__init__(reader)
        self._observer = Observer(reader)
        self._losses: dict[Vanished, list[Event]] = {}
        self._hooks_by_entry: dict[int, set[str]] = {}

    def gather(self, facts: Facts) -> Facts:
        key = self._reader.journal.site
        self._observer.observe(facts.snapshot)
        notes, runs = SiteNotes(key), exact_runs(key, facts.now - 86400)
        tested_at, spawn_works = notes.get(SPAWN_NOTE, [0, None])
        changes = cache(self._last_changes)  # Most checks never ask.
        return replace(
            facts,
            runs_from_here=[run for run in runs if run.source is RunSource.HERE],
            seen_runs=saved_runs(key, _MOST_RUNS),
            vanished=self._vanished(ObservationLog(key), facts),
            deactivated_at=_last_deactivation(facts, notes),
            last_change=lambda hook: changes().get(hook),
            spawn_works=spawn_works if facts.now - tested_at < _SPAWN_TEST_SECONDS else None,
        )

    def _vanished(self, log: ObservationLog, facts: Facts) -> list[tuple[float, Event]]:
        """The recurring events only, the oldest loss first."""
        known, self._losses = self._losses, {}
        for loss in reversed(log.vanished()[:_MOST_LOSSES]):
            events = known[loss] if loss in known else log.events_of(loss)
            self._losses[loss] = [event for event in events if event.schedule and not event.paused]
        losses = self._losses.items() if facts.snapshot.knows_events else ()
        return [(loss.time, event) for loss, events in losses for event in events]

    def _last_changes(self) -> dict[str, JournalEntry]:
        journal, found = self._reader.journal, dict[str, JournalEntry]()
        for entry in reversed(journal.entries(_MOST_ENTRIES)):
            if entry.automatic or entry.undone_by or entry.state is EntryState.NOT_APPLIED:
                continue
            if entry.id not in self._hooks_by_entry:
                content = journal.content(entry)
                events = content.removed if isinstance(content, Change) else ()
                self._hooks_by_entry[entry.id] = {event.hook for event in events}
            found |= dict.fromkeys(self._hooks_by_entry[entry.id], entry)
        return found


def _last_deactivation(facts: Facts, notes: SiteNotes) -> float:
    plugins = sorted(map(printable, facts.snapshot.settings.plugins))
    noted, time = notes.get("active plugins", [[], 0])
    if noted != plugins:
        time = facts.snapshot.taken if set(noted) - set(plugins) else time
        notes.set("active plugins", [plugins, time])
    return float(time)
