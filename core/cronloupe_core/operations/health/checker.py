"""Gathers one site's facts and runs the checks. It never writes to the site or requests a page."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial

from cronloupe_core.base.errors import (
    AccessDenied,
    NotThisWay,
    NotWordPress,
    StoreFailure,
    UnreadableData,
)
from cronloupe_core.base.text import printable
from cronloupe_core.base.together import together
from cronloupe_core.model.companion.site_alerts import site_alerts_of
from cronloupe_core.model.cron.core_hooks import CORE_HOOKS
from cronloupe_core.model.health.checks import run_checks
from cronloupe_core.model.health.facts import Facts, RowFacts
from cronloupe_core.model.health.finding import Finding, Report, named, without_effects
from cronloupe_core.model.health.judge import judged
from cronloupe_core.model.health.lasting import Ledger, lasting
from cronloupe_core.model.snapshot import Snapshot
from cronloupe_core.operations.health.sources import SOURCES
from cronloupe_core.operations.health.sources.source import FactSource
from cronloupe_core.operations.history import History
from cronloupe_core.operations.reporting.snoozes import Snoozes
from cronloupe_core.reading.reader import SiteReader
from cronloupe_core.store.notes import SiteNotes

_LEDGER = "problems"
_UNREADABLE = (AccessDenied, NotThisWay, NotWordPress, StoreFailure)
_NOT_JUDGED = (
    "Not judged without the companion: whether a job's outside requests fail, whether it exits or "
    "is killed, and what ends a start of cron."
)


class Checker:
    """From one snapshot to the next, it redoes only what has changed."""

    def __init__(self, reader: SiteReader) -> None:
        self._reader = reader
        self._row = RowFacts(())
        self._ledger: Ledger = {}
        self._sources = [source(reader) for source in SOURCES]
        self._errors: Sequence[Exception | None] = ()  # Of each source's last reading.
        self._read_for: object = None

    def check(self, snapshot: Snapshot, snoozes: Snoozes, ignore: Collection[str] = ()) -> Report:
        facts = judged(self._gather(snapshot))
        History(self._reader.journal).note_posts(facts.posts)
        ignored = {*ignore, *snoozes.ignored_causes}
        found = self._problems(facts)
        # To ignore a cause is not to ignore what it does to the site.
        report = Report(
            without_effects([finding for finding in found if finding.id not in ignored]),
            facts.unchecked,
            tuple(finding for finding in found if finding.id in ignored),
            facts.remarks,
            facts.queue,
            {post.id: post.title for post in facts.posts},
            {hook: judgement.verdict for hook, (_, judgement) in facts.jobs.items()},
            frozenset(facts.expected),
            site_alerts_of(snapshot.settings),
        )
        return snoozes.applied_to(report, ignore)

    def _problems(self, facts: Facts) -> list[Finding]:
        notes = SiteNotes(self._reader.journal.site)
        known = notes.get(_LEDGER, self._ledger)
        found, self._ledger = lasting(run_checks(facts), known, facts)
        if self._ledger != known:
            with suppress(StoreFailure):
                notes.set(_LEDGER, self._ledger)
        return found

    def read_ahead(self, snapshot: Snapshot) -> None:
        """Has every source ask the site, for the next check. It needs no runs and no locks."""
        facts = self._first_facts(snapshot)

        def read(source: FactSource) -> Exception | None:
            try:
                source.read(facts)
            except _UNREADABLE as error:
                return error
            return None

        self._errors = together(*(partial(read, source) for source in self._sources))
        self._read_for = snapshot.events

    def _gather(self, snapshot: Snapshot) -> Facts:
        if self._read_for is not snapshot.events:
            self.read_ahead(snapshot)
        facts, self._read_for = self._first_facts(snapshot), None
        for source, failure in zip(self._sources, self._errors, strict=True):
            try:
                facts = facts if failure else source.gather(facts)
            except _UNREADABLE as error:
                failure = error
            if failure:
                facts = facts.not_checking(f"{source.subject}. {failure}")
        return facts

    def _first_facts(self, snapshot: Snapshot) -> Facts:
        if snapshot.events is not self._row.events:
            self._row = RowFacts(snapshot.events)
        return Facts(
            snapshot,
            self._row,
            unchecked=tuple(_unseen(snapshot)),
            remarks=tuple(_unjudged(snapshot)),
            lacks_version=self._lacks_version(snapshot),
            is_network=self._reader.access.install.network_prefix is not None,
            writes_plugin_options=self._reader.access.writes_plugin_options,
        )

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
        unseen.append(f"Callbacks, schedules, how jobs end, and whether WordPress loads. {why}")
    return unseen


def _unjudged(snapshot: Snapshot) -> list[str]:
    if not snapshot.companion:
        return [_NOT_JUDGED] if snapshot.code else []
    if not snapshot.code or not (hooks := sorted(snapshot.code.unjudged - CORE_HOOKS.keys())):
        return []
    return [f"The next start of cron will show whether these have a callback: {named(hooks)}."]
