"""A persistent object cache that can be reached, as WordPress sees it."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from cronloupe_core.base.errors import CacheInTheWay
from cronloupe_core.model.options import OptionRow

Item = tuple[str, str]  # Group and key.

TRANSIENT = "transient"
SITE_TRANSIENT = "site-transient"
CRON_LOCK_ITEM = (TRANSIENT, "doing_cron")
# Redis looks at 10,000 keys in a step, and serves its other clients in between.
MAX_SCAN_STEPS = 500


class CacheOutOfReach(CacheInTheWay):
    title = "Cannot reach the object cache"


class Search(NamedTuple):
    items: list[Item] | None  # None: the cache cannot list its keys, or has too many.
    steps: int  # What it cost the server.


class ObjectCache(Protocol):
    def get(self, items: Sequence[Item]) -> dict[Item, bytes]:
        """Each value as the database would hold it. Missing items are left out."""

    def expiries(self, items: Sequence[Item]) -> dict[Item, float] | None:
        """Of those that have a lifetime. None where the cache does not tell."""

    def swap(self, item: Item, expected: bytes | None, new: bytes | None, ttl: int = 0) -> bool:
        """Add, replace or delete an item, only if it is as expected. None stands for absent."""

    def forget(self, items: Sequence[Item]) -> None: ...

    def transients_named(self, word: str) -> Search:
        """Those whose name holds the word."""

    def has_witness(self) -> bool:
        """Whether the site's options are back after `clear_witness`."""

    def clear_witness(self) -> None:
        """Drop the cached options, and what `vouch` left."""

    def vouch(self) -> None:
        """Leave an item that stands in for the options, which each write drops."""


def cached_copies(rows: Sequence[OptionRow], network: int = 1) -> list[Item]:
    """Every item in which WordPress may keep these rows, or keep that they are absent."""
    items = []
    for row in rows:
        if row.table == "options":
            items += [("options", name) for name in ("alloptions", "notoptions", row.name)]
        else:
            items += [("site-options", f"{network}:{name}") for name in ("notoptions", row.name)]
    return list(dict.fromkeys(items))
