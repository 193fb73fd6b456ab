"""Puts a snapshot together from a site's options, events, locks and code."""

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING

from cronloupe_core.access.interfaces import Fetched
from cronloupe_core.access.site_access import SiteAccess
from cronloupe_core.base.errors import Refused
from cronloupe_core.base.together import together
from cronloupe_core.model.companion.silence import Silence, place_of, silence_of
from cronloupe_core.model.companion.status import companion_of
from cronloupe_core.model.cron.change import Change
from cronloupe_core.model.cron.edits import Edit
from cronloupe_core.model.cron.schedules import Schedule, schedules_of
from cronloupe_core.model.locks.holder import with_live_holder
from cronloupe_core.model.locks.lock import Lock
from cronloupe_core.model.owners import Owners
from cronloupe_core.model.settings import Settings
from cronloupe_core.model.snapshot import Snapshot
from cronloupe_core.reading.cached_locks import CachedLocks, CachedRows
from cronloupe_core.reading.change_log import ChangeLog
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

if TYPE_CHECKING:
    from cronloupe_core.model.companion.record import RecentRuns


class SiteReader:
    """From one reading to the next, each part redoes only what has changed."""

    def __init__(self, access: SiteAccess) -> None:
        self.access = access
        self.row = StoredRow(access)
        self.options = OptionReader(access, self.row)
        self.change_log = ChangeLog(access, self.options)
        self.companion = CompanionReader(access)
        self.php = CodeReader(access, self.companion)
        self._owners = OwnerReader(access)
        self._locks = LockReader(access)
        self._cached_locks = CachedLocks(access)
        self._finder = StoreFinder(access, self.row)
        self._store: EventStore | None = None
        self._journal: tuple[Settings, Journal] | None = None
        self._schedules: tuple[tuple[object, ...], tuple[Schedule, ...]] = ((None,) * 3, ())

    @property
    def settings(self) -> Settings:
        return self.options.settings

    @property
    def url(self) -> str:
        return self.access.address.shown(self.settings.url)

    @property
    def place(self) -> str:
        """What tells this site from a copy of it."""
        install, profile = self.access.install, self.access.profile
        database = "" if profile.sqlite_file else install.database or profile.database
        return place_of(database, install.prefix)

    @property
    def silence(self) -> Silence | None:
        return silence_of(self.settings, self.place)

    @property
    def journal(self) -> Journal:
        if self._journal is None or self._journal[0] is not self.settings:
            key = site_key(self.access.profile, self.access.install.prefix, self.settings.url)
            self._journal = self.settings, Journal(key)
        return self._journal[1]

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

    def check_not_silenced(self) -> None:
        if (silence := self.silence) and silence.is_on:
            raise Refused(
                "The site is silenced, so nothing runs on it. Lift the silence first, in the Site"
                " menu or with 'silence off'."
            )

    def keeping_php(self) -> AbstractContextManager[None]:
        return bridge.keeping_process() if (bridge := self.access.bridge) else nullcontext()

    def refresh_code(self) -> None:
        known = self.php.code
        self.php.refresh(self.store.listed(), self.settings)
        if self.php.code is not known:
            self._store = None

    def snapshot(
        self,
        database_only: bool = False,
        fetched: Fetched | None = None,
        *,
        table_locks: bool = True,
        alongside: Callable[[Snapshot], None] | None = None,
    ) -> Snapshot:
        """`alongside` gets a snapshot without runs and locks, and its reads travel with theirs."""
        if not database_only:
            self.companion.expect_reading()
        is_of_network, fetched = fetched is not None, self.refresh(fetched)
        if not database_only:
            self.refresh_code()
        events, settings, code = self.store.listed(), self.settings, self.php.code

        def in_options() -> tuple[CachedRows | None, tuple[Lock, ...]]:
            cached = None if database_only else self._cached_locks.read(load_catalogue())
            rows = cached.in_place_of(fetched.rows) if cached else fetched.rows
            return cached, self._locks.in_options(rows, code)

        def in_tables() -> tuple[Lock, ...]:
            return self._locks.in_tables(code, settings.zone) if table_locks else ()

        def recent_runs() -> "RecentRuns | None":
            return None if database_only else self.companion.recent_runs(settings, events, fetched)

        others = [] if database_only else [lambda: self._owners.refresh_for(events, settings, code)]
        others += [lambda: alongside(self._assembled((), None, None))] if alongside else []
        if is_of_network and not others:  # Its network has read for it, so nothing would be shared.
            found, locks, runs = in_options(), in_tables(), None
        else:
            with nullcontext() if database_only else self.keeping_php():
                if not database_only:
                    self.access.cache()  # Several parts need to know whether there is one.
                found, locks, runs, _ = together(
                    in_options, in_tables, recent_runs, lambda: together(*others)
                )
        cached, locks = found[0], (*found[1], *locks)
        now = self.access.database.now()
        locks += tuple(self.store.locks(now))
        if runs:
            locks = tuple(runs.with_holder(lock, now) for lock in locks)
        open_runs = [run for run in runs.rows if run.result.is_open] if runs and locks else []
        locks = tuple(with_live_holder(lock, open_runs, events, now) for lock in locks)
        return self._assembled(locks, cached, runs)

    def _assembled(
        self, locks: tuple[Lock, ...], cached: CachedRows | None, runs: "RecentRuns | None"
    ) -> Snapshot:
        store, code, database = self.store, self.php.code, self.access.database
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
            pauses=self.change_log.pauses(store.listed(), self.journal),
            recent_runs=runs,
            record_problem=self.companion.problem,
        )

    def owners(self, hooks: Collection[str]) -> Owners:
        """Returns owners that also cover these hooks, which need not have events."""
        self.php.include(hooks)
        events, settings = self.store.listed(), self.settings
        together(lambda: self.php.refresh(events, settings), lambda: self._owners.named(settings))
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
