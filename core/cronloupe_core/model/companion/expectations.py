"""Jobs that must succeed regularly, and proposals for them. The site keeps them as an option."""

import math
import re
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from cronloupe_core.base.text import duration, printable
from cronloupe_core.model.companion.status import json_object
from cronloupe_core.model.companion.stored import entries, members, seconds
from cronloupe_core.model.history.run import RowKind
from cronloupe_core.model.settings import ALERT_STATE_OPTION, EXPECTATIONS_OPTION

if TYPE_CHECKING:
    from cronloupe_core.model.snapshot import Snapshot

_QUARTER_HOUR, _HOUR, _DAY = 900, 3600, 86400
_JOBS_THAT_MATTER = {
    "Backup": r"backup|backwpup_cron|duplicator|snapshot|wpvivid_main",
    "Renewals and payments": r"renew|subscription|invoic|payment|billing|payout",
    "Sale prices": r"scheduled_sales",
    "Mailing": r"^newsletter$|send_newsletter|mail_?queue|send_(e?mails|campaign)",
    "Security scan": r"scheduled_scan|malware",
}
# These recur without a schedule: each run adds the next as a one-off.
_SCHEDULE_THEMSELVES = ("backwpup_cron",)
_HOUSEKEEPING = r"clean|purge|delete|prune|resum|remind|notice|health_?check|telemetry"


@dataclass(frozen=True)
class Expectation:
    hook: str
    every: int
    grace: int
    since: int
    by: str
    last_success: int | None

    @property
    def deadline(self) -> int:
        """The companion's PHP applies the same rule."""
        return max(self.last_success or 0, self.since) + self.every + self.grace

    @property
    def rule(self) -> str:
        often = re.sub(r"^1 (\w+)$", r"\1", duration(self.every))
        return f"every {often}" + f", with {duration(self.grace)} of grace" * bool(self.grace)

    def status(self, now: float) -> str:
        return "missed" if now > self.deadline else "met" if self.last_success else "waiting"


def expectations_of(snapshot: "Snapshot") -> dict[str, Expectation]:
    settings, record = snapshot.settings, snapshot.recent_runs
    jobs = entries(json_object(settings.text(EXPECTATIONS_OPTION)), "jobs")
    state = json_object(settings.text(ALERT_STATE_OPTION)) if jobs else {}
    found = {}
    for hook, job in jobs.items():
        recorded = (record.last_success(hook) or 0) if record else 0
        success = max(int(recorded), seconds(members(state, "successes"), hook)) or None
        if every := seconds(job, "every"):
            by = printable(str(job.get("by", ""))[:100])
            times = seconds(job, "grace"), seconds(job, "since")
            found[hook] = Expectation(hook, every, *times, by, success)
    return found


class Suggestion(NamedTuple):
    hook: str
    every: int
    why: str


def intervals_of(snapshot: "Snapshot") -> dict[str, int]:
    """Returns how often each recurring event or recorded action runs, or 0 if that is unknown."""
    recorded = snapshot.recent_runs.by_hook if snapshot.recent_runs else {}
    found = {
        hook: runs[-1].details.interval or 0
        for hook, runs in recorded.items()
        if runs[-1].kind == RowKind.ACTION
    }
    for event in snapshot.events:
        if event.schedule and event.interval:
            found[event.hook] = min(found.get(event.hook) or event.interval, event.interval)
    known = {hook: interval for hook, interval in found.items() if interval > 0}
    return {e.hook: 0 for e in snapshot.events if e.hook in _SCHEDULE_THEMSELVES} | known


def proposed_grace(every: int, snapshot: "Snapshot") -> int:
    """A run may take a while, and it may have to wait for the next start of cron."""
    triggers = snapshot.recent_runs.starts.values() if snapshot.recent_runs else ()
    starts = sorted(run.started for runs in triggers for run in runs)
    # Each trigger's starts reach back to a different time, so only the latest have no holes.
    longest_wait = max((b - a for a, b in pairwise(starts[-20:])), default=0)
    grace = min(max(every / 12, 1.25 * longest_wait, _QUARTER_HOUR), _DAY)
    step = _QUARTER_HOUR if grace <= 2 * _HOUR else _HOUR
    return math.ceil(grace / step) * step


def suggestions(snapshot: "Snapshot") -> list[Suggestion]:
    """Returns the recurring jobs whose names say that they matter, unless already expected."""
    expected, intervals = expectations_of(snapshot), intervals_of(snapshot)
    found: dict[str, Suggestion] = {}
    for why, pattern in _JOBS_THAT_MATTER.items():
        for hook in sorted(intervals.keys() - expected.keys()):
            if re.search(pattern, hook.lower()) and not re.search(_HOUSEKEEPING, hook.lower()):
                found.setdefault(hook, Suggestion(hook, intervals[hook], why))
    return list(found.values())
