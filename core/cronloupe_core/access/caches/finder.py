"""What is known of a site's object cache, and of the way to it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from cronloupe_core.access.caches.cache import ObjectCache
from cronloupe_core.base.errors import CronloupeError


@dataclass(frozen=True)
class CacheProbe:
    exists: bool | None = None  # None: only the database can give a hint.
    reason: str = ""
    cache: ObjectCache | None = None
    unproven: ObjectCache | None = None  # It answers, but may not be the web server's.
    has_drop_in: bool = False  # Though it is not known to work.
    doubt: str = ""  # For a write: why the web server has not shown that `cache` is its own.


class CacheFinder(ABC):
    last = CacheProbe()

    @abstractmethod
    def find(self, retry: bool = False) -> CacheProbe:
        """With `retry`, an earlier failure does not count."""

    @abstractmethod
    def find_for_write(self, found: CacheProbe) -> CacheProbe: ...

    def lose(self, error: CronloupeError) -> None:
        """The cache that was found has stopped answering."""
        self.last = CacheProbe(True, str(error))
