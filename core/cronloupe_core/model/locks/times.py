"""Times as locks store them, and what they say about a lock's state."""

import re
from datetime import UTC, datetime

from cronloupe_core.base.text import duration
from cronloupe_core.model.cron import lock_value
from cronloupe_core.model.locks.lock import LockState, LockVerdict

# Ten digits are the years 2001 to 2286. Other numbers are flags, counters or milliseconds.
_UNIX_TIME = re.compile(rb"(?:^|[ |:])([1-9]\d{9}(?:\.\d*)?)\s*\Z")


def read_time(value: bytes) -> float | None:
    """A Unix time, alone or after a prefix such as "id:", or a date that names its zone."""
    if match := _UNIX_TIME.search(value):
        return float(match[1])
    moment = _date(value)
    return moment.timestamp() if moment and moment.tzinfo else None


def unix_times(value: bytes) -> list[int]:
    """Each number in it that could be a time between 2001 and 2096."""
    found = re.findall(rb"(?<![\w.])[1-3]\d{9}(?!\w)", value[:100_000])
    return list(dict.fromkeys(map(int, found)))


def read_utc_date(value: bytes) -> float | None:
    """A date that is known to be in UTC. MySQL's date of all zeros gives None."""
    moment = _date(value)
    return moment.replace(tzinfo=UTC).timestamp() if moment else None


def _date(value: bytes) -> datetime | None:
    try:
        return datetime.fromisoformat(value.decode()) if b"-" in value else None
    except ValueError:
        return None


def by_expiry(taken: float | None, expires: float, now: float) -> LockVerdict:
    if expires >= now:
        return LockVerdict(LockState.HELD, "It has not expired yet.", taken, expires)
    return LockVerdict(LockState.STALE, "It has expired, and was never released.", taken, expires)


def by_usual_age(taken: float, usual: int, lifetime: int, now: float) -> LockVerdict:
    """For a lock whose owner chose a lifetime and did not store it. `lifetime` may be 0: none."""
    if lifetime and taken + lifetime < now:
        reason = f"It has no expiry, and is older than {duration(lifetime)}."
        return LockVerdict(LockState.STALE, reason, taken, taken + lifetime)
    if abs(now - taken) <= usual:
        return LockVerdict(LockState.HELD, f"It was taken in the last {duration(usual)}.", taken)
    reason = "Only its plugin knows how long it may be held. Add a pattern to say so."
    return LockVerdict(LockState.UNKNOWN, reason, taken if taken < now else None)


def by_age(taken: float, lifetime: int, now: float) -> LockVerdict:
    expires, limit = taken + lifetime, duration(lifetime)
    if taken > now + max(lifetime, lock_value.MAX_AHEAD):
        reason = "It is dated in the future, and blocks until that time has passed."
        return LockVerdict(LockState.UNKNOWN, reason, taken, expires)
    if expires >= now:
        return LockVerdict(LockState.HELD, f"It is within its limit of {limit}.", taken, expires)
    return LockVerdict(LockState.STALE, f"It is older than its limit of {limit}.", taken, expires)
