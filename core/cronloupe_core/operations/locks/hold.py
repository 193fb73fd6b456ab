"""Holding a token lock or `doing_cron`, to keep a job from running during maintenance."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from cronloupe_core.base.errors import (
    FORCE_THE_HOLD,
    ChangedSince,
    InvalidInput,
    NeedsForce,
    Refused,
    Unreachable,
)
from cronloupe_core.base.profile import Scheduler
from cronloupe_core.base.progress import Progress
from cronloupe_core.base.text import duration, printable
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
from cronloupe_core.model.locks.lock import Lock, LockState
from cronloupe_core.model.locks.names import is_named_as_lock
from cronloupe_core.model.options import OptionRow, RowChange
from cronloupe_core.site import Site
from cronloupe_core.store.lock_patterns import load_catalogue
from cronloupe_core.writing.cache_gate import pass_cache_gate

# As far as one write can hold cron, and how long a hold outlives a heartbeat that has stopped.
LEASE = MAX_AHEAD
BEAT_SECONDS = 5


class Hold:
    """`seconds` may be infinite: the hold then lasts for as long as `beat` is called."""

    def __init__(self, site: Site, name: str, seconds: float, force: bool = False) -> None:
        if not 1 <= seconds <= MAX_LIFETIME and seconds != math.inf:
            raise InvalidInput("A hold lasts from 1 second to a year.")
        self.name = cron_lock.NAME if name.strip() == CRON_LOCK else name.strip()
        self.until = math.inf
        self.note = ""
        self.site = site
        self._seconds = seconds
        self._force = force
        self._written = b""
        self._written_until = 0.0
        self._entry_id: int | None = None
        self._events: Sequence[Event] = ()  # At the last look.
        self._warning = ""

    @property
    def needs_heartbeat(self) -> bool:
        return self._written_until < self.until

    @property
    def message(self) -> str:
        length = "until stopped" if self.until == math.inf else f"for {duration(self._seconds)}"
        return f"Holding {printable(self.name)} {length}. {self.note}".rstrip()

    def start(self, dry_run: bool = False) -> int | None:
        """Take or extend the lock. Returns the journal entry."""
        lock = self._find()
        self.until = self.site.database.now() + self._seconds
        self._write(lock, self._force, dry_run)
        return self._entry_id

    def beat(self) -> bool:
        """Renew the lock if that is due. False once no further call is needed.

        A lost connection is borne for as long as what was last written still holds.
        """
        now = self.site.database.now()
        if not self.needs_heartbeat or now >= self.until:
            return False
        try:
            earlier, lock = self._events, self._find()
            self._notice_runs(earlier, now)
            if self._is_ours(self._written) and (not lock or lock.rows[0].value != self._written):
                what = "took" if lock else "released"
                raise Refused(f"The hold on {printable(self.name)} has ended: someone {what} it.")
            if lock is None or (lock.expires or 0) - now < LEASE / 2:
                self._write(lock, force=False)
        except (Unreachable, ChangedSince) as error:
            if now > self._written_until:
                raise Refused(f"The hold on {printable(self.name)} ran out. {error}") from error
        return self.needs_heartbeat

    def take_warning(self) -> str:
        """What the beats have seen run in spite of the hold, once."""
        warning, self._warning = self._warning, ""
        return warning

    def keep(self, progress: Progress, warn: Callable[[str], None]) -> None:
        """Beat until that is no longer needed, or until cancelled."""
        while progress.pause(BEAT_SECONDS) and self.beat():
            progress.step(self.message)
            if warning := self.take_warning():
                warn(warning)

    def end(self) -> bool:
        """Release the lock if it is ours. A worker's lock that was extended is left to it."""
        lock = self._find()
        if not (lock and lock.rows[0].value == self._written and self._is_ours(self._written)):
            return False
        report = self.site.release([lock], force=True)
        if report.errors:
            raise report.errors[0]
        return True

    def _notice_runs(self, earlier: Sequence[Event], now: float) -> None:
        """A run moves a due event on by whole intervals, which an edit hardly ever does."""
        if self.name != cron_lock.NAME or earlier is self._events:
            return
        due = {event.family: event.time for event in earlier if event.time <= now}
        for event in set(self._events).difference(earlier):
            moved = event.time - due.get(event.family, event.time)
            if event.interval and moved > 0 and moved % event.interval == 0:
                self._warning = (
                    f"{printable(event.hook)} has run in spite of the hold. WP-CLI ignores "
                    "doing_cron: look for a crontab line with `wp cron event run`."
                )

    def _is_ours(self, value: bytes) -> bool:
        return value.endswith(HOLD_MARK) or token.token_of(value).startswith(token.HOLD_PREFIX)

    def _find(self) -> Lock | None:
        snapshot = self.site.snapshot()
        self._events = snapshot.events
        named = [lock for lock in snapshot.locks if self.name in _names(lock)]
        return max(named, key=lambda lock: lock.place[1] == self.name, default=None)

    def _write(self, lock: Lock | None, force: bool, dry_run: bool = False) -> None:
        site, now = self.site, self.site.database.now()
        is_cron = self.name == cron_lock.NAME
        is_leased = is_cron or self.until == math.inf
        expires = min(self.until, now + LEASE) if is_leased else self.until
        self.note = ""
        if is_cron:
            changes = self._cron_changes(lock, expires, force)
        else:
            changes = self._token_changes(lock, now, expires)
        if dry_run:
            pass_cache_gate(site.reader)
        else:
            verb = "Extend" if lock and lock.state is LockState.HELD else "Hold"
            summary = f"{verb} lock {self.name} for {duration(round(expires - now))}"
            entry_id = site.change_rows(changes, summary).entry_id
            # Its value has been replaced, so it could not be undone, and would only be in the way.
            if self._entry_id and (earlier := site.reader.journal.entry(self._entry_id)):
                site.reader.journal.give_up_undo(earlier)
            self._entry_id = entry_id
        assert changes[0].after
        self._written, self._written_until = changes[0].after.value, expires

    def _cron_changes(self, lock: Lock | None, expires: float, force: bool) -> list[RowChange]:
        if self.site.reader.source().scheduler in (Scheduler.CAVALCADE, Scheduler.CRON_CONTROL):
            raise Refused(
                "This site's events are run by a plugin that ignores doing_cron, so a hold would "
                "stop nothing. Stop that plugin's runner instead."
            )
        self.note = "WP-CLI's own `cron event run` may ignore it."
        if lock and not self._is_ours(lock.rows[0].value):
            if lock.state is not LockState.STALE and not force:
                raise NeedsForce(f"A cron run may be going on. {FORCE_THE_HOLD}")
            if lock.state is not LockState.STALE or lock.may_be_running:
                self.note += " A run that was going on stops after its current event."
        value = new_lock_value(expires - DEFAULT_TIMEOUT, HOLD_MARK)
        row = OptionRow("options", CRON_LOCK, value, "yes")
        if self.site.access.cache():
            return [RowChange(lock.rows[0] if lock else None, row)]
        # An empty row is no lock but is in the way, and a timeout row would expire ours.
        stored = self.site.access.options.read(CRON_LOCK, CRON_LOCK_EXPIRY)
        empty = old if (old := stored.get(CRON_LOCK)) and old.value in (b"", b"0") else None
        changes = [RowChange(lock.rows[0] if lock else empty, row)]
        if timeout := stored.get(CRON_LOCK_EXPIRY):
            changes.append(RowChange(timeout, None))
        return changes

    def _token_changes(self, lock: Lock | None, now: float, expires: float) -> list[RowChange]:
        if lock is None:
            emptied = self._free_row()
            self.note = "It was free: only a job that locks exactly this name will wait."
            value = token.new_token_lock(now, expires, like=self._written)
            return [RowChange(emptied, OptionRow("options", self.name, value, "yes"))]
        if not lock.can_hold:
            raise _cannot_hold(self.name)
        row, *others = lock.rows
        if lock.state is LockState.STALE:
            value = token.new_token_lock(now, expires, like=row.value)
        else:
            if not self._is_ours(row.value):
                expires = max(expires, lock.expires or 0)
                self.note = "A worker has it, and will still release it when its job is done."
            value = token.with_expiry(row.value, expires)
        timeouts = [other for other in others if other.name != row.name]
        return [
            RowChange(row, replace(row, value=value)),
            *(RowChange(other, replace(other, value=b"%d" % expires)) for other in timeouts),
        ]

    def _free_row(self) -> OptionRow | None:
        """The emptied row that a new lock replaces, if any. Raises where it may be a setting."""
        name, storage = self.name, split_name(self.name)[0]
        kind = load_catalogue().kind_of(storage, name)
        is_token = kind.value == "token" if kind else "lock" in name.lower()
        is_name = storage == "option" and name.isprintable() and len(name) <= MAX_NAME_LENGTH
        if not (is_token and is_name):
            raise _cannot_hold(name)
        row = next(iter(self.site.access.options.read(name).values()), None)
        if row and not (kind and is_named_as_lock(name) and is_free(kind, row.value)):
            raise _cannot_hold(name)
        return row


def _names(lock: Lock) -> tuple[str, str]:
    return lock.name, lock.place[1]


def _cannot_hold(name: str) -> InvalidInput:
    return InvalidInput(
        f"“{printable(name)}” cannot be held. Only doing_cron and token locks can: give the option "
        "name that the job locks, such as my_plugin_cron_lock_import."
    )
