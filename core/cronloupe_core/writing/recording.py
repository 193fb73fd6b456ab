"""The one way into the journal: an entry is written before its change is made."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from cronloupe_core.base.errors import CronloupeError, StoreFailure, Unreachable
from cronloupe_core.model.history.journal_entry import Content, EntryState, JournalEntry, Watch
from cronloupe_core.reading.reader import SiteReader
from cronloupe_core.store.journal import Journal, Origin


@contextmanager
def recorded(
    reader: SiteReader, summary: str, content: Content, origin: Origin
) -> Iterator[JournalEntry]:
    """Around a write that is all or nothing. The entry is in progress until it is settled."""
    database, journal = reader.access.database, reader.journal
    watch = Watch(writer=database.connection_id)
    entry = journal.begin(summary, content, database.now(), watch, origin)
    with _interruptible(journal, entry):
        try:
            yield entry
        except CronloupeError as error:
            if not isinstance(error, Unreachable):
                journal.discard(entry)
            raise


@contextmanager
def _interruptible(journal: Journal, entry: JournalEntry) -> Iterator[None]:
    """After an interruption, leave the entry for the next snapshot to settle."""
    try:
        yield
    except BaseException as error:
        with suppress(StoreFailure):
            if (stored := journal.entry(entry.id)) and stored.state is EntryState.PENDING:
                journal.settle(stored, EntryState.PENDING, replace(stored.watch, writer=-1))
        if isinstance(error, Unreachable):
            raise Unreachable(
                f"{error} “{entry.summary}” may or may not have been saved: look at the site "
                "before you repeat it. The history will say which."
            ) from error
        raise


def conclude(journal: Journal, entry: JournalEntry, state: EntryState) -> None:
    # The site has changed either way; the entry stays in progress until a snapshot settles it.
    with suppress(StoreFailure):
        journal.settle(entry, state)
