"""Running exactly the chosen events with the site's own PHP, under the cron lock."""

from collections.abc import Sequence
from dataclasses import replace

from cronloupe_core.access.bridge.jobs import Ending, Job, JobResult, run_events
from cronloupe_core.access.bridge.script import Bridge
from cronloupe_core.base.errors import CronloupeError, Refused
from cronloupe_core.base.text import to_text
from cronloupe_core.model.cron.change import Change, Lookup
from cronloupe_core.model.cron.edits import described
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.make_due import find_again
from cronloupe_core.model.cron.timed_pause import is_paused
from cronloupe_core.model.result import ItemResult, ItemState
from cronloupe_core.operations.run.items import gone, run_item
from cronloupe_core.writing.cron_write import LockedRow
from cronloupe_core.writing.writer import Writer

_CANCELLED = "The run was cancelled before its turn."
_MAY_HAVE_STARTED = "The site stopped answering, so it is not known whether it has started."
_LOCK_UNSEEN = (
    "The site's PHP does not see the cron lock that was taken for it, so nothing was run. If the"
    " profile says that the site has no object cache, take that back. Otherwise give the PHP"
    " command the web server's environment and extensions, so that both use the same cache."
)
_OUTCOMES = {
    Ending.RETURNED: (ItemState.RAN, ""),
    Ending.EXITED: (ItemState.RAN, "It ended PHP with exit or die, which cuts a cron run short."),
    Ending.FAILED: (ItemState.FAILED, ""),
    Ending.STOPPED: (ItemState.FAILED, "It was stopped before it finished."),
    Ending.LOST: (ItemState.RUNNING, "It started, and was not seen to end."),
}


def run_over_bridge(
    writer: Writer, bridge: Bridge, events: Sequence[Event], advance: bool
) -> list[ItemResult]:
    runs: dict[Event, ItemResult] = {}
    why_not = _CANCELLED
    try:
        # After a minute WordPress may take the lock from us. Then we wait, and take it again.
        while (waiting := [e for e in events if e not in runs]) and not writer.progress.cancelled:
            with writer.cron_lock(is_for_run=True) as locked:
                if not _run_while_locked(locked, bridge, waiting, advance, runs):
                    why_not = "The job before it may still be running."
                    break
    except CronloupeError as error:
        if not runs:
            raise
        why_not = str(error)
    if writer.progress.cancelled:
        why_not = _CANCELLED
    return [runs.get(event) or run_item(event, ItemState.NOT_RUN, why_not) for event in events]


def _run_while_locked(
    locked: LockedRow,
    bridge: Bridge,
    waiting: Sequence[Event],
    advance: bool,
    runs: dict[Event, ItemResult],
) -> bool:
    """Adds to `runs`, and returns whether it is safe to go on."""
    reader, lock = locked.reader, locked.lock.value
    lookup, now = Lookup(reader.row.parsed().events), reader.access.database.now()
    listed_as: dict[Event, Event] = {}
    for listed in waiting:
        event = find_again(listed, lookup, now)
        if not event or listed_as.setdefault(event, listed) != listed:
            runs[listed] = gone(listed)
    jobs = [
        Job(event, event.is_due(now) or (advance and not is_paused(event, now)))
        for event in listed_as
    ]

    known = len(runs)
    results = run_events(bridge, jobs, to_text(lock) if lock else None, locked.progress)
    for result, listed in zip(results, listed_as.values(), strict=False):
        runs[listed] = _event_run(listed, result)
        if result.ending is Ending.LOST:
            locked.lock.hand_over()
            _note_unseen(
                locked, {e: shown for e, shown in listed_as.items() if shown not in runs}, runs
            )
            return False
    if jobs and len(runs) == known and not locked.progress.cancelled:
        raise Refused(_LOCK_UNSEEN)
    if advance:
        ran = [e for e, listed in listed_as.items() if listed in runs and not runs[listed].was_gone]
        _keep_used_up(locked, [e for e in ran if not (e.schedule or e.is_due(now))])
    return True


def _note_unseen(
    locked: LockedRow, unreported: dict[Event, Event], runs: dict[Event, ItemResult]
) -> None:
    """Jobs can share a request whose reply was lost. One that has left its place has started."""
    if not (unreported and locked.reader.access.profile.wordpress_user):
        return
    try:
        locked.reader.row.reload()
        lookup = Lookup(locked.reader.row.parsed().events)
        for event, listed in unreported.items():
            if not lookup.at(event):
                runs[listed] = _event_run(listed, JobResult(Ending.LOST))
    except CronloupeError:
        for listed in unreported.values():
            runs[listed] = run_item(listed, ItemState.RUNNING, _MAY_HAVE_STARTED)


def _keep_used_up(locked: LockedRow, one_offs: Sequence[Event]) -> None:
    """A request that holds the old row would bring them back, to fire a second time."""
    if not one_offs:
        return
    locked.reader.row.reload()
    lookup = Lookup(locked.reader.row.parsed().events)
    # A job can schedule itself again for the same time.
    if used_up := [event for event in one_offs if not lookup.at(event)]:
        locked.confirm(Change([(event, None) for event in used_up], f"Run {described(used_up)}"))


def _event_run(event: Event, result: JobResult) -> ItemResult:
    if result.ending is Ending.MISSING:
        return gone(event)
    state, detail = _OUTCOMES[result.ending]
    if not result.has_callback:
        detail = "The hook has no callback, so nothing was done."
    causes = [str(result.cause)] if result.cause else []
    detail = " ".join(filter(None, [detail, *causes, result.request_failure]))
    return replace(
        run_item(event, state, detail, result.seconds),
        output=result.output,
        peak_memory=result.peak_memory,
        php_errors=(*map(str, result.warnings), *causes),
        evidence=result.evidence,
        have_requests_failed=bool(result.request_failure),
    )
