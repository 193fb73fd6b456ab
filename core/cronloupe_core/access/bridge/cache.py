"""Any object cache, through the site's own drop-in."""

from collections.abc import Sequence
from contextlib import suppress
from enum import StrEnum
from typing import Any

from cronloupe_core.access.bridge.script import Bridge, Load
from cronloupe_core.access.caches.cache import (
    MAX_SCAN_STEPS,
    SITE_TRANSIENT,
    TRANSIENT,
    CacheOutOfReach,
    Item,
    Search,
)
from cronloupe_core.base.errors import UnreadableData
from cronloupe_core.base.text import to_bytes
from cronloupe_core.model.health.storage import CachedRow
from cronloupe_core.php.serialized import parse
from cronloupe_core.php.values import decode_key, scalar

_WILL_NOT_DROP = (
    "The object cache would not drop its copy of the options. Check that the PHP command runs as"
    " the web server's user."
)
CACHED_ROW_ITEMS = (("options", "alloptions"), ("options", "cron"))
_CHANGES = ("swap", "forget")


class Reach(StrEnum):
    ABSENT = "absent"  # There is no drop-in, for any site of a network.
    OFF = "off"  # W3 Total Cache's is switched off for this site.
    DORMANT = "dormant"  # There is one, which does nothing here but may for the web server.
    UNPROVEN = "unproven"  # Nothing in it is known to come from the web server.
    LOST = "lost"
    SHARED = "shared"


class BridgeCache:
    def __init__(self, bridge: Bridge) -> None:
        self._bridge = bridge

    def reach(self) -> Reach:
        # A request that is saving the cron row has changed the database but not yet the cache.
        for _ in range(2):
            reach, has_witness = self._ask("has_witness", [])
            if reach is not Reach.SHARED or has_witness:
                return reach
        return Reach.UNPROVEN

    def has_witness(self) -> bool:
        return self.reach() is Reach.SHARED

    def cached_row(self) -> CachedRow | None:
        """Whoever put it there."""
        options, alone = self._call("get", CACHED_ROW_ITEMS, needs_witness=False)
        with suppress(UnreadableData):
            members = {decode_key(k): v for k, v in parse(to_bytes(options or "")).items or ()}
            url, row = (scalar(members[n]) if n in members else None for n in ("siteurl", "cron"))
            # W3 Total Cache may hand the row back unserialized, which is no evidence.
            if isinstance(url, str) and isinstance(row := row or alone or "", str):
                return CachedRow(url.strip(), to_bytes(row))
        return None

    def clear_witness(self) -> None:
        if not self._call("clear_witness", needs_witness=False):
            raise CacheOutOfReach(_WILL_NOT_DROP)

    def vouch(self) -> None:
        self._call("vouch", needs_witness=False)

    def get(self, items: Sequence[Item]) -> dict[Item, bytes]:
        values = zip(items, self._call("get", items), strict=True)
        return {item: to_bytes(text) for item, text in values if text is not None}

    def expiries(self, items: Sequence[Item]) -> dict[Item, float] | None:
        times = self._call("expiries", items)
        if times is None:
            return None
        return {item: time for item, time in zip(items, times, strict=True) if time}

    def swap(self, item: Item, expected: bytes | None, new: bytes | None, ttl: int = 0) -> bool:
        return bool(self._call("swap", item, expected, new, ttl))

    def forget(self, items: Sequence[Item]) -> None:
        if not self._call("forget", items):
            raise CacheOutOfReach(_WILL_NOT_DROP)

    def transients_named(self, word: str) -> Search:
        found, steps = self._call("keys", [TRANSIENT, SITE_TRANSIENT], word, MAX_SCAN_STEPS)
        return Search(None if found is None else [(group, key) for group, key in found], steps)

    def _call(self, operation: str, *arguments: object, needs_witness: bool = True) -> Any:
        reach, value = self._ask(operation, arguments, needs_witness)
        if reach is not Reach.SHARED:
            raise CacheOutOfReach("The object cache no longer answers. Check that it is running.")
        return value

    def _ask(
        self, operation: str, arguments: Sequence[object], needs_witness: bool = True
    ) -> tuple[Reach, Any]:
        data = {
            "operation": operation,
            "arguments": arguments,
            "needs_witness": needs_witness,
            "changes": operation in _CHANGES,
            "blog": self._bridge.blog_id,
        }
        answer = self._bridge.call("cache", data, Load.CACHE)
        return Reach(answer["reach"]), answer.get("value")
