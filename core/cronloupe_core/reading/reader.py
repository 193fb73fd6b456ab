"""Reads a site again and again, redoing only what has changed."""

from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import urlsplit

from cronloupe_core.access.caches.finder import with_finding
from cronloupe_core.access.process_list import HolderWatch
from cronloupe_core.access.site_access import SiteAccess
from cronloupe_core.base.errors import Refused, UnreadableData
from cronloupe_core.base.profile import NO_CACHE, Scheduler
from cronloupe_core.model.cache_evidence import CacheEvidence, CacheVerdict, weigh
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.lock_value import CRON_LOCK, DEFAULT_TIMEOUT, is_ours, lock_time
from cronloupe_core.model.cron.row import CronRow, read_row
from cronloupe_core.model.cron.scheduler import NOTES
from cronloupe_core.model.cron.schedules import Schedule, schedules_of
from cronloupe_core.model.locks.catalogue import Catalogue
from cronloupe_core.model.locks.judge import find_locks
from cronloupe_core.model.locks.lock import Lock
from cronloupe_core.model.options import OptionRow
from cronloupe_core.model.settings import Settings
from cronloupe_core.model.snapshot import Snapshot
from cronloupe_core.reading.cached_locks import CachedLocks
from cronloupe_core.reading.code import CodeReader
from cronloupe_core.reading.event_source import EventSource
from cronloupe_core.reading.query import Fetched, Probe, fetch
from cronloupe_core.reading.table_locks import TableLocks
from cronloupe_core.schedulers.cavalcade.running_jobs import job_locks
from cronloupe_core.store.journal import Journal
from cronloupe_core.store.lock_patterns import load_catalogue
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
        self._schedules: tuple[object, object, object, tuple[Schedule, ...]] = (
            None,
            None,
            None,
            (),
        )
        self.php = CodeReader(access)
        self._source = EventSource(access)
        self._source_is_current = False
        self._cached = CachedLocks(access)
        self._in_tables = TableLocks(access)
        self._holder = HolderWatch(access.process_list)
        self._foreign_lock_time: float | None = None

    def snapshot(self, database_only: bool = False, fetched: Fetched | None = None) -> Snapshot:
        catalogue = load_catalogue()
        fetched = self._accept(fetched) if fetched else self.refresh(catalogue)
        row, database = self._parse(), self.access.database
        if not database_only:
            code = self.php.code
            self.php.refresh(self._listed(), self.settings)
            self._source_is_current &= self.php.code is code
        scheduler = self.source().scheduler
        cached = None if database_only else self._cached.read(catalogue)
        locks = self._locks(cached.in_place_of(fetched.rows) if cached else fetched.rows, catalogue)
        return Snapshot(
            prefix=self.access.install.prefix,
            url=self.url,
            settings=self.settings,
            events=self._listed(),
            scheduler=scheduler,
            schedules=self.schedules(),
            locks=cached.qualified(locks) if cached else locks,
            cache=replace(
                self.cache_evidence(),
                reachable=cached is not None,
                lists_keys=not cached or cached.is_complete,
            ),
            row_size=len(self.cron or b""),
            row_error=row if isinstance(row, str) and scheduler.uses_row else None,
            taken=database.now(),
            clock_offset=database.clock_offset,
            cron_disabled=bool(self.php.code and self.php.code.cron_disabled),
            code=self.php.code,
            code_problem=self.php.problem,
        )

    def refresh(self, catalogue: Catalogue | None = None) -> Fetched:
        """Bring the settings, the lock rows and the cron row's bytes up to date."""
        patterns, store = (catalogue or load_catalogue()).name_patterns, self.access.options
        self._source_is_current = False
        if last := self.last_fetched:
            if not self._probe or self._probe.patterns != patterns:
                self._probe = Probe(store, patterns)
            if self._probe.checksum() == last.checksum:
                return last
        fetched = fetch(store, patterns, self.cron)
        if not fetched.is_ascii and store.charset.work_out():
            fetched = fetch(store, patterns, None)
        return self._accept(fetched)

    @property
    def last_fetched(self) -> Fetched | None:
        """None once the cron row has been read or written on its own."""
        return self._fetched if self._fetched and self._fetched.cron is self.cron else None

    def _accept(self, fetched: Fetched) -> Fetched:
        if not self._fetched or fetched.rows != self._fetched.rows:
            self.settings = Settings(fetched.rows)
        self._fetched, self.cron, self._source_is_current = fetched, fetched.cron, False
        if (lock := _cron_lock(fetched.rows)) and not is_ours(lock):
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

    def source(self) -> EventSource:
        """Where the events are, as of the last refresh."""
        if not self._source_is_current:
            self._source.refresh(self._in_row(), self.php.code)
            is_doubtful = self._source.scheduler in (Scheduler.UNKNOWN, Scheduler.CRON_CONTROL)
            if is_doubtful and self.access.bridge and not self.php.code:
                self.php.refresh(self._in_row(), self.settings)
                self._source.refresh(self._in_row(), self.php.code)
            self._source_is_current = True
        return self._source

    def events(self) -> tuple[Event, ...]:
        """Those that an edit applies to. Raises where they cannot be known."""
        scheduler = self.source().scheduler
        if scheduler is Scheduler.CRON_CONTROL:
            raise Refused(NOTES[scheduler])
        return self._source.events(self.row().events if scheduler.uses_row else ())

    def _listed(self) -> tuple[Event, ...]:
        return self.source().events(self._in_row())

    def _in_row(self) -> tuple[Event, ...]:
        row = self._parse()
        return () if isinstance(row, str) else row.events

    def schedules(self) -> tuple[Schedule, ...]:
        events, code = self._listed(), self.php.code
        basis = (events, self.settings, code)
        if any(now is not then for now, then in zip(basis, self._schedules, strict=False)):
            declared = self.php.schedules(self.settings)
            self._schedules = (*basis, schedules_of(events, declared, complete=bool(code)))
        return self._schedules[3]

    @property
    def url(self) -> str:
        return self.access.address.shown(self.settings.url)

    def cache_evidence(self) -> CacheEvidence:
        if self.access.profile.object_cache == NO_CACHE:
            return CacheEvidence(CacheVerdict.NONE, "You said that the site has no object cache.")
        hints = weigh(self.settings, self.access.database.now(), self._foreign_lock_time)
        return with_finding(hints, self.access.caches.last)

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
            earlier = self._parsed[1] if self._parsed else None
            try:
                row = read_row(self.cron, earlier if isinstance(earlier, CronRow) else None)
                self._parsed = (self.cron, row)
            except UnreadableData as error:
                self._parsed = (self.cron, str(error))
        return self._parsed[1]

    def _locks(self, rows: Sequence[OptionRow], catalogue: Catalogue) -> tuple[Lock, ...]:
        now, lock = self.access.database.now(), _cron_lock(rows)
        holder_gone = lock is not None and self._holder.is_gone(lock, now)
        timeout = int(self.php.code.lock_timeout) if self.php.code else DEFAULT_TIMEOUT
        in_tables = self._in_tables.read(catalogue, self.php.code, self.settings.zone)
        if jobs := self.source().live_jobs:
            in_tables += tuple(job_locks(jobs))
        return find_locks(rows, now, catalogue, holder_gone, timeout) + in_tables


def _cron_lock(rows: Sequence[OptionRow]) -> bytes | None:
    return next((row.value for row in rows if row.name == CRON_LOCK), None)
