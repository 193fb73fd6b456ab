"""The locks that live only in a site's object cache."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from cronloupe_core.access.caches.cache import (
    CRON_LOCK_ITEM,
    SITE_TRANSIENT,
    TRANSIENT,
    Item,
    ObjectCache,
)
from cronloupe_core.access.caches.transients import as_rows, is_transient, item_of
from cronloupe_core.access.interfaces import Options
from cronloupe_core.access.site_access import SiteAccess
from cronloupe_core.base.errors import CronloupeError
from cronloupe_core.base.together import together
from cronloupe_core.model.locks.catalogue import Catalogue
from cronloupe_core.model.locks.kind import PREFIXES
from cronloupe_core.model.locks.lock import Lock, LockState
from cronloupe_core.model.locks.names import mentions_lock
from cronloupe_core.model.options import OptionRow

# A search goes through every key of a server that is busy with visitors, so it gets a rest.
_REST_SECONDS_PER_STEP = 0.5
_MAX_ITEMS = 2000
_NO_LIFETIME = "It looks old, but the object cache does not tell how long it was meant to last."


@dataclass(frozen=True)
class CachedRows:
    rows: tuple[OptionRow, ...]
    is_complete: bool  # False: only the names that could be guessed were looked up.
    knows_lifetimes: bool

    def in_place_of(self, stored: Sequence[OptionRow]) -> list[OptionRow]:
        """Transients in the database are left from before the cache, and WordPress ignores them."""
        return [*(row for row in stored if not is_transient(row.name)), *self.rows]

    def qualified(self, locks: Sequence[Lock]) -> tuple[Lock, ...]:
        return tuple(map(self._qualified, locks))

    def _qualified(self, lock: Lock) -> Lock:
        if not any(is_transient(row.name) for row in lock.rows):
            return lock
        lock = replace(lock, details=(*lock.details, ("Kept in", "Object cache")))
        tells_own_end = lock.can_hold
        if lock.state is LockState.STALE and not (self.knows_lifetimes or tells_own_end):
            return replace(lock, state=LockState.UNKNOWN, reason=_NO_LIFETIME)
        return lock


class CachedLocks:
    def __init__(self, access: SiteAccess) -> None:
        self._access = access
        self._found: set[Item] = set()
        self._is_complete = False
        self._search_again_at = 0.0

    def read(self, catalogue: Catalogue) -> CachedRows | None:
        """None where there is no cache, or it is out of reach."""
        cache = self._access.cache()
        try:
            return self._read(cache, self._access.options, catalogue) if cache else None
        except CronloupeError as error:
            self._access.caches.lose(error)
            return None

    def _read(self, cache: ObjectCache, store: Options, catalogue: Catalogue) -> CachedRows:
        names = (
            PREFIXES[storage] + kind.pattern
            for kind in catalogue.kinds
            for storage in PREFIXES.keys() & kind.stored
            if "*" not in kind.pattern
        )
        expected = {*self._found, *filter(None, map(item_of, names))}
        # A search seldom finds a new name, so the reading does not wait for it.
        _, values = together(
            lambda: self._search(cache, store, catalogue), lambda: cache.get(sorted(expected))
        )
        if new := self._found - expected:
            values |= cache.get(sorted(new))
        timed = [item for item in values if item != CRON_LOCK_ITEM]
        expiries = cache.expiries(timed) if timed else {}
        now, is_network = store.database.now(), store.install.network_prefix is not None
        rows = []
        for item, value in values.items():
            # What is still there has not expired, whichever server's clock is wrong.
            ends = max(expiries[item], now + 1) if expiries and item in expiries else None
            rows += as_rows(item, value, ends, is_network)
        return CachedRows(tuple(rows), self._is_complete, expiries is not None)

    def _search(self, cache: ObjectCache, store: Options, catalogue: Catalogue) -> None:
        if time.monotonic() < self._search_again_at:
            return
        words = {"lock"} | {
            max(re.findall(r"[\w-]*", kind.pattern), key=len)
            for kind in catalogue.own
            if "*" in kind.pattern and "lock" not in kind.pattern
        }
        searches = together(*(partial(cache.transients_named, word) for word in words))
        found = {
            (group, name)
            for search in searches
            for group, name in search.items or ()
            if mentions_lock(name) or any(k.matches(name) for k in catalogue.own)
        }
        is_searchable = all(search.items is not None for search in searches)
        self._is_complete = is_searchable and len(found) <= _MAX_ITEMS
        guessed = set() if is_searchable else _background_process_locks(store)
        self._found = set(sorted(found | guessed)[:_MAX_ITEMS])
        extra_steps = sum(max(search.steps - 1, 0) for search in searches)
        self._search_again_at = time.monotonic() + extra_steps * _REST_SECONDS_PER_STEP


def _background_process_locks(store: Options) -> set[Item]:
    """WP_Background_Process keeps its work in rows that are named like its lock."""
    return {
        (group, name.rpartition("_batch_")[0] + "_process_lock")
        for name in store.names_containing("_batch_", _MAX_ITEMS)
        for group in (TRANSIENT, SITE_TRANSIENT)
    }
