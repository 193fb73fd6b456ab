"""Action Scheduler's tables on one site."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo
from functools import cached_property

from cronloupe_core.access.interfaces import Among, AtLeast, PluginTables
from cronloupe_core.access.site_access import SiteAccess
from cronloupe_core.access.table_rows import batches
from cronloupe_core.base.errors import DamagedTable
from cronloupe_core.base.text import date_text, printable
from cronloupe_core.model.queue.action import FINISHED, ActionStatus, NoQueue
from cronloupe_core.model.tables import Cell, Cells, TableChange

# Versions before 3.0 kept actions as posts.
POST_TYPE = "scheduled-action"


@dataclass(frozen=True)
class Schema:
    tables: PluginTables
    actions: str
    groups: str | None
    logs: str | None

    def open_claimed(self, columns: Sequence[str]) -> list[dict[str, Cell]]:
        is_open = (ActionStatus.PENDING.value, ActionStatus.RUNNING.value)
        try:
            return self.matching(columns, claim_id=AtLeast(1), status=is_open)
        except DamagedTable:
            return []  # Health reports it, and the site's events can still be shown.

    def in_full(self, ids: Sequence[int]) -> dict[Cell, Cells]:
        self.tables.refuse_shared_ids(self.actions, "action_id", ids)
        return {row["action_id"]: row for row in self._of_actions(self.actions, ids)}

    def log_rows(self, ids: Sequence[Cell]) -> list[Cells]:
        return self._of_actions(self.logs, ids) if self.logs else []

    def _of_actions(self, name: str, ids: Sequence[Cell]) -> list[Cells]:
        columns = self.tables.columns(name)
        return [
            row
            for batch in batches(ids)
            for row in self.tables.matching(name, columns, action_id=batch)
        ]

    def matching(self, columns: Sequence[str], /, **among: Among) -> list[dict[str, Cell]]:
        return self.tables.matching(self.actions, columns, **among)

    def update(self, before: Cells, unique: Cells | None = None, **cells: Cell) -> TableChange:
        """An action that ends gives up its unique key, or the job could not be scheduled again."""
        if cells.get("status") in FINISHED and (key := self._unique_keys.get(before["action_id"])):
            before, cells = {**before, "unique_key": key}, {**cells, "unique_key": None}
        return TableChange(self.actions, "action_id", before, {**before, **cells}, unique)

    @cached_property
    def _unique_keys(self) -> dict[Cell, Cell]:
        """By action. Older versions of Action Scheduler have no such column."""
        if "unique_key" not in self.tables.columns(self.actions, fresh=False):
            return {}
        rows = self.matching(("action_id", "unique_key"), unique_key=AtLeast(""))
        return {row["action_id"]: row["unique_key"] for row in rows}

    def log(self, action_id: Cell, message: str, now: float, zone: tzinfo) -> list[TableChange]:
        line = {
            "action_id": action_id,
            "message": message,
            "log_date_gmt": date_text(now),
            "log_date_local": date_text(now, zone),
        }
        return [TableChange(self.logs, "log_id", None, line)] if self.logs else []


def queue_table(access: SiteAccess, name: str) -> str | None:
    return access.tables.find(f"{access.install.prefix}actionscheduler_{name}")


def find_schema(access: SiteAccess) -> Schema | None:
    actions, groups, logs = (queue_table(access, name) for name in ("actions", "groups", "logs"))
    return Schema(access.tables, actions, groups, logs) if actions else None


def require_schema(access: SiteAccess) -> Schema:
    if (schema := find_schema(access)) is None:
        access.database.forget_tables()  # The plugin may be newer than our connection.
        schema = find_schema(access)
    if schema is None:
        raise NoQueue(
            f"There is no table {printable(access.install.prefix)}actionscheduler_actions. "
            "Action Scheduler comes with WooCommerce and some other plugins."
        )
    return schema
