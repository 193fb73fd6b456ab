"""Keeps releasing one site's stale locks. Any number of monitors may watch the same site."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from cronloupe_core.base.errors import ChangedSince, CronloupeError
from cronloupe_core.base.text import printable
from cronloupe_core.model.locks.lock import Lock, LockState
from cronloupe_core.model.snapshot import Snapshot
from cronloupe_core.site import Site

DEFAULT_GRACE = 30
DEFAULT_INTERVAL = 30


@dataclass(frozen=True)
class MonitorLine:
    text: str
    is_failure: bool = False


class Monitor:
    def __init__(self, site: Site, grace: float = DEFAULT_GRACE, dry_run: bool = False) -> None:
        self.site = site
        self.has_failed = False  # In the last check.
        self._grace = grace
        self._dry_run = dry_run
        self._standing: set[MonitorLine] = set()
        self._was_unreachable = False

    def check(self) -> list[MonitorLine]:
        """One round, which never raises. What is still as in the last round is not said again."""
        news: list[MonitorLine] = []
        standing: list[MonitorLine] = []
        try:
            snapshot = self.site.snapshot()
            if self._was_unreachable:
                news.append(MonitorLine("The site answers again."))
            self._was_unreachable = False
            for note, is_news in self._round(snapshot):
                (news if is_news else standing).append(note)
        except CronloupeError as error:
            self._was_unreachable = True
            self.site.close()
            standing.append(MonitorLine(str(error), is_failure=True))
        self.has_failed = any(note.is_failure for note in standing)
        said, self._standing = self._standing, set(standing)
        return news + [note for note in dict.fromkeys(standing) if note not in said]

    def _round(self, snapshot: Snapshot) -> Iterator[tuple[MonitorLine, bool]]:
        if snapshot.cache.unseen_locks:
            yield MonitorLine(snapshot.cache.unseen_locks), False
        due = []
        for lock in snapshot.locks:
            if lock.state is not LockState.STALE or self._stale_for(lock, snapshot) < self._grace:
                continue
            if lock.may_be_running and self._could_cut_short(lock, snapshot):
                yield (
                    MonitorLine(f"Left {printable(lock.name)} alone: its run may still be going."),
                    False,
                )
            else:
                due.append(lock)
        if not due:
            return
        for result in self.site.release(due, dry_run=self._dry_run, automatic=True).results:
            about = f"{printable(result.lock.name)} ({result.lock.owner}). {result.lock.reason}"
            if result.error:
                yield (
                    MonitorLine(str(result.error), not isinstance(result.error, ChangedSince)),
                    False,
                )
            elif result.released and self._dry_run:
                yield MonitorLine(f"Would release {about}"), False
            elif result.released:
                yield MonitorLine(f"Released {about}"), True

    def _stale_for(self, lock: Lock, snapshot: Snapshot) -> float:
        """A malformed lock has no expiry, and no holder to wait for."""
        return math.inf if lock.expires is None else snapshot.taken - lock.expires

    def _could_cut_short(self, lock: Lock, snapshot: Snapshot) -> bool:
        """Even where its connection is hidden, a run with no event left to fire loses nothing."""
        if snapshot.row_error or self.site.access.process_list.read().others:
            return True
        return any(event.time <= (lock.expires or 0) for event in snapshot.events)
