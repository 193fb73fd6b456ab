"""One alert when a site becomes unhealthy, and one when it recovers."""

import time
from dataclasses import dataclass

from cronloupe_core.base.errors import StoreFailure, Unreachable
from cronloupe_core.base.profile import Profile
from cronloupe_core.base.text import printable
from cronloupe_core.model.cron.masking import masked_text
from cronloupe_core.model.health.finding import Finding, Report, Severity
from cronloupe_core.store.notes import SiteNotes
from cronloupe_core.store.site_key import database_location

# A laptop that wakes before its network does is no outage.
FAILURES_TO_ALERT = 3
UNREACHABLE = "unreachable"
# Each try at a locked history file would hold up the next alert.
_STORE_RETRY_SECONDS = 300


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
    message = f"Cannot check the site: {printable(masked_text(str(error)))}"
    kind = UNREACHABLE if isinstance(error, Unreachable) else "cannot-check"
    return Report((Finding(kind, Severity.CRITICAL, message, ()),))


class Alarm:
    """What one channel has been told of one site. It outlasts a restart of the program.

    Keep it from one report to the next: it remembers by itself while the history file fails.
    """

    def __init__(self, profile: Profile, channel: str) -> None:
        self._site = printable(profile.name)
        self._notes = SiteNotes(f"{database_location(profile)}/{profile.prefix} {profile.url!a}")
        self._channel = f"alarm {channel}"
        self._state = (False, 0)  # Whether it is raised, and the failed checks in a row.
        self._store_failed: float | None = None  # When; None while the file is up to date.

    def due(self, report: Report) -> Alert | None:
        """Call `sent` once it is delivered; until then every report gives it again."""
        if self._store_failed is None:  # Another copy of the program may have sent it.
            self._state = tuple(self._notes.get(self._channel, self._state))
        was_raised, failures = self._state
        has_failed = any(finding.id == UNREACHABLE for finding in report.findings)
        now_failed = min(failures + 1, FAILURES_TO_ALERT) if has_failed else 0
        if now_failed != failures or self._store_failed is not None:
            self._remember(was_raised, now_failed)
        if 0 < now_failed < FAILURES_TO_ALERT or was_raised == bool(report.problems):
            return None
        return Alert(self._site, tuple(report.problems))

    def sent(self, alert: Alert) -> None:
        self._remember(bool(alert.problems), self._state[1])

    def _remember(self, is_raised: bool, failures: int) -> None:
        self._state, failed = (is_raised, failures), self._store_failed
        if failed is None or time.monotonic() - failed > _STORE_RETRY_SECONDS:
            try:
                self._notes.set(self._channel, self._state)
                self._store_failed = None
            except StoreFailure:
                self._store_failed = time.monotonic()
