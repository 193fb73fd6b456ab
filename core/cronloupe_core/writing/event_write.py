"""Sends a change of events to the store that holds them: the cron row, or Cavalcade's table."""

from collections.abc import Callable
from dataclasses import replace

from cronloupe_core.base.errors import Refused
from cronloupe_core.base.profile import Scheduler
from cronloupe_core.base.progress import Progress
from cronloupe_core.model.cron.change import Change
from cronloupe_core.model.cron.scheduler import NOTES
from cronloupe_core.model.history.journal_entry import Watch
from cronloupe_core.model.result import Outcome, WriteOptions, WriteResult
from cronloupe_core.reading.reader import SiteReader
from cronloupe_core.schedulers.cavalcade.jobs import JobTable, without_replay
from cronloupe_core.store.journal import BY_OPERATOR, Origin
from cronloupe_core.writing.argument_check import check_arguments
from cronloupe_core.writing.cron_write import CronWriter


def write_events(
    reader: SiteReader,
    plan: Callable[[], Change],
    options: WriteOptions,
    progress: Progress,
    origin: Origin = BY_OPERATOR,
) -> WriteResult:
    """Call after a refresh. `plan` works out the change for the events as last read."""
    reader.access.database.check_writable()
    if jobs := reader.source().live_jobs:
        change = plan()
        if _is_for_jobs(change, reader.source().scheduler):
            return _write_jobs(reader, jobs, change, origin)
    return CronWriter(reader, options, progress).apply(plan, origin)


def _is_for_jobs(change: Change, scheduler: Scheduler) -> bool:
    if scheduler is Scheduler.CAVALCADE:
        return True
    # With both stores listed, only a change to events of one of them has a clear meaning.
    in_table = {any(event and event.job for event in step) for step in change.steps}
    is_new = any(not before and after and not after.job for before, after in change.steps)
    if len(in_table) > 1 or is_new:
        raise Refused(NOTES[Scheduler.UNKNOWN])
    return True in in_table


def _write_jobs(reader: SiteReader, jobs: JobTable, change: Change, origin: Origin) -> WriteResult:
    """Each job has a row of its own, so there is no stale copy to lock out or wait for."""
    if change.is_empty:
        return WriteResult(change, Outcome.UNCHANGED)
    change = without_replay(change, reader.access.database.now())
    check_arguments(reader, change)
    jobs.check(change.steps)
    database, journal = reader.access.database, reader.journal
    watch = Watch(writer=database.connection_id, since=database.now())
    with journal.recording(
        change.summary, change, watch, replace(origin, rest=change.rest)
    ) as entry:
        jobs.write(change.steps)
    return WriteResult(change, Outcome.CONFIRMED, entry.id)
