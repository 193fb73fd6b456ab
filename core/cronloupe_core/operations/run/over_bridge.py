"""Running exactly the chosen events with the site's own PHP, under the cron lock."""

from collections.abc import Sequence

from cronloupe_core.access.bridge.jobs import Ending, Job, JobResult, run_events
from cronloupe_core.access.bridge.script import Bridge
from cronloupe_core.base.errors import CronloupeError, Refused
from cronloupe_core.base.text import to_text
from cronloupe_core.model.cron.change import Change, Lookup
from cronloupe_core.model.cron.edits import described
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.make_due import GONE, find_again
from cronloupe_core.model.runs import EventRun, RunState
from cronloupe_core.writing.cron_write import CronWriter

_CANCELLED = "The run was cancelled before its turn."
_LOCK_UNSEEN = (
    "The site's PHP does not see the cron lock that was taken for it, so nothing was run. If the"
    " profile says that the site has no object cache, take that back. Otherwise give the PHP"
    " command the web server's environment and extensions, so that both use the same cache."
)
_OUTCOMES = {
    Ending.RETURNED: (RunState.RAN, ""),
    Ending.EXITED: (RunState.FAILED, "It ended PHP with exit or die, which cuts a cron run short."),
    Ending.FAILED: (RunState.FAILED, ""),
    Ending.STOPPED: (RunState.FAILED, "It was stopped before it finished."),
    Ending.LOST: (RunState.RUNNING, "It started, and was not seen to end."),
    Ending.MISSING: (RunState.NOT_RUN, GONE),
}


def run_over_bridge(
    writer: CronWriter, bridge: Bridge, events: Sequence[Event], advance: bool
) -> list[EventRun]:
    runs: dict[Event, EventRun] = {}
    why_not = _CANCELLED
    try:
        # After a minute WordPress may take the lock from us. Then we wait, and take it again.
        while (waiting := [e for e in events if e not in runs]) and not writer.progress.cancelled:
            with writer.locked(under_hold=False):
                if not _run_while_locked(writer, bridge, waiting, advance, runs):
                    why_not = "The job before it may still be running."
                    break
    except CronloupeError as error:
        if not runs:
            raise
        why_not = _CANCELLED if writer.progress.cancelled else str(error)
    if writer.progress.cancelled:
        why_not = _CANCELLED
    return [runs.get(event) or EventRun(event, RunState.NOT_RUN, why_not) for event in events]


def _run_while_locked(
    writer: CronWriter,
    bridge: Bridge,
    waiting: Sequence[Event],
    advance: bool,
    runs: dict[Event, EventRun],
) -> bool:
    """Adds to `runs`, and returns whether it is safe to go on."""
    reader, lock = writer.reader, writer.lock.value
    reader.read_cron()
    lookup, now = Lookup(reader.row().events), reader.access.database.now()
    listed_as: dict[Event, Event] = {}
    for listed in waiting:
        event = find_again(listed, lookup, now)
        if not event or listed_as.setdefault(event, listed) != listed:
            runs[listed] = EventRun(listed, RunState.NOT_RUN, GONE)
    jobs = [Job(event, event.is_due(now) or (advance and not event.paused)) for event in listed_as]

    known = len(runs)
    results = run_events(bridge, jobs, to_text(lock) if lock else None, writer.progress)
    for result, listed in zip(results, listed_as.values(), strict=False):
        runs[listed] = _event_run(listed, result)
        if result.ending is Ending.LOST:
            writer.lock.hand_over()
            return False
    if jobs and len(runs) == known and not writer.progress.cancelled:
        raise Refused(_LOCK_UNSEEN)
    if advance:
        ran = [
            e for e, listed in listed_as.items() if listed in runs and runs[listed].detail != GONE
        ]
        _keep_used_up(writer, [e for e in ran if not (e.schedule or e.is_due(now))])
    return True


def _keep_used_up(writer: CronWriter, one_offs: Sequence[Event]) -> None:
    """A request that holds the old row would bring them back, to fire a second time."""
    if not one_offs:
        return
    writer.reader.read_cron()
    lookup = Lookup(writer.reader.row().events)
    # A job can schedule itself again for the same time.
    if gone := [event for event in one_offs if not lookup.at(event)]:
        writer.guard(Change([(event, None) for event in gone], f"Run {described(gone)}"))


def _event_run(event: Event, result: JobResult) -> EventRun:
    state, detail = _OUTCOMES[result.ending]
    if state is RunState.NOT_RUN:
        return EventRun(event, state, detail)
    causes = [str(result.cause)] if result.cause else []
    return EventRun(
        event,
        state,
        " ".join(filter(None, [detail, *causes])),
        result.seconds,
        result.output,
        result.peak_memory,
        (*map(str, result.warnings), *causes),
    )
