"""Cavalcade, which keeps the events of a whole network in a table and ignores the cron row."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from cronloupe_core.access.site_access import SiteAccess
from cronloupe_core.access.tables.cavalcade_jobs import JobTable, set_apart
from cronloupe_core.base.profile import Scheduler
from cronloupe_core.base.text import date_text, printable
from cronloupe_core.model.cron.arguments import args_summary
from cronloupe_core.model.cron.change import Change
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.history.run import Run
from cronloupe_core.model.locks.lock import Lock, LockState
from cronloupe_core.model.tables import Cells, TableChange
from cronloupe_core.schedulers.cron_row import StoredRow
from cronloupe_core.schedulers.event_store import EventStore, JobsChange


class CavalcadeEvents(EventStore):
    scheduler = Scheduler.CAVALCADE
    is_certain = True

    def __init__(self, access: SiteAccess, jobs: JobTable) -> None:
        self._access, self._jobs = access, jobs

    def listed(self) -> tuple[Event, ...]:
        return self._jobs.events

    def editable(self) -> tuple[Event, ...]:
        return self.listed()

    def for_jobs(self, change: Change) -> JobsChange | None:
        return JobsChange(self._jobs, without_replay(change, self._access.database.now()))

    def own_runner(self) -> str:
        return "It is due now. Cavalcade's runner starts it, and History shows how it ended."

    def locks(self, now: float) -> Iterable[Lock]:
        return _running_jobs(self._jobs, now)

    def logged_runs(self, after: Callable[[], int]) -> tuple[list[Run], int]:
        return self._jobs.logged_runs(after())


class UnclearEvents(CavalcadeEvents):
    """The table and the row both hold events, and nothing shows which is in use."""

    scheduler = Scheduler.UNKNOWN
    is_certain = False

    def __init__(self, access: SiteAccess, jobs: JobTable, row: StoredRow) -> None:
        super().__init__(access, jobs)
        self._row = row
        self._merged: tuple[object, object, tuple[Event, ...]] = (None, None, ())

    def listed(self) -> tuple[Event, ...]:
        row, jobs = self._row.events, self._jobs.events
        if self._merged[0] is not row or self._merged[1] is not jobs:
            taken = {event.place for event in row}
            apart = (set_apart(job) if job.place in taken else job for job in jobs)
            self._merged = (row, jobs, tuple(sorted((*row, *apart), key=lambda event: event.time)))
        return self._merged[2]

    def editable(self) -> tuple[Event, ...]:
        self._row.parsed()
        return self.listed()

    def cron_row(self) -> StoredRow:
        return self._row

    def row_error(self) -> str | None:
        return self._row.error

    def for_jobs(self, change: Change) -> JobsChange | None:
        """Only a change to events of one of the two has a clear meaning."""
        in_table = {any(event and event.job for event in step) for step in change.steps}
        is_new = any(not before and after and not after.job for before, after in change.steps)
        if len(in_table) > 1 or is_new:
            raise self._refusal()
        return super().for_jobs(change) if True in in_table else None

    def own_runner(self) -> str:
        raise self._refusal()


def _running_jobs(jobs: JobTable, now: float) -> Iterator[Lock]:
    """A running job is a lock: nothing starts it again, even when its runner has died."""
    for event in jobs.running:
        cells: Cells = {"id": event.job, "nextrun": date_text(event.time)}
        waiting = {"status": "waiting", "nextrun": date_text(last_missed_time(event, now))}
        yield Lock(
            f"cavalcade_job_{event.job}",
            LockState.UNKNOWN,
            "Cavalcade",
            f"Every later run of {printable(event.hook)}",
            "Cavalcade stores no start time and has no timeout, so its runner may be alive or not.",
            "Sets the job to waiting, so that it runs again. If it is alive, it then runs twice.",
            table_release=(
                TableChange(jobs.name, "id", {**cells, "status": "running"}, {**cells, **waiting}),
            ),
            details=(("Hook", event.hook), ("Arguments", args_summary(event.args))),
            raw_sql=True,
        )


def last_missed_time(job: Event, now: float) -> int:
    """Cavalcade never skips ahead, so from an older time it would replay every missed run."""
    missed = int(now - job.time) // job.interval if job.schedule and job.interval else 0
    return job.time + max(missed, 0) * (job.interval or 0)


def without_replay(change: Change, now: float) -> Change:
    steps = [
        (before, after and after._replace(time=last_missed_time(after, now)))
        for before, after in change.steps
    ]
    if steps == list(change.steps):
        return change
    note = "An overdue recurring job runs once, not once for each run that it has missed."
    return replace(change, steps=steps, notes=(*change.notes, note))
