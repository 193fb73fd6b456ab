"""Making one site like another in one respect."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import Refused
from cronloupe_core.base.text import printable
from cronloupe_core.model.cron.edits import Batch, ChangeEvent
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.pause import PauseEvents
from cronloupe_core.model.cron.schedules import Schedule, next_time
from cronloupe_core.model.crontrol.plugin_options import changed_members
from cronloupe_core.model.differences import DifferenceKind, SiteDifference
from cronloupe_core.model.options import RowChanges
from cronloupe_core.model.result import Result
from cronloupe_core.model.settings import OWN_SCHEDULES_OPTION, SCHEDULES_OPTION
from cronloupe_core.model.transfer.plan import Incoming, plan_import
from cronloupe_core.operations.events import Resume
from cronloupe_core.operations.plugin_options import AddSchedule, PauseHooks
from cronloupe_core.writing.operation import Operation

if TYPE_CHECKING:
    from cronloupe_core.writing.writer import Writer


@dataclass(frozen=True)
class CopyDifference(Operation):
    """Copies from the side `source` of the difference, 0 or 1. Apply it to the other site."""

    difference: SiteDifference
    source: int

    def perform(self, writer: Writer) -> Result:
        kind, name, sides = self.difference.kind, self.difference.name, self.difference.sides
        wanted, own = sides[self.source], sides[1 - self.source]
        if not wanted.can_copy:
            raise Refused(
                f"'{printable(name)}' cannot be copied as it is ({wanted.text}): a copy deletes"
                " nothing, and leaves damaged, repeated and parked events alone."
            )
        if wanted.schedule:
            return _copy_schedule(writer, wanted.schedule)
        if not wanted.event:
            return PauseHooks([name], wanted.is_paused).perform(writer)
        if not own.event:
            return _add_event(writer, wanted.event)
        if kind is DifferenceKind.EVENT:
            return writer.edit(ChangeEvent(own.event, schedule=wanted.event.schedule))
        if wanted.is_paused:
            return writer.edit(PauseEvents([own.event], wanted.until))
        return Resume([own.event]).perform(writer)


def _add_event(writer: Writer, event: Event) -> Result:
    snapshot = writer.snapshot()
    now = snapshot.now()
    # What is overdue on a quiet copy must not fire at once on the live site.
    if event.is_due(now) and event.interval and event.interval > 0:
        event = event._replace(time=next_time(event.time, event.interval, now))
    plan = plan_import([Incoming(event)], snapshot.readable_events(), snapshot.schedules, now)
    name = printable(event.hook)
    for row in plan.left_out:
        raise Refused(f"'{name}' was not copied. {row.skipped} Copy the schedule first.")
    result = writer.edit(Batch([plan.edit], f"Add {name}"))
    return replace(result, warnings=plan.rows[0].notes)


def _copy_schedule(writer: Writer, schedule: Schedule) -> Result:
    settings, name = writer.reader.settings, schedule.name
    is_active = any(each.name == name for each in settings.schedules())
    for option in (OWN_SCHEDULES_OPTION, SCHEDULES_OPTION):
        if is_active and name in settings.array(option):
            fields = {"interval": schedule.interval, "display": schedule.display}
            change = changed_members(settings, option, {name: fields})
            return writer.change_rows(RowChanges((change,)), f"Change the schedule {name}")
    return AddSchedule(schedule).perform(writer)
