"""The little that is read of Cron Control's table."""

from typing import Any

from sqlalchemy import column, func, select, table

from cronloupe_core.access.option_store import OptionStore
from cronloupe_core.access.table_rows import find_table
from cronloupe_core.base.errors import CronloupeError, Unreachable


def first_pending_time(store: OptionStore) -> int | None:
    """None where there is no such table, and 0 where it does not tell."""
    if not (name := find_table(store.database, f"{store.install.prefix}a8c_cron_control_jobs")):
        return None
    first: Any = select(func.min(column("timestamp"))).select_from(table(name))
    try:
        return int(store.database.rows(first.where(column("status") == "pending"))[0][0] or 0)
    except Unreachable:
        raise
    except CronloupeError:  # Whatever its columns are, the cron row must not be trusted.
        return 0
