"""Gathers one site's facts and runs the checks. It never writes to the site or requests a page."""

from collections.abc import Collection
from contextlib import suppress

from cronloupe_core.base.errors import (
    AccessDenied,
    NotThisWay,
    NotWordPress,
    StoreFailure,
    UnreadableData,
)
from cronloupe_core.base.text import printable
from cronloupe_core.model.health.checks import run_checks
from cronloupe_core.model.health.facts import Facts, RowFacts
from cronloupe_core.model.health.finding import Report, without_effects
from cronloupe_core.model.snapshot import Snapshot
from cronloupe_core.operations.health.sources import SOURCES
from cronloupe_core.operations.history import History
from cronloupe_core.reading.reader import SiteReader


class Checker:
    """From one snapshot to the next, it redoes only what has changed."""

    def __init__(self, reader: SiteReader) -> None:
        self._reader = reader
        self._row = RowFacts(())
        self._sources = [source(reader) for source in SOURCES]

    def check(self, snapshot: Snapshot, ignore: Collection[str] = ()) -> Report:
        facts = self._gather(snapshot)
        history = History(self._reader.journal)
        history.note_posts(facts.posts)
        ignored = {*ignore, *history.ignored_findings()}
        found = run_checks(facts)
        # To ignore a cause is not to ignore what it does to the site.
        return Report(
            without_effects([finding for finding in found if finding.id not in ignored]),
            facts.unchecked,
            tuple(finding for finding in found if finding.id in ignored),
            facts.remarks,
            facts.queue,
            {post.id: post.title for post in facts.posts},
        )

    def _gather(self, snapshot: Snapshot) -> Facts:
        if snapshot.events is not self._row.events:
            self._row = RowFacts(snapshot.events)
        facts = Facts(
            snapshot,
            self._row,
            unchecked=tuple(_unseen(snapshot)),
            lacks_version=self._lacks_version(snapshot),
            is_network=self._reader.access.install.network_prefix is not None,
            writes_plugin_options=self._reader.access.writes_plugin_options,
        )
        for source in self._sources:
            try:
                facts = source.gather(facts)
            except (AccessDenied, NotThisWay, NotWordPress, StoreFailure) as error:
                facts = facts.not_checking(f"{source.subject}. {error}")
        return facts

    def _lacks_version(self, snapshot: Snapshot) -> bool:
        with suppress(UnreadableData):
            row = self._reader.row.parsed()
            return row.events is snapshot.events and not row.has_version
        return False


def _unseen(snapshot: Snapshot) -> list[str]:
    unseen = [snapshot.cache.unseen_locks] if snapshot.cache.unseen_locks else []
    if not snapshot.scheduler.is_supported:
        unseen.append(f"Events. {snapshot.scheduler_note}")
    if not snapshot.code:
        why = (
            printable(snapshot.code_problem)
            or "They need the site's WordPress folder, or the companion."
        )
        unseen.append(f"Callbacks, registered schedules and DISABLE_WP_CRON. {why}")
    return unseen
