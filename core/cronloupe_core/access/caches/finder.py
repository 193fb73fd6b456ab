"""Finds out whether a site has an object cache, and which way leads to it."""

import time
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from cronloupe_core.access.caches.cache import ObjectCache
from cronloupe_core.base.errors import Cancelled, CronloupeError
from cronloupe_core.base.profile import NO_CACHE
from cronloupe_core.base.text import to_bytes
from cronloupe_core.model.cache_evidence import CacheEvidence, CacheVerdict

if TYPE_CHECKING:
    from cronloupe_core.access.caches.through_redis import RedisCache
    from cronloupe_core.access.site_access import SiteAccess

_RECHECK_SECONDS = 30


@dataclass(frozen=True)
class CacheProbe:
    exists: bool | None = None  # None: only the database can give a hint.
    reason: str = ""
    cache: ObjectCache | None = None


class CacheFinder:
    def __init__(self, access: "SiteAccess") -> None:
        self._access = access
        self.last = CacheProbe()
        self._found_at: float | None = None
        self._redis: RedisCache | None = None
        # The one that worked last comes first: the other may take a timeout to fail.
        self._ways = [self._try_redis, self._try_bridge]

    def find(self, retry: bool = False) -> CacheProbe:
        """`retry`: do not go by an earlier failure."""
        is_old = self._found_at is None or time.monotonic() - self._found_at > _RECHECK_SECONDS
        if is_old or (retry and self.last.exists is not False and not self.last.cache):
            profile = self._access.profile
            if profile.object_cache != NO_CACHE and not profile.demo:
                self.last = self._try_each_way()
            self._found_at = time.monotonic()
        return self.last

    def lose(self, error: CronloupeError) -> None:
        """The cache that was found has stopped answering."""
        self.last = CacheProbe(True, str(error))

    def close(self) -> None:
        if self._redis:
            self._redis.close()
        self._found_at = None

    def _try_each_way(self) -> CacheProbe:
        if not self._access.profile.object_cache:
            return self._try_bridge()
        failures = []
        for way in self._ways:
            finding = way()
            if finding.cache or finding.exists is False:
                self._ways.sort(key=lambda other: other != way)
                return finding
            failures.append(finding.reason)
        return CacheProbe(True, " ".join(filter(None, failures)))

    def _try_bridge(self) -> CacheProbe:
        bridge = self._access.bridge
        if not bridge:
            return CacheProbe()
        from cronloupe_core.access.caches.through_bridge import NOT_SHARED, BridgeCache, Reach

        cache = BridgeCache(bridge, self._access.profile.read_only)
        try:
            reach = cache.reach()
        except Cancelled:
            raise
        except CronloupeError as error:
            return CacheProbe(self.last.exists or None, str(error))
        match reach:
            case Reach.ABSENT:
                return CacheProbe(False, "The site's PHP shows that it has no object cache.")
            case Reach.DORMANT:
                return CacheProbe(None, "Its object-cache.php does nothing on the command line.")
            case Reach.SHARED:
                return CacheProbe(
                    True, "The object cache is reached through the site's PHP.", cache
                )
            case Reach.UNPROVEN if self._access.profile.read_only:
                return CacheProbe(
                    True, "The site's object cache is empty, or not shared with PHP here."
                )
        return CacheProbe(True, NOT_SHARED)

    def _try_redis(self) -> CacheProbe:
        from cronloupe_core.access.caches.redis_client import RedisAddress, RedisClient
        from cronloupe_core.access.caches.redis_keys import Identity
        from cronloupe_core.access.caches.through_redis import RedisCache

        access = self._access
        address = RedisAddress.parse(access.profile.object_cache)
        if not self._redis:
            site = Identity(access.profile.database, access.install, self._identifying_rows)
            self._redis = RedisCache(RedisClient(address, access.link, access.secrets), site)
        try:
            self._redis.check()
        except Cancelled:
            raise
        except CronloupeError as error:
            return CacheProbe(True, str(error))
        return CacheProbe(True, f"The object cache is reached in Redis at {address}.", self._redis)

    def _identifying_rows(self, *names: str) -> dict[bytes, bytes]:
        rows = self._access.options.read(*names)
        return {to_bytes(name): row.value for name, row in rows.items()}


def with_finding(evidence: CacheEvidence, finding: CacheProbe) -> CacheEvidence:
    """What the site's PHP or its Redis showed outweighs any hint in the database."""
    if finding.exists is None:
        doubt = f" {finding.reason}" if finding.reason and evidence.hides_data else ""
        return replace(evidence, reason=evidence.reason + doubt)
    verdict = CacheVerdict.PRESENT if finding.exists else CacheVerdict.NONE
    return CacheEvidence(verdict, finding.reason, reachable=finding.cache is not None)
