"""Taking and releasing `doing_cron`, so that no cron run starts during a write."""

import time
from contextlib import AbstractContextManager, nullcontext, suppress

from cronloupe_core.access.caches.cache import CRON_LOCK_ITEM, ObjectCache
from cronloupe_core.access.site_access import SiteAccess
from cronloupe_core.access.tables.process_list import HolderWatch
from cronloupe_core.base.errors import CronBusy, CronloupeError
from cronloupe_core.base.progress import Progress
from cronloupe_core.base.text import duration
from cronloupe_core.model.cron.lock_value import (
    CRON_LOCK,
    CRON_LOCK_EXPIRY,
    DEFAULT_TIMEOUT,
    HOLD_MARK,
    is_abandoned,
    lock_time,
    new_lock_value,
)
from cronloupe_core.model.options import OptionRow, RowChange
from cronloupe_core.model.result import WriteOptions
from cronloupe_core.schedulers.cron_row import StoredRow

# WordPress ignores the lock after a minute.
_RENEW_SECONDS = 20


class CronLock:
    def __init__(
        self, access: SiteAccess, cache: ObjectCache | None, timeout: float = DEFAULT_TIMEOUT
    ) -> None:
        self._access = access
        self._timeout = timeout  # WordPress's own, WP_CRON_LOCK_TIMEOUT.
        self._cache = cache
        self.value: bytes | None = None
        # Every value that we may have stored: after a lost connection, we cannot know which.
        self._tried: list[bytes] = []
        self._is_first_try = True

    def take(
        self, row: StoredRow, options: WriteOptions, progress: Progress, *, is_for_run: bool
    ) -> None:
        """Then reads the row anew. Leaves `value` None when the write may go ahead without it."""
        access = self._access
        # The first try nearly always succeeds, so the reading is sent along.
        reading = access.process_list.reading_cron_next(access.options, row.data)
        with nullcontext() if self._cache else reading:
            if self._store_new_value(None):
                row.reload()
                return
        self._wait_for_holder(options, progress, is_for_run)
        row.reload()

    def _wait_for_holder(self, options: WriteOptions, progress: Progress, is_for_run: bool) -> None:
        database, process_list = self._access.database, self._access.process_list
        holder, deadline = HolderWatch(process_list), time.monotonic() + options.wait
        while True:
            seen = self.read()
            now = database.now()
            if seen is None:
                if self._store_new_value(None):
                    return
                if time.monotonic() > deadline + 1:
                    raise CronBusy("The cron lock is taken again and again. Try once more.")
                continue
            taken = lock_time(seen) or 0
            is_hold = seen.endswith(HOLD_MARK)
            has_expired = now > taken + self._timeout
            if is_abandoned(seen, now) or (is_hold and has_expired) or holder.is_gone(seen, now):
                if self._take_over(seen):
                    return
            elif is_hold and is_for_run:
                raise CronBusy("Cron is on hold for maintenance. Release doing_cron to run events.")
            elif is_hold or options.anyway or (has_expired and not is_for_run):
                # WordPress itself ignores an expired lock. It stays, or a live run would stop.
                return
            if time.monotonic() >= deadline:
                raise CronBusy(
                    f"A cron run took the lock {duration(max(now - taken, 0))} ago and may still "
                    "be working, so it could overwrite this change. Nothing was changed. Try "
                    "again later, wait longer, or apply anyway."
                    + ("" if process_list.read().is_complete else process_list.advice)
                )
            progress.step("Waiting for the running cron to finish")
            progress.pause(process_list.poll_seconds)
            progress.check()

    def keep_fresh(self) -> None:
        taken = self.value and lock_time(self.value)
        if taken and self._access.database.now() - taken > _RENEW_SECONDS:
            self.renew()

    def renew(self) -> bool:
        """Store a new value. A run that was given the old one will not start, or stops."""
        old, self.value = self.value, None
        return old is not None and self._store_new_value(old)

    def release(self) -> None:
        """If it is still ours. Should the server be out of reach, it expires within a minute."""
        with suppress(CronloupeError):
            try:
                self._remove_ours()
            finally:
                # Once more after a lost connection or Ctrl+C; otherwise nothing is left to do.
                self._remove_ours()
        self.value = None

    def hand_over(self) -> None:
        """A cron run holds it now, and will release it."""
        with suppress(CronloupeError):
            self._unmark()
        self.value = None

    def read(self) -> bytes | None:
        if self._cache:
            return self._cache.get([CRON_LOCK_ITEM]).get(CRON_LOCK_ITEM)
        row = self._access.options.read(CRON_LOCK).get(CRON_LOCK)
        return row.value if row else None

    def _remove_ours(self) -> None:
        with self._marking_next(self._tried[0] if len(self._tried) == 1 else None, False):
            for value in self._tried:
                self._swap(value, None)
            self._unmark()

    def _marking_next(self, value: bytes | None, is_alive: bool) -> AbstractContextManager[None]:
        if value is None or self._cache:
            return nullcontext()
        return self._access.process_list.marking_next(value, is_alive)

    def _unmark(self) -> None:
        while self._tried:
            self._access.process_list.mark_holder(self._tried.pop(), False)

    def _store_new_value(self, expected: bytes | None) -> bool:
        value = new_lock_value(self._access.database.now(), self._access.process_list.lock_mark)
        self._tried.append(value)
        # The first try nearly always succeeds, so its mark is sent along.
        early, self._is_first_try = value if self._is_first_try else None, False
        with self._marking_next(early, True):
            if self._swap(expected, value):
                self.value = value
                self._access.process_list.mark_holder(value, True)
                return True
        if early:
            self._access.process_list.mark_holder(early, False)
        self._tried.pop()
        return False

    def _take_over(self, seen: bytes) -> bool:
        if not self._store_new_value(seen):
            return False
        # WP-CLI leaves a timeout row, by which WordPress would expire our lock at once.
        if not self._cache:
            for row in self._access.options.read(CRON_LOCK_EXPIRY).values():
                self._access.options.apply(RowChange(row, None))
        return True

    def _swap(self, expected: bytes | None, new: bytes | None) -> bool:
        if self._cache:
            return self._cache.swap(CRON_LOCK_ITEM, expected, new)
        return self._access.options.apply(RowChange(_row(expected), _row(new)))


def _row(value: bytes | None) -> OptionRow | None:
    return None if value is None else OptionRow("options", CRON_LOCK, value, "yes")
