"""A site's items in Redis, without PHP. Only single keys are ever deleted."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from redis import WatchError

from cronloupe_core.access.caches.cache import (
    SITE_TRANSIENT,
    TRANSIENT,
    Item,
    Search,
)
from cronloupe_core.access.caches.redis_client import RedisClient
from cronloupe_core.access.caches.redis_keys import (
    ALLOPTIONS,
    BOOKMARK,
    BOOKMARK_SECONDS,
    Identity,
    KeyLayout,
    find_layout,
    scan,
)
from cronloupe_core.access.caches.redis_values import IGBINARY, from_stored, to_stored
from cronloupe_core.base.text import to_bytes, to_text

# A deployment can change the salt while the app stays open.
_RECHECK_SECONDS = 60


class RedisCache:
    def __init__(self, client: RedisClient, site: Identity) -> None:
        self._client = client
        self._site = site
        self._layout: KeyLayout | None = None
        self._found_at = 0.0

    def layout(self) -> KeyLayout:
        if self._layout is None or time.monotonic() - self._found_at > _RECHECK_SECONDS:
            self._layout = find_layout(self._client, self._site)
            self._found_at = time.monotonic()
        return self._layout

    def check(self) -> None:
        """Raise unless Redis answers and the site's keys are known."""
        if self._layout is self.layout():  # Otherwise it has just answered.
            self._client.do(lambda redis: redis.ping())

    def get(self, items: Sequence[Item]) -> dict[Item, bytes]:
        layout = self.layout()
        keys = {item: layout.spellings(item)[-1] for item in items if layout.knows(item)}
        stored = self._client.do(lambda redis: redis.mget(list(keys.values()))) if keys else []
        found = zip(keys, stored, strict=True)
        return {item: from_stored(value) for item, value in found if value is not None}

    def expiries(self, items: Sequence[Item]) -> dict[Item, float]:
        keys = [self.layout().spellings(item)[-1] for item in items]

        def read_at_once(redis: Any) -> Any:
            batch = redis.pipeline().time()
            for key in keys:
                batch.pttl(key)
            return batch.execute()

        (seconds, microseconds), *lefts = self._client.do(read_at_once)
        now = seconds + microseconds / 1e6
        return {
            item: now + left / 1000 for item, left in zip(items, lefts, strict=True) if left != -1
        }

    def swap(self, item: Item, expected: bytes | None, new: bytes | None, ttl: int = 0) -> bool:
        layout = self.layout()
        key = layout.spellings(item)[-1]
        if expected is None and new is not None:
            value = to_stored(new, layout.igbinary)
            return bool(self._client.do(lambda r: r.set(key, value, ex=ttl or None, nx=True)))

        def swap_unless_touched(redis: Any) -> bool:
            with redis.pipeline() as transaction:
                transaction.watch(key)
                stored = transaction.get(key)
                if (None if stored is None else from_stored(stored)) != expected:
                    return False
                transaction.multi()
                if new is None:
                    transaction.delete(key)
                else:
                    transaction.set(key, to_stored(new, layout.igbinary), ex=ttl or None)
                try:
                    transaction.execute()
                except WatchError:
                    return False
                return True

        return self._client.do(swap_unless_touched)

    def forget(self, items: Sequence[Item]) -> None:
        layout = self.layout()
        keys = [key for item in items for key in layout.spellings(item)]

        def delete_keys(redis: Any) -> None:
            batch = redis.pipeline(transaction=False)
            batch.delete(*keys).set(layout.start + BOOKMARK, layout.bookmark, ex=BOOKMARK_SECONDS)
            # A Redis that is full refuses the bookmark, which is no reason to fail.
            deleted, _ = batch.execute(raise_on_error=False)
            if isinstance(deleted, Exception):
                raise deleted

        self._client.do(delete_keys)

    def transients_named(self, word: str) -> Search:
        layout = self.layout()
        if layout.network_start is None:
            return Search(None, 0)
        keys, steps = scan(self._client, b"*transient:*%b*" % to_bytes(word))
        if keys is None:
            return Search(None, steps)
        items = sorted(
            (group, to_text(key.removeprefix(start)))
            for group in (TRANSIENT, SITE_TRANSIENT)
            for start in [layout.group_start(group)]
            for key in keys
            if key.startswith(start)
        )
        return Search(items, steps)

    def has_witness(self) -> bool:
        # Only the keys that were cleared count: others were there before the site was asked.
        layout = self._layout or self.layout()
        cached = self._client.do(lambda redis: redis.getrange(layout.start + ALLOPTIONS, 0, 3))
        if cached:
            self._layout = replace(layout, igbinary=cached == IGBINARY)
        return bool(cached)

    def clear_witness(self) -> None:
        start = self.layout().start
        self._client.do(lambda redis: redis.delete(start + ALLOPTIONS, start + BOOKMARK))
        self._found_at = -math.inf

    def vouch(self) -> None:
        if layout := self._layout:
            key = layout.start + BOOKMARK
            # A Redis that is full refuses it, which is no reason to fail.
            self._client.do(
                lambda redis: (
                    redis.pipeline(transaction=False)
                    .set(key, layout.bookmark, ex=BOOKMARK_SECONDS)
                    .execute(raise_on_error=False)
                )
            )

    def close(self) -> None:
        self._client.close()
