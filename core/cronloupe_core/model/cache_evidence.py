"""Whether a persistent object cache stands between WordPress and its database.

Behind one, WordPress never sees a direct write, and later overwrites it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from cronloupe_core.base.text import duration
from cronloupe_core.model.settings import UPDATE_CHECKS, Settings

# WordPress checks for updates twice a day.
_CHECK_AGE = 13 * 3600
_LOCK_AGE = 10 * 60
_LAST_CHECKED = re.compile(r'last_checked";i:(\d{1,12});')
_CACHE_PLUGINS = {
    "apcu-manager",
    "docket-cache",
    "memcached",
    "memcached-redux",
    "object-cache-4-everyone",
    "object-cache-pro",
    "redis-cache",
    "redis-cache-pro",
    "sqlite-object-cache",
    "wp-redis",
}


class CacheVerdict(StrEnum):
    NONE = "none"
    PRESENT = "present"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class CacheEvidence:
    verdict: CacheVerdict
    reason: str
    reachable: bool = False
    lists_keys: bool = True  # False: it can be asked for a name, but not searched.

    @property
    def hides_data(self) -> bool:
        """Direct writes may go unseen, and locks may live where we cannot look."""
        return self.verdict is not CacheVerdict.NONE and not self.reachable

    @property
    def unseen_locks(self) -> str:
        """What a list of locks must own up to. Empty where it is complete."""
        if self.hides_data:
            return (
                f"Locks that live only in an object cache cannot be seen from here. {self.reason}"
            )
        if self.lists_keys:
            return ""
        return "The object cache cannot be searched, so only its locks with known names are listed."


def weigh(settings: Settings, now: float, foreign_lock_time: float | None) -> CacheEvidence:
    """`foreign_lock_time`: when someone else last wrote `doing_cron` into the database."""
    if settings.text("litespeed.conf.object") in ("1", "true"):
        return CacheEvidence(CacheVerdict.PRESENT, "LiteSpeed's object cache is switched on.")
    if plugins := sorted(settings.plugins & _CACHE_PLUGINS):
        return CacheEvidence(CacheVerdict.PRESENT, f"The cache plugin {plugins[0]} is active.")
    if "w3-total-cache" in settings.plugins:
        reason = "W3 Total Cache is active, and the database cannot show if its object cache is on."
        return CacheEvidence(CacheVerdict.UNKNOWN, reason)
    if foreign_lock_time and abs(now - foreign_lock_time) < _LOCK_AGE:
        return CacheEvidence(CacheVerdict.NONE, "WordPress keeps its cron lock in the database.")
    age = min((abs(now - checked) for checked in update_checks(settings)), default=None)
    if age is not None and age < _CHECK_AGE:
        return CacheEvidence(
            CacheVerdict.NONE, "WordPress keeps its update checks in the database."
        )
    when = "" if age is None else f" for {duration(age)}"
    return CacheEvidence(
        CacheVerdict.UNKNOWN,
        f"WordPress has not noted an update check in the database{when}, which suggests a cache.",
    )


def update_checks(settings: Settings) -> Iterator[int]:
    for name in UPDATE_CHECKS:
        if found := _LAST_CHECKED.match(settings.text(name)):
            yield int(found[1])
