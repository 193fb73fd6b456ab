"""Giving an event its time on one site of a spread, or a local time."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import StoreFailure
from cronloupe_core.model.cron.edits import ChangeEvent
from cronloupe_core.model.cron.event import PAUSE_SHIFT
from cronloupe_core.model.cron.local_time import LocalTime
from cronloupe_core.model.result import Result
from cronloupe_core.store.local_times import forget_local_times, note_local_time
from cronloupe_core.writing.operation import Operation

if TYPE_CHECKING:
    from cronloupe_core.writing.writer import Writer


@dataclass(frozen=True)
class MoveEvent(Operation):
    """With a `local_zone`, Health offers to put the event back after a clock change there."""

    edit: ChangeEvent
    local_zone: str = ""

    def perform(self, writer: Writer) -> Result:
        result = writer.edit(self.edit)
        event = next(iter(result.change.added), self.edit.event)
        if not writer.is_preview:
            site, time = writer.reader.journal.site, event.time - PAUSE_SHIFT * event.paused
            with suppress(StoreFailure):  # The event has moved, whether or not this can be noted.
                if self.local_zone and event.schedule:
                    note_local_time(site, LocalTime(*event.family, time, self.local_zone))
                else:
                    forget_local_times(site, *event.family)
        return result
