"""Finds out whether a site has an object cache, and which way leads to it."""

import math
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Protocol

from cronloupe_core.access.caches.cache import ObjectCache
from cronloupe_core.base.errors import Cancelled, CronloupeError, InvalidInput
from cronloupe_core.base.profile import NO_CACHE
from cronloupe_core.base.text import printable, to_bytes
from cronloupe_core.model.cache_evidence import CacheEvidence, CacheVerdict

if TYPE_CHECKING:
    from cronloupe_core.access.caches.through_redis import RedisCache
    from cronloupe_core.access.sql_access import SqlAccess

_RECHECK_SECONDS = 30
_SHARED_SECONDS = 5
_THROUGH_PHP = "The object cache is reached through the site's PHP."
_DORMANT = "Its object-cache.php does nothing on the command line, but may for the web server."
_CAUSES = (
    "the two may differ in their key prefix or serializer, or the cache lives in the web server's"
    " memory, as APCu does. If the cache is switched off, say in the profile that there is none."
)
_UNPROVEN = (
    "The site has an object cache, in which command-line PHP finds nothing current from the web"
    " server. Open the site once. If that does not help, the cache is down or command-line PHP"
    f" does not share it: {_CAUSES}"
)
_MAY_BE_ANOTHER = "so the web server may use another object cache, and overwrite the change."


@dataclass(frozen=True)
class CacheProbe:
    exists: bool | None = None  # None: only the database can give a hint.
    reason: str = ""
    cache: ObjectCache | None = None
    unproven: ObjectCache | None = None  # It answers, but may not be the web server's.
    has_drop_in: bool = False  # Though it is not known to work.
    doubt: str = ""  # For a write: why the web server has not shown that `cache` is its own.


_NO_CACHE = CacheProbe(False, "The site's PHP shows that it has no object cache.")


class CacheFinder(Protocol):
    last: CacheProbe

    def find(self, retry: bool = False) -> CacheProbe: ...

    def find_for_write(self, found: CacheProbe) -> CacheProbe: ...

    def lose(self, error: CronloupeError) -> None: ...

    def close(self) -> None: ...


class CacheSearch:
    """From outside the web server, whose cache may not be the one that is found."""

    def __init__(self, access: "SqlAccess", network: "CacheSearch | None" = None) -> None:
        self._access = access
        # The sites of a network share their files, so one look for a drop-in serves them all.
        self._network = network
        self._saw_no_drop_in_at = -math.inf
        self.last = CacheProbe()
        self._found_at: float | None = None
        self._asked_web_at = -math.inf
        self._redis: RedisCache | None = None
        # The one that worked last comes first: the other may take a timeout to fail.
        self._ways = [self._try_redis, self._try_bridge]

    def find(self, retry: bool = False) -> CacheProbe:
        """`retry`: do not go by an earlier failure."""
        is_old = self._found_at is None or time.monotonic() - self._found_at > _RECHECK_SECONDS
        if is_old or (retry and self.last.exists is not False and not self.last.cache):
            profile = self._access.profile
            if profile.object_cache != NO_CACHE and not profile.demo:
                self.last = replace(self._try_each_way(), doubt=self.last.doubt)
            self._found_at = time.monotonic()
        return self.last

    def find_for_write(self, found: CacheProbe) -> CacheProbe:
        """Has the web server show that the cache is its own. This loads WordPress there."""
        access = self._access
        cache = found.cache or found.unproven
        is_recent = time.monotonic() - self._asked_web_at < _RECHECK_SECONDS
        if not cache or access.profile.read_only or (found.cache and is_recent):
            return found
        if other := self._other_site_in(cache):
            return CacheProbe(
                True,
                f"The object cache holds the options of {other}, and a write would hand this site's"
                " to that one. Give each its own WP_REDIS_PREFIX or WP_CACHE_KEY_SALT. If this site"
                " has only moved, flush its cache.",
            )
        address = access.address.find()
        if not (address.is_confirmed or access.has_entered_address()):
            # Without a folder, it is the user who says where the cache is.
            if access.bridge:
                doubt = f"The site was not asked, {_MAY_BE_ANOTHER} Enter its URL in its profile."
                self.last = replace(found, doubt=doubt)
            return self.last
        from cronloupe_core.access.caches.witness import web_server_fills

        try:
            is_filled = web_server_fills(cache, address.url, access.profile, access.secrets)
        except InvalidInput:  # The address is none.
            return found
        if is_filled is False:
            self.last = CacheProbe(
                True,
                f"{printable(address.url)} answered, but put nothing into the object cache that is"
                f" reached from here. Unless the site is in maintenance mode, {_CAUSES}",
            )
        elif is_filled or found.cache:
            cache.vouch()
            self._asked_web_at = time.monotonic()
            doubt = f"wp-cron.php at {printable(address.url)} did not answer, {_MAY_BE_ANOTHER}"
            probe = found if found.cache else CacheProbe(True, _THROUGH_PHP, cache)
            self.last = replace(probe, doubt="" if is_filled else doubt)
        return self.last

    def lose(self, error: CronloupeError) -> None:
        """The cache that was found has stopped answering."""
        self.last = CacheProbe(True, str(error))

    def close(self) -> None:
        if self._redis:
            self._redis.close()
        self._found_at = None

    def _other_site_in(self, cache: ObjectCache) -> str:
        """The address of a site that shares this one's keys. `RedisCache` picks keys by address."""
        from cronloupe_core.access.caches.through_bridge import BridgeCache
        from cronloupe_core.model.cron.masking import masked_text

        if not (isinstance(cache, BridgeCache) and (cached := cache.cached_row())):
            return ""
        own = self._identifying_rows("siteurl").get(b"siteurl", b"").strip()
        return "" if to_bytes(cached.url) == own else printable(masked_text(cached.url)[:200])

    def _try_each_way(self) -> CacheProbe:
        if not self._access.profile.object_cache:
            return self._try_bridge()
        failures = []
        for way in self._ways:
            finding = way()
            if finding.cache or finding.exists is False:
                self._ways.sort(key=lambda other: other != way)
                return finding
            failures.append(finding)
        reason = " ".join(failure.reason for failure in failures if failure.reason)
        unproven = next((failure.unproven for failure in failures if failure.unproven), None)
        return CacheProbe(True, reason, unproven=unproven)

    def _try_bridge(self) -> CacheProbe:
        bridge = self._access.bridge
        if not bridge:
            return CacheProbe()
        network = self._network
        if network and time.monotonic() - network._saw_no_drop_in_at < _SHARED_SECONDS:
            return _NO_CACHE
        from cronloupe_core.access.caches.through_bridge import BridgeCache, Reach

        cache = BridgeCache(bridge)
        try:
            reach = cache.reach()
        except Cancelled:
            raise
        except CronloupeError as error:
            exists = self.last.exists or None
            return CacheProbe(exists, str(error), has_drop_in=not exists and self._has_drop_in())
        match reach:
            case Reach.ABSENT:
                (network or self)._saw_no_drop_in_at = time.monotonic()
                return _NO_CACHE
            case Reach.OFF:
                return _NO_CACHE
            case Reach.DORMANT:
                return CacheProbe(None, _DORMANT, has_drop_in=True)
            case Reach.SHARED:
                return CacheProbe(True, _THROUGH_PHP, cache)
            case Reach.UNPROVEN:
                return CacheProbe(True, _UNPROVEN, unproven=cache)
        return CacheProbe(True, "The site's object cache does not answer its command-line PHP.")

    def _has_drop_in(self) -> bool:
        """Where PHP cannot tell: the drop-in may be the very thing that it fails on."""
        with suppress(CronloupeError):
            shell = self._access.link.shell
            folder = shell.absolute(self._access.profile.path)
            return bool(shell.existing([f"{folder}/wp-content/object-cache.php"]))
        return False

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
    if finding.has_drop_in and evidence.verdict is CacheVerdict.NONE:
        # WP-CLI leaves the same traces in the database as a web server without a cache.
        return CacheEvidence(
            CacheVerdict.UNKNOWN, f"The site may have an object cache. {finding.reason}"
        )
    if finding.exists is None:
        doubt = f" {finding.reason}" if finding.reason and evidence.hides_data else ""
        return replace(evidence, reason=evidence.reason + doubt)
    verdict = CacheVerdict.PRESENT if finding.exists else CacheVerdict.NONE
    return CacheEvidence(verdict, finding.reason, reachable=finding.cache is not None)
