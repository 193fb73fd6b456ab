"""Finds out which store holds a site's events."""

from cronloupe_core.access.site_access import SiteAccess
from cronloupe_core.access.tables.cavalcade_jobs import JobTable
from cronloupe_core.access.tables.cron_control import first_pending_time
from cronloupe_core.base.profile import Scheduler
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.scheduler import has_moved_on, in_use
from cronloupe_core.model.site_code import SiteCode
from cronloupe_core.schedulers.cavalcade import CavalcadeEvents, UnclearEvents
from cronloupe_core.schedulers.cron_row import StoredRow
from cronloupe_core.schedulers.event_store import EventStore, WpCronEvents


class StoreFinder:
    """Costs no query on a site that has no other scheduler's table."""

    def __init__(self, access: SiteAccess, row: StoredRow) -> None:
        self._access, self._row = access, row
        self._jobs: JobTable | None = None
        self._stores = {Scheduler.WP_CRON: WpCronEvents(row), Scheduler.CRON_CONTROL: EventStore()}

    def find(self, code: SiteCode | None) -> EventStore:
        """The user's word comes first, then the site's PHP, then the evidence in the database."""
        known = self._access.profile.scheduler or (code.scheduler if code else Scheduler.UNKNOWN)
        jobs = self._cavalcade_jobs() if known in (Scheduler.UNKNOWN, Scheduler.CAVALCADE) else ()
        return self._stores.get(known or self._by_evidence(jobs), self._stores[Scheduler.WP_CRON])

    def _cavalcade_jobs(self) -> tuple[Event, ...]:
        if not self._jobs and (name := self._access.tables.shared("cavalcade_jobs")):
            self._jobs = jobs = JobTable(self._access.tables, name)
            self._stores[Scheduler.CAVALCADE] = CavalcadeEvents(self._access, jobs)
            self._stores[Scheduler.UNKNOWN] = UnclearEvents(self._access, jobs, self._row)
        if self._jobs:
            self._jobs.refresh()
        return self._jobs.events if self._jobs else ()

    def _by_evidence(self, jobs: tuple[Event, ...]) -> Scheduler:
        row, now = self._row.events, self._access.database.now()
        stopped = first_pending_time(self._access.tables)
        if stopped is not None and not (stopped and has_moved_on(row, stopped, now)):
            return Scheduler.CRON_CONTROL
        return in_use(row, jobs, now)
