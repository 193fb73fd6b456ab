"""One WordPress site: the only door to it, for the window and the command line alike.

What a plain listing does not need is imported when it is first used.
"""

from __future__ import annotations

import threading
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from cronloupe_core.access.site_access import Once, SiteAccess
from cronloupe_core.base.profile import Profile, Secrets
from cronloupe_core.base.progress import Progress
from cronloupe_core.model.cron.edits import Edit
from cronloupe_core.model.history.journal_entry import OVERWRITTEN_STATES, REDO_SECONDS
from cronloupe_core.model.result import Outcome, Result, WriteOptions
from cronloupe_core.model.snapshot import Snapshot
from cronloupe_core.reading.reader import SiteReader
from cronloupe_core.writing.watcher import Watcher

if TYPE_CHECKING:
    from cronloupe_core.access.interfaces import Fetched
    from cronloupe_core.model.cron.event import Event
    from cronloupe_core.model.cron.schedules import Schedule
    from cronloupe_core.model.health.finding import Report
    from cronloupe_core.model.health.system_cron import CronLine, SpawnTest
    from cronloupe_core.model.owners import Owners
    from cronloupe_core.model.queue.action import QueueQueries
    from cronloupe_core.operations.health.checker import Checker
    from cronloupe_core.operations.history import History
    from cronloupe_core.operations.reporting.snoozes import Snoozes
    from cronloupe_core.operations.run_history import RunHistory
    from cronloupe_core.writing.operation import Operation

_DEFAULTS = WriteOptions()


def _way_in(profile: Profile, secrets: Secrets) -> SiteAccess:
    if profile.wordpress_user:
        from cronloupe_core.access.https.access import HttpsAccess

        return HttpsAccess(profile, secrets)
    from cronloupe_core.access.sql.access import SqlAccess

    return SqlAccess(profile, secrets)


class Site:
    """Every call blocks. Use a site from one thread at a time, as `Fleet` does.

    `access` and `reader` are for the fleet, never for a front.
    """

    def __init__(
        self, profile: Profile, secrets: Secrets, access: SiteAccess | None = None
    ) -> None:
        self.profile = profile
        self.access = access or _way_in(profile, secrets)
        self.reader = SiteReader(self.access)
        self._watcher = Watcher(self.reader)
        self.busy = threading.RLock()  # Held by the thread that is using the site.

    def connect(self) -> None:
        """Raises what keeps the site from being opened. Other calls connect by themselves."""
        _ = self.access.install

    @property
    def is_network(self) -> bool:
        return self.access.install.network_prefix is not None

    @property
    def url(self) -> str:
        return self.reader.url

    def now(self) -> float:
        return self.access.database.now()

    def snapshot(
        self,
        database_only: bool = False,
        fetched: Fetched | None = None,
        *,
        table_locks: bool = True,
        for_check: bool = False,
    ) -> Snapshot:
        """Also checks the site against the changes that were made to it in the last day.

        `database_only` is quicker: it asks neither the site's PHP nor its object cache.
        `fetched` is the site's share of a query that covered its whole network.
        Without `table_locks`, it does not look for locks in plugins' own tables.
        `for_check` says that `check` comes next, whose reads then travel with the snapshot's.
        """
        alongside = self._checker.read_ahead if for_check else None
        snapshot = self.reader.snapshot(
            database_only, fetched, table_locks=table_locks, alongside=alongside
        )
        entries = self._watcher.check()
        return replace(
            snapshot,
            silence=self.reader.silence,
            has_fresh_changes=any(snapshot.taken - entry.time < REDO_SECONDS for entry in entries),
            overwritten=tuple(entry for entry in entries if entry.state in OVERWRITTEN_STATES),
        )

    def schedules(self) -> tuple[Sequence[Schedule], str]:
        """As of the last snapshot, with those that the site's PHP knows; and why it cannot tell.

        Quicker than a full snapshot, which also searches the object cache for locks.
        """
        self.reader.refresh_code()
        return self.reader.schedules(), self.reader.php.problem

    def preview(
        self,
        operation: Operation | Edit,
        progress: Progress | None = None,
        options: WriteOptions = _DEFAULTS,
    ) -> Result:
        return self._perform(operation, options, progress, is_preview=True)

    def apply(
        self,
        operation: Operation | Edit,
        options: WriteOptions = _DEFAULTS,
        progress: Progress | None = None,
    ) -> Result:
        result = self._perform(operation, options, progress, is_preview=False)
        self.access.changes_made += result.outcome is not Outcome.UNCHANGED
        return result

    def check(self, snapshot: Snapshot, ignore: Collection[str] = ()) -> Report:
        """The health of the latest snapshot. Also notes in the history what the site has done."""
        return self._checker.check(snapshot, self.snoozes(snapshot), ignore)

    def snoozes(self, snapshot: Snapshot) -> Snoozes:
        from cronloupe_core.operations.reporting.snoozes import Snoozes

        return Snoozes(self.reader, snapshot, self.apply)

    def history(self, latest: Snapshot | None = None) -> History:
        """With `latest`, what the site has done since it was last seen is noted first."""
        from cronloupe_core.operations.history import History
        from cronloupe_core.operations.observer import Observer

        if latest:
            Observer(self.reader).observe(latest)
        return History(self.reader.journal, self.reader.change_log.lines)

    def owners(self, hooks: Collection[str]) -> Owners:
        """Whose these hooks are. A snapshot's own `owners` cover the hooks of its events."""
        return self.reader.owners(hooks)

    def run_history(self) -> RunHistory:
        from cronloupe_core.operations.run_history import RunHistory

        return RunHistory(self.reader)

    def queue(self) -> QueueQueries:
        """Raises `NoQueue` on a site without Action Scheduler."""
        return self.access.queue()

    def test_spawning(self, progress: Progress) -> SpawnTest:
        from cronloupe_core.operations.health.spawn import check_spawning

        return check_spawning(self.reader, self.snapshot(), progress)

    def cron_lines(self, progress: Progress) -> list[CronLine]:
        from cronloupe_core.operations.health.crontab import cron_lines

        return cron_lines(self.access, progress)

    def forged_events(self, snapshot: Snapshot) -> Sequence[Event]:
        from cronloupe_core.operations.signing import forged_events

        return forged_events(self.access, snapshot)

    def close(self) -> None:
        """Let go of every connection. The next call opens them again."""
        self.access.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @Once
    def _checker(self) -> Checker:
        from cronloupe_core.operations.health.checker import Checker

        return Checker(self.reader)

    def _perform(
        self,
        operation: Operation | Edit,
        options: WriteOptions,
        progress: Progress | None,
        is_preview: bool,
    ) -> Result:
        from cronloupe_core.writing.writer import Writer

        self.reader.companion.expire()
        writer = Writer(self._watcher, options, progress or Progress(), is_preview)
        with self.reader.keeping_php():
            if isinstance(operation, Edit):
                return writer.shared(writer.edit(operation))
            return writer.shared(operation.perform(writer))
