"""Follows the companion's record. After the first reading, only new and open rows are fetched."""

import time
from collections.abc import Sequence
from itertools import islice

from cronloupe_core.access.site_access import SiteAccess
from cronloupe_core.model.companion.record import GIVE_UP_SECONDS, RecentRuns
from cronloupe_core.model.companion.runs import RecordedRun, RunFilter, RunResult
from cronloupe_core.model.cron.event import Event, Family

# Most runs change the cron row or its lock, which prompts a reading. This is for the others.
_RECHECK_SECONDS = 30
# With more new rows than this, starting afresh is quicker.
_MOST_NEW = 2000


class RecordReader:
    def __init__(self, access: SiteAccess) -> None:
        self.table = access.run_record()
        self._database, self._process_list = access.database, access.process_list
        self._is_distributed: bool | None = None
        self._recent: RecentRuns | None = None
        self._events: Sequence[Event] = ()
        self._recurring: dict[Family, None] = {}
        self._listed: dict[int, RecordedRun] = {}
        self._listed_for: tuple[RunFilter, int | None] | None = None
        self._since: float | None = None
        self._read_at, self._read_with = float("-inf"), object()

    def recent(self, events: Sequence[Event], options: object) -> RecentRuns:
        """`options` is the same object for as long as the site's options are unchanged."""
        if events is not self._events:
            self._events = events
            self._recurring = {event.family: None for event in events if event.schedule}
        recent = self._recent
        is_busy = recent and any(run.result.is_open for run in recent.rows)
        is_old = time.monotonic() - self._read_at > _RECHECK_SECONDS
        if recent and not (is_busy or is_old) and options is self._read_with:
            return recent
        self._read_with = options
        return self._catch_up()

    def listed(self, chosen: RunFilter, limit: int | None) -> list[RecordedRun]:
        """Newest first."""
        self._catch_up()
        if (chosen, limit) != self._listed_for:
            self._listed_for = None
            self._listed = self._newest(chosen, limit)
            self._listed_for = chosen, limit
        runs = sorted(self._listed.values(), reverse=True)
        shown = list(islice(filter(chosen.matches, runs), limit))
        self._listed = {run.id: run for run in (*shown, *(r for r in runs if r.result.is_open))}
        return shown

    def since(self) -> float:
        """When the record begins. Old rows go only slowly, so it is asked once."""
        self._since = self._since or self.table.first_time()
        return self._since or float("inf")

    def expire(self) -> None:
        self._read_at = float("-inf")

    def _newest(self, chosen: RunFilter, limit: int | None) -> dict[int, RecordedRun]:
        asked = limit
        while True:
            runs = self._believed(self.table.newest(chosen, asked))
            if not asked or len(runs) < asked or sum(map(chosen.matches, runs)) >= (limit or 0):
                return {run.id: run for run in runs}
            asked *= 4

    def _believed(self, runs: list[RecordedRun]) -> list[RecordedRun]:
        """On a replica, a cluster or behind a proxy, a live job's lock may be on another server."""
        since = self._database.now() - GIVE_UP_SECONDS
        if not (doubtful := {run.id for run in runs if _is_doubtful(run, since)}):
            return runs
        if self._is_distributed is None:
            self._is_distributed = self._process_list.read().is_distributed
        unknown = doubtful if self._is_distributed else set()
        return [r._replace(result=RunResult.NO_END_YET) if r.id in unknown else r for r in runs]

    def _catch_up(self) -> RecentRuns:
        recent, rows = self._recent, None
        if recent and recent.rows:
            known = {run.id: run for run in recent.rows}
            last, since = recent.rows[-1], self._database.now() - GIVE_UP_SECONDS
            watched = (*known.values(), *self._listed.values())
            again = {
                last.id,
                *(run.id for run in watched if run.result.is_open or _is_doubtful(run, since)),
            }
            new = self._believed(self.table.after(last.id, again, _MOST_NEW))
            fetched = {run.id: run for run in new}
            # Otherwise the table was emptied or made anew, and its ids are not the ones we know.
            is_same_table = last.id in fetched and fetched[last.id].started == last.started
            if is_same_table and len(fetched) < _MOST_NEW:
                self._listed |= fetched if self._listed_for else {}
                if len(self._listed) > 10 * _MOST_NEW:
                    self._listed, self._listed_for = {}, None
                rows = known | fetched
                if rows != known:
                    recent = RecentRuns(rows.values(), self._recurring)
        if rows is None or recent is None:
            self._listed, self._listed_for, self._since = {}, None, None
            first = self._believed(self.table.recent(list(self._recurring)))
            recent = RecentRuns(first, self._recurring)
        self._recent, self._read_at = recent, time.monotonic()
        return recent


def _is_doubtful(run: RecordedRun, since: float) -> bool:
    """A job that closes its connection looks killed until it ends."""
    return run.result is RunResult.NEVER_FINISHED and run.started > since
