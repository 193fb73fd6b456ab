"""How often a site starts cron, and so how long its events may wait before that is a fault."""

from dataclasses import dataclass
from itertools import pairwise

from cronloupe_core.model.companion.record import RecentRuns
from cronloupe_core.model.health.memory import Memory
from cronloupe_core.model.history.run import RowKind, Run, Trigger

SYSTEM_TRIGGERS = (Trigger.SYSTEM_CRON, Trigger.WP_CLI)
# Hosts start cron hourly, and a quiet site waits as long for a visitor.
_UNKNOWN_PATIENCE = 75 * 60
_MARGIN = 600
# Someone who tries a crontab's line by hand starts cron a few times in quick succession.
_SHORTEST_BEAT, _REGULAR_BEATS = 45, 4
REMEMBERED_SECONDS = 30 * 86400
OBSERVED_STARTS = 8


@dataclass(frozen=True)
class Rhythm:
    usual: float = 0  # The longest wait that the site has shown twice. Once may be an outage.
    is_regular: bool = False  # Only a system cron starts it, and its beat is known.

    @property
    def patience(self) -> float:
        """It allows for one missed beat."""
        return max(2 * self.usual + _MARGIN, 0 if self.is_regular else _UNKNOWN_PATIENCE)

    def explains(self, wait: float) -> bool:
        return wait <= 1.25 * self.usual + 60


def recorded_starts(recent: RecentRuns | None, *triggers: str) -> list[Run]:
    """Returns the oldest first, of every trigger unless some are given."""
    starts = recent.starts if recent else {}
    found = [run for trigger in triggers or starts for run in starts.get(trigger, ())]
    return sorted(found, key=lambda run: run.started)


def rhythm_of(memory: Memory, recent: RecentRuns | None, cron_disabled: bool, now: int) -> Rhythm:
    system = recorded_starts(recent, *SYSTEM_TRIGGERS)
    beats = [b.started - a.started for a, b in pairwise(system)]
    beats = [beat for beat in beats if beat > _SHORTEST_BEAT]
    if not cron_disabled:
        beats = []  # Any stranger's request for wp-cron.php looks like a system cron's.
    elif len(beats) < _REGULAR_BEATS and len(memory.starts) == OBSERVED_STARTS:
        beats = [later[1] - earlier[0] for earlier, later in pairwise(memory.starts)]
        # Looks far apart make the beat seem slow, so they may only ever shorten the patience.
        beats = beats if 2 * max(beats) + _MARGIN < _UNKNOWN_PATIENCE else []
    waits: list[float] = [seconds for _, seconds in memory.waits]
    seen = (sorted(each)[-2] for each in (beats, waits, _recorded_waits(recent, now)) if each[1:])
    return Rhythm(max(seen, default=0), len(beats) >= _REGULAR_BEATS)


def _recorded_waits(recent: RecentRuns | None, now: int) -> list[float]:
    """A job has waited no longer than since the run before, even if it was added as overdue."""
    runs = [run for run in (recent.rows if recent else ()) if run.kind == RowKind.JOB]
    return [
        min(run.lateness or 0, run.started - before.started)
        for before, run in pairwise(runs)
        if run.trigger != Trigger.CRONLOUPE and now - run.started < REMEMBERED_SECONDS
    ]
