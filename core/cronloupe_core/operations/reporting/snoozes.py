"""Keeps snoozes on a site that has the companion, where colleagues see them, and else here."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import InvalidInput, StoreFailure
from cronloupe_core.base.text import count, printable
from cronloupe_core.model.companion.status import json_object
from cronloupe_core.model.health.alarm import LAST_LINK, has_ended
from cronloupe_core.model.health.finding import Finding, Report
from cronloupe_core.model.health.snoozes import Snooze, new_snooze, snoozes_in, with_snoozes
from cronloupe_core.model.result import Result
from cronloupe_core.model.settings import SNOOZES_OPTION
from cronloupe_core.model.snapshot import Snapshot
from cronloupe_core.operations.reporting.site_options import Document, can_report, change_option
from cronloupe_core.store.journal import who
from cronloupe_core.store.notes import SiteNotes
from cronloupe_core.writing.operation import Operation

if TYPE_CHECKING:
    from cronloupe_core.reading.reader import SiteReader
    from cronloupe_core.writing.writer import Writer

_NOTE = "snoozes"
_CAUSES_NOTE = "ignored"  # Ids of causes, as versions before 0.3.0 ignored them.


@dataclass(frozen=True)
class _ChangeOnSite(Operation):
    added: Sequence[Snooze]
    lifted: Collection[str]
    summary: str

    def perform(self, writer: Writer) -> Result:
        def changed(stored: Document) -> Document:
            kept = snoozes_in(stored).values()
            kept_on = (s for s in kept if s.identity not in self.lifted and s.holds(writer.now()))
            return _document([*kept_on, *self.added])

        return change_option(writer, SNOOZES_OPTION, changed, self.summary)


class Snoozes:
    """One site's snoozes as of a snapshot."""

    def __init__(
        self, reader: SiteReader, snapshot: Snapshot, apply: Callable[[Operation], object]
    ) -> None:
        self._snapshot, self._apply = snapshot, apply
        self._can_share = can_report(snapshot.companion) and not reader.access.profile.read_only
        self._notes = SiteNotes(reader.journal.site)
        self._shared = snoozes_in(json_object(snapshot.settings.text(SNOOZES_OPTION)))
        self._local = snoozes_in(self._notes.get(_NOTE, {}))
        # Each of these hides every problem of its cause. New ones are no longer made.
        self.ignored_causes: set[str] = set(self._notes.get(_CAUSES_NOTE, []))

    @property
    def in_force(self) -> dict[str, Snooze]:
        by_age = sorted((*self._shared.values(), *self._local.values()), key=lambda s: s.since)
        latest = {snooze.identity: snooze for snooze in by_age}
        return {identity: s for identity, s in latest.items() if s.holds(self._snapshot.taken)}

    def applied_to(self, report: Report, names: Collection[str]) -> Report:
        """A check never writes to the site, so a snooze whose problem has ended is noted here."""
        ended = [s for s in self.in_force.values() if not s.is_ignore and self._is_over(s, report)]
        if ended:
            with suppress(StoreFailure):
                self._save(replace(snooze, until=1) for snooze in ended)
        return with_snoozes(report, self.in_force, names)

    def add(self, problems: Sequence[Finding], until: int = 0, is_ignore: bool = False) -> None:
        now = self._snapshot.now()
        if until and until <= now:
            raise InvalidInput("That time has passed. Choose a later one.")
        added = [new_snooze(problem, now, until, is_ignore, who()) for problem in problems]
        # PHP could not read a hook whose bytes are no text.
        if self._can_share and all(snooze.identity.isprintable() for snooze in added):
            verb = "Ignore" if is_ignore else "Snooze"
            self._apply(_ChangeOnSite(added, (), f"{verb} {_named(added)}"))
            self._save((), without={snooze.identity for snooze in added})
        else:
            self._save(added)

    def lift(self, identities: Collection[str], causes: Collection[str] = ()) -> None:
        if shared := [self._shared[each] for each in identities if each in self._shared]:
            self._apply(_ChangeOnSite((), identities, f"Lift the snooze of {_named(shared)}"))
        self._save((), without=identities)
        if self.ignored_causes & set(causes):
            self._notes.set(_CAUSES_NOTE, sorted(self.ignored_causes - set(causes)))

    def _is_over(self, snooze: Snooze, report: Report) -> bool:
        # The problem may also have ended and come back while nobody looked.
        record = self._snapshot.recent_runs
        success = (record.last_success(snooze.hook) if record and snooze.hook else None) or 0
        now_found = (each for each in report.findings if each.identity == snooze.identity)
        if any(snooze.since < success <= (each.since or 0) for each in now_found):
            return True
        is_later = self._snapshot.taken > snooze.since
        return is_later and has_ended(snooze.identity, snooze.subject, LAST_LINK, report)

    def _save(self, added: Iterable[Snooze], without: Collection[str] = ()) -> None:
        now, before = self._snapshot.taken, self._local
        kept = (s for s in before.values() if s.holds(now) or s.identity in self._shared)
        self._local = {s.identity: s for s in (*kept, *added) if s.identity not in without}
        if self._local != before:
            self._notes.set(_NOTE, _document(self._local.values()))


def _document(snoozes: Iterable[Snooze]) -> Document:
    problems = {snooze.identity: asdict(snooze) for snooze in snoozes}
    return {"problems": problems} if problems else {}


def _named(snoozes: Sequence[Snooze]) -> str:
    return printable(snoozes[0].name) if len(snoozes) == 1 else count(len(snoozes), "problem")
