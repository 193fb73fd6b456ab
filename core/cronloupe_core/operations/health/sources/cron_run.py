"""The run that holds the cron lock: whether it is alive, and which job it got to."""

import time
from bisect import bisect_right
from dataclasses import replace
from operator import attrgetter

from cronloupe_core.access.tables.process_list import HolderWatch
from cronloupe_core.model.cron.lock_value import is_ours
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.model.health.last_job import CronRun, LastJob, last_job
from cronloupe_core.operations.health.sources.source import FactSource
from cronloupe_core.reading.reader import SiteReader
from cronloupe_core.store.notes import SiteNotes
from cronloupe_core.writing.cron_lock import CronLock

_SPAWN_SECONDS = 2.1  # Until then, a run that is not connected may still be starting.
_PAGE_SECONDS = 0.4  # Most page requests have ended by then.
_LATE_SECONDS = 20


class CronRunSource(FactSource):
    subject = "Whether a cron run is stuck"

    def __init__(self, reader: SiteReader) -> None:
        super().__init__(reader)
        self._watch = HolderWatch(reader.access.process_list)
        self._known: tuple[bytes, bool | None] = (b"", None)

    def gather(self, facts: Facts) -> Facts:
        lock = facts.cron_lock
        if not lock or not lock.taken or is_ours(value := lock.rows[0].value):
            return facts
        taken, active = lock.taken, facts.row.active
        if taken > facts.now + _SPAWN_SECONDS or not facts.snapshot.scheduler.uses_row:
            return facts
        waiting = active[: bisect_right(active, taken, key=attrgetter("time"))]
        if self._known != (value, False):
            is_late = bool(waiting) and facts.now - waiting[0].time > _LATE_SECONDS
            is_alive = self._is_alive(
                value, taken, is_late or facts.now - taken > facts.lock_timeout
            )
            access = self._reader.access
            # A run that has ended well since the snapshot is not connected either.
            if is_alive is False and CronLock(access, access.cache()).read() != value:
                return facts
            self._known = (value, is_alive)
        job = last_job(facts.row.events, waiting, taken, facts.seen_runs)
        recorded = facts.snapshot.recent_runs and facts.snapshot.recent_runs.last
        if recorded and recorded.started >= int(taken):
            job = LastJob((recorded.hook,), True, "It is the last job that the companion recorded.")
        if self._known[1] is False and not facts.record:
            job = self._as_first_seen(taken, job)
        return replace(facts, run=CronRun(taken, self._known[1], waiting, job))

    def _is_alive(self, value: bytes, taken: float, is_worth_waiting: bool) -> bool | None:
        access = self._reader.access

        def has_ended() -> bool:
            return self._watch.has_ended(value, taken, access.database.now())

        if not is_worth_waiting:
            return False if has_ended() else None
        time.sleep(min(max(taken + _SPAWN_SECONDS - access.database.now(), 0), 2 * _SPAWN_SECONDS))
        if has_ended():
            return False
        if not access.process_list.read().covers(taken):
            return None
        if self._known != (value, True):
            time.sleep(_PAGE_SECONDS)
        return not has_ended()

    def _as_first_seen(self, taken: float, job: LastJob | None) -> LastJob | None:
        """Once something else has run events, the row no longer shows where that run ended."""
        notes, hooks = SiteNotes(self._reader.journal.site), list(job.hooks) if job else []
        noted_taken, noted_hooks, *_ = notes.get("deaths", [0, []])
        if noted_taken != taken:
            notes.set("deaths", [taken, hooks])
        return job if noted_taken != taken or noted_hooks == hooks else None
