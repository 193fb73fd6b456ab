"""Asks the database what `judge_storage` needs to know."""

from dataclasses import replace

from sqlalchemy import column, func, select, table, text

from cronloupe_core.access.database.connection import Database
from cronloupe_core.access.database.table_shape import table_shape
from cronloupe_core.access.tables.storage_faults import SMALLEST_LIMIT, judge_storage
from cronloupe_core.base.errors import AccessDenied, Refused
from cronloupe_core.base.text import printable
from cronloupe_core.model.health.storage import Storage, StorageFault

_CAPACITY = text(
    "SELECT CHARACTER_OCTET_LENGTH FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = DATABASE()"
    " AND TABLE_NAME = :name AND COLUMN_NAME = 'option_value'"
)


def storage_faults(database: Database, name: str, row: bytes, is_late: bool) -> Storage:
    """`name` is the options table's."""
    if database.is_sqlite:
        return Storage()
    shape = table_shape(database, name, fresh=True)
    copies = select(func.count()).select_from(table(name)).where(column("option_name") == "cron")
    cron_rows = 1 if "option_name" in shape.unique else database.rows(copies)[0][0]
    packet = capacity = 0
    if len(row) >= SMALLEST_LIMIT:
        packet = int(database.rows(text("SELECT @@GLOBAL.max_allowed_packet"))[0][0])
        capacity = next((n for (n,) in database.rows(_CAPACITY.bindparams(name=name))), 0)
    found = judge_storage(name, shape, row, cron_rows, packet, capacity)
    if is_late and not found.refusal:
        return replace(found, refusal=_write_refusal(database, name))
    return found


def _write_refusal(database: Database, name: str) -> StorageFault | None:
    """EXPLAIN needs the rights of an update, and changes nothing."""
    if not database.profile.is_wordpress_user:
        return None
    quoted = name.replace("`", "``").replace(":", "\\:")
    try:
        database.rows(text(f"EXPLAIN UPDATE `{quoted}` SET option_value = '' WHERE 0"))
    except AccessDenied:
        return StorageFault(
            "its database user may not update it",
            printable(f"Grant {database.profile.user} UPDATE, INSERT and DELETE on {name}."),
        )
    except Refused as error:
        if "read-only" in str(error):
            remedy = "Turn read_only off, or point DB_HOST at the primary server."
            return StorageFault("the database server is read-only", remedy)
    return None
