"""What this computer has seen the site do."""

import hashlib
from dataclasses import replace

from cronloupe_core.model.cron.lock_value import is_ours
from cronloupe_core.model.health.checks.running import cron_lock
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.operations.health.sources.source import FactSource
from cronloupe_core.operations.observer import Observer
from cronloupe_core.reading.reader import SiteReader
from cronloupe_core.store.notes import SiteNotes
from cronloupe_core.store.runs import RunLog

_MOST_STARTS = 99


class HistorySource(FactSource):
    subject = "History is not being recorded"

    def __init__(self, reader: SiteReader) -> None:
        super().__init__(reader)
        self._observer = Observer(reader)

    def gather(self, facts: Facts) -> Facts:
        key = self._reader.journal.site
        self._observer.observe(facts.snapshot)
        last_runs = {run.hook: run for run in RunLog(key).exact(facts.now - 86400)}
        starts = _fruitless_starts(facts, SiteNotes(key))
        return replace(facts, fruitless_starts=starts, last_runs=[*last_runs.values()])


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
