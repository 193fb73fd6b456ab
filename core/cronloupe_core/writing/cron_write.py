"""The one way in which the cron row is written. docs/internals/writes.md explains each step.

WordPress rewrites the whole row from the copy that it loaded when its request began, and not every
writer takes the lock. So a write waits for whoever held the old row, and is watched afterwards.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from cronloupe_core.access.caches.cache import ObjectCache, cached_copies
from cronloupe_core.base.errors import Overwritten, Refused, Unreachable
from cronloupe_core.base.progress import Progress
from cronloupe_core.base.text import count
from cronloupe_core.model.cron.change import Change, Lookup
from cronloupe_core.model.cron.edits import Edit
from cronloupe_core.model.cron.fate import Fate, fates, growth
from cronloupe_core.model.cron.replay import Redo
from cronloupe_core.model.history.journal_entry import EntryState, JournalEntry
from cronloupe_core.model.options import OptionRow
from cronloupe_core.model.result import Outcome, Result, WriteOptions
from cronloupe_core.reading.reader import SiteReader
from cronloupe_core.schedulers.cron_row import StoredRow
from cronloupe_core.store.journal import FOR_A_RUN, Origin
from cronloupe_core.writing.argument_check import check_arguments
from cronloupe_core.writing.cache_gate import drop_cached_queries
from cronloupe_core.writing.cron_lock import CronLock
from cronloupe_core.writing.open_requests import OpenRequests, wait_for_requests
from cronloupe_core.writing.recording import conclude, recorded

_MIN_SWAP_SECONDS = 5
_MAX_REDOS = 8
# While others keep writing the row, each may hand an old copy on to a process that started later.
_CALM_ROUNDS = 3
_READDED = "The site has already scheduled again:"
_MAY_HAVE_FIRED = (
    "It was due and is no longer in the row: it has fired, or it was overwritten. "
    "It was not added again, so that it cannot fire twice."
)
_RECONNECTED = "The database dropped its connections meanwhile, which ends no request."
_KEEPS_RETURNING = (
    "“{}” was saved {} times, and each time the site put the old state back. A plugin may "
    "schedule it on every request: change it there."
)
_CANNOT_REDO = (
    "“{}” was overwritten by the site, and was not made again in full, because an event may have "
    "run since. Look at the events, and repeat the edit if need be."
)


@dataclass(frozen=True)
class LockedRow:
    """The cron row, as read once `Writer.cron_lock` kept runs from starting."""

    reader: SiteReader
    row: StoredRow
    lock: CronLock
    cache: ObjectCache | None
    options: WriteOptions
    progress: Progress
    cache_doubt: str  # Why the web server may have a cached row that `cache` does not reach.

    def write(self, plan: Callable[[], Change], origin: Origin) -> Result:
        for _ in self._attempts():
            self.progress.check()
            change = plan()
            if change.is_empty:
                return Result(change, Outcome.UNCHANGED)
            check_arguments(self.reader, change)
            origin = replace(origin, rest=change.rest, is_watched=True)
            with recorded(self.reader, change.summary, change, origin) as entry:
                swapped = self.row.swap(change)
            if swapped:
                return self._confirm(change, entry)
            self.reader.journal.discard(entry)
        raise Refused("The site rewrites its cron row faster than it can be saved. Try again.")

    def write_for_run(self, edit: Edit) -> Result:
        return self.write(partial(self.reader.resolve, edit), FOR_A_RUN)

    def reapply(self, entry: JournalEntry, change: Change) -> Result:
        """Makes a change again that was overwritten while the lock was free."""
        self._redo(change, entry, was_locked=False)
        return self._confirm(change, entry)

    def confirm(self, change: Change) -> Result:
        """For a change that the site's PHP has made for us."""
        origin = replace(FOR_A_RUN, is_watched=True)
        with recorded(self.reader, change.summary, change, origin) as entry:
            pass
        return self._confirm(change, entry)

    def _attempts(self) -> Iterator[None]:
        deadline = time.monotonic() + max(self.options.wait, _MIN_SWAP_SECONDS)
        while time.monotonic() < deadline:
            self.progress.step("Saving")
            self.lock.keep_fresh()
            yield
            self.row.reload()

    def _confirm(self, change: Change, entry: JournalEntry) -> Result:
        """The change is in the row. Whatever interrupts the wait, it stays saved and watched."""
        try:
            return self._wait_until_safe(change, entry)
        except Overwritten:
            raise
        except BaseException as error:
            conclude(self.reader.journal, entry, EntryState.UNCONFIRMED)
            if isinstance(error, Unreachable):
                raise Unreachable(
                    f"{error} “{entry.summary}” was saved before that, and is watched for a day."
                ) from error
            raise

    def _wait_until_safe(self, change: Change, entry: JournalEntry) -> Result:
        """Makes the change again each time that it is overwritten meanwhile."""
        redos = calm_rounds = 0
        found, database = [Fate.KEPT], self.reader.access.database
        connection = database.connection_id
        while True:
            query_doubt = self._forget_cached()
            requests, has_changed = self._wait_and_reload()
            if has_changed or redos:
                lookup = Lookup(self.row.parsed().events)
                found = fates(change, lookup, database.now())
                change = _with_readded_note(change, lookup)
            calm_rounds += 1
            if Fate.OVERWRITTEN in found:
                redos, calm_rounds = redos + 1, 0
                if redos > _MAX_REDOS:
                    conclude(self.reader.journal, entry, EntryState.LOST)
                    raise Overwritten(_KEEPS_RETURNING.format(change.summary, redos))
                self._redo(change, entry, was_locked=self.lock.value is not None)
            elif not has_changed or requests != OpenRequests() or calm_rounds >= _CALM_ROUNDS:
                break
        if Fate.MAY_HAVE_FIRED in found:
            conclude(self.reader.journal, entry, EntryState.UNSURE)
            return Result(change, Outcome.UNCONFIRMED, (entry.id,), _MAY_HAVE_FIRED)
        unseen = requests.unseen or _RECONNECTED * (database.connection_id != connection)
        doubts = (requests.risk, unseen, self.cache_doubt, query_doubt)
        if not any(doubts):
            conclude(self.reader.journal, entry, EntryState.CONFIRMED)
            return Result(change, Outcome.CONFIRMED, (entry.id,), is_watched=True)
        conclude(self.reader.journal, entry, EntryState.UNCONFIRMED)
        doubt = " ".join(filter(None, doubts))
        saw_risk = requests.risk or (self.options.anyway and self.lock.value is None)
        # Without the site's PHP, a cache of queries was not even told of the change.
        saw_risk = saw_risk or (query_doubt and not self.reader.access.bridge)
        return Result(
            change, Outcome.UNCONFIRMED, (entry.id,), doubt, not saw_risk, is_watched=True
        )

    def _redo(self, change: Change, entry: JournalEntry, *, was_locked: bool) -> None:
        for _ in self._attempts():
            again = self.reader.resolve(Redo(change, was_locked))
            if not again.steps or self.row.swap(again):
                if not again.notes:
                    return
                self._forget_cached()
                break
        conclude(self.reader.journal, entry, EntryState.REPORTED)
        raise Overwritten(_CANNOT_REDO.format(change.summary))

    def _wait_and_reload(self) -> tuple[OpenRequests, bool]:
        """Returns the open requests, and whether the row changed meanwhile."""
        process_list = self.reader.access.process_list
        with process_list.reading_cron_next(self.reader.access.options, self.row.data):
            first = process_list.read()
            if first.is_complete and not first.others:
                return OpenRequests(), self.row.reload()
        requests = wait_for_requests(
            process_list, self.options.wait, self.progress, self.lock.keep_fresh, first
        )
        self._forget_cached()  # A request that read the old row may have cached it again.
        return requests, self.row.reload()

    def _forget_cached(self) -> str:
        """Returns why a cache of queries may still hold the old row."""
        doubt = drop_cached_queries(self.reader)
        if self.cache:
            self.cache.forget(cached_copies([OptionRow("options", "cron", b"")]))
        return doubt


def _with_readded_note(change: Change, lookup: Lookup) -> Change:
    deleted = {before.family: before for before, after in change.steps if before and not after}
    back = sum(growth(event, change, lookup) > 0 for event in deleted.values())
    notes = tuple(note for note in change.notes if not note.startswith(_READDED))
    return replace(change, notes=(*notes, f"{_READDED} {count(back, 'event')}.") if back else notes)
