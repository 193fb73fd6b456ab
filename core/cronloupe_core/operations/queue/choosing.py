"""Finding the actions that a change is for, by id or by a filter."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import InvalidInput, Refused
from cronloupe_core.base.text import count, date_text, printable
from cronloupe_core.model.queue.action import PAST_DUE, ActionFilter, ActionStatus
from cronloupe_core.model.queue.plugins import with_plugin_hooks
from cronloupe_core.model.result import ItemResult, ItemState
from cronloupe_core.model.tables import Cells, TableChange

if TYPE_CHECKING:
    from cronloupe_core.access.queue.schema import Schema
    from cronloupe_core.writing.writer import Writer

# In one entry of the journal, which keeps each in full to undo it.
MAX_ACTIONS = 20_000
DATES = ("scheduled_date_gmt", "scheduled_date_local")
_MOST_PREVIEWED = 500
_PENDING = ActionStatus.PENDING.value
_WAYS_OUT: dict[str, str] = {
    ActionStatus.RUNNING: "If its runner has died, release its claim among the locks. ",
    ActionStatus.FAILED: "Retry puts it back in the queue. ",
}


@dataclass(frozen=True)
class ChosenActions:
    """Actions in full, with what a change to them needs."""

    rows: list[Cells]
    schema: Schema
    now: float
    zone: tzinfo

    @property
    def named(self) -> str:
        if len(self.rows) != 1:
            return count(len(self.rows), "action")
        return f"action {self.rows[0]['action_id']} ({printable(str(self.rows[0]['hook']))})"

    @property
    def due_now(self) -> dict[str, str]:
        return dict(zip(DATES, (date_text(self.now), date_text(self.now, self.zone)), strict=True))

    def log(self, row: Cells, message: str) -> list[TableChange]:
        return self.schema.log(row["action_id"], message, self.now, self.zone)


def planned(writer: Writer, ids: Sequence[int]) -> list[ItemResult]:
    """Returns the first actions as items of a preview, and none outside a preview."""
    first = ids[:_MOST_PREVIEWED] if writer.is_preview else []
    found = writer.access.queue().by_id(first) if first else {}
    return [
        ItemResult(
            f"action {a.id} ({a.hook})",
            ItemState.PLANNED,
            f"{a.recurrence} {a.args_summary()[:80]}".strip(),
            key=a.id,
        )
        for a in filter(None, map(found.get, first))
    ]


def matching(
    writer: Writer, wanted: ActionFilter, allowed: Sequence[str], done: str, usual: str = ""
) -> tuple[list[int], tuple[str, ...]]:
    """Ids, the oldest first, and a note on those that only a filter with a status would take."""
    queue = writer.access.queue()
    if (_PENDING if wanted.status == PAST_DUE else wanted.status) not in ("", *allowed):
        raise InvalidInput(
            f"Only {' or '.join(allowed)} actions can be {done}, not {wanted.status} ones. "
            f"{_WAYS_OUT.get(wanted.status, '')}Nothing was changed."
        )
    writer.progress.step("Finding the actions")
    spared = wanted.spared
    wanted = with_plugin_hooks(replace(wanted, spared=frozenset()), queue, writer.reader.owners)
    found = queue.ids(replace(wanted, status=wanted.status or usual), allowed)
    ids = [each for each in found if each not in spared]
    if wanted.status or not usual:
        return ids, ()
    other = allowed[-1]
    left = queue.count(replace(wanted, status=str(other))) - len(found) * (other == _PENDING)
    what = count(left, "future action" if other == _PENDING else f"{other} action")
    return ids, (f"Left out: {what}. To include them, filter by the status {other}.",) * (left > 0)


def choose(writer: Writer, ids: Sequence[int], allowed: Sequence[str], done: str) -> ChosenActions:
    wanted = list(dict.fromkeys(ids))
    if len(wanted) > MAX_ACTIONS:
        raise InvalidInput(f"The limit is {MAX_ACTIONS:,} actions by id. Use a filter instead.")
    zone, schema = writer.reader.settings.zone, writer.access.queue().schema
    found = schema.in_full(wanted)
    for number in wanted:
        if (row := found.get(str(number))) is None:
            raise InvalidInput(f"There is no action {number}. Nothing was changed.")
        if (status := str(row["status"])) not in allowed:
            raise Refused(
                f"Action {number} is {printable(status)}, and only {' or '.join(allowed)} "
                f"actions can be {done}. {_WAYS_OUT.get(status, '')}Nothing was changed."
            )
    return ChosenActions([found[str(number)] for number in wanted], schema, writer.now(), zone)
