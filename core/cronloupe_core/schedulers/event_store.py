"""The one interface to where a site's events live. Nothing above it asks which kind it has."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from cronloupe_core.access.tables.cavalcade_jobs import JobTable
from cronloupe_core.base.errors import Refused
from cronloupe_core.base.profile import Scheduler
from cronloupe_core.model.cron.change import Change
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.scheduler import NOTES
from cronloupe_core.model.history.run import Run
from cronloupe_core.model.locks.lock import Lock
from cronloupe_core.schedulers.cron_row import StoredRow


@dataclass(frozen=True)
class JobsChange:
    """A change to events that each have a row of their own, of which PHP keeps no copy."""

    table: JobTable
    change: Change


class EventStore:
    """This base stands for an unsupported scheduler: it lists nothing, and refuses the rest."""

    scheduler = Scheduler.CRON_CONTROL
    is_certain = False  # If not, the site's PHP is worth asking.

    def listed(self) -> tuple[Event, ...]:
        return ()

    def editable(self) -> tuple[Event, ...]:
        """Raises where the events cannot be known."""
        raise self._refusal()

    def cron_row(self) -> StoredRow:
        """Raises where WordPress does not use the row."""
        raise self._refusal()

    def row_error(self) -> str | None:
        return None

    def for_jobs(self, change: Change) -> JobsChange | None:
        """None for a change to the cron row."""
        raise self._refusal()

    def own_runner(self) -> str:
        """What fires an event once it is due. Empty where that is WP-Cron, which we can start."""
        raise self._refusal()

    def locks(self, now: float) -> Iterable[Lock]:
        return ()

    def logged_runs(self, after: Callable[[], int]) -> tuple[list[Run], int]:
        """From the scheduler's own log: its lines past the id `after`, and the id to go on from."""
        return [], 0

    def _refusal(self) -> Refused:
        return Refused(NOTES[self.scheduler])


class WpCronEvents(EventStore):
    scheduler = Scheduler.WP_CRON
    is_certain = True

    def __init__(self, row: StoredRow) -> None:
        self._row = row

    def listed(self) -> tuple[Event, ...]:
        return self._row.events

    def editable(self) -> tuple[Event, ...]:
        return self._row.parsed().events

    def cron_row(self) -> StoredRow:
        return self._row

    def row_error(self) -> str | None:
        return self._row.error

    def for_jobs(self, change: Change) -> JobsChange | None:
        return None

    def own_runner(self) -> str:
        return ""
