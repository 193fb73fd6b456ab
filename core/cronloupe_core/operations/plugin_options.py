"""Changing what WP Crontrol keeps in options: paused hooks and custom schedules."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from cronloupe_core.model.cron.schedules import Schedule
from cronloupe_core.model.crontrol.custom_schedules import schedule_addition, schedule_deletion
from cronloupe_core.model.crontrol.facts import Pause
from cronloupe_core.model.crontrol.plugin_options import hook_pause
from cronloupe_core.model.options import RowChanges
from cronloupe_core.model.result import Result
from cronloupe_core.writing.operation import Operation

if TYPE_CHECKING:
    from cronloupe_core.writing.writer import Writer


@dataclass(frozen=True)
class PauseHooks(Operation):
    hooks: Sequence[str]
    paused: bool = True

    def perform(self, writer: Writer) -> Result:
        change = hook_pause(writer.reader.settings, self.hooks, self.paused)
        summary = f"{'Pause' if self.paused else 'Resume'} {', '.join(self.hooks)} in WP Crontrol"
        result = writer.change_rows(RowChanges((change,)), summary)
        return replace(result, warnings=(Pause.HOOK.effect,) if self.paused else ())


@dataclass(frozen=True)
class AddSchedule(Operation):
    schedule: Schedule

    def perform(self, writer: Writer) -> Result:
        change = schedule_addition(writer.snapshot(), self.schedule)
        return writer.change_rows(RowChanges((change,)), f"Add the schedule {self.schedule.name}")


@dataclass(frozen=True)
class DeleteSchedule(Operation):
    name: str
    force: bool = False

    def perform(self, writer: Writer) -> Result:
        change = schedule_deletion(writer.snapshot(), self.name, self.force)
        return writer.change_rows(RowChanges((change,)), f"Delete the schedule {self.name}")
