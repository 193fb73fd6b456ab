"""One site, by whichever way leads to it. Each part is opened when it is first needed.

A new read or write is a method here or on one of the parts, with its SQL behind `SqlAccess`.
Where another way cannot do it, the method raises `NotThisWay`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from datetime import tzinfo
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from cronloupe_core.access.interfaces import (
    DatabaseSession,
    Fetched,
    Known,
    NetworkAccess,
    Options,
    PluginTables,
)
from cronloupe_core.base.profile import Profile, Secrets

if TYPE_CHECKING:
    from cronloupe_core.access.address import AddressFinder
    from cronloupe_core.access.bridge.script import Bridge
    from cronloupe_core.access.caches.cache import ObjectCache
    from cronloupe_core.access.caches.finder import CacheFinder
    from cronloupe_core.access.cavalcade_jobs import JobTable
    from cronloupe_core.access.companion.run_record import RunRecord
    from cronloupe_core.access.install import Install
    from cronloupe_core.access.process_list import ProcessList
    from cronloupe_core.access.queue.queue import ActionQueue
    from cronloupe_core.model.health.edits import FuturePost
    from cronloupe_core.model.health.storage import Storage
    from cronloupe_core.model.queue.vitals import QueueVitals

T = TypeVar("T")


class Once(Generic[T]):
    """`cached_property` without Python 3.11's lock, by which one silent site would block all."""

    def __init__(self, make: Callable[[Any], T]) -> None:
        self._make = make

    def __get__(self, instance: object, owner: type | None = None) -> T:
        value = vars(instance)[self._make.__name__] = self._make(instance)
        return value


class SiteAccess(ABC):
    profile: Profile
    secrets: Secrets
    database: DatabaseSession
    process_list: "ProcessList"
    tables: PluginTables
    caches: "CacheFinder"
    address: "AddressFinder"
    # For how long a write can still arrive after its caller has given up on it.
    late_write_seconds = 0.0
    writes_plugin_options = True  # Beyond cron's own and locks.
    changes_made = 0  # Through this object. What was read before the last one may be outdated.

    @Once
    def install(self) -> "Install":
        return self._find_install()

    @Once
    def options(self) -> Options:
        return self._open_options()

    @Once
    def bridge(self) -> "Bridge | None":
        """The site's own PHP, where it can be reached."""
        return self._open_bridge()

    def cache(self) -> "ObjectCache | None":
        """The site's object cache, where it has one and it can be reached."""
        return self.caches.find().cache

    def has_entered_address(self) -> bool:
        """Whether the user has given the site's address, and so vouches for it."""
        return bool(self.profile.url)

    @abstractmethod
    def fetch(self, patterns: tuple[str, ...], known: Known) -> Fetched:
        """The settings, the cron row, and the rows that are named like locks or match a pattern."""

    @abstractmethod
    def queue(self) -> "ActionQueue":
        """Raises `NoQueue` on a site without Action Scheduler."""

    @abstractmethod
    def queue_vitals(self, is_expected: bool) -> "QueueVitals | None":
        """None where nothing shows Action Scheduler. `is_expected`: its code or event was seen."""

    @abstractmethod
    def cavalcade_jobs(self) -> "JobTable | None": ...

    @abstractmethod
    def first_cron_control_time(self) -> int | None:
        """None where there is no such table, and 0 where it does not tell."""

    @abstractmethod
    def future_posts(self, zone: tzinfo) -> "list[FuturePost]":
        """The earliest first."""

    @abstractmethod
    def run_record(self) -> "RunRecord":
        """Of a site that has the companion."""

    @abstractmethod
    def storage(self, row: bytes, is_late: bool) -> "Storage":
        """What keeps WordPress from saving `row`. Rights are tried only if an event `is_late`."""

    @abstractmethod
    def network(self) -> NetworkAccess: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _find_install(self) -> "Install": ...

    @abstractmethod
    def _open_options(self) -> Options: ...

    @abstractmethod
    def _open_bridge(self) -> "Bridge | None": ...
