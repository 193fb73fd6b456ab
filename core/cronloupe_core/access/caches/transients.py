"""Transients that live in an object cache, as the rows that they would be without one."""

import math
from collections.abc import Sequence

from cronloupe_core.access.caches.cache import SITE_TRANSIENT, TRANSIENT, Item, ObjectCache
from cronloupe_core.model.options import OptionRow, RowChange

_PREFIXES = {TRANSIENT: "_transient_", SITE_TRANSIENT: "_site_transient_"}
# For one that is stored without its lifetime being known, so that it cannot stick for ever.
_FALLBACK_SECONDS = 86400


def is_transient(row_name: str) -> bool:
    return row_name.startswith(tuple(_PREFIXES.values()))


def item_of(row_name: str) -> Item | None:
    """None for an option, and for a timeout row."""
    for group, prefix in _PREFIXES.items():
        if row_name.startswith(prefix) and not row_name.startswith(f"{prefix}timeout_"):
            return (group, row_name.removeprefix(prefix))
    return None


def as_rows(item: Item, value: bytes, expires: float | None, is_network: bool) -> list[OptionRow]:
    group, key = item
    named = [(_PREFIXES[group] + key, value)]
    if expires is not None:
        named.append((_timeout_name(item), b"%d" % round(expires)))
    in_meta = is_network and group == SITE_TRANSIENT
    return [OptionRow("sitemeta" if in_meta else "options", name, data) for name, data in named]


def _timeout_name(item: Item) -> str:
    return f"{_PREFIXES[item[0]]}timeout_{item[1]}"


class TransientWriter:
    """Makes changes to transients' rows in the cache. A timeout row becomes its item's lifetime."""

    def __init__(self, cache: ObjectCache, changes: Sequence[RowChange], now: float) -> None:
        self._cache = cache
        self._written = [change.after for change in changes]
        rows = [*(change.before for change in changes), *self._written]
        self._lifetimes = {
            row.name: max(1, math.ceil(int(row.value[:18]) - now))
            for row in rows
            if row and row.value.isdigit()
        }

    def apply(self, change: RowChange) -> bool:
        item, before, after = item_of(change.row.name), change.before, change.after
        if item is None:
            return True
        ttl = self._lifetimes.get(_timeout_name(item))
        if before == after and ttl is None:
            return self.holds(change.row)
        old, new = (row.value if row else None for row in (before, after))
        return self._cache.swap(item, old, new, ttl or _FALLBACK_SECONDS)

    def holds(self, row: OptionRow) -> bool:
        item = item_of(row.name)
        if item is None:
            return row in self._written
        return self._cache.get([item]).get(item) == row.value
