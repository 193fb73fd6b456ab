"""The way in through the site's database, with the bridge where the profile names a folder."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from sqlalchemy import text

from cronloupe_core.access.database.connection import Database
from cronloupe_core.access.database.install import Install, find_install
from cronloupe_core.access.interfaces import Fetched, Known
from cronloupe_core.access.site_access import NetworkAccess, Once, SiteAccess
from cronloupe_core.access.sql.address import ConfigAddressFinder
from cronloupe_core.access.sql.cache_search import CacheSearch
from cronloupe_core.access.sql.option_store import OptionStore
from cronloupe_core.access.sql.process_list import SqlProcessList
from cronloupe_core.access.sql.snapshot_query import checksums, fetch
from cronloupe_core.access.sql.tables import SqlTables
from cronloupe_core.access.transport.link import Link
from cronloupe_core.base.errors import NotWordPress
from cronloupe_core.base.profile import Profile, Secrets
from cronloupe_core.base.text import to_text
from cronloupe_core.model.blogs import Blog
from cronloupe_core.store.notes import SiteNotes
from cronloupe_core.store.site_key import database_location

if TYPE_CHECKING:
    from cronloupe_core.access.bridge.script import PipedBridge
    from cronloupe_core.model.health.storage import Storage


class SqlAccess(SiteAccess):
    database: Database

    def __init__(self, profile: Profile, secrets: Secrets) -> None:
        self.profile = profile
        self.secrets = secrets
        self.link = Link(profile, secrets)
        self.database = Database(profile, self.link)
        self.process_list = SqlProcessList(self.database, SiteNotes(database_location(profile)))
        self.tables = SqlTables(lambda: self.options)
        self.caches: CacheSearch = CacheSearch(self, self.link)
        self.address: ConfigAddressFinder = ConfigAddressFinder(self, self.link)

    def fetch(self, patterns: tuple[str, ...], known: Known) -> Fetched:
        store = self.options
        if known.fetched and checksums([store], patterns) == [known.fetched.checksum]:
            return known.fetched
        with store.charset.foreseen():
            [fetched] = fetch([store], patterns, [known.cron])
            if not fetched.is_ascii and store.charset.work_out():
                [fetched] = fetch([store], patterns, [None])
        for row in fetched.rows:
            if (row.table, row.name) == ("options", "siteurl"):
                self.address.last_siteurl = to_text(row.value).strip()
        return fetched

    def server_mark(self) -> str:
        if self.database.is_sqlite:
            return ""
        # As Place.php has it.
        mark = text("SELECT SHA2(CONCAT_WS(':', @@hostname, @@port, @@datadir), 256)")
        return str(self.database.rows(mark)[0][0])

    def storage(self, row: bytes, is_late: bool) -> "Storage":
        from cronloupe_core.access.sql.storage import storage_faults

        return storage_faults(self.database, f"{self.install.prefix}options", row, is_late)

    def network(self) -> NetworkAccess:
        from cronloupe_core.access.sql.network import SqlNetwork

        return SqlNetwork(self.options, partial(_MemberAccess, network=self))

    def close(self) -> None:
        self.caches.close()
        vars(self).pop("bridge", None)
        self.database.close()
        self.link.close()

    @Once
    def install(self) -> Install:
        name = self.profile.sqlite_file or self.profile.database
        try:
            return find_install(self.database.tables, self.profile.prefix, name)
        except NotWordPress:
            self.database.forget_tables()
            raise

    @Once
    def options(self) -> OptionStore:
        return OptionStore(self.database, self.install)

    @Once
    def bridge(self) -> "PipedBridge | None":
        profile = self.profile
        if not profile.path or profile.demo:
            return None
        from cronloupe_core.access.bridge.script import BridgeTarget, PipedBridge

        database = "" if profile.sqlite_file else profile.database
        table = f"{self.install.prefix}options"
        target = BridgeTarget(
            profile.path, profile.php_command, "", database, table, self.install.blog_id
        )
        return PipedBridge(self.link.shell, target, address=self.address)


class _MemberAccess(SqlAccess):
    def __init__(self, profile: Profile, blog: Blog, network: SqlAccess) -> None:
        # It shares the network's connection, so it builds none of its own.
        self.profile, self.secrets, self._network = profile, network.secrets, network
        self.tables = SqlTables(lambda: self.options)
        self.link, self.database = network.link, network.database
        self.process_list = network.process_list
        self.caches = CacheSearch(self, self.link, network.caches)
        self.address = ConfigAddressFinder(self, self.link)
        self.install = network.install.blog(blog.id)
        # With the network's id at hand, no subquery for it need be built for each of 1,000 sites.
        self.options = store = OptionStore(self.database, Install(self.install.prefix))
        store.install = self.install
        sitemeta = network.options.tables["sitemeta"]
        store.tables["sitemeta"] = replace(sitemeta, network_id=blog.network_id)

    def has_entered_address(self) -> bool:
        """An address that repeats the database's vouches for the others in that database."""
        network = self._network
        return network.has_entered_address() and not network.address.find().is_confirmed

    def close(self) -> None:
        """The connection stays: it is the network's."""
        self.caches.close()
