"""Finds out whether a site has an object cache, and which way leads to it."""

import math
import time
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, cast

from cronloupe_core.access.caches.cache import ObjectCache
from cronloupe_core.access.caches.finder import CacheFinder, CacheProbe
from cronloupe_core.access.site_access import SiteAccess
from cronloupe_core.access.transport.link import Link
from cronloupe_core.base.errors import Cancelled, CronloupeError, InvalidInput
from cronloupe_core.base.profile import NO_CACHE
from cronloupe_core.base.text import printable, to_bytes
from cronloupe_core.base.together import together

if TYPE_CHECKING:
    from cronloupe_core.access.bridge.script import PipedBridge
    from cronloupe_core.access.caches.through_redis import RedisCache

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
_NO_CACHE = CacheProbe(False, "The site's PHP shows that it has no object cache.")


class CacheSearch(CacheFinder):
    """From outside the web server, whose cache may not be the one that is found."""

    def __init__(
        self, access: SiteAccess, link: Link, network: "CacheSearch | None" = None
    ) -> None:
        self._access, self._link = access, link
        # The sites of a network share their files, so one look for a drop-in serves them all.
        self._network = network
        self._saw_no_drop_in_at = -math.inf
        self._found_at: float | None = None
        self._asked_web_at = -math.inf
        self._redis: RedisCache | None = None
        # The one that worked last comes first: the other may take a timeout to fail.
        self._ways = [self._try_redis, self._try_bridge]

    def find(self, retry: bool = False) -> CacheProbe:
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
        other, address = together(lambda: self._other_site_in(cache), access.address.find)
        if other:
            return CacheProbe(
                True,
                f"The object cache holds the options of {other}, and a write would hand this site's"
                " to that one. Give each its own WP_REDIS_PREFIX or WP_CACHE_KEY_SALT. If this site"
                " has only moved, flush its cache.",
            )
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

    def close(self) -> None:
        if self._redis:
            self._redis.close()
        self._found_at = None

    def _other_site_in(self, cache: ObjectCache) -> str:
        """The address of a site that shares this one's keys. `RedisCache` picks keys by address."""
        from cronloupe_core.access.bridge.cache import BridgeCache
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
        bridge = cast("PipedBridge | None", self._access.bridge)
        if not bridge:
            return CacheProbe()
        network = self._network
        seen_at = max(
            bridge.saw_no_drop_in_at, network._saw_no_drop_in_at if network else -math.inf
        )
        if time.monotonic() - seen_at < _SHARED_SECONDS:
            return _NO_CACHE
        from cronloupe_core.access.bridge.cache import BridgeCache, Reach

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
            shell = self._link.shell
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
            self._redis = RedisCache(RedisClient(address, self._link, access.secrets), site)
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
