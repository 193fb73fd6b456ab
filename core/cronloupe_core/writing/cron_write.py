"""The one way in which the cron row is written. docs/safe-writes.md explains each step.

WordPress rewrites the whole row from the copy that it loaded when its request began, and not every
writer takes the lock. So a write is done only when nobody who held the old row is left.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from cronloupe_core.access.caches.cache import ObjectCache, cached_copies
from cronloupe_core.access.site_access import SiteAccess
from cronloupe_core.base.errors import Overwritten, Refused
from cronloupe_core.base.progress import Progress
from cronloupe_core.base.text import count
from cronloupe_core.model.cron.change import Change, Fate, Lookup, fates
from cronloupe_core.model.cron.edits import Edit
from cronloupe_core.model.cron.replay import Redo
from cronloupe_core.model.history.journal_entry import EntryState, JournalEntry
from cronloupe_core.model.options import OptionRow
from cronloupe_core.model.result import Outcome, Result, WriteOptions
from cronloupe_core.reading.reader import SiteReader
from cronloupe_core.schedulers.cron_row import StoredRow
from cronloupe_core.store.journal import FOR_A_RUN, Origin
from cronloupe_core.writing.argument_check import check_arguments
from cronloupe_core.writing.cron_lock import CronLock
from cronloupe_core.writing.open_requests import OpenRequests, wait_for_requests
from cronloupe_core.writing.recording import conclude, interruptible, recorded

_MIN_SWAP_SECONDS = 5
_MAX_REDOS = 8
# While others keep writing the row, each may hand an old copy on to a process that started later.
_CALM_ROUNDS = 3
_READDED = "The site has already scheduled again:"
_MAY_HAVE_FIRED = (
    "It was due and is no longer in the row: it has fired, or it was overwritten. "
    "It was not added again, so that it cannot fire twice."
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
            with recorded(
                self.reader, change.summary, change, replace(origin, rest=change.rest)
            ) as entry:
                swapped = self.row.swap(change)
            if swapped:
                return self._confirm_or_retry(change, entry, overwritten=False)
            self.reader.journal.discard(entry)
        raise Refused("The site rewrites its cron row faster than it can be saved. Try again.")

    def write_for_run(self, edit: Edit) -> Result:
        return self.write(partial(self.reader.resolve, edit), FOR_A_RUN)

    def reapply(self, entry: JournalEntry, change: Change) -> Result:
        return self._confirm_or_retry(change, entry, overwritten=True)

    def confirm(self, change: Change) -> Result:
        """For a change that the site's PHP has made for us."""
        with recorded(self.reader, change.summary, change, FOR_A_RUN) as entry:
            pass
        return self._confirm_or_retry(change, entry, overwritten=False)

    @property
    def _access(self) -> SiteAccess:
        return self.reader.access

    def _attempts(self) -> Iterator[None]:
        deadline = time.monotonic() + max(self.options.wait, _MIN_SWAP_SECONDS)
        while time.monotonic() < deadline:
            self.progress.step("Saving")
            self.lock.keep_fresh()
            yield
            self.row.reload()

    def _confirm_or_retry(
        self, change: Change, entry: JournalEntry, *, overwritten: bool
    ) -> Result:
        """Wait until the change is safe, and make it again each time that it is overwritten."""
        redos = calm_rounds = 0
        found = [Fate.HOLDS]
        with interruptible(self.reader.journal, entry):
            while True:
                if overwritten:
                    redos, calm_rounds = redos + 1, 0
                    if redos > _MAX_REDOS or not self._redo(change):
                        conclude(self.reader.journal, entry, EntryState.LOST)
                        raise Overwritten(_lost_message(change, again=redos > _MAX_REDOS))
                requests, changed = self._wait_and_reload()
                if changed or overwritten:
                    lookup = Lookup(self.row.parsed().events)
                    found = fates(change, lookup, self._access.database.now())
                    change = _with_readded_note(change, lookup)
                overwritten = Fate.OVERWRITTEN in found
                calm_rounds += 1
                is_calm = not changed or requests.doubt or calm_rounds >= _CALM_ROUNDS
                if is_calm and not overwritten:
                    return self._conclude(change, entry, requests, Fate.UNSURE in found)

    def _redo(self, change: Change) -> bool:
        for _ in self._attempts():
            again = self.reader.resolve(Redo(change))
            if not again.steps:
                return not again.notes
            if self.row.swap(again):
                return True
        return False

    def _wait_and_reload(self) -> tuple[OpenRequests, bool]:
        """Also whether the row has changed."""
        process_list = self._access.process_list
        self._forget_cached()
        with process_list.reading_cron_next(self._access.options, self.row.data):
            first = process_list.read()
            if first.is_complete and not first.others:
                return OpenRequests(frozenset()), self.row.reload()
        requests = wait_for_requests(
            process_list, self.options.wait, self.progress, self.lock.keep_fresh, first
        )
        self._forget_cached()  # A request that read the old row may have cached it again.
        return requests, self.row.reload()

    def _forget_cached(self) -> None:
        if self.cache:
            self.cache.forget(cached_copies([OptionRow("options", "cron", b"")]))

    def _conclude(
        self, change: Change, entry: JournalEntry, requests: OpenRequests, unsure: bool
    ) -> Result:
        if requests.doubt or self.cache_doubt:
            peers = None if requests.remaining is None else sorted(requests.remaining)
            watch = replace(entry.watch, writer=0, peers=peers, since=self._access.database.now())
            watch = replace(watch, may_be_cached=bool(self.cache_doubt))
            conclude(self.reader.journal, entry, EntryState.UNCONFIRMED, watch)
        else:
            conclude(
                self.reader.journal, entry, EntryState.UNSURE if unsure else EntryState.CONFIRMED
            )
        advice = self._access.process_list.advice if requests.remaining is None else ""
        doubts = f"{requests.doubt}{advice} {self.cache_doubt}".strip()
        doubt = _MAY_HAVE_FIRED if unsure else doubts
        outcome = Outcome.UNCONFIRMED if doubt else Outcome.CONFIRMED
        saw_no_risk = requests.saw_no_risk if requests.doubt else bool(self.cache_doubt)
        only_unverifiable = saw_no_risk and not unsure and self.lock.value is not None
        return Result(change, outcome, (entry.id,), doubt, only_unverifiable)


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
