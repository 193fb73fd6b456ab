"""Action Scheduler's tables on one site."""

from dataclasses import dataclass
from datetime import tzinfo

from cronloupe_core.access.site_access import SiteAccess
from cronloupe_core.access.table_rows import find_table
from cronloupe_core.base.text import date_text
from cronloupe_core.model.locks.times import read_utc_date
from cronloupe_core.model.tables import Cell, Cells, TableChange


@dataclass(frozen=True)
class Schema:
    actions: str
    groups: str | None
    logs: str | None

    def update(self, before: Cells, unique: Cells | None = None, **cells: Cell) -> TableChange:
        return TableChange(self.actions, "action_id", before, {**before, **cells}, unique)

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
    return Schema(actions, groups, logs) if actions else None


def date_time(cell: Cell) -> float | None:
    return read_utc_date(str(cell).encode())
