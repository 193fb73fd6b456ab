"""Faults of the options table and its server, which keep WordPress from saving its cron row."""

from dataclasses import replace

from sqlalchemy import column, func, select, table, text

from cronloupe_core.access.database import Database
from cronloupe_core.access.table_shape import TableShape, table_shape
from cronloupe_core.base.errors import AccessDenied, Refused
from cronloupe_core.base.text import byte_size, printable
from cronloupe_core.model.health.storage import Storage, StorageFault

_SMALLEST_LIMIT = 15_000  # No real server takes less.
_UPDATE_BYTES = 80  # Around the value.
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
    if len(row) >= _SMALLEST_LIMIT:
        packet = int(database.rows(text("SELECT @@GLOBAL.max_allowed_packet"))[0][0])
        capacity = next((n for (n,) in database.rows(_CAPACITY.bindparams(name=name))), 0)
    found = judge_storage(name, shape, row, cron_rows, packet, capacity)
    if is_late and not found.refusal:
        return replace(found, refusal=_write_refusal(database, name))
    return found


def judge_storage(
    name: str, shape: TableShape, row: bytes, cron_rows: int, packet: int, capacity: int
) -> Storage:
    """`packet` is max_allowed_packet, and `capacity` that of the column of values."""
    damage = _table_damage(name, shape, cron_rows)
    return Storage(tuple(damage), _size_refusal(name, row, packet, capacity))


def _table_damage(name: str, shape: TableShape, number: int) -> list[StorageFault]:
    """What a migration or an import that stopped half-way leaves out."""
    shown, faults = printable(name), []
    if "option_id" in shape.columns and "option_id" not in shape.numbered:
        key = "" if "option_id" in shape.unique else " PRIMARY KEY"
        faults.append(
            StorageFault(
                f"{shown} has lost AUTO_INCREMENT, so new options and locks share one id",
                f"Give each row with the id 0 an id of its own, then: ALTER TABLE {shown} MODIFY "
                f"option_id bigint unsigned NOT NULL AUTO_INCREMENT{key};",
            )
        )
    if "option_name" not in shape.unique:
        effect = f"it holds {number} cron rows" if number > 1 else "options can be stored twice"
        faults.append(
            StorageFault(
                f"{shown} has lost its unique key, so {effect}",
                f"Keep one row of each name, then: ALTER TABLE {shown} ADD UNIQUE (option_name);",
            )
        )
    return faults


def _size_refusal(name: str, row: bytes, packet: int, capacity: int) -> StorageFault | None:
    if len(row) < _SMALLEST_LIMIT:
        return None
    # WordPress sends the whole row, escaped, for every change.
    needed = len(row) + sum(map(row.count, b"\"'\\\0\n\r")) + _UPDATE_BYTES
    if needed > packet:
        return StorageFault(
            f"it takes {byte_size(needed)} to send, and max_allowed_packet is {byte_size(packet)}",
            "Raise max_allowed_packet on the database server, or delete the largest hook's events.",
        )
    if capacity and len(row) + 200 > capacity:
        return StorageFault(
            f"it has filled its column, which takes {byte_size(capacity)}",
            f"Widen it: ALTER TABLE {printable(name)} MODIFY option_value longtext NOT NULL;",
        )
    return None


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
