"""The little that is read of Cron Control's table."""

from cronloupe_core.access.tables.reads import Read, equals, lowest
from cronloupe_core.access.tables.tables import Tables
from cronloupe_core.base.errors import CronloupeError, Unreachable


def first_pending_time(tables: Tables) -> int | None:
    """Returns None where there is no such table, and 0 where it does not tell."""
    if not (name := tables.own("a8c_cron_control_jobs")):
        return None
    first = Read(name, [lowest("timestamp")], [equals("status", "pending")], is_routine=True)
    try:
        return int(tables.read(first)[0][0] or 0)
    except Unreachable:
        raise
    except CronloupeError:  # Whatever its columns are, the cron row must not be trusted.
        return 0
