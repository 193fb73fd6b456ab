"""Decides what one channel is told of one site. Each problem alerts once and recovers once."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from cronloupe_core.model.health.finding import Finding, Report, Severity, named
from cronloupe_core.model.health.verdict import CRON, ROW, SITE, Verdict

UNREACHABLE, CANNOT_CHECK = "unreachable", "cannot-check"
# A laptop that wakes before its network does is no outage.
FAILURES_TO_ALERT = 3
# How long a problem must stay away to have ended. Each relapse within a day raises it.
SETTLE_SECONDS = (60, 15 * 60, 3600, 6 * 3600)
_RELAPSE_SECONDS, _BLIND_SECONDS = 86400, 3600
# A broken link hides every problem behind it. Before the first comes a site that cannot be read.
_CHAIN = (SITE, ROW, CRON)
LAST_LINK = len(_CHAIN) + 1


class Told(NamedTuple):
    """A problem as a channel is told of it."""

    id: str
    subject: str
    verdict: str
    severity: str
    message: str
    since: float
    link: int = LAST_LINK
    unchecked: int | None = None  # How many things the checks left out when it was found.
    gone_since: float | None = None


def is_unread(problem: Finding | Told) -> bool:
    return problem.id in (UNREACHABLE, CANNOT_CHECK)


def chain_link(finding: Finding) -> int:
    """Returns the problem's place in the site's chain. It can hide those with a higher place."""
    is_break = finding.verdict.is_outcome or finding.severity is Severity.CRITICAL
    if is_unread(finding):
        return 0
    return (
        _CHAIN.index(finding.subject) + 1 if is_break and finding.subject in _CHAIN else LAST_LINK
    )


def has_ended(identity: str, subject: str, link: int, report: Report) -> bool:
    """A problem that is snoozed, paused, held back or out of sight has not ended."""
    found = (*report.problems, *(each for each in report.ignored if each.severity))
    if link and (report.is_held or report.verdicts.get(subject) is Verdict.PAUSED):
        return False
    # A job that goes from failing to stopped is no better off.
    is_outcome = identity.partition(":")[0] in tuple(Verdict)
    return not any(
        each.identity == identity
        or (is_outcome and each.subject == subject and each.verdict.is_outcome)
        or chain_link(each) < link
        for each in found
    ) and not any(each.identity == identity for each in (*report.findings, *report.ignored))


@dataclass(frozen=True)
class AlarmState:
    told: Mapping[str, Told] = field(default_factory=dict)  # By identity.
    # By identity: when it last recovered, and how often it had come back by then.
    recoveries: Mapping[str, tuple[float, int]] = field(default_factory=dict)
    failures: int = 0  # Checks in a row that did not reach the site.

    @classmethod
    def from_json(cls, stored: Any) -> "AlarmState":
        match stored:
            case {"told": told, "recoveries": recoveries, "failures": failures}:
                problems = {identity: Told(*each) for identity, each in told.items()}
                return cls(problems, {i: (at, n) for i, (at, n) in recoveries.items()}, failures)
            case {"severity": is_on} | [is_on, _] if is_on:
                # Versions before 0.3.0 stored only that the site was unhealthy.
                return cls({"": Told("", SITE, "", "warning", "The site was unhealthy", 0)})
        return cls()

    def seeing(self, report: Report, now: float) -> "AlarmState":
        told = dict(self.told)
        if "" in told and report.problems and not any(map(is_unread, report.problems)):
            told = {each.identity: _told(each, report) for each in report.problems}
        for identity, each in told.items():
            is_gone = has_ended(identity, each.subject, each.link, report)
            gone_since = min(each.gone_since or now, now) if is_gone else None
            told[identity] = each._replace(gone_since=gone_since)
        recent = {i: r for i, r in self.recoveries.items() if now - r[0] < _RELAPSE_SECONDS}
        failures = min(self.failures + 1, FAILURES_TO_ALERT) if report.is_unreachable else 0
        return AlarmState(told, recent, failures)

    def new_problems(self, report: Report) -> dict[str, Told]:
        if 0 < self.failures < FAILURES_TO_ALERT:
            return {}
        # Whoever pauses a job with a known problem needs no alert for that.
        known = {each.subject for each in self.told.values()}
        return {
            each.identity: _told(each, report)
            for each in report.problems
            if each.identity not in self.told
            and not (each.verdict is Verdict.PAUSED and each.subject in known)
        }

    def ended_problems(self, report: Report, now: float) -> Iterator[tuple[str, Told]]:
        for identity, each in self.told.items():
            wait = SETTLE_SECONDS[self._relapses(identity)]
            # A problem also goes out of sight when the check that found it can no longer run.
            if each.unchecked is not None and len(report.unchecked) > each.unchecked:
                wait = max(wait, _BLIND_SECONDS)
            if each.gone_since is not None and now - each.gone_since >= wait:
                yield identity, each

    def having_told(self, news: Mapping[str, Told], now: float) -> "AlarmState":
        ended = {i: (now, self._relapses(i)) for i, each in news.items() if each.gone_since}
        told = {i: each for i, each in {**self.told, **news}.items() if i not in ended}
        return replace(self, told=told, recoveries={**self.recoveries, **ended})

    def _relapses(self, identity: str) -> int:
        _, earlier = self.recoveries.get(identity, (0, -1))
        return min(earlier + 1, len(SETTLE_SECONDS) - 1)


def _told(problem: Finding, report: Report) -> Told:
    unchecked = None if is_unread(problem) else len(report.unchecked)
    about = problem.id, problem.subject, problem.verdict.value, problem.severity.word
    return Told(*about, problem.message, problem.since or 0, chain_link(problem), unchecked)


class SiteNews(NamedTuple):
    site: str
    problems: tuple[Told, ...]
    is_recovery: bool
    others: int  # How many more problems the site has.

    @property
    def title(self) -> str:
        if is_unread(self.problems[0]) and (self.others or not self.is_recovery):
            return (
                f"{self.site} {'can be checked again' if self.is_recovery else 'cannot be checked'}"
            )
        if not self.is_recovery:
            return f"{self.site} {'has another problem' if self.others else 'is unhealthy'}"
        subjects = f": {named(each.subject for each in self.problems)}" if self.others else ""
        return f"{self.site}{subjects} has recovered"
