"""Follows the companion's record. After the first reading, only new and open rows are fetched."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from cronloupe_core.access.companion.run_table import RunTable
from cronloupe_core.access.site_access import SiteAccess
from cronloupe_core.base.together import together
from cronloupe_core.model.companion.record import BY_ID, GIVE_UP_SECONDS, RecentRuns
from cronloupe_core.model.cron.event import Event, Family
from cronloupe_core.model.history.days import DAY
from cronloupe_core.model.history.observation import Span, merged
from cronloupe_core.model.history.run import Run, RunResult
from cronloupe_core.model.history.run_filter import RunFilter

# Most runs change the cron row or its lock, which prompts a reading. This is for the others.
_RECHECK_SECONDS = 30
# With more new rows than this, starting afresh is quicker.
_MOST_NEW = 2000


class RecordReader:
    def __init__(self, access: SiteAccess) -> None:
        self.table = RunTable(access)
        self._database, self._process_list = access.database, access.process_list
        self._is_distributed: bool | None = None
        self._recent: RecentRuns | None = None
        self._successes: Mapping[str, float] = {}
        self._events: Sequence[Event] = ()
        self._recurring: dict[Family, None] = {}
        self._listed: dict[int, Run] = {}
        self._listed_for: tuple[RunFilter, int] | None = None
        self._spans: list[Span] = []
        self._read_at, self._read_with = -math.inf, object()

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

    def stream(self, chosen: RunFilter, expected: int | None = None) -> Iterator[Run]:
        """Yields the chosen runs newest first, and reads on only when more are taken."""
        return filter(chosen.matches, map(self._believed, self.table.newest(chosen, expected)))

    def listed(self, chosen: RunFilter, limit: int) -> list[Run]:
        """Returns the newest of the chosen runs. Asking again fetches only what has changed."""
        self._catch_up()
        if (chosen, limit) != self._listed_for:
            self._listed, self._listed_for, missing = {}, None, limit
            # Open runs are kept too, since they may come to match.
            for run in map(self._believed, self.table.newest(chosen, limit)):
                self._listed[run.id] = run
                if not (missing := missing - chosen.matches(run)):
                    break
            self._listed_for = chosen, limit
        runs = sorted(self._listed.values(), key=BY_ID, reverse=True)
        shown = list(islice(filter(chosen.matches, runs), limit))
        self._listed = {run.id: run for run in (*shown, *(r for r in runs if r.result.is_open))}
        return shown

    def with_id(self, number: int) -> Run | None:
        return (run := self.table.with_id(number)) and self._believed(run)

    def spans(self) -> list[Span]:
        """Returns the periods in which the companion is known to have been recording."""
        if not self._spans:
            ends, days = together(self.table.first_and_last_time, self.table.recorded_days)
            if not ends:
                return []
            first, last = ends
            # The oldest row tells when the record began only until that day's rows are pruned.
            since = days[0] if days and first >= days[0] + DAY else first
            whole_days: list[Span] = [(day, day + DAY) for day in days] or [ends]
            self._spans = merged([*whole_days, (last - 1, last)], since - 1, last)
        *earlier, (since, until) = self._spans
        rows = self._recent.rows if self._recent else ()
        return [*earlier, (since, max(until, rows[-1].started) if rows else until)]

    def expire(self) -> None:
        self._read_at = -math.inf

    def _believed(self, run: Run) -> Run:
        """On a replica, a cluster or behind a proxy, a live job's lock may be on another server."""
        if not self._is_doubtful(run):
            return run
        if self._is_distributed is None:
            self._is_distributed = self._process_list.read().is_distributed
        return run._replace(result=RunResult.NO_END_YET) if self._is_distributed else run

    def _is_doubtful(self, run: Run) -> bool:
        """A job whose connection was closed looks killed until it ends."""
        is_killed = run.result is RunResult.NEVER_FINISHED
        return is_killed and run.started > self._database.now() - GIVE_UP_SECONDS

    def _catch_up(self) -> RecentRuns:
        recent = self._recent and self._brought_up_to_date(self._recent)
        if not recent:
            self._listed, self._listed_for, self._spans = {}, None, []
            recurring = list(self._recurring)
            rows, self._successes = together(
                lambda: self.table.recent(recurring), self.table.last_successes
            )
            recent = RecentRuns(map(self._believed, rows), self._recurring, self._successes)
        self._recent, self._read_at = recent, time.monotonic()
        return recent

    def _brought_up_to_date(self, recent: RecentRuns) -> RecentRuns | None:
        """Returns None where the record must be read afresh."""
        if not recent.rows:
            return None
        known, last = {run.id: run for run in recent.rows}, recent.rows[-1]
        watched = (*known.values(), *self._listed.values())
        again = {last.id, *(r.id for r in watched if r.result.is_open or self._is_doubtful(r))}
        new = self.table.after(last.id, again, _MOST_NEW)
        fetched = {run.id: self._believed(run) for run in new}
        # If the table was emptied or made anew, its ids are not the ones that we know.
        is_same_table = last.id in fetched and fetched[last.id].started == last.started
        if not is_same_table or len(fetched) >= _MOST_NEW:
            return None
        self._listed |= fetched if self._listed_for else {}
        if len(self._listed) > 10 * _MOST_NEW:
            self._listed, self._listed_for = {}, None
        rows = known | fetched
        return (
            recent if rows == known else RecentRuns(rows.values(), self._recurring, self._successes)
        )
