"""Whether WordPress can save its cron row, and sees the one that the database holds."""

from contextlib import suppress
from dataclasses import replace

from cronloupe_core.access.bridge.cache import BridgeCache
from cronloupe_core.access.caches.cache import CacheOutOfReach
from cronloupe_core.base.errors import Unreachable
from cronloupe_core.base.together import together
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.model.health.storage import CachedRow, Storage
from cronloupe_core.operations.health.sources.source import FactSource

_CALM_SECONDS = 300
_TROUBLED_SECONDS = 30


class StorageSource(FactSource):
    subject = "Whether WordPress can save its cron row"
    _storage = Storage()
    _basis: object = None

    def read(self, facts: Facts) -> None:
        if not facts.snapshot.scheduler.uses_row:
            self._storage, self._basis = Storage(), None
            return
        # A row that cannot be saved stands still, so rights matter only where an event is late.
        is_late = any(facts.now - event.time > facts.lock_timeout for event in facts.row.active[:1])
        seconds = _TROUBLED_SECONDS if is_late else _CALM_SECONDS
        is_unproven = bool(self._reader.access.caches.last.unproven)
        basis = (is_late, facts.now // seconds, facts.snapshot.row_size // 4096, is_unproven)
        if basis != self._basis or self._storage != Storage():
            access, row = self._reader.access, self._reader.row.data or b""
            found, cached = together(lambda: access.storage(row, is_late), self._cached)
            self._storage, self._basis = replace(found, cached=cached), basis

    def gather(self, facts: Facts) -> Facts:
        damage = (*facts.storage.damage, *self._storage.damage)
        return replace(facts, storage=replace(self._storage, damage=damage))

    def _cached(self) -> CachedRow | None:
        access = self._reader.access
        if not (access.caches.last.exists and access.bridge):
            return None
        cache, looks = BridgeCache(access.bridge), []
        with suppress(CacheOutOfReach, Unreachable):  # The snapshot says so, of the locks in it.
            # A request that is saving the row changes the cache a moment after the database.
            for _ in range(2):
                cached, stored = together(cache.cached_row, access.options.read_cron)
                is_own = cached and cached.url == self._reader.settings.url
                if not cached or (is_own and cached.row in (b"", stored)):
                    return None
                looks.append((cached, stored))
            return cached if looks[0] == looks[1] or not is_own else None
        return None
