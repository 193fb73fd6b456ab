"""An alert when a site becomes unhealthy or gets worse, and one when it has stayed well."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace

from cronloupe_core.base.errors import StoreFailure, Unreachable
from cronloupe_core.base.profile import Profile
from cronloupe_core.base.text import printable
from cronloupe_core.model.cron.masking import masked_text
from cronloupe_core.model.health.finding import Finding, Report, Severity
from cronloupe_core.store.notes import SiteNotes
from cronloupe_core.store.site_key import database_location

# A laptop that wakes before its network does is no outage.
FAILURES_TO_ALERT = 3
UNREACHABLE, CANNOT_CHECK = "unreachable", "cannot-check"
# How long a site must stay well to have recovered. Each relapse within the longest raises it.
SETTLE_SECONDS = (60, 15 * 60, 3600)
# Each try at a locked history file would hold up the next alert.
_STORE_RETRY_SECONDS = 300


@dataclass(frozen=True)
class Alert:
    site: str
    problems: tuple[Finding, ...]  # Empty: it has recovered.
    is_worse: bool = False  # It was already known to be unhealthy.

    @property
    def title(self) -> str:
        if not self.problems:
            return f"{self.site} has recovered"
        if self.problems[0].id in (UNREACHABLE, CANNOT_CHECK):
            return f"{self.site} cannot be checked"
        return f"{self.site} {'has got worse' if self.is_worse else 'is unhealthy'}"

    @property
    def text(self) -> str:
        return "\n".join(finding.message for finding in self.problems) or "No problem is left."


def failure_report(error: Exception) -> Report:
    message = f"Cannot check the site: {printable(masked_text(str(error)))}"
    kind = UNREACHABLE if isinstance(error, Unreachable) else CANNOT_CHECK
    return Report((Finding(kind, Severity.CRITICAL, message, ()),))


@dataclass(frozen=True)
class AlarmState:
    """What a channel has been told, and what has been seen since."""

    severity: int = Severity.NOTICE  # The gravest told. A notice: the alarm is off.
    critical: list[str] = field(default_factory=list)  # Ids told since the alarm went on.
    unchecked: int | None = None  # How many things its checks left out then, if they ran.
    failures: int = 0  # Checks in a row that did not reach the site.
    well_since: float | None = None
    recovered_at: float | None = None
    relapses: int = 0

    def seeing(self, report: Report, now: float) -> "AlarmState":
        is_lost = any(finding.id == UNREACHABLE for finding in report.findings)
        is_mending = self.severity and not (report.problems or report.is_held)
        return replace(
            self,
            failures=min(self.failures + 1, FAILURES_TO_ALERT) if is_lost else 0,
            well_since=min(self.well_since or now, now) if is_mending else None,
        )

    def has_news(self, report: Report, now: float) -> bool:
        if 0 < self.failures < FAILURES_TO_ALERT:
            return False
        if report.problems:
            return report.severity > self.severity or bool(_critical(report) - {*self.critical})
        # A problem also goes out of sight when the check that found it can no longer run.
        sees_less = self.unchecked is not None and len(report.unchecked) > self.unchecked
        wait = SETTLE_SECONDS[-1 if sees_less else self.relapses]
        return self.well_since is not None and now - self.well_since >= wait

    def having_told(self, report: Report, now: float) -> "AlarmState":
        if not report.problems:
            return AlarmState(recovered_at=now, relapses=self.relapses)
        state = replace(
            self,
            severity=max(self.severity, int(report.severity)),
            critical=sorted({*self.critical, *_critical(report)}),
        )
        if self.severity:
            return state
        is_relapse = self.recovered_at is not None and now - self.recovered_at < SETTLE_SECONDS[-1]
        relapses = min(self.relapses + 1, len(SETTLE_SECONDS) - 1) if is_relapse else 0
        is_checked = report.findings[0].id not in (UNREACHABLE, CANNOT_CHECK)
        unchecked = len(report.unchecked) if is_checked else None
        return replace(state, relapses=relapses, unchecked=unchecked)


def _critical(report: Report) -> set[str]:
    return {one.id for one in report.findings if one.severity is Severity.CRITICAL}


class Alarm:
    """Tells one channel of one site. Its state outlasts the program, or a failing history file."""

    def __init__(self, profile: Profile, channel: str, send: Callable[[Alert], object]) -> None:
        self._site, self._send = printable(profile.name), send
        self._notes = SiteNotes(f"{database_location(profile)}/{profile.prefix} {profile.url!a}")
        self._channel = f"alarm {channel}"
        self._state = AlarmState()
        self._store_failed: float | None = None  # When; None while the file is up to date.

    def tell(self, report: Report) -> Alert | None:
        """Send the alert that this report calls for, if any. One that fails stays due."""
        now = time.time()
        state = self._recall().seeing(report, now)
        self._remember(state)
        if not state.has_news(report, now):
            return None
        problems = sorted(report.problems, key=lambda f: (-f.severity, f.id in state.critical))
        alert = Alert(self._site, tuple(problems), is_worse=bool(state.severity and problems))
        self._send(alert)
        self._remember(state.having_told(report, now))
        return alert

    def _recall(self) -> AlarmState:
        """From the file, since another copy of the program may have sent an alert."""
        if self._store_failed is None:
            with suppress(TypeError):
                match self._notes.get(self._channel, None):
                    case dict(fields):
                        self._state = AlarmState(**fields)
                    case [is_on, failures]:  # As the first release stored it.
                        severity = int(Severity.WARNING) if is_on else 0
                        self._state = AlarmState(severity, failures=failures)
        return self._state

    def _remember(self, state: AlarmState) -> None:
        is_same, self._state, failed = state == self._state, state, self._store_failed
        may_retry = failed is not None and time.monotonic() - failed > _STORE_RETRY_SECONDS
        if may_retry or (failed is None and not is_same):
            try:
                self._notes.set(self._channel, asdict(state))
                self._store_failed = None
            except StoreFailure:
                self._store_failed = time.monotonic()
