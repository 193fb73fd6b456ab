"""One site, by whichever way leads to it. Each part is opened when it is first needed.

A read of a table goes through `tables`, and is the same by every way. Anything else is a method
here or on one of the parts, which raises `NotThisWay` where a way cannot do it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

from cronloupe_core.access.interfaces import DatabaseSession, Fetched, Known, Options
from cronloupe_core.access.tables.tables import Tables
from cronloupe_core.base.profile import Profile, Secrets
from cronloupe_core.model.blogs import Blog

if TYPE_CHECKING:
    from cronloupe_core.access.address import AddressFinder
    from cronloupe_core.access.bridge.script import Bridge
    from cronloupe_core.access.caches.cache import ObjectCache
    from cronloupe_core.access.caches.finder import CacheFinder
    from cronloupe_core.access.database.install import Install
    from cronloupe_core.access.queue.actions import ActionQueue
    from cronloupe_core.access.tables.process_list import ProcessList
    from cronloupe_core.model.health.storage import Storage

T = TypeVar("T")


class Once(Generic[T]):
    """`cached_property` without Python 3.11's lock, by which one silent site would block all."""

    def __init__(self, make: Callable[[Any], T]) -> None:
        self._make = make

    def __get__(self, instance: object, owner: type | None = None) -> T:
        value = vars(instance)[self._make.__name__] = self._make(instance)
        return value


class NetworkAccess(Protocol):
    """The sites of a network, through the connection of one of them."""

    def blogs(self) -> list[Blog]: ...

    def member(self, profile: Profile, blog: Blog) -> "SiteAccess": ...

    def fetch(self, known: Mapping[int, Known], patterns: tuple[str, ...]) -> dict[int, Fetched]:
        """By blog id, for members of one network, in a round trip or two."""


class SiteAccess(ABC):
    profile: Profile
    secrets: Secrets
    database: DatabaseSession
    process_list: "ProcessList"
    tables: Tables
    caches: "CacheFinder"
    address: "AddressFinder"
    # For how long a write can still arrive after its caller has given up on it.
    late_write_seconds = 0.0
    writes_plugin_options = True  # Beyond cron's own and locks.
    changes_made = 0  # Through this object. What was read before the last one may be outdated.

    @Once
    @abstractmethod
    def install(self) -> "Install": ...

    @Once
    @abstractmethod
    def options(self) -> Options: ...

    @Once
    @abstractmethod
    def bridge(self) -> "Bridge | None":
        """The site's own PHP, where it can be reached."""

    def cache(self) -> "ObjectCache | None":
        """The site's object cache, where it has one and it can be reached."""
        return self.caches.find().cache

    def server_mark(self) -> str:
        """Tells this database server from others. Empty where the companion must find that out."""
        return ""

    def has_entered_address(self) -> bool:
        """Whether the user has given the site's address, and so vouches for it."""
        return bool(self.profile.url)

    @abstractmethod
    def fetch(self, patterns: tuple[str, ...], known: Known) -> Fetched:
        """The settings, the cron row, and the rows that are named like locks or match a pattern."""

    def queue(self) -> "ActionQueue":
        """Raises `NoQueue` on a site without Action Scheduler."""
        from cronloupe_core.access.queue.actions import ActionQueue

        return ActionQueue(self.tables)

    @abstractmethod
    def storage(self, row: bytes, is_late: bool) -> "Storage":
        """What keeps WordPress from saving `row`. Rights are tried only if an event `is_late`."""

    @abstractmethod
    def network(self) -> NetworkAccess: ...

    @abstractmethod
    def close(self) -> None: ...
