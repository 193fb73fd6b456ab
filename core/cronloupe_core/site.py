"""One WordPress site: the model that both the window and the command line call.

What a plain listing does not need is imported when it is first used.
"""

from __future__ import annotations

import threading
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Self

from cronloupe_core.access.database import Database
from cronloupe_core.access.site_access import SiteAccess
from cronloupe_core.base.errors import StoreFailure
from cronloupe_core.base.profile import Profile, Secrets
from cronloupe_core.base.progress import Progress
from cronloupe_core.model.cron.change import Change
from cronloupe_core.model.cron.edits import Edit
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.history.journal_entry import OVERWRITTEN_STATES, EntryState, JournalEntry
from cronloupe_core.model.locks.lock import Lock
from cronloupe_core.model.options import RowChange, RowChanges
from cronloupe_core.model.result import WriteOptions, WriteResult
from cronloupe_core.model.snapshot import Snapshot
from cronloupe_core.reading.query import Fetched
from cronloupe_core.reading.reader import SiteReader
from cronloupe_core.writing.cron_write import preview
from cronloupe_core.writing.event_write import write_events
from cronloupe_core.writing.follow_up import reapply, settle_open_entries
from cronloupe_core.writing.real_schedules import learn_schedules
from cronloupe_core.writing.row_write import write_rows
from cronloupe_core.writing.undo import undo

if TYPE_CHECKING:
    from cronloupe_core.model.cron.repair import Repair
    from cronloupe_core.model.health.finding import Report
    from cronloupe_core.model.runs import RunPlan, RunReport
    from cronloupe_core.operations.health.checker import Checker
    from cronloupe_core.operations.locks.release import ReleaseReport

_DEFAULTS = WriteOptions()


class Site:
    """Every call blocks. Use a site from one thread at a time."""

    def __init__(
        self, profile: Profile, secrets: Secrets, access: SiteAccess | None = None
    ) -> None:
        self.profile = profile
        self.access = access or SiteAccess(profile, secrets)
        self.busy = threading.RLock()  # Held by the thread whose turn it is.
        self.reader = SiteReader(self.access)
        self._checker: Checker | None = None

    @property
    def database(self) -> Database:
        return self.access.database

    def snapshot(self, database_only: bool = False, fetched: Fetched | None = None) -> Snapshot:
        """Also checks the site against earlier changes that were not confirmed.

        `database_only` is quicker: it asks neither the site's PHP nor its object cache.
        `fetched` is the site's share of a query that covered its whole network.
        """
        snapshot = self.reader.snapshot(database_only, fetched)
        entries = settle_open_entries(self.reader)
        return replace(
            snapshot,
            unconfirmed=tuple(entry for entry in entries if entry.state is EntryState.UNCONFIRMED),
            overwritten=tuple(entry for entry in entries if entry.state in OVERWRITTEN_STATES),
        )

    def check(self, snapshot: Snapshot, ignore: Collection[str] = ()) -> Report:
        """The health of the latest snapshot. Also notes in the history what the site has done."""
        from cronloupe_core.operations.health.checker import Checker

        self._checker = self._checker or Checker(self.reader)
        return self._checker.check(snapshot, ignore)

    def preview(self, edit: Edit) -> Change:
        self.reader.refresh()
        learn_schedules(self.reader, edit)
        return preview(self.reader, edit)

    def apply(
        self, edit: Edit, options: WriteOptions = _DEFAULTS, progress: Progress | None = None
    ) -> WriteResult:
        self.reader.refresh()
        learn_schedules(self.reader, edit)
        plan = partial(preview, self.reader, edit)
        return write_events(self.reader, plan, options, progress or Progress())

    def reapply(
        self,
        entry: JournalEntry,
        options: WriteOptions = _DEFAULTS,
        progress: Progress | None = None,
    ) -> WriteResult:
        """Make one of a snapshot's overwritten changes again."""
        return reapply(self.reader, entry, options, progress or Progress())

    def mark_reported(self, entry: JournalEntry) -> None:
        self.reader.journal.settle(entry, EntryState.REPORTED)

    def acknowledge(self, entry: JournalEntry) -> None:
        """The user has been told of this overwritten change, and it is not made again."""
        self.reader.journal.settle(entry, EntryState.LOST)

    def undo(
        self,
        entry_id: int | None = None,
        options: WriteOptions = _DEFAULTS,
        progress: Progress | None = None,
        dry_run: bool = False,
    ) -> WriteResult:
        return undo(self.reader, entry_id, options, progress or Progress(), dry_run)

    def preview_repair(self) -> Repair:
        from cronloupe_core.operations.repair import preview_repair

        self.reader.refresh()
        return preview_repair(self.reader)

    def repair(
        self, options: WriteOptions = _DEFAULTS, progress: Progress | None = None
    ) -> WriteResult:
        from cronloupe_core.operations.repair import repair_row

        return repair_row(self.reader, options, progress or Progress())

    def change_rows(
        self, changes: Sequence[RowChange], summary: str, raw_sql: bool = False
    ) -> WriteResult:
        return write_rows(self.reader, RowChanges(tuple(changes), raw_sql), summary)

    def release(
        self,
        locks: Sequence[Lock],
        force: bool = False,
        dry_run: bool = False,
        automatic: bool = False,
    ) -> ReleaseReport:
        """A lock that is not stale needs `force`. Failures are in the report, one for each lock."""
        from cronloupe_core.operations.locks.release import release_locks

        return release_locks(self.reader, locks, force, dry_run, automatic)

    def plan_run(self, events: Sequence[Event]) -> RunPlan:
        from cronloupe_core.operations.run.run import plan_run

        return plan_run(self.reader, events)

    def run(
        self,
        events: Sequence[Event],
        advance: bool = False,
        options: WriteOptions = _DEFAULTS,
        progress: Progress | None = None,
    ) -> RunReport:
        """`advance` moves a future event on as WP-CLI does; without it, its schedule stays."""
        from cronloupe_core.model.history.run import exact_runs
        from cronloupe_core.operations.run.run import run
        from cronloupe_core.store.runs import RunLog

        report = run(self.reader, events, advance, options, progress or Progress())
        with suppress(StoreFailure):  # The jobs have run, whether or not that can be noted.
            RunLog(self.reader.journal.site).add(exact_runs(report, self.database.now()))
        return report

    def close(self) -> None:
        """Let go of every connection. The next call opens them again."""
        self.access.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
