"""One site's history on this computer. Once `Site.history` has named it, it needs no connection."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from cronloupe_core.base.errors import StoreFailure
from cronloupe_core.model.cron.change import Change
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.health.edits import PUBLISH_HOOK, FuturePost
from cronloupe_core.model.health.finding import short
from cronloupe_core.model.history.details import Steps, TimeText, content_steps, event_text
from cronloupe_core.model.history.journal_entry import EntryState, JournalEntry
from cronloupe_core.model.history.observation import Vanished
from cronloupe_core.model.history.records import Record, as_records
from cronloupe_core.store.journal import Journal
from cronloupe_core.store.notes import SiteNotes
from cronloupe_core.store.observations import ObservationLog
from cronloupe_core.store.runs import RunLog
from cronloupe_core.store.site_key import by_host_only

_POSTS_NOTE = "post titles"  # By the signature of the event that publishes each.
_NEXT_POSTS, _MOST_POSTS = 100, 500


class History:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    def records(self, most_runs: int = -1) -> list[Record]:
        """Newest first."""
        keys = dict.fromkeys((self._journal.site, by_host_only(self._journal.site)))
        runs = [run for key in keys for run in RunLog(key).runs(most_runs)]
        vanished = [each for key in keys for each in ObservationLog(key).vanished()]
        gaps = [gap for key in keys for gap in ObservationLog(key).gaps()]
        return as_records(self._journal.entries(), runs, vanished, gaps)

    def note_posts(self, posts: Sequence[FuturePost]) -> None:
        """A run keeps no arguments, and by then its post is no longer among the scheduled."""
        titles = {post.event.sig: post.title for post in posts[:_NEXT_POSTS] if post.event}
        notes = SiteNotes(self._journal.site)
        known = notes.get(_POSTS_NOTE, {}) if titles else {}
        if not titles.items() <= known.items():
            older = [pair for pair in known.items() if pair[0] not in titles]
            with suppress(StoreFailure):
                notes.set(_POSTS_NOTE, dict([*older, *titles.items()][-_MOST_POSTS:]))

    def with_post_titles(self, records: Iterable[Record]) -> list[Record]:
        """The hook stays in the summary, so that a search for it finds the run."""
        titles = SiteNotes(self._journal.site).get(_POSTS_NOTE, {})
        return [
            replace(record, summary=f"“{short(title)}” ({PUBLISH_HOOK})")
            if record.summary == PUBLISH_HOOK
            and (title := titles.get(getattr(record.source, "sig", "")))
            else record
            for record in records
        ]

    def watched(self) -> list[tuple[float, float]]:
        return ObservationLog(self._journal.site).watches()

    def steps(self, record: Record, time_text: TimeText) -> Steps:
        if isinstance(record.source, JournalEntry):
            yield from content_steps(self._journal.content(record.source), time_text)
        yield from ((event_text(event, time_text), "") for event in self.vanished_events(record))

    def vanished_events(self, record: Record) -> list[Event]:
        source = record.source
        return (
            ObservationLog(self._journal.site).events_of(source)
            if isinstance(source, Vanished)
            else []
        )

    def hooks_of(self, record: Record) -> set[str]:
        """Of the events that vanished, or that a change touched."""
        source = record.source
        content = self._journal.content(source) if isinstance(source, JournalEntry) else None
        changed = (*content.removed, *content.added) if isinstance(content, Change) else ()
        return {event.hook for event in (*changed, *self.vanished_events(record))}

    def mark_reported(self, entry: JournalEntry) -> None:
        """An overwritten change is announced once, and is a finding from then on."""
        self._journal.settle(entry, EntryState.REPORTED)

    def ignored_findings(self) -> set[str]:
        """An ignored kind of finding is still listed, but no longer makes the site unhealthy."""
        return set(SiteNotes(self._journal.site).get("ignored", []))

    def ignore_finding(self, finding_id: str, ignored: bool) -> None:
        others = self.ignored_findings() - {finding_id}
        SiteNotes(self._journal.site).set(
            "ignored", sorted(others | {finding_id} if ignored else others)
        )
