"""One alert when a site becomes unhealthy, and one when it recovers."""

from dataclasses import dataclass

from cronloupe_core.base.errors import Unreachable
from cronloupe_core.base.profile import Profile
from cronloupe_core.base.text import printable
from cronloupe_core.model.health.finding import Finding, Report, Severity
from cronloupe_core.store.notes import SiteNotes, database_location

# A laptop that wakes before its network does is no outage.
FAILURES_TO_ALERT = 3
UNREACHABLE = "unreachable"


@dataclass(frozen=True)
class Alert:
    site: str
    problems: tuple[Finding, ...]  # Empty: it has recovered.

    @property
    def title(self) -> str:
        return f"{self.site} {'is unhealthy' if self.problems else 'has recovered'}"

    @property
    def text(self) -> str:
        return "\n".join(finding.message for finding in self.problems) or "Every check passes."


def failure_report(error: Exception) -> Report:
    message = f"Cannot check the site: {printable(str(error))}"
    kind = UNREACHABLE if isinstance(error, Unreachable) else "cannot-check"
    return Report((Finding(kind, Severity.CRITICAL, message, ()),))


class Alarm:
    """What one channel has been told of one site. It outlasts a restart of the program."""

    def __init__(self, profile: Profile, channel: str) -> None:
        self._site = printable(profile.name)
        self._notes = SiteNotes(f"{database_location(profile)}/{profile.prefix} {profile.url!a}")
        self._channel = f"alarm {channel}"

    def due(self, report: Report) -> Alert | None:
        """Call `sent` once it is delivered; until then every report gives it again."""
        was_raised, failures = self._notes.get(self._channel, [False, 0])
        has_failed = any(finding.id == UNREACHABLE for finding in report.findings)
        now_failed = min(failures + 1, FAILURES_TO_ALERT) if has_failed else 0
        if now_failed != failures:
            self._notes.set(self._channel, [was_raised, now_failed])
        if 0 < now_failed < FAILURES_TO_ALERT or was_raised == bool(report.problems):
            return None
        return Alert(self._site, tuple(report.problems))

    def sent(self, alert: Alert) -> None:
        _, failures = self._notes.get(self._channel, [False, 0])
        self._notes.set(self._channel, [bool(alert.problems), failures])
