"""Action Scheduler's tables on one site."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from functools import cached_property

from sqlalchemy import column

from cronloupe_core.access.database import Database
from cronloupe_core.access.site_access import SiteAccess
from cronloupe_core.access.table_rows import (
    batches,
    column_names,
    find_table,
    matching_rows,
    read_cells,
    refuse_shared_ids,
)
from cronloupe_core.access.table_shape import table_shape
from cronloupe_core.base.text import date_text
from cronloupe_core.model.queue.action import FINISHED, ActionStatus
from cronloupe_core.model.tables import Cell, Cells, TableChange


@dataclass(frozen=True)
class Schema:
    database: Database
    actions: str
    groups: str | None
    logs: str | None

    def open_claimed(self, columns: Sequence[str]) -> list[dict[str, Cell]]:
        is_open = column("status").in_((ActionStatus.PENDING.value, ActionStatus.RUNNING.value))
        return read_cells(self.database, self.actions, columns, column("claim_id") > 0, is_open)

    def in_full(self, ids: Sequence[int]) -> dict[Cell, Cells]:
        refuse_shared_ids(self.database, self.actions, "action_id", ids)
        return {row["action_id"]: row for row in self._of_actions(self.actions, ids)}

    def log_rows(self, ids: Sequence[Cell]) -> list[Cells]:
        return self._of_actions(self.logs, ids) if self.logs else []

    def _of_actions(self, name: str, ids: Sequence[Cell]) -> list[Cells]:
        columns = column_names(self.database, name)
        return [
            row
            for batch in batches(ids)
            for row in matching_rows(self.database, name, columns, action_id=batch)
        ]

    def matching(
        self, columns: Sequence[str], /, **among: Collection[Cell]
    ) -> list[dict[str, Cell]]:
        return matching_rows(self.database, self.actions, columns, **among)

    def update(self, before: Cells, unique: Cells | None = None, **cells: Cell) -> TableChange:
        """An action that ends gives up its unique key, or the job could not be scheduled again."""
        if cells.get("status") in FINISHED and (key := self._unique_keys.get(before["action_id"])):
            before, cells = {**before, "unique_key": key}, {**cells, "unique_key": None}
            unique = unique or {"unique_key": key}
        return TableChange(self.actions, "action_id", before, {**before, **cells}, unique)

    @cached_property
    def _unique_keys(self) -> dict[Cell, Cell]:
        """By action. Older versions of Action Scheduler have no such column."""
        if "unique_key" not in table_shape(self.database, self.actions).columns:
            return {}
        has_key = column("unique_key").is_not(None)
        rows = read_cells(self.database, self.actions, ("action_id", "unique_key"), has_key)
        return {row["action_id"]: row["unique_key"] for row in rows}

    def log(self, action_id: Cell, message: str, now: float, zone: tzinfo) -> list[TableChange]:
        line = {
            "action_id": action_id,
            "message": message,
            "log_date_gmt": date_text(now),
            "log_date_local": date_text(now, zone),
        }
        return [TableChange(self.logs, "log_id", None, line)] if self.logs else []


def find_schema(access: SiteAccess) -> Schema | None:
    actions, groups, logs = (
        find_table(access.database, f"{access.install.prefix}actionscheduler_{name}")
        for name in ("actions", "groups", "logs")
    )
    return Schema(access.database, actions, groups, logs) if actions else None
