"""The one way in which the cron row is written. docs/safe-writes.md explains each step.

WordPress rewrites the whole row from the copy that it loaded when its request began, and not every
writer takes the lock. So a write is done only when nobody who held the old row is left.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

from cronloupe_core.access.caches.cache import cached_copies
from cronloupe_core.base.errors import AccessDenied, Overwritten, Refused, StoreFailure, Unreachable
from cronloupe_core.base.progress import Progress
from cronloupe_core.base.text import count
from cronloupe_core.model.cron.change import Change, Fate, Lookup, fates
from cronloupe_core.model.cron.edits import Edit
from cronloupe_core.model.cron.pause import ResumeEvents
from cronloupe_core.model.cron.replay import Redo
from cronloupe_core.model.cron.scheduler import NOTES
from cronloupe_core.model.cron.splice import Piece, join, splice
from cronloupe_core.model.history.journal_entry import EntryState, JournalEntry, Watch
from cronloupe_core.model.options import OptionRow
from cronloupe_core.model.result import Outcome, WriteOptions, WriteResult
from cronloupe_core.reading.reader import SiteReader
from cronloupe_core.store.journal import BY_OPERATOR, FOR_A_RUN, Origin
from cronloupe_core.writing.argument_check import check_arguments
from cronloupe_core.writing.cache_gate import pass_cache_gate
from cronloupe_core.writing.cron_lock import CronLock
from cronloupe_core.writing.open_requests import OpenRequests, wait_for_requests

_MIN_SWAP_SECONDS = 5
_MAX_REDOS = 8
# While others keep writing the row, each may hand an old copy on to a process that started later.
_CALM_ROUNDS = 3
_READDED = "The site has already scheduled again:"
_MAY_HAVE_FIRED = (
    "It was due and is no longer in the row: it has fired, or it was overwritten. "
    "It was not added again, so that it cannot fire twice."
)


def preview(reader: SiteReader, edit: Edit) -> Change:
    """What the edit would do to the row as last read."""
    if isinstance(edit, ResumeEvents):
        edit = replace(edit, sizes_when_paused=reader.journal.sizes_when_paused(edit.events))
    return edit.resolve(reader.events(), reader.schedules(), reader.access.database.now())


class CronWriter:
    """Everything that can refuse a write without waiting does so when this is created.

    Refresh the reader first.
    """

    def __init__(self, reader: SiteReader, options: WriteOptions, progress: Progress) -> None:
        self.reader = reader
        self.options = options
        self.progress = progress
        self._access = reader.access
        self._access.database.check_writable()
        if not (scheduler := reader.source().scheduler).uses_row:
            raise Refused(NOTES[scheduler])
        self._access.options.check_rights()
        self._cache = pass_cache_gate(reader)
        self.lock = CronLock(self._access, self._cache)

    @contextmanager
    def locked(self, *, under_hold: bool = True) -> Iterator[None]:
        try:
            self.lock.take(self.options, self.progress, under_hold=under_hold)
            yield
        finally:
            self.lock.release()

    def apply(self, plan: Callable[[], Change], origin: Origin = BY_OPERATOR) -> WriteResult:
        """`plan` works out the change for the row as last read, again after each conflict."""
        change, planned_for = plan(), self.reader.cron
        if change.is_empty:
            return WriteResult(change, Outcome.UNCHANGED)
        with self.locked():
            return self._write(
                lambda: change if self.reader.cron is planned_for else plan(), origin
            )

    def reapply(self, entry: JournalEntry, change: Change) -> WriteResult:
        with self.locked():
            self.reader.read_cron()
            return self._confirm_or_retry(change, entry, overwritten=True)

    def write(self, edit: Edit) -> WriteResult:
        """Call with the lock taken."""
        return self._write(partial(preview, self.reader, edit), FOR_A_RUN)

    def guard(self, change: Change) -> WriteResult:
        """See a change through that the site's PHP has made for us. Call with the lock taken."""
        entry = self.reader.journal.begin(change.summary, change, self._watch(), FOR_A_RUN)
        return self._confirm_or_retry(change, entry, overwritten=False)

    def _watch(self) -> Watch:
        database = self._access.database
        return Watch(writer=database.connection_id, since=database.now())

    def _write(self, plan: Callable[[], Change], origin: Origin) -> WriteResult:
        journal = self.reader.journal
        for _ in self._attempts():
            self.progress.check()
            change = plan()
            if change.is_empty:
                return WriteResult(change, Outcome.UNCHANGED)
            check_arguments(self.reader, change)
            new, pieces = self._prepare(change)
            watch = self._watch()
            entry = journal.begin(change.summary, change, watch, replace(origin, rest=change.rest))
            with self._explained(entry):
                try:
                    swapped = self._swap(new, pieces)
                except (Refused, AccessDenied):
                    journal.discard(entry)
                    raise
            if swapped:
                return self._confirm_or_retry(change, entry, overwritten=False)
            journal.discard(entry)
        raise Refused("The site rewrites its cron row faster than it can be saved. Try again.")

    def _attempts(self) -> Iterator[None]:
        deadline = time.monotonic() + max(self.options.wait, _MIN_SWAP_SECONDS)
        while time.monotonic() < deadline:
            self.progress.step("Saving")
            self.lock.keep_fresh()
            self.reader.read_cron()
            yield

    def _prepare(self, change: Change) -> tuple[bytes, list[Piece]]:
        pieces: list[Piece]
        if change.rewrite:
            new, pieces = change.rewrite.after, [change.rewrite.after]
        else:
            row = self.reader.row()
            pieces = splice(row, change.removed, change.added)
            new = join(row.data, pieces)
            if row.data is not self.reader.cron:  # The site had no row, or a blank one.
                pieces = [new]
        self._access.options.check_fits(self.reader.cron, new, pieces)
        return new, pieces

    def _swap(self, new: bytes, pieces: list[Piece]) -> bool:
        swapped = self._access.options.swap_cron(self.reader.cron, new, pieces)
        if swapped:
            self.reader.cron = new
        return swapped

    def _confirm_or_retry(
        self, change: Change, entry: JournalEntry, *, overwritten: bool
    ) -> WriteResult:
        """Wait until the change is safe, and make it again each time that it is overwritten."""
        redos = calm_rounds = 0
        found = [Fate.HOLDS]
        with self._explained(entry):
            while True:
                if overwritten:
                    redos, calm_rounds = redos + 1, 0
                    if redos > _MAX_REDOS or not self._redo(change):
                        self._settle(entry, EntryState.LOST)
                        raise Overwritten(_lost_message(change, again=redos > _MAX_REDOS))
                requests = self._wait()
                changed = self.reader.read_cron()
                if changed or overwritten:
                    lookup = Lookup(self.reader.row().events)
                    found = fates(change, lookup, self._access.database.now())
                    change = _with_readded_note(change, lookup)
                overwritten = Fate.OVERWRITTEN in found
                calm_rounds += 1
                is_calm = not changed or requests.doubt or calm_rounds >= _CALM_ROUNDS
                if is_calm and not overwritten:
                    return self._conclude(change, entry, requests, Fate.UNSURE in found)

    def _redo(self, change: Change) -> bool:
        for _ in self._attempts():
            again = preview(self.reader, Redo(change))
            if not again.steps:
                return not again.notes
            if self._swap(*self._prepare(again)):
                return True
        return False

    def _wait(self) -> OpenRequests:
        self._forget_cached()
        requests = wait_for_requests(
            self._access.process_list, self.options.wait, self.progress, self.lock.keep_fresh
        )
        if not requests.none_at_start:  # A request that read the old row may have cached it again.
            self._forget_cached()
        return requests

    def _forget_cached(self) -> None:
        if self._cache:
            self._cache.forget(cached_copies([OptionRow("options", "cron", b"")]))

    def _conclude(
        self, change: Change, entry: JournalEntry, requests: OpenRequests, unsure: bool
    ) -> WriteResult:
        if requests.doubt:
            peers = None if requests.remaining is None else sorted(requests.remaining)
            watch = replace(entry.watch, writer=0, peers=peers, since=self._access.database.now())
            self._settle(entry, EntryState.UNCONFIRMED, watch)
        else:
            self._settle(entry, EntryState.UNSURE if unsure else EntryState.CONFIRMED)
        advice = self._access.process_list.advice if requests.remaining is None else ""
        doubt = _MAY_HAVE_FIRED if unsure else requests.doubt + advice
        outcome = Outcome.UNCONFIRMED if doubt else Outcome.CONFIRMED
        only_unverifiable = requests.saw_no_risk and not unsure and self.lock.value is not None
        return WriteResult(change, outcome, entry.id, doubt, only_unverifiable)

    def _settle(self, entry: JournalEntry, state: EntryState, watch: Watch | None = None) -> None:
        # The site has changed either way; the entry stays in progress until a snapshot settles it.
        with suppress(StoreFailure):
            self.reader.journal.settle(entry, state, watch)

    @contextmanager
    def _explained(self, entry: JournalEntry) -> Iterator[None]:
        """After an interruption, leave the entry for the next snapshot to settle."""
        try:
            yield
        except BaseException as error:
            with suppress(StoreFailure):
                journal = self.reader.journal
                if (stored := journal.entry(entry.id)) and stored.state is EntryState.PENDING:
                    journal.settle(stored, EntryState.PENDING, replace(stored.watch, writer=-1))
            if isinstance(error, Unreachable):
                raise Unreachable(
                    f"{error} “{entry.summary}” may or may not have been saved: look at the events "
                    "before you repeat it. The history will say which."
                ) from error
            raise


def _with_readded_note(change: Change, lookup: Lookup) -> Change:
    families = {before.family: before for before, after in change.steps if before and not after}
    back = sum(
        len(lookup.family(event)) > change.counts.get(family, 0)
        for family, event in families.items()
    )
    notes = tuple(note for note in change.notes if not note.startswith(_READDED))
    return replace(change, notes=(*notes, f"{_READDED} {count(back, 'event')}.") if back else notes)


def _lost_message(change: Change, *, again: bool) -> str:
    if again:
        return (
            f"“{change.summary}” was saved {_MAX_REDOS + 1} times, and each time the site put "
            "the old state back. A plugin may schedule it on every request: change it there."
        )
    return (
        f"“{change.summary}” was overwritten by the site and could not be made again: the "
        "event may have run or changed. Look at the events, and repeat the edit if need be."
    )
