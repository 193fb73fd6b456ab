"""Any object cache, through the site's own drop-in."""

from collections.abc import Sequence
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
from cronloupe_core.base.text import to_bytes

NOT_SHARED = (
    "The site has an object cache, but command-line PHP does not share it: its server is down, it"
    " is switched off there, or it lives in the web server's memory, as APCu does."
)


class Reach(StrEnum):
    ABSENT = "absent"  # The site has no drop-in.
    DORMANT = "dormant"  # It has one, which does nothing here but may for the web server.
    UNPROVEN = "unproven"
    LOST = "lost"
    SHARED = "shared"


class BridgeCache:
    def __init__(self, bridge: Bridge, read_only: bool = False) -> None:
        self._bridge = bridge
        self._may_write = not read_only

    def reach(self) -> Reach:
        return self._ask("get", [[]])[0]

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
        if not self._call("delete", items):
            raise CacheOutOfReach(
                "The object cache would not drop its copy of the options. Check that the PHP"
                " command runs as the web server's user."
            )

    def transients_named(self, word: str) -> Search:
        found, steps = self._call("keys", [TRANSIENT, SITE_TRANSIENT], word, MAX_SCAN_STEPS)
        return Search(None if found is None else [(group, key) for group, key in found], steps)

    def close(self) -> None:
        """Each call is a process of its own, so nothing stays open."""

    def _call(self, operation: str, *arguments: object) -> Any:
        reach, value = self._ask(operation, arguments)
        if reach is not Reach.SHARED:
            raise CacheOutOfReach("The object cache no longer answers. Check that it is running.")
        return value

    def _ask(self, operation: str, arguments: Sequence[object]) -> tuple[Reach, Any]:
        data = {"operation": operation, "arguments": arguments, "may_write": self._may_write}
        answer = self._bridge.call("cache", data, Load.CACHE)
        if answer["reach"] == Reach.UNPROVEN and self._may_write:
            # Nothing was done but to leave an item, which a second process must now find.
            answer = self._bridge.call("cache", data, Load.CACHE)
        return Reach(answer["reach"]), answer.get("value")
