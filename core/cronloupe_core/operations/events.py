"""Changing events. Most changes are an `Edit`, which `Site` takes as it is."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import Refused
from cronloupe_core.base.text import count
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.pause import ResumeEvents
from cronloupe_core.model.result import ItemResult, ItemState, Result
from cronloupe_core.model.snapshot import Snapshot
from cronloupe_core.model.transfer.plan import ImportPlan, Incoming, plan_import
from cronloupe_core.model.transfer.reading import read_events
from cronloupe_core.writing.operation import Operation

if TYPE_CHECKING:
    from cronloupe_core.writing.writer import Writer


@dataclass(frozen=True)
class Resume(Operation):
    events: Sequence[Event]

    def perform(self, writer: Writer) -> Result:
        sizes = writer.reader.journal.sizes_when_paused(self.events)
        return writer.edit(ResumeEvents(self.events, sizes))


@dataclass
class AddMissingEvents(Operation):
    """An import or a copy, for one site. What a preview has shown is what is then added."""

    source: str | Sequence[Event]  # A file's text, or another site's events.
    keep_unknown_schedules: bool = False
    _plan: ImportPlan | None = field(default=None, init=False, repr=False)

    def perform(self, writer: Writer) -> Result:
        plan = self._plan = self._plan or self._planned(writer.snapshot())
        edit = plan.edit
        if not writer.is_preview:
            return writer.edit(edit)
        refusals = {id(row): Refused(row.skipped) for row in plan.left_out}
        return replace(
            writer.result(f"Add {count(len(edit.events), 'event')}"),
            items=[_item(row, refusals.get(id(row))) for row in plan.rows],
            warnings=(f"{count(len(refusals), 'event')} cannot be added.",) if refusals else (),
        )

    def without(self, places: Collection[Hashable]) -> AddMissingEvents:
        """Leaves these events out of the plan that a preview has made."""
        assert self._plan
        rest = replace(self)
        rest._plan = ImportPlan([row for row in self._plan.rows if row.event.place not in places])
        return rest

    def _planned(self, snapshot: Snapshot) -> ImportPlan:
        source, now = self.source, snapshot.now()
        incoming = (
            read_events(source, now, snapshot.zone)
            if isinstance(source, str)
            else map(Incoming, source)
        )
        return plan_import(
            incoming,
            snapshot.readable_events(),
            snapshot.schedules,
            now,
            keep_unknown_schedules=self.keep_unknown_schedules,
        )


def _item(row: Incoming, refusal: Refused | None) -> ItemResult:
    state = ItemState.SKIPPED if row.skipped else ItemState.PLANNED
    detail = " ".join(filter(None, (row.skipped, *row.notes)))
    key = None if row.skipped else row.event.place
    return ItemResult(row.event.hook, state, detail, row.event, refusal, key)
