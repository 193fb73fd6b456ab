"""Faults of the options table and its server, which keep WordPress from saving its cron row."""

from cronloupe_core.access.database.columns import TableShape, numbering_sql
from cronloupe_core.base.text import byte_size, printable
from cronloupe_core.model.health.storage import Storage, StorageFault

SMALLEST_LIMIT = 15_000  # No real server takes less.
_UPDATE_BYTES = 80  # Around the value.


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
        faults.append(
            StorageFault(
                f"{shown} has lost AUTO_INCREMENT, so new options and locks share one id",
                f"Back it up, then run: {numbering_sql(shown, 'option_id', shape)}",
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
    if len(row) < SMALLEST_LIMIT:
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
