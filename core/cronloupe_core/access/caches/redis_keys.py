"""Finds one site's keys in a Redis that may serve many, and clones of this one among them."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from cronloupe_core.access.caches.cache import MAX_SCAN_STEPS, SITE_TRANSIENT, CacheOutOfReach, Item
from cronloupe_core.access.caches.redis_client import RedisClient
from cronloupe_core.access.caches.redis_values import IGBINARY, has_option, holds_option
from cronloupe_core.access.database.install import Install
from cronloupe_core.base.text import printable, to_bytes, to_text

ALLOPTIONS = b"options:alloptions"
# We drop the very key that identifies the site, so this one says where it was until it is back.
BOOKMARK = ALLOPTIONS + b":cronloupe"
BOOKMARK_SECONDS = 7 * 86400

_NETWORK_GROUPS = (SITE_TRANSIENT, "site-options")
_COMPARISONS = 5
_GIVE_SALT = "Add the site's WP_REDIS_PREFIX to the address, as in redis://host/0?prefix=shop."


@dataclass(frozen=True)
class Identity:
    database: str
    install: Install
    read_rows: Callable[..., dict[bytes, bytes]]  # Options by name, fresh from the database.

    @property
    def scope(self) -> bytes:
        """What Redis Object Cache puts between the salt and the group."""
        install = self.install
        if install.network_prefix is None:
            return to_bytes(install.prefix.strip("_-:$") + ":")
        return b"%d:" % install.blog_id


@dataclass(frozen=True)
class KeyLayout:
    start: bytes
    network_start: bytes | None  # None: a layout whose network-wide keys we do not know.
    igbinary: bool
    fingerprint: bytes

    def knows(self, item: Item) -> bool:
        return self.network_start is not None or item[0] not in _NETWORK_GROUPS

    def group_start(self, group: str) -> bytes:
        start = self.network_start if group in _NETWORK_GROUPS else self.start
        if start is None:
            raise CacheOutOfReach(
                "The site's cache plugin names network-wide items in a way that is not known here."
                " Add the site's WordPress folder to see them."
            )
        return start + to_bytes(group) + b":"

    def spellings(self, item: Item) -> list[bytes]:
        """Some drop-ins, and some versions, replace the colons in a key."""
        group, key = item
        keys = dict.fromkeys([key.replace(":", "-"), key])
        return [self.group_start(group) + to_bytes(key) for key in keys]

    @property
    def bookmark(self) -> bytes:
        return self.fingerprint + (IGBINARY if self.igbinary else b"")


def scan(client: RedisClient, pattern: bytes) -> tuple[set[bytes] | None, int]:
    """The matching keys, or None where there are too many to go through, and the steps taken."""

    def go_through(redis: Any) -> tuple[set[bytes] | None, int]:
        cursor, found = 0, set()
        for step in range(1, MAX_SCAN_STEPS + 1):
            cursor, keys = redis.scan(cursor, pattern, 10_000)
            found.update(keys)
            if not cursor:
                return found, step
        return None, MAX_SCAN_STEPS

    return client.do(go_through)


def find_layout(client: RedisClient, site: Identity) -> KeyLayout:
    salt, rows = client.address.salt, site.read_rows("siteurl", "home")
    names = [to_bytes(site.database), to_bytes(site.install.prefix), rows.get(b"siteurl", b"")]
    fingerprint = hashlib.sha256(b"\0".join(names)).hexdigest().encode()
    if salt is None:
        keys, _ = scan(client, b"*" + ALLOPTIONS + b"*")
        if keys is None:
            raise CacheOutOfReach(
                f"Redis at {client.address} has too many keys to search. {_GIVE_SALT}"
            )
        found = (key for key in keys if key.endswith((ALLOPTIONS, BOOKMARK)))
        starts = sorted({key.rpartition(ALLOPTIONS)[0] for key in found})
    else:
        starts = [to_bytes(salt.strip()) + site.scope]

    alike: dict[bytes, bool] = {}  # Those with this site's address, and whether they use igbinary.
    bookmarked: dict[bytes, bool] = {}
    for start in starts:
        cached, bookmark = _get(client, start + ALLOPTIONS, start + BOOKMARK)
        if cached and _has_address(cached, rows):
            alike[start] = cached.startswith(IGBINARY)
        if bookmark and bookmark.startswith(fingerprint) and (not cached or start in alike):
            bookmarked[start] = alike.get(start, bookmark.endswith(IGBINARY))

    if salt is not None:
        chosen = list(alike or bookmarked)
    else:
        # A clone, or what an earlier salt left behind, has the address too but an older cron row.
        chosen = _with_current_row(client, site, list(alike))
        if len(chosen) != 1:
            unsalted = [site.scope] if list(alike) == [site.scope] else []
            chosen = [s for s in bookmarked if s in chosen or not chosen] or chosen or unsalted
    if len(chosen) != 1:
        raise CacheOutOfReach(_doubt(client, site, list(alike)))
    (start,) = chosen
    igbinary = (alike | bookmarked)[start]
    return KeyLayout(start, _network_start(client, site, start), igbinary, fingerprint)


def _get(client: RedisClient, *keys: bytes) -> list[bytes | None]:
    return client.do(lambda redis: list(redis.mget(keys)))


def _has_address(cached: bytes, rows: dict[bytes, bytes]) -> bool:
    if cached.startswith(IGBINARY):
        # It spells out a repeated string only the first time, and these two are often equal.
        return any(holds_option(cached, n, rows[n]) for n in (b"siteurl", b"home") if n in rows)
    return holds_option(cached, b"siteurl", rows.get(b"siteurl", b""))


def _with_current_row(client: RedisClient, site: Identity, starts: list[bytes]) -> list[bytes]:
    for _ in range(_COMPARISONS if starts else 0):  # A running cron may come between the reads.
        row = site.read_rows("cron").get(b"cron", b"")
        current = [
            start
            for start in starts
            for cached, alone in [_get(client, start + ALLOPTIONS, start + b"options:cron")]
            if cached
            and (
                holds_option(cached, b"cron", row)
                if has_option(cached, b"cron")
                else row in (alone or b"")
            )
        ]
        if current:
            return current
    return []


def _network_start(client: RedisClient, site: Identity, start: bytes) -> bytes | None:
    if not start.endswith(site.scope):
        return None
    if site.install.network_prefix is None:
        return start
    shared = start.removesuffix(site.scope) + b":"
    return shared if _get(client, shared + b"sites:%d" % site.install.blog_id)[0] else None


def _doubt(client: RedisClient, site: Identity, alike: list[bytes]) -> str:
    where = f"database {client.address.database} of Redis at {client.address}"
    if not alike:
        return (
            f"Nothing in {where} is known to belong to this site. Check WP_REDIS_HOST and"
            " WP_REDIS_DATABASE, and open the site once so that it fills its cache. A cache that"
            " compresses or splits its values needs the site's WordPress folder."
        )
    salts = ", ".join(f"'{to_text(start.removesuffix(site.scope))}'" for start in alike[:10])
    return (
        f"Keys in {where} may belong to this site or to a copy of it, under the prefix"
        f" {printable(salts)}. {_GIVE_SALT}"
    )
