"""Choosing how to run events on a site, and running them."""

from collections.abc import Sequence
from functools import partial

from cronloupe_core.base.errors import Refused
from cronloupe_core.base.profile import Scheduler
from cronloupe_core.base.progress import Progress
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.make_due import GONE, MakeDue, check_runnable, ready
from cronloupe_core.model.cron.scheduler import NOTES
from cronloupe_core.model.result import WriteOptions
from cronloupe_core.model.runs import EventRun, Route, RunPlan, RunReport, RunState
from cronloupe_core.reading.reader import SiteReader
from cronloupe_core.writing.cron_write import CronWriter, preview
from cronloupe_core.writing.event_write import write_events

_DEMO = "The demo has no PHP behind it, so nothing fires."
_CAVALCADE = "It is due now. Cavalcade's runner starts it, and History shows how it ended."


def plan_run(reader: SiteReader, events: Sequence[Event]) -> RunPlan:
    check_runnable(events)
    reader.refresh()
    route = _route(reader)
    if route is not Route.HTTP:
        return RunPlan(route)
    chosen = {event.place for event in events}
    due = ready(reader.row().events, reader.access.database.now())
    return RunPlan(route, tuple(event for event in due if event.place not in chosen))


def run(
    reader: SiteReader,
    events: Sequence[Event],
    advance: bool,
    options: WriteOptions,
    progress: Progress,
) -> RunReport:
    check_runnable(events)
    reader.refresh()
    route = _route(reader)
    if not events:
        return RunReport((), route)
    if route is Route.QUEUE:
        edit = MakeDue(events, advance)
        write_events(reader, partial(preview, reader, edit), options, progress)
        why = _DEMO if reader.access.profile.demo else _CAVALCADE
        return RunReport(tuple(_queued(event, edit, why) for event in events), route)
    writer = CronWriter(reader, options, progress)
    if route is Route.BRIDGE and (bridge := reader.access.bridge):
        from cronloupe_core.operations.run.over_bridge import run_over_bridge

        return RunReport(tuple(run_over_bridge(writer, bridge, events, advance)), route)
    from cronloupe_core.operations.run.over_http import run_over_http

    return RunReport(tuple(run_over_http(writer, events, advance)), route)


def _route(reader: SiteReader) -> Route:
    scheduler = reader.source().scheduler
    if reader.access.profile.demo or scheduler is Scheduler.CAVALCADE:
        return Route.QUEUE
    if scheduler is not Scheduler.WP_CRON:
        raise Refused(NOTES[scheduler])
    if reader.row().events and not reader.row().has_version:
        raise Refused(
            "The cron row has lost its version, and WordPress would scramble every event in it. "
            "Repair the row first."
        )
    bridge = reader.access.bridge
    if bridge:
        reader.access.caches.find()  # Every run needs this, and it shows whether PHP is there.
    return Route.BRIDGE if bridge and not bridge.is_missing() else Route.HTTP


def _queued(event: Event, edit: MakeDue, why: str) -> EventRun:
    if event in edit.firing:
        return EventRun(event, RunState.QUEUED, why)
    return EventRun(event, RunState.NOT_RUN, GONE)
