"""The object cache as the web server's own PHP has it, so there is nothing to prove about it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from cronloupe_core.access.caches.cache import (
    CRON_LOCK_ITEM,
    MAX_SCAN_STEPS,
    CacheOutOfReach,
    Item,
    Search,
)
from cronloupe_core.access.caches.finder import CacheProbe
from cronloupe_core.access.https.calls import CONNECTIONS, Call, SiteCalls
from cronloupe_core.access.https.options import RouteOptions, reading_cron
from cronloupe_core.base.errors import CronloupeError
from cronloupe_core.base.text import printable, to_bytes

if TYPE_CHECKING:
    from cronloupe_core.access.https.access import HttpsAccess


class RouteCache:
    def __init__(self, calls: SiteCalls, options: RouteOptions) -> None:
        self._calls, self._options = calls, options

    def get(self, items: Sequence[Item]) -> dict[Item, bytes]:
        values = self._calls.read(_getting(items), is_routine=len(items) > 1)
        return {
            i: to_bytes(text) for i, text in zip(items, values, strict=True) if text is not None
        }

    def expiries(self, items: Sequence[Item]) -> dict[Item, float] | None:
        times = self._calls.read(Call("cache_expiries", (list(items),)), is_routine=True)
        if times is None:
            return None
        return {item: time for item, time in zip(items, times, strict=True) if time}

    def swap(self, item: Item, expected: bytes | None, new: bytes | None, ttl: int = 0) -> bool:
        call = Call("cache_swap", (item, expected, new, ttl))
        if item != CRON_LOCK_ITEM or expected is not None:
            return bool(self._calls.write(call))
        row = reading_cron(self._options.last_cron)
        return bool(self._calls.write(call, [row], [_getting([item]), CONNECTIONS]))

    def forget(self, items: Sequence[Item]) -> None:
        if not self._calls.read(Call("cache_forget", (list(items),))):
            raise CacheOutOfReach(
                "The object cache would not drop its copy of the options. Check that it is running."
            )

    def transients_named(self, word: str) -> Search:
        """The companion shows only locks."""
        found, steps = self._calls.read(Call("cache_keys", (MAX_SCAN_STEPS,)), is_routine=True)
        return Search(None if found is None else [(g, k) for g, k in found if word in k], steps)

    def has_witness(self) -> bool:
        return True

    def clear_witness(self) -> None:
        pass

    def vouch(self) -> None:
        pass

    def close(self) -> None:
        pass


def _getting(items: Sequence[Item]) -> Call:
    return Call("cache_get", (list(items),))


class RouteCacheFinder:
    """Every reply says whether there is a cache."""

    def __init__(self, access: "HttpsAccess") -> None:
        self._access = access
        self.last = CacheProbe()

    def find(self, retry: bool = False) -> CacheProbe:
        cache = RouteCache(self._access.calls, self._access.options)
        if self._access.database.has_cache:
            self.last = CacheProbe(
                True, "The object cache is reached in the web server's PHP.", cache
            )
        else:
            self.last = CacheProbe(False, "The site's PHP shows that it has no object cache.")
        return self.last

    def find_for_write(self, found: CacheProbe) -> CacheProbe:
        if not (other := self._access.foreign_url):
            return found
        return CacheProbe(
            True,
            f"The object cache holds the options of {printable(other[:200])}. Give each site a key"
            " prefix of its own, and flush the cache.",
        )

    def lose(self, error: CronloupeError) -> None:
        self.last = CacheProbe(True, str(error))

    def close(self) -> None:
        pass
