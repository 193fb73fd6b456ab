"""All the ways to reach one site, each opened when it is first needed."""

from functools import cached_property

from cronloupe_core.access.cache import ObjectCache
from cronloupe_core.access.database import Database
from cronloupe_core.access.install import Install, find_install
from cronloupe_core.access.link import Link
from cronloupe_core.access.option_store import OptionStore
from cronloupe_core.access.peers import Peers
from cronloupe_core.errors import NotWordPress
from cronloupe_core.profile import Profile, Secrets
from cronloupe_core.store.notes import SiteNotes, database_location


class SiteAccess:
    def __init__(self, profile: Profile, secrets: Secrets) -> None:
        self.profile = profile
        self.secrets = secrets
        self.link = Link(profile, secrets)
        self.database = Database(profile, self.link)
        self.peers = Peers(self.database, SiteNotes(database_location(profile)))

    @cached_property
    def install(self) -> Install:
        name = self.profile.sqlite_file or self.profile.database
        try:
            return find_install(self.database.tables, self.profile.prefix, name)
        except NotWordPress:
            self.database.forget_tables()
            raise

    @cached_property
    def options(self) -> OptionStore:
        return OptionStore(self.database, self.install)

    def cache(self) -> ObjectCache | None:
        """The site's object cache, where it has one and it can be reached."""
        return None

    def close(self) -> None:
        self.database.close()
        self.link.close()
