"""The way in through the site's database, with the bridge where the profile names a folder."""

from datetime import tzinfo
from typing import TYPE_CHECKING

from cronloupe_core.access.address import ConfigAddressFinder
from cronloupe_core.access.caches.finder import CacheSearch
from cronloupe_core.access.cavalcade_jobs import JobTable
from cronloupe_core.access.cavalcade_sql import open_jobs
from cronloupe_core.access.cron_control import first_pending_time
from cronloupe_core.access.database import Database
from cronloupe_core.access.install import Install, find_install
from cronloupe_core.access.interfaces import Fetched, Known, NetworkAccess
from cronloupe_core.access.link import Link
from cronloupe_core.access.option_store import OptionStore
from cronloupe_core.access.site_access import Once, SiteAccess
from cronloupe_core.access.snapshot_query import Probe, fetch
from cronloupe_core.access.sql_process_list import SqlProcessList
from cronloupe_core.access.sql_tables import SqlTables
from cronloupe_core.base.errors import NotWordPress
from cronloupe_core.base.profile import Profile, Secrets
from cronloupe_core.base.text import to_text
from cronloupe_core.store.notes import SiteNotes
from cronloupe_core.store.site_key import database_location

if TYPE_CHECKING:
    from cronloupe_core.access.bridge.script import PipedBridge
    from cronloupe_core.access.companion.run_table import RunTable
    from cronloupe_core.access.queue.actions import ActionReader
    from cronloupe_core.model.health.edits import FuturePost
    from cronloupe_core.model.health.storage import Storage
    from cronloupe_core.model.queue.vitals import QueueVitals


class SqlAccess(SiteAccess):
    database: Database
    if TYPE_CHECKING:
        options: Once[OptionStore]
        bridge: Once[PipedBridge | None]

    def __init__(self, profile: Profile, secrets: Secrets) -> None:
        self.profile = profile
        self.secrets = secrets
        self.link = Link(profile, secrets)
        self.database = Database(profile, self.link)
        self.process_list = SqlProcessList(self.database, SiteNotes(database_location(profile)))
        self.tables = SqlTables(self.database)
        self.caches: CacheSearch = CacheSearch(self)
        self.address: ConfigAddressFinder = ConfigAddressFinder(self)
        self._probe: Probe | None = None

    def fetch(self, patterns: tuple[str, ...], known: Known) -> Fetched:
        store = self.options
        if known.fetched:
            if not self._probe or self._probe.patterns != patterns:
                self._probe = Probe(store, patterns)
            if self._probe.checksum() == known.fetched.checksum:
                return known.fetched
        with store.charset.foreseen():
            fetched = fetch(store, patterns, known.cron)
            if not fetched.is_ascii and store.charset.work_out():
                fetched = fetch(store, patterns, None)
        for row in fetched.rows:
            if (row.table, row.name) == ("options", "siteurl"):
                self.address.last_siteurl = to_text(row.value).strip()
        return fetched

    def queue(self) -> "ActionReader":
        from cronloupe_core.access.queue.actions import ActionReader

        return ActionReader(self)

    def cavalcade_jobs(self) -> JobTable | None:
        return open_jobs(self.options)

    def first_cron_control_time(self) -> int | None:
        return first_pending_time(self.options)

    def queue_vitals(self, is_expected: bool) -> "QueueVitals | None":
        from cronloupe_core.access.queue.sql_figures import SqlFigures
        from cronloupe_core.access.queue.vitals import read_vitals

        return read_vitals(self, SqlFigures, is_expected)

    def future_posts(self, zone: tzinfo) -> "list[FuturePost]":
        from cronloupe_core.access.posts import future_posts

        return future_posts(self, zone)

    def run_record(self) -> "RunTable":
        from cronloupe_core.access.companion.run_table import RunTable

        return RunTable(self.database, self.install)

    def storage(self, row: bytes, is_late: bool) -> "Storage":
        from cronloupe_core.access.storage_faults import storage_faults

        return storage_faults(self.database, f"{self.install.prefix}options", row, is_late)

    def network(self) -> NetworkAccess:
        from cronloupe_core.access.sql_network import SqlNetwork

        return SqlNetwork(self)

    def close(self) -> None:
        self.caches.close()
        vars(self).pop("bridge", None)
        self.database.close()
        self.link.close()

    def _find_install(self) -> Install:
        name = self.profile.sqlite_file or self.profile.database
        try:
            return find_install(self.database.tables, self.profile.prefix, name)
        except NotWordPress:
            self.database.forget_tables()
            raise

    def _open_options(self) -> OptionStore:
        return OptionStore(self.database, self.install)

    def _open_bridge(self) -> "PipedBridge | None":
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
