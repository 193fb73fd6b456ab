"""What stands between WordPress and its cron row: the tables, the server and the object cache."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple


class StorageFault(NamedTuple):
    cause: str
    remedy: str


@dataclass(frozen=True)
class CachedRow:
    """The copy in the object cache, which is the one that WordPress uses."""

    url: str  # Of the site whose options it stands among.
    row: bytes


@dataclass(frozen=True)
class Storage:
    damage: Sequence[StorageFault] = ()
    refusal: StorageFault | None = None  # Why WordPress cannot save the row.
    cached: CachedRow | None = None  # Only where it is not what the database holds.
