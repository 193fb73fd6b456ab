"""Sends one channel the news of many sites. What several sites report at once is one message."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass

from cronloupe_core.base.errors import SiteDown, StoreFailure, Unreachable
from cronloupe_core.base.profile import Profile
from cronloupe_core.base.text import count, printable
from cronloupe_core.model.cron.masking import masked_text
from cronloupe_core.model.health.alarm import CANNOT_CHECK, UNREACHABLE, AlarmState, SiteNews, Told
from cronloupe_core.model.health.finding import Finding, Report, Severity
from cronloupe_core.model.health.verdict import Verdict
from cronloupe_core.store.notes import SiteNotes
from cronloupe_core.store.site_key import database_location

# News waits this long for the other sites' checks. One made just before it counts as well.
GATHER_SECONDS, QUIET_SECONDS, _SAME_ROUND_SECONDS = 30, 2, 10
# The site reports an expected job itself, but may learn of a missed deadline a little later.
_SITE_FIRST_SECONDS = 300
# Each try at a locked history file would hold up the next alert.
_STORE_RETRY_SECONDS = 300
_MOST_LINES = 20


@dataclass(frozen=True)
class Alert:
    """Either all of its sites have new problems, or all have ended ones."""

    sites: tuple[SiteNews, ...]

    @property
    def is_recovery(self) -> bool:
        return self.sites[0].is_recovery

    @property
    def title(self) -> str:
        if len(self.sites) == 1:
            return self.sites[0].title
        sites = count(len(self.sites), "site")
        return (
            f"Problems have ended on {sites}" if self.is_recovery else f"{sites} have new problems"
        )

    @property
    def text(self) -> str:
        has_names, over = len(self.sites) > 1, "Over: " * self.is_recovery
        lines = [
            f"{news.site}: " * has_names + over + problem.message
            for news in self.sites
            for problem in news.problems
        ]
        rest = [f"And {len(lines) - _MOST_LINES:,} more."] * (len(lines) > _MOST_LINES)
        return "\n".join([*lines[:_MOST_LINES], *rest])


def failure_report(error: Exception) -> Report:
    said, is_unreachable = printable(masked_text(str(error))), isinstance(error, Unreachable)
    kind = UNREACHABLE if is_unreachable else CANNOT_CHECK
    finding = Finding(kind, Severity.CRITICAL, f"Cannot check the site: {said}", ())
    if isinstance(error, SiteDown):
        advice = "Read the site's PHP error log, and mend or deactivate the code that it names."
        finding = Finding("site-down", Severity.CRITICAL, said, (), advice, verdict=Verdict.FAILING)
    return Report((finding,), is_unreachable=is_unreachable)


class _WatchedSite:
    """Its state outlasts the program, and also a history file that fails."""

    def __init__(self, profile: Profile, channel: str) -> None:
        self.profile, self.report, self.seen = profile, Report(()), 0.0
        self._notes = SiteNotes(f"{database_location(profile)}/{profile.prefix} {profile.url!a}")
        self._note = f"alarm {channel}"
        self._state = AlarmState()
        self._store_failed: float | None = None  # When; None while the file is up to date.

    def recall(self) -> AlarmState:
        """Reads the file, since another copy of the program may have sent an alert."""
        if self._store_failed is None and (stored := self._notes.get(self._note, None)):
            with suppress(TypeError, ValueError, AttributeError):
                self._state = AlarmState.from_json(stored)
        return self._state

    def remember(self, state: AlarmState) -> None:
        is_same, self._state, failed = state == self._state, state, self._store_failed
        may_retry = failed is not None and time.monotonic() - failed > _STORE_RETRY_SECONDS
        if may_retry or (failed is None and not is_same):
            try:
                self._notes.set(self._note, asdict(state))
                self._store_failed = None
            except StoreFailure:
                self._store_failed = time.monotonic()


class Alarm:
    """Call `see` after each check, and `send_due` every second or so. Any thread may call."""

    def __init__(self, channel: str, send: Callable[[Alert], object], webhook: str = "") -> None:
        self._channel, self._send, self._webhook = channel, send, webhook
        self._sites: dict[str, _WatchedSite] = {}
        self._news: dict[_WatchedSite, float] = {}  # Since when each has had something to tell.
        self._guard = threading.Lock()

    @property
    def has_news(self) -> bool:
        return bool(self._news)

    def see(self, profile: Profile, report: Report) -> None:
        with self._guard:
            if profile.id not in self._sites or self._sites[profile.id].profile != profile:
                self._sites[profile.id] = _WatchedSite(profile, self._channel)
            site, now = self._sites[profile.id], time.time()
            site.report, site.seen = report, now
            site.remember(state := site.recall().seeing(report, now))
            if state.new_problems(report) or any(state.ended_problems(report, now)):
                self._news.setdefault(site, now)

    def send_due(self, site_count: int, gather: float = GATHER_SECONDS) -> list[Alert]:
        """Raises if the channel fails. That news is then due again after the site's next check."""
        with self._guard:
            now, first = time.time(), min(self._news.values(), default=None)
            if first is None:
                return []
            checked = sum(s.seen >= first - _SAME_ROUND_SECONDS for s in self._sites.values())
            is_quiet = len(self._sites) == 1 == site_count or (
                now - max(self._news.values()) >= QUIET_SECONDS
            )
            if not (is_quiet and checked >= site_count) and 0 <= now - first < gather:
                return []
            sites, self._news = list(self._news), {}
        return [*self._tell(sites, now, recoveries=False), *self._tell(sites, now, recoveries=True)]

    def _tell(self, sites: list[_WatchedSite], now: float, *, recoveries: bool) -> list[Alert]:
        news, settled = [], []
        for site in sites:
            state, report = site.recall(), site.report
            due = (
                dict(state.ended_problems(report, now))
                if recoveries
                else state.new_problems(report)
            )
            due = {
                identity: each
                for identity, each in due.items()
                if not self._waits(report, each, now)
            }
            others = {*state.told, *(each.identity for each in report.problems)} - due.keys()
            if own := tuple(each for each in due.values() if not self._was_posted(report, each)):
                news.append(SiteNews(printable(site.profile.name), own, recoveries, len(others)))
            settled.append((site, due))
        alerts = [Alert(tuple(news))] if news else []
        for alert in alerts:  # Outside the guard, so that a slow channel holds up no check.
            self._send(alert)
        with self._guard:
            for site, due in settled:
                site.remember(site.recall().having_told(due, now))
        return alerts

    def _is_shared_with(self, report: Report) -> bool:
        alerts = report.site_alerts
        return bool(self._webhook) and alerts.is_on and alerts.webhook == self._webhook

    def _was_posted(self, report: Report, problem: Told) -> bool:
        is_posted = report.site_alerts.has_posted(problem.subject, problem.since)
        return is_posted and self._is_shared_with(report)

    def _waits(self, report: Report, problem: Told, now: float) -> bool:
        is_young = 0 <= now - problem.since < _SITE_FIRST_SECONDS
        return is_young and problem.subject in report.expected and self._is_shared_with(report)
