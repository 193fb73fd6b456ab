"""The lock without which a wp-admin page view starts the queue, whatever cron is doing."""

from collections.abc import Sequence
from dataclasses import replace

from cronloupe_core.model.cron.lock_value import HOLD_MARK, new_lock_value
from cronloupe_core.model.locks.cron_lock import HOLD_TOKEN
from cronloupe_core.model.locks.lock import Lock
from cronloupe_core.model.options import OptionRow, RowChange

ASYNC_LOCK = "action_scheduler_lock_async-request-runner"


def held_async_lock(expires: float) -> OptionRow:
    """A bare number: versions that predate the form "id|time" would never see that expire."""
    return OptionRow("options", ASYNC_LOCK, new_lock_value(expires, HOLD_MARK))


def with_queue_hold(locks: Sequence[Lock], rows: Sequence[OptionRow]) -> list[Lock]:
    """A hold on cron and its row for the queue are one lock, so that they are released together."""
    row = next((r for r in rows if r.name == ASYNC_LOCK and r.value.endswith(HOLD_MARK)), None)
    hold = next((lock for lock in locks if lock.token == HOLD_TOKEN), None)
    if not (row and hold):
        return list(locks)
    whole = replace(
        hold,
        rows=(*hold.rows, row),
        release=(*hold.release, RowChange(row, None)),
        blocks=hold.blocks if hold.is_harmless else f"{hold.blocks}, and Action Scheduler's queue",
        effect="Ends the hold on cron and on the queue.",
    )
    return [whole if lock is hold else lock for lock in locks if lock.name != ASYNC_LOCK]
