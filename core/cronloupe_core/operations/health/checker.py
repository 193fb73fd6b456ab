"""Gathers one site's facts and runs the checks. It never writes to the site or requests a page."""

import hashlib
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from cronloupe_core.access.posts import future_posts
from cronloupe_core.base.errors import AccessDenied, NotWordPress, StoreFailure, UnreadableData
from cronloupe_core.base.text import printable
from cronloupe_core.model.cron.lock_value import is_ours
from cronloupe_core.model.health.checks import run_checks
from cronloupe_core.model.health.checks.running import cron_lock
from cronloupe_core.model.health.edits import FuturePost, with_events
from cronloupe_core.model.health.facts import Facts, RowFacts
from cronloupe_core.model.health.finding import Finding, Report
from cronloupe_core.model.history.run import Run
from cronloupe_core.model.snapshot import Snapshot
from cronloupe_core.operations.history import History
from cronloupe_core.operations.observer import Observer
from cronloupe_core.reading.reader import SiteReader
from cronloupe_core.store.notes import SiteNotes
from cronloupe_core.store.runs import RunLog

_POSTS_SECONDS = 60
_MOST_STARTS = 99


class Checker:
    """From one snapshot to the next, it redoes only what has changed."""

    def __init__(self, reader: SiteReader) -> None:
        self._reader = reader
        self._observer = Observer(reader)
        self._row = RowFacts(())
        self._posts: list[FuturePost] = []
        self._posts_read = float("-inf")

    def check(self, snapshot: Snapshot, ignore: Collection[str] = ()) -> Report:
        if snapshot.events is not self._row.events:
            self._row, self._posts_read = RowFacts(snapshot.events), float("-inf")
        key = self._reader.journal.site
        unchecked = _unseen(snapshot)
        starts = 0
        last_runs: list[Run] = []
        try:
            self._observer.observe(snapshot)
            starts = self._fruitless_starts(snapshot, SiteNotes(key))
            last_runs = [*{r.hook: r for r in RunLog(key).exact(snapshot.taken - 86400)}.values()]
        except StoreFailure as error:
            unchecked.append(f"History is not being recorded. {error}")
        try:
            self._read_posts(snapshot)
        except (AccessDenied, NotWordPress):
            unchecked.append("Scheduled posts. Their table is missing, or may not be read.")
        facts = Facts(
            snapshot,
            self._row,
            lacks_version=self._lacks_version(snapshot),
            is_network=self._reader.access.install.network_prefix is not None,
            posts=self._posts,
            fruitless_starts=starts,
            last_runs=last_runs,
        )
        ignored = {*ignore, *History(self._reader.journal).ignored_findings()}
        findings: dict[bool, list[Finding]] = {False: [], True: []}
        for finding in run_checks(facts):
            findings[finding.id in ignored].append(finding)
        return Report(tuple(findings[False]), tuple(unchecked), tuple(findings[True]))

    def _lacks_version(self, snapshot: Snapshot) -> bool:
        with suppress(UnreadableData):
            row = self._reader.row.parsed()
            return row.events is snapshot.events and not row.has_version
        return False

    def _read_posts(self, snapshot: Snapshot) -> None:
        access = self._reader.access
        if not snapshot.knows_events:
            self._posts = []
            return
        # A post that is in trouble is looked at each time, so that its finding ends with it.
        is_calm = all(post.event and post.time > snapshot.taken for post in self._posts)
        if is_calm and snapshot.taken - self._posts_read < _POSTS_SECONDS:
            return
        known = {post.id for post in self._posts if not post.event}
        posts = with_events(future_posts(access, snapshot.zone), snapshot.events)
        if any(not post.event and post.id not in known for post in posts):
            # It may have been scheduled, or be being published, since the snapshot was taken.
            events = self._reader.snapshot(database_only=True).events
            still = set(future_posts(access, snapshot.zone))
            posts = with_events([p for p in posts if replace(p, event=None) in still], events)
        self._posts, self._posts_read = posts, snapshot.taken

    def _fruitless_starts(self, snapshot: Snapshot, notes: SiteNotes) -> int:
        """A run removes the first due event before all else, so the next must find another."""
        lock, first = cron_lock(snapshot), next(iter(self._row.active), None)
        if not first or first.time > snapshot.taken:
            return 0
        place = hashlib.sha256(ascii(first.place).encode()).hexdigest()
        noted, taken, starts = notes.get("starts", ["", 0, 0])
        if noted != place:
            taken, starts = 0, 0
        is_run = lock and lock.taken and not is_ours(lock.rows[0].value)
        if is_run and lock and first.time <= (lock.taken or 0) != taken:
            starts = min(starts + 1, _MOST_STARTS)
            notes.set("starts", [place, lock.taken, starts])
        return int(starts)


def _unseen(snapshot: Snapshot) -> list[str]:
    unseen = [snapshot.cache.unseen_locks] if snapshot.cache.unseen_locks else []
    if not snapshot.scheduler.is_supported:
        unseen.append(f"Events. {snapshot.scheduler_note}")
    if not snapshot.code:
        why = printable(snapshot.code_problem) or "They need the site's WordPress folder."
        unseen.append(f"Callbacks, registered schedules and DISABLE_WP_CRON. {why}")
    return unseen
