"""Problems that the operator has put aside: for a while, until they end, or for good."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import TYPE_CHECKING, Any

from cronloupe_core.base.text import date_text, printable
from cronloupe_core.model.companion.stored import entries, seconds
from cronloupe_core.model.health.verdict import Verdict

if TYPE_CHECKING:
    from cronloupe_core.model.health.finding import Finding, Report

# A snooze of one of these also keeps the site itself from reporting the job.
_REPORTED_BY_SITE = (Verdict.FAILING, Verdict.NOT_RUNNING, Verdict.STOPPED, Verdict.PAUSED)


@dataclass(frozen=True)
class Snooze:
    identity: str
    name: str  # The problem's ID:SUBJECT when it was snoozed.
    since: int
    until: int = 0  # 0: until the problem ends.
    is_ignore: bool = False  # It also hides the problem each time it comes back.
    was_notice: bool = False
    hook: str = ""
    by: str = ""

    @property
    def subject(self) -> str:
        return self.identity.partition(":")[2]

    def holds(self, now: float) -> bool:
        return not self.until or now < self.until

    def hides(self, finding: "Finding") -> bool:
        """To put a notice aside is not to accept that the job later breaks."""
        return finding.identity == self.identity and not (self.was_notice and finding.severity)

    def label(self, zone: tzinfo) -> str:
        end = f"{date_text(self.until, zone)[:-3]} {zone}" if self.until else "it ends"
        by = f" by {self.by}" if self.by else ""
        return f"Ignored{by}" if self.is_ignore else f"Snoozed{by} until {end}"


def new_snooze(finding: "Finding", now: float, until: int, is_ignore: bool, by: str) -> Snooze:
    is_reported = finding.severity and finding.verdict in _REPORTED_BY_SITE
    hook = finding.subject if is_reported and finding.subject in finding.hooks else ""
    was_notice = not finding.severity
    return Snooze(finding.identity, finding.name, int(now), until, is_ignore, was_notice, hook, by)


def snoozes_in(document: Mapping[str, Any]) -> dict[str, Snooze]:
    return {
        identity: Snooze(
            identity,
            str(each.get("name", identity)),
            seconds(each, "since"),
            seconds(each, "until"),
            bool(each.get("is_ignore")),
            bool(each.get("was_notice")),
            str(each.get("hook", "")),
            printable(str(each.get("by", ""))[:100]),
        )
        for identity, each in entries(document, "problems").items()
    }


def with_snoozes(
    report: "Report", snoozes: Mapping[str, Snooze], names: Collection[str]
) -> "Report":
    """Moves the snoozed problems, and those with one of these names, to the ignored ones."""
    shown: list[Finding] = []
    hidden: list[Finding] = []
    for finding in report.findings:
        if (snooze := snoozes.get(finding.identity)) and snooze.hides(finding):
            hidden.append(replace(finding, snooze=snooze))
        else:
            (hidden if finding.name in names else shown).append(finding)
    return replace(report, findings=tuple(shown), ignored=(*hidden, *report.ignored))
