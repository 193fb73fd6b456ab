"""Releasing locks as their owners would, and only while they are as they were shown."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from cronloupe_core.base.errors import (
    FORCE_THE_RELEASE,
    ChangedSince,
    CronloupeError,
    NeedsForce,
    Refused,
)
from cronloupe_core.base.text import count, printable
from cronloupe_core.model.locks.lock import Lock, LockState
from cronloupe_core.model.options import RowChanges
from cronloupe_core.reading.reader import SiteReader
from cronloupe_core.store.journal import Origin
from cronloupe_core.writing.cache_gate import pass_cache_gate
from cronloupe_core.writing.row_write import write_rows
from cronloupe_core.writing.table_write import write_tables


@dataclass(frozen=True)
class Release:
    lock: Lock
    error: CronloupeError | None = None
    was_free: bool = False  # Its owner, or another monitor, came first.
    entry_id: int | None = None

    @property
    def released(self) -> bool:
        return not (self.error or self.was_free)


@dataclass(frozen=True)
class ReleaseReport:
    results: tuple[Release, ...]

    @property
    def released(self) -> tuple[Lock, ...]:
        return tuple(result.lock for result in self.results if result.released)

    @property
    def errors(self) -> tuple[CronloupeError, ...]:
        return tuple(result.error for result in self.results if result.error)

    @property
    def entry_ids(self) -> tuple[int, ...]:
        """Newest first, the order in which to undo them."""
        return tuple(sorted({r.entry_id for r in self.results if r.entry_id}, reverse=True))

    @property
    def message(self) -> str:
        parts = [f"Released {describe(self.released)}."] if self.released else []
        if free := [result.lock for result in self.results if result.was_free]:
            parts.append(f"{describe(free)} had been released already.")
        return " ".join([*parts, *dict.fromkeys(map(str, self.errors))]) or "No lock to release."


def describe(locks: Sequence[Lock]) -> str:
    return printable(locks[0].name) if len(locks) == 1 else count(len(locks), "lock")


def release_locks(
    reader: SiteReader,
    locks: Sequence[Lock],
    force: bool = False,
    dry_run: bool = False,
    automatic: bool = False,
) -> ReleaseReport:
    """One result for each lock. A lock that cannot be released does not hold up the others."""
    if not dry_run:
        reader.access.database.check_writable()
    shown = {lock.place: lock for lock in locks}
    # Judged again: what was stale by an old snapshot's clock or settings may not be now.
    current = {lock.place: lock for lock in reader.snapshot().locks}
    results = {
        place: _vet(reader, lock, current.get(place), force, len(shown) > 1)
        for place, lock in shown.items()
    }
    ready = [] if dry_run else [result.lock for result in results.values() if result.released]
    for in_tables in (False, True):
        if alike := [lock for lock in ready if bool(lock.table_release) == in_tables]:
            results |= {
                result.lock.place: result
                for result in _release(reader, alike, Origin(automatic=automatic))
            }
    return ReleaseReport(tuple(results.values()))


def _vet(reader: SiteReader, shown: Lock, lock: Lock | None, force: bool, bulk: bool) -> Release:
    name = printable(shown.name)
    if lock is None:
        return Release(shown, was_free=True)
    if not lock.holds_same_as(shown):
        return Release(shown, _retaken(name))
    if lock.state is LockState.UNKNOWN and bulk:
        message = f"{name} was left alone: a lock in an unknown state is released only by itself."
        return Release(lock, Refused(message))
    if lock.state is not LockState.STALE and not force:
        message = (
            f"{name} is {lock.state}, not stale. {lock.reason} Releasing it may let its job run "
            f"twice at once. {FORCE_THE_RELEASE}"
        )
        return Release(lock, NeedsForce(message))
    try:
        if not lock.raw_sql:
            pass_cache_gate(reader)
    except CronloupeError as error:
        return Release(lock, error)
    return Release(lock)


def _retaken(name: str) -> ChangedSince:
    return ChangedSince(
        f"{name} has been taken again or extended since it was shown, so it was left alone. "
        "Look at it again."
    )


def _release(reader: SiteReader, locks: Sequence[Lock], origin: Origin) -> list[Release]:
    """In one write where possible, so that one undo brings them all back."""
    summary = f"Release {'lock ' if len(locks) == 1 else ''}{describe(locks)}"
    try:
        if locks[0].table_release:
            result = write_tables(
                reader, [c for one in locks for c in one.table_release], summary, origin
            )
        else:
            changes = tuple(replace(c, subject=lock.name) for lock in locks for c in lock.release)
            raw_sql = all(lock.raw_sql for lock in locks)
            result = write_rows(reader, RowChanges(changes, raw_sql), summary, origin)
    except ChangedSince:
        if len(locks) > 1:
            return [result for lock in locks for result in _release(reader, [lock], origin)]
        lost = Release(locks[0], _retaken(printable(locks[0].name)))
        is_there = any(lock.place == locks[0].place for lock in reader.snapshot().locks)
        return [lost if is_there else replace(lost, error=None, was_free=True)]
    except CronloupeError as error:
        return [Release(lock, error) for lock in locks]
    return [Release(lock, entry_id=result.entry_id) for lock in locks]
