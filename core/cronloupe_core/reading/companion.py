"""What a site's companion adds to a snapshot. It costs nothing on a site that has none."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from cronloupe_core.access.site_access import SiteAccess
from cronloupe_core.base.errors import Cancelled, CronloupeError, Unreachable
from cronloupe_core.base.text import to_text
from cronloupe_core.model.companion.status import CODE_OPTION, Companion, companion_of, json_object
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.schedules import Schedule, Source
from cronloupe_core.model.settings import Settings
from cronloupe_core.model.site_code import SiteCode, site_code_of

if TYPE_CHECKING:
    from cronloupe_core.model.companion.record import RecentRuns
    from cronloupe_core.reading.record import RecordReader


class CompanionReader:
    def __init__(self, access: SiteAccess) -> None:
        self._access = access
        self._record: RecordReader | None = None
        self.problem = ""  # Why a site with the companion has no recent runs.
        self._notes: tuple[str, dict[str, object]] = "", {}
        self._code: tuple[object, Sequence[Event], SiteCode | None] = None, (), None

    def record(self, settings: Settings) -> "RecordReader | None":
        if not companion_of(settings):
            self._record = None
        elif not self._record:
            from cronloupe_core.reading.record import RecordReader

            self._record = RecordReader(self._access)
        return self._record

    def expect_reading(self) -> None:
        """Lets the first step of reading the record travel with the next refresh."""
        if not self._record and self._access.profile.wordpress_user:
            from cronloupe_core.access.companion.run_table import survey

            self._access.tables.expect(survey("cronloupe_runs", "cronloupe_days", blog_id=0))

    def recent_runs(
        self, settings: Settings, events: Sequence[Event], options: object
    ) -> "RecentRuns | None":
        self.problem, record = "", self.record(settings)
        try:
            return record.recent(events, options) if record else None
        except (Unreachable, Cancelled):
            raise
        except CronloupeError as error:
            self.problem = f"The companion's table cannot be read. {error}"
            return None

    def expire(self) -> None:
        if self._record:
            self._record.expire()

    def noted_code(self, settings: Settings, events: Sequence[Event]) -> SiteCode | None:
        """As of the last start of cron. None once the active plugins are no longer those."""
        companion = companion_of(settings)
        if not companion or not companion.notes_digest:
            return None
        basis = companion.notes_digest, settings.plugins, tuple(settings.schedules())
        if basis != self._code[0] or events is not self._code[1]:
            code = self._read_code(companion, settings, events)
            self._code = basis, events, self._code[2] if code == self._code[2] else code
        return self._code[2]

    def _read_code(
        self, companion: Companion, settings: Settings, events: Sequence[Event]
    ) -> SiteCode | None:
        is_silent = companion.is_silent(events, self._access.database.now())
        if is_silent or companion.noted_plugins != settings.plugins:
            return None
        if self._notes[0] != companion.notes_digest:
            row = self._access.options.read(CODE_OPTION).get(CODE_OPTION)
            self._notes = companion.notes_digest, json_object(to_text(row.value) if row else "")
        with suppress(KeyError, TypeError, ValueError, OverflowError, AttributeError):
            return _brought_up_to_date(self._notes[1], settings, events)
        return None


def _brought_up_to_date(
    notes: dict[str, object], settings: Settings, events: Sequence[Event]
) -> SiteCode:
    """The notes say nothing of a hook that was scheduled after them, nor of its schedule."""
    code = site_code_of(notes)
    asked, stored = (set(_texts(notes[name])) for name in ("asked", "stored_schedules"))
    new = {(e.hook, e.schedule, e.interval) for e in events if e.hook not in asked}
    schedules = {
        name: Schedule(name, name, interval or 0, Source.IN_USE)
        for _, name, interval in new
        if name
    }
    schedules |= {each.name: each for each in settings.schedules()}
    schedules |= {each.name: each for each in code.schedules if each.name not in stored}
    unjudged = frozenset(hook for hook, _, _ in new) - code.hooked
    code = replace(code, hooked=code.hooked | unjudged, unjudged=unjudged)
    return replace(code, schedules=tuple(schedules.values()), is_noted=True)


def _texts(value: object) -> list[str]:
    return [str(each) for each in value] if isinstance(value, list) else []
