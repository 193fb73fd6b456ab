"""What this computer has seen the site do."""

import hashlib
from dataclasses import replace

from cronloupe_core.base.text import printable
from cronloupe_core.model.cron.change import Change
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.lock_value import is_ours
from cronloupe_core.model.health.checks.lost import still_missing
from cronloupe_core.model.health.checks.running import cron_lock
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.model.history.journal_entry import EntryState
from cronloupe_core.model.history.observation import Vanished
from cronloupe_core.model.result import ItemState
from cronloupe_core.operations.health.sources.source import FactSource
from cronloupe_core.operations.observer import Observer
from cronloupe_core.reading.reader import SiteReader
from cronloupe_core.store.notes import SPAWN_NOTE, SiteNotes
from cronloupe_core.store.observations import ObservationLog
from cronloupe_core.store.runs import RunLog

_MOST_STARTS = 99
_MOST_RUNS = 200
_MOST_LOSSES = 20
_MOST_ENTRIES = 30
_SPAWN_TEST_SECONDS = 86400


class HistorySource(FactSource):
    subject = "History is not being recorded"

    def __init__(self, reader: SiteReader) -> None:
        super().__init__(reader)
        self._observer = Observer(reader)
        self._removed = RemovedHooks(reader)
        self._losses: dict[Vanished, list[Event]] = {}

    def gather(self, facts: Facts) -> Facts:
        key = self._reader.journal.site
        self._observer.observe(facts.snapshot)
        notes, runs = SiteNotes(key), RunLog(key)
        last_runs = {run.hook: run for run in runs.exact(facts.now - 86400)}
        vanished = self._vanished(ObservationLog(key), facts)
        times = [time for time, _ in vanished]
        times += [run.time for run in last_runs.values() if run.state == ItemState.FAILED]
        tested_at, spawn_works = notes.get(SPAWN_NOTE, [0, None])
        facts = replace(
            facts,
            fruitless_starts=_fruitless_starts(facts, notes),
            last_runs=[*last_runs.values()],
            seen_runs=runs.runs(_MOST_RUNS),
            vanished=vanished,
            deactivated_at=_last_deactivation(facts, notes),
            removed=self._removed.since(min(times), facts) if times else {},
            spawn_works=spawn_works if facts.now - tested_at < _SPAWN_TEST_SECONDS else None,
        )
        if hooks := {event.hook for _, event in still_missing(facts).values()}:
            # A snapshot knows the owners only of hooks that have events.
            snapshot = replace(facts.snapshot, owners=self._reader.owners(hooks))
            return replace(facts, snapshot=snapshot)
        return facts

    def _vanished(self, log: ObservationLog, facts: Facts) -> list[tuple[float, Event]]:
        """The recurring events only, the oldest loss first."""
        known, self._losses = self._losses, {}
        for loss in reversed(log.vanished()[:_MOST_LOSSES]):
            events = known[loss] if loss in known else log.events_of(loss)
            self._losses[loss] = [event for event in events if event.schedule and not event.paused]
        losses = self._losses.items() if facts.snapshot.knows_events else ()
        return [(loss.time, event) for loss, events in losses for event in events]


class RemovedHooks:
    """When each hook last had an event deleted, moved or paused from this computer."""

    def __init__(self, reader: SiteReader) -> None:
        self._reader = reader
        self._by_entry: dict[int, set[str]] = {}

    def since(self, time: float, facts: Facts) -> dict[str, float]:
        journal, removed = self._reader.journal, dict(facts.removed)
        for entry in journal.entries(_MOST_ENTRIES):
            is_void = entry.undone_by or entry.state is EntryState.NOT_APPLIED
            if entry.time < time or entry.automatic or is_void:
                continue
            if entry.id not in self._by_entry:
                content = journal.content(entry)
                events = content.removed if isinstance(content, Change) else ()
                self._by_entry[entry.id] = {event.hook for event in events}
            removed |= {h: max(entry.time, removed.get(h, 0)) for h in self._by_entry[entry.id]}
        return removed


def _last_deactivation(facts: Facts, notes: SiteNotes) -> float:
    plugins = sorted(map(printable, facts.snapshot.settings.plugins))
    noted, time = notes.get("active plugins", [[], 0])
    if noted != plugins:
        time = facts.snapshot.taken if set(noted) - set(plugins) else time
        notes.set("active plugins", [plugins, time])
    return float(time)


def _fruitless_starts(facts: Facts, notes: SiteNotes) -> int:
    """A run removes the first due event before all else, so the next must find another."""
    lock, first = cron_lock(facts.snapshot), next(iter(facts.row.active), None)
    if not first or first.time > facts.now:
        return 0
    place = hashlib.sha256(ascii(first.place).encode()).hexdigest()
    noted, taken, starts = notes.get("starts", ["", 0, 0])
    if noted != place:
        taken, starts = 0, 0
    is_run = lock and lock.taken and not is_ours(lock.rows[0].value)
    if is_run and lock and first.time <= (lock.taken or 0) != taken:
        starts = min(starts + 1, _MOST_STARTS)
        notes.set("starts", [place, lock.taken, starts])
    return int(starts)
