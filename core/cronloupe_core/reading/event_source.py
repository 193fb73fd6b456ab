"""Finds a site's events: in its cron row, or in the table of a plugin that has replaced it."""

from typing import Any

from sqlalchemy import column, func, select, table

from cronloupe_core.access.site_access import SiteAccess
from cronloupe_core.access.table_rows import find_table
from cronloupe_core.base.errors import CronloupeError, Unreachable
from cronloupe_core.base.profile import Scheduler
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.scheduler import has_moved_on, in_use
from cronloupe_core.model.site_code import SiteCode
from cronloupe_core.schedulers.cavalcade.jobs import JobTable, open_jobs, set_apart

_Events = tuple[Event, ...]


class EventSource:
    """Costs no query on a site that has none of those tables."""

    def __init__(self, access: SiteAccess) -> None:
        self._access = access
        self.scheduler = Scheduler.WP_CRON
        self.jobs: JobTable | None = None
        self._both: tuple[_Events, _Events, _Events] = ((), (), ())

    def refresh(self, row: _Events, code: SiteCode | None) -> None:
        """The user's word comes first, then the site's PHP, then the evidence in the database."""
        known = self._access.profile.scheduler or (code.scheduler if code else Scheduler.UNKNOWN)
        if known in (Scheduler.UNKNOWN, Scheduler.CAVALCADE):
            self.jobs = self.jobs or open_jobs(self._access.options)
            if self.jobs:
                self.jobs.refresh()
        if known is Scheduler.CAVALCADE and not self.jobs:
            known = Scheduler.WP_CRON
        if known is Scheduler.UNKNOWN and self._cron_control_is_live(row):
            known = Scheduler.CRON_CONTROL
        if known is Scheduler.UNKNOWN:
            known = in_use(row, self.jobs.events if self.jobs else (), self._access.database.now())
        self.scheduler = known

    @property
    def live_jobs(self) -> JobTable | None:
        return self.jobs if self.scheduler in (Scheduler.CAVALCADE, Scheduler.UNKNOWN) else None

    def events(self, row: _Events) -> _Events:
        if not self.live_jobs:
            return row if self.scheduler is Scheduler.WP_CRON else ()
        jobs = self.live_jobs.events
        if self.scheduler is Scheduler.CAVALCADE:
            return jobs
        if self._both[0] is not row or self._both[1] is not jobs:
            taken = {event.place for event in row}
            apart = (set_apart(job) if job.place in taken else job for job in jobs)
            self._both = (row, jobs, tuple(sorted((*row, *apart), key=lambda event: event.time)))
        return self._both[2]

    def _cron_control_is_live(self, row: _Events) -> bool:
        database = self._access.database
        if not (
            name := find_table(database, f"{self._access.install.prefix}a8c_cron_control_jobs")
        ):
            return False
        first: Any = select(func.min(column("timestamp"))).select_from(table(name))
        try:
            stopped = database.rows(first.where(column("status") == "pending"))[0][0]
        except Unreachable:
            raise
        except CronloupeError:  # Whatever its columns are, the row must not be trusted.
            return True
        return not (stopped and has_moved_on(row, stopped, database.now()))
