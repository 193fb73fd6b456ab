"""All that an operation can do to a site. In a preview, each change is only worked out."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from cronloupe_core.access.caches.cache import ObjectCache
from cronloupe_core.base.errors import ChangedSince, InvalidInput
from cronloupe_core.base.progress import Progress
from cronloupe_core.base.text import printable
from cronloupe_core.base.together import together
from cronloupe_core.model.companion.status import companion_of
from cronloupe_core.model.cron.change import Change
from cronloupe_core.model.cron.edits import Edit
from cronloupe_core.model.cron.lock_value import DEFAULT_TIMEOUT
from cronloupe_core.model.cron.schedules import CORE_SCHEDULES
from cronloupe_core.model.history.change_line import MAX_NOTE_CHARS
from cronloupe_core.model.history.journal_entry import Content, EntryState, JournalEntry
from cronloupe_core.model.options import RowChanges
from cronloupe_core.model.result import Outcome, Result, WriteOptions
from cronloupe_core.model.snapshot import Snapshot
from cronloupe_core.model.tables import TableChanges
from cronloupe_core.reading.reader import SiteReader
from cronloupe_core.store.journal import BY_OPERATOR, Origin
from cronloupe_core.writing.argument_check import check_arguments
from cronloupe_core.writing.cache_gate import drop_cached_queries, pass_cache_gate
from cronloupe_core.writing.cron_lock import CronLock
from cronloupe_core.writing.cron_write import LockedRow
from cronloupe_core.writing.operation import with_notes
from cronloupe_core.writing.recording import conclude, recorded
from cronloupe_core.writing.row_store import RowStore
from cronloupe_core.writing.sharing import share
from cronloupe_core.writing.watcher import Watcher

_JUST_ASKED_SECONDS = 5


class Writer:
    def __init__(
        self, watcher: Watcher, options: WriteOptions, progress: Progress, is_preview: bool
    ) -> None:
        reader = watcher.reader
        if not is_preview:
            reader.access.profile.check_writable()
        if len(options.note) > MAX_NOTE_CHARS:
            raise InvalidInput(f"The note is longer than the limit of {MAX_NOTE_CHARS} characters.")
        self._shared: set[int] = set()  # The entries whose line has been left.
        self.access, self.options, self.progress = reader.access, options, progress
        self.watcher, self.is_preview = watcher, is_preview
        self._reader, self._has_read = reader, options.has_just_read

    @property
    def reader(self) -> SiteReader:
        """What the site held when this operation first looked, or since."""
        if not self._has_read:
            self._reader.refresh()
            self._has_read = True
        return self._reader

    def snapshot(self) -> Snapshot:
        self._has_read = True
        return self._reader.snapshot()

    def now(self) -> float:
        return self.access.database.now()

    def result(self, summary: str, has_changed: bool = True) -> Result:
        """A result with only a summary: a preview, a confirmed change, or nothing to change."""
        done = Outcome.CONFIRMED if has_changed else Outcome.UNCHANGED
        return Result(Change((), printable(summary)), Outcome.PREVIEW if self.is_preview else done)

    def shared(self, result: Result, *without_undo: int) -> Result:
        """Tells colleagues, once, of the result's entries and of those that have no undo."""
        if not (new := {*result.entry_ids, *without_undo} - self._shared):
            return result
        self._shared.update(new)
        note = printable(" ".join(self.options.note.split()))
        remark = share(self._reader, sorted(new), note)
        return with_notes(result, remark) if remark else result

    def edit(self, edit: Edit) -> Result:
        self._learn_schedules(edit)
        origin = Origin(automatic=edit.is_automatic)
        return self.change_events(partial(self.reader.resolve, edit), origin)

    def change_events(self, plan: Callable[[], Change], origin: Origin = BY_OPERATOR) -> Result:
        """`plan` works out the change for the events as last read, again after each conflict."""
        reader = self.reader
        change, planned_for = plan(), reader.row.data
        jobs = reader.store.for_jobs(change)
        if self.is_preview:
            return Result(jobs.change if jobs else change, Outcome.PREVIEW)
        if change.is_empty:
            return Result(change, Outcome.UNCHANGED)
        if jobs:
            check_arguments(reader, jobs.change)
            jobs.table.check(jobs.change.steps)
            with self.recording(
                change.summary, jobs.change, replace(origin, rest=change.rest, is_watched=True)
            ) as entry:
                jobs.table.write(jobs.change.steps)
            return Result(jobs.change, Outcome.CONFIRMED, (entry.id,), is_watched=True)
        with self.cron_lock() as locked:
            result = locked.write(
                lambda: change if reader.row.data is planned_for else plan(), origin
            )
            # The line goes first, so that a colleague's app finds it once it has the lock.
            return together(partial(self.shared, result), locked.lock.release)[0]

    def change_rows(
        self, content: RowChanges | TableChanges, summary: str, origin: Origin = BY_OPERATOR
    ) -> Result:
        """Options, or rows of plugins' tables: all or nothing, and only if they are as shown."""
        result = self.result(summary, any(c.before != c.after for c in content.changes))
        if result.outcome is not Outcome.CONFIRMED:
            return result
        if isinstance(content, TableChanges):
            # Plugins read their tables with SQL, so an object cache does not stand in the way.
            with self.recording(summary, content, origin) as entry:
                if not self.access.tables.apply(content.changes):
                    raise ChangedSince(
                        f"“{result.summary}” was not done: the site has changed those rows since "
                        "they were shown. Refresh and look at them again."
                    )
        else:
            cache = self._cache_for(content)
            store = RowStore(self.access.options, cache, content)
            doubt = self.access.caches.last.doubt if cache and not content.raw_sql else ""
            with recorded(self._reader, summary, content, origin) as entry:
                store.apply()
            store.forget_cached()
            if doubt := doubt or drop_cached_queries(self.reader):
                result = replace(
                    result, outcome=Outcome.UNCONFIRMED, doubt=doubt, only_unverifiable=True
                )
            conclude(
                self._reader.journal, entry, EntryState.KEPT if doubt else EntryState.CONFIRMED
            )
        return replace(result, entry_ids=(entry.id,))

    def write_unrecorded(self, content: RowChanges) -> None:
        """Changes options without an entry in the journal. Never call it in a preview."""
        store = RowStore(self.access.options, self._cache_for(content), content)
        store.apply()
        store.forget_cached()

    @contextmanager
    def recording(self, summary: str, content: Content, origin: Origin) -> Iterator[JournalEntry]:
        """Around a write of which PHP holds no old copy, so that it needs no confirming."""
        with recorded(self._reader, summary, content, origin) as entry:
            yield entry
        conclude(self._reader.journal, entry, EntryState.CONFIRMED)

    @contextmanager
    def cron_lock(self, *, is_for_run: bool = False) -> Iterator[LockedRow]:
        """Everything that can refuse without waiting does so before the lock is taken."""
        row = self.reader.store.cron_row()
        self.access.options.check_rights()
        cache = pass_cache_gate(self.reader)
        doubt = self.access.caches.last.doubt if cache else ""
        code = self.reader.php.code
        lock = CronLock(self.access, cache, code.lock_timeout if code else DEFAULT_TIMEOUT)
        try:
            lock.take(row, self.options, self.progress, is_for_run=is_for_run)
            yield LockedRow(self.reader, row, lock, cache, self.options, self.progress, doubt)
        finally:
            lock.release()

    def _cache_for(self, content: RowChanges) -> ObjectCache | None:
        return self.access.cache() if content.raw_sql else pass_cache_gate(self.reader)

    def _learn_schedules(self, edit: Edit) -> None:
        """From the site's PHP, and only for an edit that needs them: it costs a page load."""
        reader = self.reader
        if not (self.access.bridge or companion_of(reader.settings)):
            return
        events = reader.store.editable()
        try:
            # No plugin can redefine WordPress's own schedules.
            if {e.schedule for e in reader.resolve(edit).added} - {None, *CORE_SCHEDULES}:
                reader.php.refresh(events, reader.settings)
        except InvalidInput:
            # It may name a schedule that was registered a moment ago.
            reader.php.refresh(events, reader.settings, _JUST_ASKED_SECONDS)
