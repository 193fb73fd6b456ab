"""Releasing locks as their owners would, and only while they are as they were shown."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import (
    FORCE_THE_RELEASE,
    ChangedSince,
    CronloupeError,
    NeedsForce,
    Refused,
    StoreFailure,
)
from cronloupe_core.base.text import count, printable
from cronloupe_core.model.locks.lock import HOLD_OWNER, Lock, LockState
from cronloupe_core.model.options import RowChanges
from cronloupe_core.model.result import ItemResult, ItemState, Result
from cronloupe_core.model.tables import TableChanges
from cronloupe_core.store.journal import BY_OPERATOR, Origin
from cronloupe_core.writing.operation import Operation, covering

if TYPE_CHECKING:
    from cronloupe_core.writing.writer import Writer


@dataclass(frozen=True)
class ReleaseLocks(Operation):
    """One item for each lock: one that cannot be released does not hold up the others."""

    locks: Sequence[Lock]
    force: bool = False  # For a lock that is not stale.
    automatic: bool = False

    def perform(self, writer: Writer) -> Result:
        shown = {lock.place: lock for lock in self.locks}
        # Judged again: what was stale by an old snapshot's clock or settings may not be now.
        current = {lock.place: lock for lock in writer.snapshot().locks}
        items = {
            place: self._vet(writer, lock, current.get(place), len(shown) > 1)
            for place, lock in shown.items()
        }
        ready = [current[place] for place, item in items.items() if item.state is ItemState.PLANNED]
        writes: list[Result] = []
        for in_tables in () if writer.is_preview else (False, True):
            if alike := [lock for lock in ready if bool(lock.table_release) == in_tables]:
                items |= self._release(writer, alike, writes)
        return replace(
            covering(writer.result(_summary(ready), bool(writes)), writes),
            items=list(items.values()),
            report="" if writer.is_preview else _report(items.values()),
            warnings=_risks(ready),
            amount=(sum(item.is_included for item in items.values()), "lock"),
        )

    def _vet(
        self, writer: Writer, shown: Lock, lock: Lock | None, is_one_of_many: bool
    ) -> ItemResult:
        from cronloupe_core.writing.cache_gate import pass_cache_gate

        if lock is None:
            return _was_free(shown)
        name = printable(lock.name)
        try:
            if not lock.holds_same_as(shown):
                raise _retaken(lock)
            if lock.state is LockState.UNKNOWN and is_one_of_many:
                raise Refused(
                    f"{name} was left alone: a lock in an unknown state is released only by itself."
                )
            if lock.state is not LockState.STALE and not self.force:
                raise NeedsForce(
                    f"{name} is {lock.state}, not stale. {lock.reason} Releasing it may let its "
                    f"job run twice at once. {FORCE_THE_RELEASE}"
                )
            if not lock.raw_sql:
                pass_cache_gate(writer.reader)
        except CronloupeError as error:
            return _refused(lock, error)
        return ItemResult(lock.name, ItemState.PLANNED, lock.effect, key=lock.place)

    def _release(
        self, writer: Writer, locks: Sequence[Lock], writes: list[Result]
    ) -> dict[tuple[str, str], ItemResult]:
        """In one write where possible, so that one undo brings them all back."""
        content: RowChanges | TableChanges
        if locks[0].table_release:
            content = TableChanges(tuple(c for lock in locks for c in lock.table_release))
        else:
            changes = (replace(c, subject=lock.name) for lock in locks for c in lock.release)
            content = RowChanges(tuple(changes), all(lock.raw_sql for lock in locks))
        try:
            origin = Origin(automatic=self.automatic)
            if isinstance(content, RowChanges) and all(k.owner == HOLD_OWNER for k in locks):
                writes.append(change_held_rows(writer, content, _summary(locks), origin))
            else:
                writes.append(writer.change_rows(content, _summary(locks), origin))
        except ChangedSince:
            lock, *others = locks
            if others:
                singly = (self._release(writer, [lock], writes) for lock in locks)
                return {place: item for items in singly for place, item in items.items()}
            is_there = any(other.place == lock.place for other in writer.snapshot().locks)
            return {lock.place: _refused(lock, _retaken(lock)) if is_there else _was_free(lock)}
        except CronloupeError as error:
            return {lock.place: _refused(lock, error) for lock in locks}
        return {lock.place: ItemResult(lock.name, ItemState.DONE) for lock in locks}


def change_held_rows(
    writer: Writer, content: RowChanges, summary: str, origin: Origin = BY_OPERATOR
) -> Result:
    """Renews or ends a hold, even when this computer's journal cannot be written."""
    try:
        return writer.change_rows(content, summary, origin)
    except StoreFailure:
        writer.write_unrecorded(content)
        return writer.result(summary)


def _was_free(lock: Lock) -> ItemResult:
    return ItemResult(lock.name, ItemState.SKIPPED, "It had been released already.", was_gone=True)


def _refused(lock: Lock, error: CronloupeError) -> ItemResult:
    return ItemResult(lock.name, ItemState.SKIPPED, str(error), error=error)


def _retaken(lock: Lock) -> ChangedSince:
    return ChangedSince(
        f"{printable(lock.name)} has been taken again or extended since it was shown, so it was "
        "left alone. Look at it again."
    )


def _named(locks: Sequence[Lock | ItemResult]) -> str:
    return printable(locks[0].name) if len(locks) == 1 else count(len(locks), "lock")


def _summary(locks: Sequence[Lock]) -> str:
    return f"Release {'lock ' if len(locks) == 1 else ''}{_named(locks)}"


def _risks(locks: Sequence[Lock]) -> tuple[str, ...]:
    if in_use := [lock for lock in locks if lock.state is not LockState.STALE]:
        return (f"{_named(in_use)} may be in use, so a job could run twice at once.",)
    if any(lock.may_be_running for lock in locks):
        return ("A lock is stale by its age alone, and its job may still be running.",)
    return ()


def _report(items: Collection[ItemResult]) -> str:
    released = [item for item in items if item.state is ItemState.DONE]
    parts = [f"Released {_named(released)}."] if released else []
    if free := [item for item in items if item.was_gone]:
        parts.append(f"{_named(free)} had been released already.")
    refusals = dict.fromkeys(item.detail for item in items if item.error)
    return " ".join([*parts, *refusals]) or "No lock to release."
