"""The scheduled posts, each with the event that would publish it."""

from collections.abc import Sequence
from dataclasses import replace

from cronloupe_core.access.tables.posts import future_posts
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
    _found: list[FuturePost] | StorageFault | None = None  # None: it was not read anew.

    def read(self, facts: Facts) -> None:
        snapshot, self._found = facts.snapshot, None
        # A post that is in trouble is looked at each time, so that its finding ends with it.
        is_calm = all(post.event and post.time > snapshot.taken for post in self._posts)
        is_recent = snapshot.taken - self._read_at < _RECHECK_SECONDS
        if snapshot.knows_events and not (
            is_calm and is_recent and snapshot.events is self._events
        ):
            try:
                self._found = future_posts(self._reader.access.tables, snapshot.zone)
            except DamagedTable as error:
                self._found = StorageFault(
                    f"The posts table is damaged ({error.said})", REPAIR_TABLE
                )

    def gather(self, facts: Facts) -> Facts:
        snapshot = facts.snapshot
        if isinstance(self._found, StorageFault):
            return replace(facts, storage=Storage([self._found]))
        if self._found is not None:
            self._posts = self._with_events(self._found, snapshot)
            self._events, self._read_at = snapshot.events, snapshot.taken
        return replace(facts, posts=self._posts) if snapshot.knows_events else facts

    def _with_events(self, found: list[FuturePost], snapshot: Snapshot) -> list[FuturePost]:
        known = {post.id for post in self._posts if not post.event}
        posts = with_events(found, snapshot.events)
        if any(not post.event and post.id not in known for post in posts):
            # It may have been scheduled, or be being published, since the snapshot was taken.
            events = self._reader.snapshot(database_only=True, table_locks=False).events
            still = set(future_posts(self._reader.access.tables, snapshot.zone))
            posts = with_events([post for post in found if post in still], events)
        return posts
