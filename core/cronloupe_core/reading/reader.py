"""Reads a site again and again, redoing only what has changed."""

from urllib.parse import urlsplit

from cronloupe_core.access.peers import HolderWatch
from cronloupe_core.access.site_access import SiteAccess
from cronloupe_core.cron.lock_value import CRON_LOCK, is_ours, lock_time
from cronloupe_core.cron.row import CronRow, read_row
from cronloupe_core.cron.schedules import Schedule, schedules_of
from cronloupe_core.errors import UnreadableData
from cronloupe_core.locks.catalogue import Catalogue, load_catalogue
from cronloupe_core.locks.judge import find_locks
from cronloupe_core.locks.lock import Lock
from cronloupe_core.profile import NO_CACHE
from cronloupe_core.reading.cache_evidence import CacheEvidence, CacheVerdict, weigh
from cronloupe_core.reading.query import Fetched, Probe, fetch
from cronloupe_core.reading.settings import Settings
from cronloupe_core.snapshot import Snapshot
from cronloupe_core.store.journal import Journal
from cronloupe_core.store.notes import database_location


class SiteReader:
    def __init__(self, access: SiteAccess) -> None:
        self.access = access
        self.settings = Settings(())
        # The cron row as last read or written. None where the site has none.
        self.cron: bytes | None = None
        self._fetched: Fetched | None = None
        self._probe: Probe | None = None
        self._parsed: tuple[bytes | None, CronRow | str] | None = None
        self._schedules: tuple[object, object, tuple[Schedule, ...]] = (None, None, ())
        self._holder = HolderWatch(access.peers)
        self._foreign_lock_time: float | None = None

    def snapshot(self) -> Snapshot:
        catalogue = load_catalogue()
        fetched = self.refresh(catalogue)
        row = self._parse()
        events = () if isinstance(row, str) else row.events
        database = self.access.database
        return Snapshot(
            prefix=self.access.install.prefix,
            url=self.url,
            settings=self.settings,
            events=events,
            schedules=self.schedules(),
            locks=self._locks(fetched, catalogue),
            cache=self.cache_evidence(),
            row_size=len(self.cron or b""),
            row_error=row if isinstance(row, str) else None,
            taken=database.now(),
            clock_offset=database.clock_offset,
        )

    def refresh(self, catalogue: Catalogue | None = None) -> Fetched:
        """Bring the settings, the lock rows and the cron row's bytes up to date."""
        patterns, store = (catalogue or load_catalogue()).name_patterns, self.access.options
        if self._fetched and self._fetched.cron is self.cron:
            if not self._probe or self._probe.patterns != patterns:
                self._probe = Probe(store, patterns)
            if self._probe.checksum() == self._fetched.checksum:
                return self._fetched
        fetched = fetch(store, patterns, self.cron)
        values = (fetched.cron or b"", *(row.value for row in fetched.rows))
        if not all(map(bytes.isascii, values)) and store.charset.work_out():
            fetched = fetch(store, patterns, None)
        if not self._fetched or fetched.rows != self._fetched.rows:
            self.settings = Settings(fetched.rows)
        self._fetched, self.cron = fetched, fetched.cron
        if (lock := _cron_lock(fetched)) and not is_ours(lock):
            self._foreign_lock_time = lock_time(lock)
        return fetched

    def read_cron(self) -> bool:
        """Bring the cron row's bytes up to date, and tell whether they changed."""
        before, self.cron = self.cron, self.access.options.read_cron(self.cron)
        return self.cron is not before

    def row(self) -> CronRow:
        """The cron row as last read."""
        row = self._parse()
        if isinstance(row, str):
            raise UnreadableData(row)
        return row

    def schedules(self) -> tuple[Schedule, ...]:
        row = self._parse()
        if self._schedules[0] is not row or self._schedules[1] is not self.settings:
            events = () if isinstance(row, str) else row.events
            self._schedules = (row, self.settings, schedules_of(events, self.settings.schedules()))
        return self._schedules[2]

    @property
    def url(self) -> str:
        return self.access.profile.url or self.settings.url

    def cache_evidence(self) -> CacheEvidence:
        if self.access.profile.object_cache == NO_CACHE:
            return CacheEvidence(CacheVerdict.NONE, "You said that the site has no object cache.")
        return weigh(self.settings, self.access.database.now(), self._foreign_lock_time)

    @property
    def journal(self) -> Journal:
        """With the site's host name, because one forwarded port can lead to many sites in turn."""
        if not self._fetched:
            self.refresh()
        try:
            host = urlsplit(self.settings.url).hostname or ""
        except ValueError:
            host = ""
        location = database_location(self.access.profile)
        return Journal(f"{location}/{self.access.install.prefix} {host!a}")

    def _parse(self) -> CronRow | str:
        if not self._parsed or self._parsed[0] is not self.cron:
            self._parsed = None  # Let go of the old row first.
            try:
                self._parsed = (self.cron, read_row(self.cron))
            except UnreadableData as error:
                self._parsed = (self.cron, str(error))
        return self._parsed[1]

    def _locks(self, fetched: Fetched, catalogue: Catalogue) -> tuple[Lock, ...]:
        now, lock = self.access.database.now(), _cron_lock(fetched)
        holder_gone = lock is not None and self._holder.is_gone(lock, now)
        return find_locks(fetched.rows, now, catalogue, holder_gone)


def _cron_lock(fetched: Fetched) -> bytes | None:
    return next((row.value for row in fetched.rows if row.name == CRON_LOCK), None)
