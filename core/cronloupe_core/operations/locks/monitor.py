"""Keeps releasing a site's stale locks. Any number of monitors may watch the same site."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import ChangedSince, CronloupeError
from cronloupe_core.base.text import printable
from cronloupe_core.model.locks.lock import Lock, LockState
from cronloupe_core.model.result import ItemState, Result
from cronloupe_core.model.snapshot import Snapshot
from cronloupe_core.operations.locks.release import ReleaseLocks
from cronloupe_core.writing.operation import Operation, with_notes

if TYPE_CHECKING:
    from cronloupe_core.writing.writer import Writer

DEFAULT_GRACE = 30
DEFAULT_INTERVAL = 30


@dataclass(frozen=True)
class ReleaseDeadLocks(Operation):
    """One round of the monitor. Each released lock's item tells its owner and why it was stale."""

    grace: float = DEFAULT_GRACE

    def perform(self, writer: Writer) -> Result:
        snapshot = writer.snapshot()
        notes, due = [snapshot.cache.unseen_locks] if snapshot.cache.unseen_locks else [], []
        for lock in snapshot.locks:
            # A malformed lock has no expiry, and no holder to wait for.
            stale_for = math.inf if lock.expires is None else snapshot.taken - lock.expires
            if lock.state is not LockState.STALE or stale_for < self.grace:
                continue
            if lock.may_be_running and _could_cut_short(writer, lock, snapshot):
                notes.append(f"Left {printable(lock.name)} alone: its run may still be going.")
            else:
                due.append(lock)
        result = (
            ReleaseLocks(due, automatic=True).perform(writer) if due else writer.result("", False)
        )
        items = [
            replace(item, detail=f"({lock.owner}). {lock.reason}")
            for item, lock in zip(result.items, due, strict=False)
        ]
        return replace(with_notes(result, *notes), items=items)


def _could_cut_short(writer: Writer, lock: Lock, snapshot: Snapshot) -> bool:
    """Even where its connection is hidden, a run with no event left to fire loses nothing."""
    if snapshot.row_error or writer.access.process_list.read().others:
        return True
    return any(event.time <= (lock.expires or 0) for event in snapshot.events)


@dataclass(frozen=True)
class MonitorLine:
    text: str
    is_failure: bool = False


class MonitorLog:
    """What to say of one site's rounds. What is still as in the last round is not said again."""

    def __init__(self) -> None:
        self.has_failed = False  # In the last round.
        self._standing: set[MonitorLine] = set()
        self._was_unreachable = False

    def lines(self, answer: Result | CronloupeError) -> list[MonitorLine]:
        news: list[str] = []
        if isinstance(answer, CronloupeError):
            standing = [MonitorLine(str(answer), is_failure=True)]
        else:
            news = ["The site answers again."] if self._was_unreachable else []
            news += [
                f"Released {printable(i.name)} {i.detail}" for i in answer.having(ItemState.DONE)
            ]
            planned = (
                f"Would release {printable(i.name)} {i.detail}"
                for i in answer.having(ItemState.PLANNED)
            )
            standing = [*map(MonitorLine, (*answer.change.notes, *planned))]
            standing += [
                MonitorLine(str(e), not isinstance(e, ChangedSince)) for e in answer.errors
            ]
        self._was_unreachable = isinstance(answer, CronloupeError)
        self.has_failed = any(line.is_failure for line in standing)
        said, self._standing = self._standing, set(standing)
        return [
            *map(MonitorLine, news),
            *(line for line in dict.fromkeys(standing) if line not in said),
        ]
