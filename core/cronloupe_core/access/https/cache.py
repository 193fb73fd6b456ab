"""The object cache as the web server's own PHP has it, so there is nothing to prove about it."""

from collections.abc import Callable
from typing import Any

from cronloupe_core.access.bridge.cache import BridgeCache
from cronloupe_core.access.caches.cache import CRON_LOCK_ITEM, MAX_SCAN_STEPS, Item, Search
from cronloupe_core.access.caches.finder import CacheFinder, CacheProbe
from cronloupe_core.access.https.calls import CONNECTIONS, Call, SiteCalls
from cronloupe_core.access.https.options import RouteOptions, reading_cron
from cronloupe_core.base.text import printable


class RouteCache(BridgeCache):
    """The same operations, as commands of the companion. It shows only items that are locks."""

    def __init__(self, calls: SiteCalls, options: RouteOptions) -> None:
        self._calls, self._options = calls, options

    def swap(self, item: Item, expected: bytes | None, new: bytes | None, ttl: int = 0) -> bool:
        call, lock = Call("cache_swap", (item, expected, new, ttl)), Call("cache_get", ([item],))
        if item != CRON_LOCK_ITEM or expected is not None:
            return bool(self._calls.write(call))
        return bool(
            self._calls.write(call, [reading_cron(self._options.last_cron)], [lock, CONNECTIONS])
        )

    def transients_named(self, word: str) -> Search:
        found, steps = self._calls.read(Call("cache_keys", (MAX_SCAN_STEPS,)), is_routine=True)
        return Search(None if found is None else [(g, k) for g, k in found if word in k], steps)

    def _call(self, operation: str, *arguments: Any, needs_witness: bool = True) -> Any:
        items = list(arguments[0])
        is_routine = operation == "expiries" or (operation == "get" and len(items) > 1)
        return self._calls.read(Call(f"cache_{operation}", (items,)), is_routine)


class RouteCacheFinder(CacheFinder):
    """Every reply says whether there is a cache."""

    def __init__(self, calls: SiteCalls, options: Callable[[], RouteOptions]) -> None:
        self._calls, self._options = calls, options
        self.foreign_url = ""  # Of another site whose options are in this one's object cache.

    def find(self, retry: bool = False) -> CacheProbe:
        cache = RouteCache(self._calls, self._options())
        if self._calls.session.has_cache:
            self.last = CacheProbe(
                True, "The object cache is reached in the web server's PHP.", cache
            )
        else:
            self.last = CacheProbe(False, "The site's PHP shows that it has no object cache.")
        return self.last

    def find_for_write(self, found: CacheProbe) -> CacheProbe:
        if not (other := self.foreign_url):
            return found
        return CacheProbe(
            True,
            f"The object cache holds the options of {printable(other[:200])}. Give each site a key"
            " prefix of its own, and flush the cache.",
        )
