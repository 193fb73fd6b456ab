"""Action Scheduler's tables on one site."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo
from functools import cached_property, partial

from cronloupe_core.access.tables.reads import Condition, among, at_least, equals, lookup
from cronloupe_core.access.tables.tables import Tables, batches
from cronloupe_core.base.errors import DamagedTable
from cronloupe_core.base.text import date_text, printable
from cronloupe_core.base.together import together
from cronloupe_core.model.queue.action import FINISHED, ActionStatus, NoQueue
from cronloupe_core.model.tables import Cell, Cells, TableChange

# Versions before 3.0 kept actions as posts.
POST_TYPE = "scheduled-action"
DATE, TRIED = "scheduled_date_gmt", "last_attempt_gmt"
# Earlier dates, such as one of all zeros, stand for "not set".
FIRST_DATE = "1971-01-01 00:00:00"
# What every version since 3.0 uses. The first column is the key.
COLUMNS = {
    "actions": "action_id hook status scheduled_date_gmt args schedule group_id attempts "
    "last_attempt_gmt claim_id",
    "claims": "claim_id date_created_gmt",
    "groups": "group_id slug",
    "logs": "log_id action_id message log_date_gmt",
}


@dataclass(frozen=True)
class Schema:
    tables: Tables
    actions: str
    groups: str | None
    logs: str | None

    def open_claimed(self, columns: Sequence[str], *where: Condition) -> list[dict[str, Cell]]:
        is_open = among("status", (ActionStatus.PENDING.value, ActionStatus.RUNNING.value))
        try:
            return self.matching(columns, at_least("claim_id", 1), is_open, *where)
        except DamagedTable:
            return []  # Health reports it, and the site's events can still be shown.

    def deleted_claims(self) -> set[Cell]:
        """The claims that open actions still name, although their own rows are gone."""
        if (claims := queue_table(self.tables, "claims")) is None:
            return set()
        lacks_row = equals(lookup("claim_id", claims, "claim_id", "claim_id"), None)
        return {row["claim_id"] for row in self.open_claimed(("claim_id",), lacks_row)}

    def in_full(self, ids: Sequence[int]) -> dict[Cell, Cells]:
        self.tables.refuse_shared_ids(self.actions, "action_id", ids)
        return {row["action_id"]: row for row in self._of_actions("actions", self.actions, ids)}

    def log_rows(self, ids: Sequence[Cell]) -> list[Cells]:
        return self._of_actions("logs", self.logs, ids) if self.logs else []

    def _of_actions(self, kind: str, name: str, ids: Sequence[Cell]) -> list[Cells]:
        """Whole rows. The usual columns are asked for too, so that the server names a lost one."""
        columns = (*self.tables.shape(name, fresh=True).columns, *COLUMNS[kind].split())
        read = partial(self.tables.matching, name, list(dict.fromkeys(columns)))
        parts = together(*(partial(read, among("action_id", batch)) for batch in batches(ids)))
        return [row for part in parts for row in part]

    def matching(self, columns: Sequence[str], *where: Condition) -> list[dict[str, Cell]]:
        return self.tables.matching(self.actions, columns, *where, is_routine=True)

    def update(self, before: Cells, unique: Cells | None = None, **cells: Cell) -> TableChange:
        """An action that ends gives up its unique key, or the job could not be scheduled again."""
        if cells.get("status") in FINISHED and (key := self._unique_keys.get(before["action_id"])):
            before, cells = {**before, "unique_key": key}, {**cells, "unique_key": None}
        return TableChange(self.actions, "action_id", before, {**before, **cells}, unique)

    @cached_property
    def _unique_keys(self) -> dict[Cell, Cell]:
        """Keyed by action id. Older versions of Action Scheduler have no such column."""
        if "unique_key" not in self.tables.shape(self.actions).columns:
            return {}
        rows = self.matching(("action_id", "unique_key"), at_least("unique_key", ""))
        return {row["action_id"]: row["unique_key"] for row in rows}

    def log(self, action_id: Cell, message: str, now: float, zone: tzinfo) -> list[TableChange]:
        line = {
            "action_id": action_id,
            "message": message,
            "log_date_gmt": date_text(now),
            "log_date_local": date_text(now, zone),
        }
        return [TableChange(self.logs, "log_id", None, line)] if self.logs else []


def queue_table(tables: Tables, name: str) -> str | None:
    return tables.own(f"actionscheduler_{name}")


def find_schema(tables: Tables) -> Schema | None:
    actions, groups, logs = (queue_table(tables, name) for name in ("actions", "groups", "logs"))
    return Schema(tables, actions, groups, logs) if actions else None


def require_schema(tables: Tables) -> Schema:
    if (schema := find_schema(tables)) is None:
        tables.options.database.forget_tables()  # The plugin may be newer than our connection.
        schema = find_schema(tables)
    if schema is None:
        raise NoQueue(
            f"There is no table {printable(tables.options.install.prefix)}actionscheduler_actions. "
            "Action Scheduler comes with WooCommerce and some other plugins."
        )
    return schema
