"""A site's runs from every source, as one history, and what its jobs have done each day."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, takewhile
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import AccessDenied, NotWordPress
from cronloupe_core.model.companion.costs import Cost, cost_of
from cronloupe_core.model.companion.status import json_object
from cronloupe_core.model.history.days import JobDay, day_start, summarised
from cronloupe_core.model.history.entries import HistoryEntry, run_entry, with_recorded
from cronloupe_core.model.history.observation import Span
from cronloupe_core.model.history.run import Run
from cronloupe_core.model.history.run_filter import RunFilter
from cronloupe_core.model.settings import COMPANION_OPTION
from cronloupe_core.operations.history import History
from cronloupe_core.reading.reader import SiteReader

if TYPE_CHECKING:
    from cronloupe_core.model.history.evidence import Evidence
    from cronloupe_core.model.report.period import QueuePeriod

_MOST_RUNS = 1000


class RunHistory:
    """Unlike `History`, it needs the connection to the site."""

    def __init__(self, reader: SiteReader) -> None:
        self._reader = reader
        self._local = History(reader.journal, reader.change_log.lines)
        self._record = reader.companion.record(reader.settings)

    def entries(self, chosen: RunFilter, limit: int | None = None) -> Iterator[HistoryEntry]:
        """Yields the chosen runs and whatever else happened, newest first, in bounded memory."""
        runs = self._record.stream(chosen, limit) if self._record else ()
        return islice(self._merged(chosen, runs, limit), limit)

    def latest(self, chosen: RunFilter, most_runs: int) -> list[HistoryEntry]:
        """Like `entries`, for a view that asks at every refresh: it fetches only new runs."""

        def runs() -> Iterator[Run]:
            yield from self._record.listed(chosen, most_runs) if self._record else ()

        return list(self._merged(chosen, runs(), most_runs))

    def recorded(self, number: int) -> HistoryEntry | None:
        found = self._record.with_id(number) if self._record else None
        return found and run_entry(found)

    def evidence(self, run: Run) -> "list[Evidence]":
        """Returns a run's trace, requests and warnings, what it waits for, and its log lines."""
        from cronloupe_core.operations.run.evidence import site_evidence

        return site_evidence(self._reader, run)

    def recorded_runs(self, hook: str) -> list[Run]:
        """Returns the runs of a hook that the companion still has, oldest first."""
        runs = self._record.stream(RunFilter(hook=hook), _MOST_RUNS) if self._record else ()
        return [*islice(runs, _MOST_RUNS)][::-1]

    def local_entries(self) -> list[HistoryEntry]:
        """Returns what this computer knows and the companion's record does not, newest first."""
        return list(self._merged(RunFilter(), (), None))

    def queue_period(self, since: float) -> "QueuePeriod":
        from cronloupe_core.access.queue.period import queue_period

        return queue_period(self._reader.access.tables, since)

    def recorded_spans(self) -> list[Span]:
        """Returns the periods that the companion's record covers."""
        # The snapshot says why a record cannot be read.
        with suppress(NotWordPress, AccessDenied):
            return self._record.spans() if self._record else []
        return []

    def days(self, since: float) -> list[JobDay]:
        """Returns the companion's summaries, from the whole day in UTC that `since` falls on."""
        if not (self._record and self.recorded_spans()):
            return []
        first_day = day_start(since)
        if json_object(self._reader.settings.text(COMPANION_OPTION)).get("summarised"):
            return self._record.table.days(first_day)
        # Companion 1.0.0 keeps no summaries, but it keeps every run for 30 days.
        runs = self._record.stream(RunFilter())
        return summarised(takewhile(lambda run: run.started >= first_day, runs))

    def costs(self, period: float) -> list[Cost] | None:
        """Covers every day that the last `period` seconds touch. None without the companion."""
        since = self._reader.access.database.now() - period
        return [*map(cost_of, self.days(since))] if self._record else None

    def _merged(
        self, chosen: RunFilter, runs: Iterable[Run], most_runs: int | None
    ) -> Iterator[HistoryEntry]:
        # The limit counts runs that match, so it can shorten only a reading without a filter.
        most = most_runs if most_runs and chosen == RunFilter() else -1
        local = [each for each in self._local.entries(most) if self._local.is_chosen(each, chosen)]
        spans = self.recorded_spans()
        return with_recorded(local, runs, spans) if spans else iter(local)
