"""The rules of `doing_cron`. A run never refreshes it, so a healthy long run looks old."""

from dataclasses import replace

from cronloupe_core.base.text import duration
from cronloupe_core.model.cron.lock_value import (
    HOLD_MARK,
    MAX_AHEAD,
    STALE_AFTER,
    is_abandoned,
    is_ours,
    lock_time,
)
from cronloupe_core.model.locks.lock import HOLD_OWNER, NOTHING, Lock, LockState

NAME = "doing_cron"
HOLD_TOKEN = "hold"

_SYSTEM_CRON = "Runs started by a system cron"
_STOPS_RUN = " A run that is still going stops after its current event, and another may start."


def judge_cron_lock(lock: Lock, now: float, holder_gone: bool, timeout: int) -> Lock:
    """`lock` with its state filled in."""
    value = lock.rows[0].value
    lock = replace(lock, state=LockState.STALE, can_hold=True)
    taken = lock_time(value)
    if taken is None:
        reason = "It is not a number, which crashes a system cron."
        return replace(lock, reason=reason, blocks=_SYSTEM_CRON)
    if taken > now + MAX_AHEAD:
        reason = "It is dated far ahead, and blocks a system cron until then."
        return replace(lock, reason=reason, blocks=_SYSTEM_CRON)
    lock = replace(lock, taken=taken, expires=taken + timeout)
    has_expired = now > taken + timeout
    if has_expired:
        lock = replace(lock, blocks=NOTHING)
    if value.endswith(HOLD_MARK):
        lock = replace(lock, owner=HOLD_OWNER, taken=None, token=HOLD_TOKEN)
        if has_expired:
            return replace(lock, reason="A maintenance hold that has run out.")
        reason = "Someone is holding cron for maintenance."
        return replace(lock, state=LockState.HELD, reason=reason, blocks="Runs of wp-cron.php")
    if is_ours(value):
        lock = replace(lock, owner="Cronloupe")
    # Until it expires, the run that it was taken for may still be waiting for a PHP worker.
    if holder_gone and has_expired:
        return replace(lock, reason="The run that took it is no longer connected to the database.")
    lock = replace(lock, effect=lock.effect + _STOPS_RUN)
    if is_abandoned(value, now, timeout):
        reason = f"It is older than {duration(max(STALE_AFTER, timeout))}."
        return replace(lock, reason=reason, may_be_running=True)
    if has_expired:
        reason = (
            f"It is past the timeout of {duration(timeout)}, but a run never refreshes its lock: "
            "this may be a long run or a dead one."
        )
        return replace(lock, state=LockState.UNKNOWN, reason=reason)
    return replace(lock, state=LockState.HELD, reason="A cron run took it a moment ago.")
