"""All that is known of a site at one moment. Nothing in it changes."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import Refused, UnreadableData
from cronloupe_core.base.profile import Scheduler
from cronloupe_core.model.cache_evidence import CacheEvidence
from cronloupe_core.model.companion.silence import Silence
from cronloupe_core.model.companion.status import Companion
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.scheduler import NOTES
from cronloupe_core.model.cron.schedules import Schedule
from cronloupe_core.model.history.change_line import ChangeLine
from cronloupe_core.model.history.journal_entry import JournalEntry
from cronloupe_core.model.locks.lock import Lock
from cronloupe_core.model.owners import Owners
from cronloupe_core.model.settings import Settings
from cronloupe_core.model.site_code import SiteCode

if TYPE_CHECKING:
    from cronloupe_core.model.companion.record import RecentRuns
    from cronloupe_core.model.history.run import Run


@dataclass(frozen=True, eq=False)
class Snapshot:
    prefix: str
    url: str
    settings: Settings
    # The same objects from one snapshot to the next, for as long as the row is unchanged.
    events: tuple[Event, ...]
    schedules: tuple[Schedule, ...]
    locks: tuple[Lock, ...]
    cache: CacheEvidence
    owners: Owners  # For the hooks of queued actions, ask `Site.owners`.
    row_size: int
    row_error: str | None
    taken: float  # By the server's clock.
    clock_offset: float  # How far that is ahead of this computer's.
    scheduler: Scheduler = Scheduler.WP_CRON
    cron_disabled: bool = False
    code: SiteCode | None = None  # Only with the PHP bridge or the companion.
    code_problem: str = ""  # Why a site that has a folder has no `code`.
    companion: Companion | None = None
    recent_runs: "RecentRuns | None" = None  # Not in a snapshot of the database only.
    record_problem: str = ""  # Why a site with the companion has no `recent_runs`.
    silence: Silence | None = None
    # Who paused each paused hook, when and why, where that is on record.
    pauses: Mapping[str, ChangeLine] = field(default_factory=dict)
    has_fresh_changes: bool = False  # A change from here could still be made again if it is lost.
    overwritten: tuple[JournalEntry, ...] = ()

    @property
    def name(self) -> str:
        return self.settings.name

    @property
    def zone(self) -> tzinfo:
        return self.settings.zone

    @property
    def scheduler_note(self) -> str:
        """What to tell of a site whose events are not simply its cron row."""
        return NOTES.get(self.scheduler, "")

    @property
    def knows_events(self) -> bool:
        return not self.row_error and self.scheduler.is_supported

    @property
    def is_silenced(self) -> bool:
        return bool(self.silence and self.silence.is_on)

    @property
    def has_bridge(self) -> bool:
        """The site's PHP has just answered."""
        return self.code is not None and not self.code.is_noted

    def last_run(self, event: Event) -> "Run | None":
        return self.recent_runs.last_of(event) if self.recent_runs else None

    def now(self) -> float:
        return time.time() + self.clock_offset

    def readable_events(self) -> tuple[Event, ...]:
        """For callers to whom an unreadable row must not look like an empty one."""
        if self.row_error:
            raise UnreadableData(self.row_error)
        if not self.scheduler.is_supported:
            raise Refused(self.scheduler_note)
        return self.events
