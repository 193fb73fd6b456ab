"""Puts a snapshot together from a site's options, events, locks and code."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from cronloupe_core.access.interfaces import Fetched
from cronloupe_core.access.site_access import SiteAccess
from cronloupe_core.model.companion.status import companion_of
from cronloupe_core.model.cron.change import Change
from cronloupe_core.model.cron.edits import Edit
from cronloupe_core.model.cron.schedules import Schedule, schedules_of
from cronloupe_core.model.options import OptionRow
from cronloupe_core.model.owners import Owners
from cronloupe_core.model.settings import Settings
from cronloupe_core.model.snapshot import Snapshot
from cronloupe_core.reading.cached_locks import CachedLocks
from cronloupe_core.reading.code import CodeReader
from cronloupe_core.reading.companion import CompanionReader
from cronloupe_core.reading.locks import LockReader
from cronloupe_core.reading.options import OptionReader
from cronloupe_core.reading.plugins import OwnerReader
from cronloupe_core.schedulers.cron_row import StoredRow
from cronloupe_core.schedulers.event_store import EventStore
from cronloupe_core.schedulers.finder import StoreFinder
from cronloupe_core.store.journal import Journal
from cronloupe_core.store.lock_patterns import load_catalogue
from cronloupe_core.store.site_key import site_key


class SiteReader:
    """From one reading to the next, each part redoes only what has changed."""

    def __init__(self, access: SiteAccess) -> None:
        self.access = access
        self.row = StoredRow(access)
        self.options = OptionReader(access, self.row)
        self.companion = CompanionReader(access)
        self.php = CodeReader(access, self.companion)
        self._owners = OwnerReader(access)
        self._locks = LockReader(access)
        self._cached_locks = CachedLocks(access)
        self._finder = StoreFinder(access, self.row)
        self._store: EventStore | None = None
        self._schedules: tuple[tuple[object, ...], tuple[Schedule, ...]] = ((None,) * 3, ())

    @property
    def settings(self) -> Settings:
        return self.options.settings

    @property
    def url(self) -> str:
        return self.access.address.shown(self.settings.url)

    @property
    def journal(self) -> Journal:
        return Journal(site_key(self.access.profile, self.access.install.prefix, self.settings.url))

    @property
    def store(self) -> EventStore:
        """Where the events are, as of the last refresh."""
        if self._store is None:
            settings, store = self.settings, self._finder.find(self.php.code)
            if not store.is_certain and self.access.bridge and not self.php.code:
                self.php.refresh(self.row.events, settings)
                store = self._finder.find(self.php.code)
            self._store = store
        return self._store

    def refresh(self, fetched: Fetched | None = None) -> Fetched:
        self._store = None
        return self.options.accept(fetched) if fetched else self.options.refresh()

    def refresh_code(self) -> None:
        known = self.php.code
        self.php.refresh(self.store.listed(), self.settings)
        if self.php.code is not known:
            self._store = None

    def snapshot(self, database_only: bool = False, fetched: Fetched | None = None) -> Snapshot:
        fetched = self.refresh(fetched)
        rows: Sequence[OptionRow] = fetched.rows
        database, cached = self.access.database, None
        if not database_only:
            self.refresh_code()
            if cached := self._cached_locks.read(load_catalogue()):
                rows = cached.in_place_of(rows)
        store, code, runs = self.store, self.php.code, None
        if not database_only:
            runs = self.companion.recent_runs(self.settings, store.listed(), fetched)
            self._owners.refresh_for(store.listed(), self.settings, code)
        locks = (*self._locks.read(rows, code, self.settings.zone), *store.locks(database.now()))
        if runs:
            locks = tuple(runs.with_holder(lock, database.now()) for lock in locks)
        return Snapshot(
            prefix=self.access.install.prefix,
            url=self.url,
            settings=self.settings,
            events=store.listed(),
            scheduler=store.scheduler,
            schedules=self.schedules(),
            locks=cached.qualified(locks) if cached else locks,
            cache=replace(
                self.options.cache_evidence(),
                reachable=cached is not None,
                lists_keys=not cached or cached.is_complete,
            ),
            owners=self._owners.current(self.settings, code),
            row_size=len(self.row.data or b""),
            row_error=store.row_error(),
            taken=database.now(),
            clock_offset=database.clock_offset,
            cron_disabled=bool(code and code.cron_disabled),
            code=code,
            code_problem=self.php.problem,
            companion=companion_of(self.settings),
            recent_runs=runs,
            record_problem=self.companion.problem,
        )

    def owners(self, hooks: Collection[str]) -> Owners:
        """Also right for these hooks, which need not have events."""
        self.php.include(hooks)
        self.php.refresh(self.store.listed(), self.settings)
        self._owners.refresh(hooks, self.settings, self.php.code)
        return self._owners.current(self.settings, self.php.code)

    def schedules(self) -> tuple[Schedule, ...]:
        events, code = self.store.listed(), self.php.code
        basis = (events, self.settings, code)
        if any(now is not then for now, then in zip(basis, self._schedules[0], strict=True)):
            declared = self.php.schedules(self.settings)
            self._schedules = (basis, schedules_of(events, declared, complete=bool(code)))
        return self._schedules[1]

    def resolve(self, edit: Edit) -> Change:
        """What the edit would do to the events as last read."""
        return edit.resolve(self.store.editable(), self.schedules(), self.access.database.now())
