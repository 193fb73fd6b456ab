"""The scheduled posts, each with the event that would publish it."""

from collections.abc import Sequence
from dataclasses import replace

from cronloupe_core.base.errors import REPAIR_TABLE, DamagedTable
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.health.edits import FuturePost, with_events
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.model.health.storage import Storage, StorageFault
from cronloupe_core.model.snapshot import Snapshot
from cronloupe_core.operations.health.sources.source import FactSource

_RECHECK_SECONDS = 60


class PostSource(FactSource):
    subject = "Scheduled posts"
    _posts: Sequence[FuturePost] = ()
    _events: Sequence[Event] | None = None
    _read_at = 0.0

    def gather(self, facts: Facts) -> Facts:
        snapshot = facts.snapshot
        if not snapshot.knows_events:
            return facts
        # A post that is in trouble is looked at each time, so that its finding ends with it.
        is_calm = all(post.event and post.time > snapshot.taken for post in self._posts)
        is_recent = snapshot.taken - self._read_at < _RECHECK_SECONDS
        if not (is_calm and is_recent and snapshot.events is self._events):
            try:
                self._posts = self._read(snapshot)
            except DamagedTable as error:
                fault = StorageFault(f"The posts table is damaged ({error.said})", REPAIR_TABLE)
                return replace(facts, storage=Storage([fault]))
            self._events, self._read_at = snapshot.events, snapshot.taken
        return replace(facts, posts=self._posts)

    def _read(self, snapshot: Snapshot) -> list[FuturePost]:
        access = self._reader.access
        known = {post.id for post in self._posts if not post.event}
        posts = with_events(access.future_posts(snapshot.zone), snapshot.events)
        if any(not post.event and post.id not in known for post in posts):
            # It may have been scheduled, or be being published, since the snapshot was taken.
            events = self._reader.snapshot(database_only=True).events
            still = set(access.future_posts(snapshot.zone))
            posts = with_events([p for p in posts if replace(p, event=None) in still], events)
        return posts
