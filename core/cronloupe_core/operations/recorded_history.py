"""A site's history together with the companion's record, and what its jobs have cost."""

from cronloupe_core.base.errors import AccessDenied, NotWordPress
from cronloupe_core.model.companion.costs import Cost
from cronloupe_core.model.companion.runs import FAILED, RunFilter
from cronloupe_core.model.history.records import Record, recorded_record, with_recorded
from cronloupe_core.model.history.run import Run
from cronloupe_core.operations.history import History
from cronloupe_core.reading.reader import SiteReader


class RecordedHistory:
    """Unlike `History`, it needs the connection."""

    def __init__(self, reader: SiteReader) -> None:
        self._local = History(reader.journal)
        self._record = reader.companion.record(reader.settings)
        self._database = reader.access.database

    def records(self, chosen: RunFilter, most_runs: int | None = None) -> list[Record]:
        """Newest first. The caller narrows by hook and by words what is not from the record."""
        local = [
            each for each in self._local.records(most_runs or -1) if _may_be_chosen(each, chosen)
        ]
        if not self._record:
            return local
        try:
            runs = self._record.listed(chosen, most_runs)
        except (NotWordPress, AccessDenied):
            return local  # The snapshot says why.
        is_all = chosen == RunFilter() and len(runs) != most_runs
        return with_recorded(local, runs, self._record.since(), is_all)

    def recorded_since(self) -> float:
        """Infinite where there is no record."""
        return self._record.since() if self._record else float("inf")

    def run(self, number: int) -> Record | None:
        found = self._record.table.with_id(number) if self._record else None
        return found and recorded_record(found)

    def costs(self, period: float) -> list[Cost] | None:
        """By hook, over the last `period` seconds. None on a site without the companion."""
        return self._record.table.costs(self._database.now() - period) if self._record else None


def _may_be_chosen(record: Record, chosen: RunFilter) -> bool:
    if chosen.plugin or chosen.trigger or chosen.starts:
        return False
    state = record.source.state if isinstance(record.source, Run) else ""
    return chosen.result in ("", record.result, state, FAILED * record.has_failed)
