"""A persistent object cache that can be reached."""

from collections.abc import Sequence
from typing import Protocol

from cronloupe_core.options import OptionRow

Item = tuple[str, str]  # Group and key.

CRON_LOCK_ITEM = ("transient", "doing_cron")


class ObjectCache(Protocol):
    def get(self, items: Sequence[Item]) -> dict[Item, bytes]:
        """Each value as the database would hold it. Missing items are left out."""

    def swap(self, item: Item, expected: bytes | None, new: bytes | None, ttl: int = 0) -> bool:
        """Add, replace or delete an item, only if it is as expected. None stands for absent."""

    def forget(self, items: Sequence[Item]) -> None: ...

    def names(self, group: str, containing: str) -> list[str] | None:
        """None where the cache cannot list its keys."""

    def close(self) -> None: ...


def cached_copies(rows: Sequence[OptionRow]) -> list[Item]:
    """Every item in which WordPress may keep these rows, or keep that they are absent."""
    names = ["alloptions", "notoptions", *(row.name for row in rows if row.table == "options")]
    return [("options", name) for name in dict.fromkeys(names)]
