"""One site's history. Only the list of entries, which has colleagues' changes, asks the site."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from cronloupe_core.base.errors import StoreFailure
from cronloupe_core.model.cron.change import Change
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.health.edits import PUBLISH_HOOK, FuturePost
from cronloupe_core.model.health.finding import short
from cronloupe_core.model.history.change_line import ChangeLine, line_id
from cronloupe_core.model.history.details import Steps, TimeText, content_steps, event_text
from cronloupe_core.model.history.entries import HistoryEntry, as_entries
from cronloupe_core.model.history.journal_entry import EntryState, JournalEntry
from cronloupe_core.model.history.observation import Vanished
from cronloupe_core.model.history.run_filter import RunFilter
from cronloupe_core.store.journal import Journal
from cronloupe_core.store.notes import SiteNotes
from cronloupe_core.store.observations import ObservationLog
from cronloupe_core.store.runs import saved_runs
from cronloupe_core.store.site_key import by_host_only

_POSTS_NOTE = "post titles"  # By the signature of the event that publishes each.
_NEXT_POSTS, _MOST_POSTS = 100, 500


class History:
    def __init__(self, journal: Journal, lines: Callable[[], list[ChangeLine]] = list) -> None:
        self._journal, self._lines = journal, lines

    def entries(self, most_runs: int = -1) -> list[HistoryEntry]:
        """Newest first."""
        keys = dict.fromkeys((self._journal.site, by_host_only(self._journal.site)))
        runs = [run for key in keys for run in saved_runs(key, most_runs)]
        vanished = [each for key in keys for each in ObservationLog(key).vanished()]
        gaps = [gap for key in keys for gap in ObservationLog(key).gaps()]
        changes, lines = self._journal.entries(), self._lines()
        own = set(map(line_id, changes)) if lines else set()
        theirs = [line for line in lines if line.id not in own]
        return as_entries([*changes, *theirs], runs, vanished, gaps)

    def is_chosen(self, entry: HistoryEntry, chosen: RunFilter) -> bool:
        """A change or a loss counts for each hook that it touched. The fronts search its text."""
        if entry.run:
            return chosen.matches(entry.run)
        if chosen.plugin or chosen.trigger or chosen.starts:
            return False
        has_hook = not chosen.hook or chosen.hook in self._hooks_of(entry)
        return has_hook and chosen.result in ("", entry.result)

    def note_posts(self, posts: Sequence[FuturePost]) -> None:
        """A run keeps no arguments, and by then its post is no longer among the scheduled."""
        titles = {post.event.sig: post.title for post in posts[:_NEXT_POSTS] if post.event}
        notes = SiteNotes(self._journal.site)
        known = notes.get(_POSTS_NOTE, {}) if titles else {}
        if not titles.items() <= known.items():
            older = [pair for pair in known.items() if pair[0] not in titles]
            with suppress(StoreFailure):
                notes.set(_POSTS_NOTE, dict([*older, *titles.items()][-_MOST_POSTS:]))

    def with_post_titles(self, entries: Iterable[HistoryEntry]) -> list[HistoryEntry]:
        """The hook stays in the summary, so that a search for it finds the run."""
        titles = SiteNotes(self._journal.site).get(_POSTS_NOTE, {})
        return [
            entry._replace(summary=f"“{short(title)}” ({PUBLISH_HOOK})")
            if entry.summary == PUBLISH_HOOK
            and (title := titles.get(getattr(entry.source, "sig", "")))
            else entry
            for entry in entries
        ]

    def watched(self) -> list[tuple[float, float]]:
        return ObservationLog(self._journal.site).watches()

    def steps(self, entry: HistoryEntry, time_text: TimeText) -> Steps:
        if isinstance(entry.source, JournalEntry):
            yield from content_steps(self._journal.content(entry.source), time_text)
        yield from ((event_text(event, time_text), "") for event in self.vanished_events(entry))

    def vanished_events(self, entry: HistoryEntry) -> list[Event]:
        source = entry.source
        return (
            ObservationLog(self._journal.site).events_of(source)
            if isinstance(source, Vanished)
            else []
        )

    def _hooks_of(self, entry: HistoryEntry) -> set[str]:
        """Of the events that vanished, or that a change touched."""
        if isinstance(source := entry.source, ChangeLine):
            return set(source.hooks)
        content = self._journal.content(source) if isinstance(source, JournalEntry) else None
        changed = (*content.removed, *content.added) if isinstance(content, Change) else ()
        return {event.hook for event in (*changed, *self.vanished_events(entry))}

    def mark_reported(self, entry: JournalEntry) -> None:
        """An overwritten change is announced once, and is a finding from then on."""
        self._journal.settle(entry, EntryState.REPORTED)
