"""What a check reports. All its text is printable."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from itertools import islice

from cronloupe_core.base.text import count, duration, printable
from cronloupe_core.model.companion.site_alerts import SiteAlerts
from cronloupe_core.model.cron.edits import Edit
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.health.snoozes import Snooze
from cronloupe_core.model.health.verdict import SITE, Verdict
from cronloupe_core.model.health.verdict import Severity as Severity
from cronloupe_core.model.history.journal_entry import JournalEntry
from cronloupe_core.model.locks.lock import Lock
from cronloupe_core.model.queue.action import RETENTION_DAYS, ActionFilter
from cronloupe_core.model.queue.vitals import QueueVitals

HELD = "cron-held"
SILENCED = "silenced"
_UNDO = "You can undo this."


@dataclass(frozen=True)
class EditFix:
    label: str
    edit: Edit
    deletes: bool = False
    explanation = _UNDO


@dataclass(frozen=True)
class RunFix:
    label: str
    events: tuple[Event, ...]
    deletes = False
    explanation = "An event that is not yet due keeps its schedule. A run cannot be undone."


@dataclass(frozen=True)
class ReleaseFix:
    label: str
    locks: tuple[Lock, ...]
    deletes = True
    explanation = _UNDO


@dataclass(frozen=True)
class RepairFix:
    label: str = "Repair cron row"
    deletes = False
    explanation = "The old row is saved to a file first."


@dataclass(frozen=True)
class AcknowledgeFix:
    entries: tuple[JournalEntry, ...]
    label: str = "Acknowledge lost changes"
    deletes = False
    explanation = "Nothing changes on the site. History keeps the entries."


@dataclass(frozen=True)
class DropCacheFix:
    label: str = "Drop cached options"
    deletes = False
    explanation = "Events that only the cache holds are lost. This cannot be undone."


@dataclass(frozen=True)
class SilenceFix:
    label: str
    silences: bool
    deletes = False
    explanation = _UNDO


class QueueRemedy(Enum):
    """The values explain them."""

    RUN = "This does once what the queue should have done. A run cannot be undone."
    RETRY = "They run again with the queue's next run. You can undo this until then."
    CANCEL = "The first of them stays in the queue. You can undo this."
    PURGE = f"This deletes those that are over {RETENTION_DAYS} days old. It cannot be undone."
    PURGE_ORPHANS = "No action is touched. A purge cannot be undone."
    REBUILD = "Action Scheduler then adds the missing tables and columns by itself."
    MIGRATE = "Action Scheduler then moves them to its tables, where those that are due run."


@dataclass(frozen=True)
class QueueFix:
    label: str
    remedy: QueueRemedy
    actions: ActionFilter = field(default_factory=ActionFilter)

    @property
    def deletes(self) -> bool:
        return self.remedy in (QueueRemedy.CANCEL, QueueRemedy.PURGE, QueueRemedy.PURGE_ORPHANS)

    @property
    def explanation(self) -> str:
        return self.remedy.value


Fix = (
    QueueFix
    | DropCacheFix
    | EditFix
    | RunFix
    | ReleaseFix
    | RepairFix
    | AcknowledgeFix
    | SilenceFix
)


@dataclass(frozen=True)
class Finding:
    """One problem: a subject and its verdict, with the cause as far as that is known."""

    id: str  # The cause. It may change while the problem lasts.
    severity: Severity
    message: str
    evidence: tuple[str, ...]
    advice: str = ""
    hooks: tuple[str, ...] = ()
    locks: tuple[str, ...] = ()
    posts: tuple[int, ...] = ()
    fix: Fix | None = None  # It repairs or investigates, and is offered first.
    last_resort: Fix | None = None  # It pauses or deletes the job, which ends no problem.
    needs_spawn_test: bool = False
    subject: str = SITE  # A job's hook, a lock's name, or one of the names in `verdict.py`.
    verdict: Verdict = Verdict.NEEDS_ATTENTION
    since: float | None = None  # By the server's clock. Every finding of a report has it.
    snooze: Snooze | None = None  # What keeps it among a report's ignored ones.
    # Ids of findings that it hides: its effects, and weaker accounts of the same hooks or locks.
    explains: tuple[str, ...] = ()
    supersedes: tuple[str, ...] = ()
    excuses: tuple[str, ...] = ()  # Hidden as intended, so they do not make it graver.

    @property
    def identity(self) -> str:
        """What alerts, ignoring and snoozing go by. A new cause or new evidence keeps it."""
        return f"{self.verdict if self.verdict.is_outcome else self.id}:{self.subject}"

    @property
    def name(self) -> str:
        """The problem as the command line takes it."""
        return f"{self.id}:{self.subject}"

    def is_named(self, name: str) -> bool:
        """A bare id names every problem of that cause."""
        return name in (self.id, self.name)

    def hides(self, other: "Finding") -> bool:
        subjects = set(other.hooks or other.locks)
        is_same = other.id in self.supersedes and subjects <= {*self.hooks, *self.locks}
        return other is not self and (is_same or other.id in self.explains)


@dataclass(frozen=True)
class Report:
    findings: tuple[Finding, ...]  # The gravest first.
    unchecked: tuple[str, ...] = ()  # What this way of reaching the site cannot show.
    ignored: tuple[Finding, ...] = ()
    remarks: tuple[str, ...] = ()  # What would let the checks see more, though all have run.
    queue: QueueVitals | None = field(default=None, compare=False)
    post_titles: Mapping[int, str] = field(default_factory=dict, compare=False)  # If scheduled.
    verdicts: Mapping[str, Verdict] = field(default_factory=dict, compare=False)  # By hook.
    expected: frozenset[str] = frozenset()
    site_alerts: SiteAlerts = field(default_factory=SiteAlerts, compare=False)
    is_unreachable: bool = False  # The site gave no usable answer, which may pass by itself.

    @property
    def problems(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity > Severity.NOTICE]

    @property
    def severity(self) -> Severity:
        return max((finding.severity for finding in self.findings), default=Severity.NOTICE)

    @property
    def is_held(self) -> bool:
        return any(finding.id in (HELD, SILENCED) for finding in self.findings)

    @property
    def is_healthy(self) -> bool:
        """No finding among checks that could not run shows nothing."""
        has_doubt = any(finding.verdict is Verdict.UNKNOWN for finding in self.findings)
        return not (self.problems or self.unchecked or self.is_held or has_doubt)

    @property
    def headline(self) -> str:
        if self.problems:
            return count(len(self.problems), "problem")
        if any(finding.id == SILENCED for finding in self.findings):
            return "Silenced"
        return "Healthy" if self.is_healthy else "On hold" if self.is_held else "Partly checked"


def without_effects(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """One fault gives one finding: its cause, as grave as the worst effect. The gravest first."""
    excused = {name for finding in findings for name in finding.excuses}
    findings = [finding for finding in findings if finding.id not in excused]
    causes = [finding for finding in findings if finding.explains or finding.supersedes]
    kept = [
        replace(one, severity=max(f.severity for f in findings if f is one or one.hides(f)))
        for one in findings
        if not any(cause.hides(one) for cause in causes)
    ]
    gravest = {each.identity: each for each in sorted(kept, key=lambda finding: finding.severity)}
    kept = [finding for finding in kept if gravest[finding.identity] is finding]
    return tuple(sorted(kept, key=lambda finding: -finding.severity))


def hooks_of(events: Iterable[Event]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([event.hook for event in events]))


def named(names: Iterable[str], most: int = 3) -> str:
    """As in "a, b, c and 4 more"."""
    unique = dict.fromkeys(names)
    text = ", ".join(short(name) for name in islice(unique, most))
    return f"{text} and {len(unique) - most:,} more" if len(unique) > most else text


def short(name: str) -> str:
    return printable(name if len(name) <= 120 else f"{name[:119]}…") or "(no name)"


def age(seconds: float) -> str:
    """To the minute, so that a finding does not change with each refresh."""
    return duration(seconds if seconds < 60 else seconds // 60 * 60)


def listed(lines: Iterable[str], total: int, most: int = 8) -> tuple[str, ...]:
    """The first few of `total` lines of evidence. The others are never computed."""
    shown = tuple(islice(lines, most))
    return (*shown, f"And {total - most:,} more.") if total > most else shown
