"""What any way into a site answers about the companion's record."""

from collections.abc import Collection, Sequence
from typing import Protocol

from cronloupe_core.model.companion.costs import Cost
from cronloupe_core.model.companion.runs import RecordedRun, RunFilter
from cronloupe_core.model.cron.event import Family


class RunRecord(Protocol):
    def newest(self, chosen: RunFilter, limit: int | None) -> list[RecordedRun]:
        """Newest first. It may include rows that do not match, and open ones that may yet."""

    def with_id(self, number: int) -> RecordedRun | None: ...

    def after(self, last_id: int, again: Collection[int], limit: int) -> list[RecordedRun]:
        """The rows after that one, and those with the ids `again`."""

    def recent(self, recurring: Sequence[Family]) -> list[RecordedRun]:
        """At least what `RecentRuns` keeps."""

    def first_time(self) -> float | None: ...

    def costs(self, since: float) -> list[Cost]:
        """By hook."""
