"""Holding a token lock or `doing_cron`, to keep a job from running during maintenance."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, tzinfo
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import (
    FORCE_THE_HOLD,
    ChangedSince,
    InvalidInput,
    NeedsForce,
    Refused,
    StoreFailure,
    Unreachable,
)
from cronloupe_core.base.text import date_text, duration, printable
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.lock_value import (
    CRON_LOCK,
    CRON_LOCK_EXPIRY,
    DEFAULT_TIMEOUT,
    HOLD_MARK,
    MAX_AHEAD,
    new_lock_value,
)
from cronloupe_core.model.locks import cron_lock, token
from cronloupe_core.model.locks.catalogue import MAX_LIFETIME, MAX_NAME_LENGTH
from cronloupe_core.model.locks.judge import is_free
from cronloupe_core.model.locks.kind import split_name
from cronloupe_core.model.locks.lock import HOLD_OWNER, Lock, LockState
from cronloupe_core.model.locks.names import has_lock_word, is_named_as_lock
from cronloupe_core.model.options import OptionRow, RowChange, RowChanges
from cronloupe_core.model.queue.action import NoQueue
from cronloupe_core.model.queue.blockage import NAME_PREFIX
from cronloupe_core.model.queue.hold import ASYNC_LOCK, held_async_lock
from cronloupe_core.model.result import Result
from cronloupe_core.operations.locks.release import ReleaseLocks, change_held_rows
from cronloupe_core.store.lock_patterns import load_catalogue
from cronloupe_core.writing.operation import Operation

if TYPE_CHECKING:
    from cronloupe_core.writing.writer import Writer

# As far as one write can hold cron, and how long a hold outlives a heartbeat that has stopped.
LEASE = MAX_AHEAD
BEAT_SECONDS = 5


class Hold(Operation):
    """`seconds` may be infinite: the hold then lasts for as long as it is renewed."""

    def __init__(self, name: str, seconds: float, force: bool = False) -> None:
        if not 1 <= seconds <= MAX_LIFETIME and seconds != math.inf:
            raise InvalidInput("A hold lasts from 1 second to a year.")
        self.name = cron_lock.NAME if name.strip() == CRON_LOCK else name.strip()
        self.until = math.inf
        self.note = ""
        self.is_lapsed = False  # Nothing holds the lock now, though the hold is meant to.
        self.warning = ""  # Describes the latest gap in the hold, or why it ended early.
        self._seconds = seconds
        self._force = force
        self._written = b""
        self._ever_written: set[bytes] = set()
        self._zone: tzinfo = UTC
        self._written_until = 0.0
        self._entry_id: int | None = None
        self._events: Sequence[Event] = ()  # At the last look.
        self._is_queue_busy = False
        self._whole: dict[str, RowChange] = {}  # By row, from before the first write until now.

    @property
    def needs_heartbeat(self) -> bool:
        return self._written_until < self.until

    @property
    def message(self) -> str:
        length = "until stopped" if self._seconds == math.inf else f"for {duration(self._seconds)}"
        return f"Holding {printable(self.name)} {length}. {self.note}".rstrip()

    def has_written(self, lock: Lock) -> bool:
        """Any of its values counts, since a snapshot may be older than the last renewal."""
        return bool(lock.rows) and lock.rows[0].value in self._ever_written

    def perform(self, writer: Writer) -> Result:
        """Take or extend the lock."""
        lock = self._find(writer)
        self.until = writer.now() + self._seconds
        return replace(self._write(writer, lock, self._force), report=self.message)

    def renew(self, writer: Writer) -> Result:
        """Extends the hold if it is time to. After a gap, takes the lock again and warns."""
        result, held_until = writer.result(self.message, has_changed=False), self._written_until
        if not self.needs_heartbeat:
            return result
        warnings, obstacle = list[str](), ""
        try:
            if writer.now() < self.until:
                warnings += self._extend(writer)
        except NeedsForce:
            obstacle = "A run has the lock now."
        except (Unreachable, ChangedSince) as error:
            obstacle = str(error)
        if (now := writer.now()) > held_until:
            warnings += self._note_lapse(held_until, now, obstacle)
        return replace(result, warnings=tuple(warnings))

    def _extend(self, writer: Writer) -> tuple[str, ...]:
        earlier, lock = self._events, self._find(writer)
        now, is_as_left = writer.now(), bool(lock and lock.rows[0].value == self._written)
        if now > self._written_until:
            is_hold = lock and lock.owner == HOLD_OWNER and lock.state is LockState.HELD
            if is_hold and not is_as_left:
                raise ChangedSince("Another hold has the lock now.")
            self._write(writer, lock, force=False)
            return ()
        if _is_of_a_hold(self._written) and not is_as_left:
            what = "took" if lock else "released"
            raise Refused(f"The hold on {printable(self.name)} has ended: someone {what} it.")
        if lock is None or (lock.expires or 0) - now < LEASE / 2:
            self._write(writer, lock, force=False)
        return self._runs_since(earlier, now)

    def _note_lapse(self, began: float, now: float, obstacle: str) -> tuple[str, ...]:
        """Returns a warning when a gap is first seen, and another when it has closed."""
        was_lapsed, ended = self.is_lapsed, min(now, self.until)
        if now >= self.until:
            self._written_until = self.until
        self.is_lapsed = self._written_until == began
        start, end = (date_text(time, self._zone) for time in (began, ended))
        gap = f"at {start}" if self.is_lapsed else f"from {start} to {end}"
        length = "" if self.is_lapsed else f" ({duration(ended - began)})"
        if self.is_lapsed:
            then = f"{obstacle} It is taken again as soon as it can be."
        else:
            then = "It is in force again." if now < self.until else "Its time is now over."
        self.warning = (
            f"The hold on {printable(self.name)} lapsed {gap}, site time{length}, because this "
            f"computer was asleep or could not reach the site. Jobs may have run meanwhile. {then}"
        )
        return () if was_lapsed and self.is_lapsed else (self.warning,)

    def stop_renewing(self) -> None:
        self.until, self.is_lapsed = min(self.until, self._written_until), False

    def end(self, writer: Writer) -> Result:
        lock, now = self._find(writer), writer.now()
        has_lapsed = self.needs_heartbeat and now > self._written_until
        self.until = min(self.until, now)
        warnings = self._note_lapse(self._written_until, now, "") if has_lapsed else ()
        result = writer.result(self.message, has_changed=False)
        if lock and lock.rows[0].value == self._written and _is_of_a_hold(self._written):
            result = ReleaseLocks([lock], force=True).perform(writer)
        if result.errors:
            raise result.errors[0]
        return replace(result, warnings=warnings)

    def _runs_since(self, earlier: Sequence[Event], now: float) -> tuple[str, ...]:
        """A run moves a due event on by whole intervals, which an edit hardly ever does."""
        if self.name != cron_lock.NAME or earlier is self._events:
            return ()
        due = {event.family: event.time for event in earlier if event.time <= now}
        for event in set(self._events).difference(earlier):
            moved = event.time - due.get(event.family, event.time)
            if event.interval and moved > 0 and moved % event.interval == 0:
                return (
                    f"{printable(event.hook)} has run in spite of the hold. WP-CLI ignores "
                    "doing_cron: look for a crontab line with `wp cron event run`.",
                )
        return ()

    def _find(self, writer: Writer) -> Lock | None:
        snapshot = writer.snapshot()
        self._events, self._zone = snapshot.events, snapshot.zone
        self._is_queue_busy = any(
            lock.name.startswith((NAME_PREFIX, ASYNC_LOCK)) and lock.state is not LockState.STALE
            for lock in snapshot.locks
        )
        named = [lock for lock in snapshot.locks if self.name in (lock.name, lock.place[1])]
        return max(named, key=lambda lock: lock.place[1] == self.name, default=None)

    def _write(self, writer: Writer, lock: Lock | None, force: bool) -> Result:
        now = writer.now()
        is_cron = self.name == cron_lock.NAME
        is_leased = is_cron or self.until == math.inf
        expires = min(self.until, now + LEASE) if is_leased else self.until
        self.note = ""
        if is_cron:
            changes = self._cron_changes(writer, lock, expires, force)
            changes += self._queue_changes(writer, expires)
        else:
            changes = self._token_changes(writer, lock, now, expires)
        verb = "Extend" if lock and lock.state is LockState.HELD else "Hold"
        summary = f"{verb} lock {self.name} for {duration(round(expires - now))}"
        if self._written:
            result = change_held_rows(writer, RowChanges(tuple(changes)), summary)
        else:
            result = writer.change_rows(RowChanges(tuple(changes)), summary)
        if writer.is_preview:
            return result
        assert changes[0].after
        self._written, self._written_until = changes[0].after.value, expires
        self._ever_written.add(self._written)
        for change in changes:
            first = self._whole.get(change.row.name, change)
            self._whole[change.row.name] = replace(first, after=change.after)
        if self._entry_id:  # Renewals join the first entry, so that one undo ends the whole hold.
            whole = RowChanges(tuple(self._whole.values()))
            with suppress(StoreFailure):
                writer.reader.journal.fold([self._entry_id, *result.entry_ids], whole)
        self._entry_id = self._entry_id or next(iter(result.entry_ids), None)
        return result

    def _cron_changes(
        self, writer: Writer, lock: Lock | None, expires: float, force: bool
    ) -> list[RowChange]:
        if not writer.reader.store.scheduler.uses_row:
            raise Refused(
                "This site's events are run by a plugin that ignores doing_cron, so a hold would "
                "stop nothing. Stop that plugin's runner instead."
            )
        self.note = "WP-CLI's own `cron event run` may ignore it."
        if lock and not _is_of_a_hold(lock.rows[0].value):
            if lock.state is not LockState.STALE and not force:
                raise NeedsForce(f"A cron run may be going on. {FORCE_THE_HOLD}")
            if lock.state is not LockState.STALE or lock.may_be_running:
                self.note += " A run that was going on stops after its current event."
        value = new_lock_value(expires - DEFAULT_TIMEOUT, HOLD_MARK)
        row = OptionRow("options", CRON_LOCK, value, "yes")
        if writer.access.cache():
            return [RowChange(lock.rows[0] if lock else None, row)]
        # An empty row is no lock but is in the way, and a timeout row would expire ours.
        stored = writer.access.options.read(CRON_LOCK, CRON_LOCK_EXPIRY)
        empty = old if (old := stored.get(CRON_LOCK)) and old.value in (b"", b"0") else None
        changes = [RowChange(lock.rows[0] if lock else empty, row)]
        if timeout := stored.get(CRON_LOCK_EXPIRY):
            changes.append(RowChange(timeout, None))
        return changes

    def _queue_changes(self, writer: Writer, expires: float) -> list[RowChange]:
        try:
            writer.access.queue()
        except NoQueue:
            return []
        self.note += " Action Scheduler's queue is held too."
        if self._is_queue_busy:
            self.note += " A run of it that has begun may go on while actions are due."
        stored = writer.access.options.read(ASYNC_LOCK).get(ASYNC_LOCK)
        return [RowChange(stored, held_async_lock(expires), ASYNC_LOCK)]

    def _token_changes(
        self, writer: Writer, lock: Lock | None, now: float, expires: float
    ) -> list[RowChange]:
        if lock is None:
            emptied = self._free_row(writer)
            self.note = "It was free: only a job that locks exactly this name will wait."
            value = token.new_token_lock(now, expires, like=self._written)
            return [RowChange(emptied, OptionRow("options", self.name, value, "yes"))]
        if not lock.can_hold:
            raise _cannot_hold(self.name)
        row, *others = lock.rows
        if lock.state is LockState.STALE:
            value = token.new_token_lock(now, expires, like=row.value)
        else:
            if not _is_of_a_hold(row.value):
                expires = max(expires, lock.expires or 0)
                self.note = "A worker has it, and will still release it when its job is done."
            value = token.with_expiry(row.value, expires)
        timeouts = [other for other in others if other.name != row.name]
        return [
            RowChange(row, replace(row, value=value)),
            *(RowChange(other, replace(other, value=b"%d" % expires)) for other in timeouts),
        ]

    def _free_row(self, writer: Writer) -> OptionRow | None:
        """The emptied row that a new lock replaces, if any. Raises where it may be a setting."""
        name, storage = self.name, split_name(self.name)[0]
        kind = load_catalogue().kind_of(storage, name)
        is_token = kind.value == "token" if kind else has_lock_word(name)
        is_name = storage == "option" and name.isprintable() and len(name) <= MAX_NAME_LENGTH
        if not (is_token and is_name):
            raise _cannot_hold(name)
        row = next(iter(writer.access.options.read(name).values()), None)
        if row and not (kind and is_named_as_lock(name) and is_free(kind, row.value)):
            raise _cannot_hold(name)
        return row


@dataclass(frozen=True)
class RenewHold(Operation):
    """Due every `BEAT_SECONDS` while a hold needs a heartbeat. Warns of what ran despite it."""

    hold: Hold

    def perform(self, writer: Writer) -> Result:
        return self.hold.renew(writer)


@dataclass(frozen=True)
class EndHold(Operation):
    """Releases the lock if it is ours. A worker's lock that was extended is left to it."""

    hold: Hold

    def perform(self, writer: Writer) -> Result:
        return self.hold.end(writer)


def _is_of_a_hold(value: bytes) -> bool:
    return value.endswith(HOLD_MARK) or token.token_of(value).startswith(token.HOLD_PREFIX)


def _cannot_hold(name: str) -> InvalidInput:
    return InvalidInput(
        f"“{printable(name)}” cannot be held. Only doing_cron and job locks can: give the option "
        "name that the job locks, such as my_plugin_cron_lock_import."
    )
