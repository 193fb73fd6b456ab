"""All the ways to reach one site, each opened when it is first needed."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from cronloupe_core.access.address import AddressFinder
from cronloupe_core.access.caches.cache import ObjectCache
from cronloupe_core.access.caches.finder import CacheFinder
from cronloupe_core.access.database import Database
from cronloupe_core.access.install import Install, find_install
from cronloupe_core.access.link import Link
from cronloupe_core.access.option_store import OptionStore
from cronloupe_core.access.process_list import ProcessList
from cronloupe_core.base.errors import NotWordPress
from cronloupe_core.base.profile import Profile, Secrets
from cronloupe_core.store.notes import SiteNotes
from cronloupe_core.store.site_key import database_location

if TYPE_CHECKING:
    from cronloupe_core.access.bridge.script import Bridge
    from cronloupe_core.access.queue.actions import ActionReader

T = TypeVar("T")


class _Once(Generic[T]):
    """`cached_property` without Python 3.11's lock, by which one silent site would block all."""

    def __init__(self, make: Callable[[Any], T]) -> None:
        self._make = make

    def __get__(self, instance: object, owner: type | None = None) -> T:
        value = vars(instance)[self._make.__name__] = self._make(instance)
        return value


class SiteAccess:
    def __init__(self, profile: Profile, secrets: Secrets) -> None:
        self.profile = profile
        self.secrets = secrets
        self.link = Link(profile, secrets)
        self.database = Database(profile, self.link)
        self.process_list = ProcessList(self.database, SiteNotes(database_location(profile)))
        self.caches = CacheFinder(self)
        self.address = AddressFinder(self)

    @_Once
    def install(self) -> Install:
        name = self.profile.sqlite_file or self.profile.database
        try:
            return find_install(self.database.tables, self.profile.prefix, name)
        except NotWordPress:
            self.database.forget_tables()
            raise

    @_Once
    def options(self) -> OptionStore:
        return OptionStore(self.database, self.install)

    @_Once
    def bridge(self) -> "Bridge | None":
        """The site's own PHP, where the profile names its folder."""
        profile = self.profile
        if not profile.path or profile.demo:
            return None
        from cronloupe_core.access.bridge.script import Bridge, BridgeTarget

        database = "" if profile.sqlite_file else profile.database
        table = f"{self.install.prefix}options"
        target = BridgeTarget(
            profile.path, profile.php_command, "", database, table, self.install.blog_id
        )
        return Bridge(self.link.shell, target, find_url=self.address.for_bridge)

    def queue(self) -> "ActionReader":
        from cronloupe_core.access.queue.actions import ActionReader

        return ActionReader(self)

    def cache(self) -> ObjectCache | None:
        """The site's object cache, where it has one and it can be reached."""
        return self.caches.find().cache

    def close(self) -> None:
        self.caches.close()
        vars(self).pop("bridge", None)
        self.database.close()
        self.link.close()
