"""The value of `doing_cron`: the time it was taken, with 22 decimals.

WordPress compares it as text and reads it as a time, so the last decimals are free to say who
took it and to make it unique.
"""

import os
import re

# Each of our connections holds a named lock, so that other copies of the app can tell it from PHP.
MARK_PREFIX = "cronloupe/"
CRON_LOCK = "_transient_doing_cron"
CRON_LOCK_EXPIRY = "_transient_timeout_doing_cron"

WRITE_MARK = b"7310001"
HOLD_MARK = b"7310002"
# For a writer with no lasting connection. It renews its lock, which is the only sign of its life.
LEASE_MARK = b"7310003"

DEFAULT_TIMEOUT = 60
# A healthy run never refreshes its lock, so age alone proves little until it is this old.
STALE_AFTER = 15 * 60
# Page requests ignore a lock dated further ahead.
MAX_AHEAD = 10 * 60

_NUMBER = re.compile(rb"\d{1,12}(\.\d*)?")


def new_lock_value(now: float, mark: bytes = WRITE_MARK) -> bytes:
    return b"%.6f%09d%b" % (now, int.from_bytes(os.urandom(4)) % 10**9, mark)


def lock_time(value: bytes) -> float | None:
    return float(value) if _NUMBER.fullmatch(value) else None


def is_ours(value: bytes) -> bool:
    return value.endswith((WRITE_MARK, HOLD_MARK, LEASE_MARK))


def is_abandoned(value: bytes, now: float, timeout: int = DEFAULT_TIMEOUT) -> bool:
    """Stale by its value alone, whatever is known about its holder."""
    taken = lock_time(value)
    return taken is None or not -MAX_AHEAD <= now - taken <= max(STALE_AFTER, timeout)


def holder_lock_name(lock_value: bytes) -> str:
    return MARK_PREFIX + lock_value.decode("ascii", "replace")[:50]
