"""Health's rows and columns: one line for each problem, and for each thing that was not checked."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cronloupe_core.base.errors import SiteDown
from cronloupe_core.base.text import printable
from cronloupe_core.model.health import verdict
from cronloupe_core.model.health.finding import Finding, Severity, age, short
from cronloupe_core.model.health.verdict import Verdict
from cronloupe_core.operations.health.alerts import failure_report
from cronloupe_gui.kit.clock import brief, clock
from cronloupe_gui.kit.columns import Column, Filter, TableSpec
from cronloupe_gui.kit.inspector import Buttons, Details, Part, Prose, Title
from cronloupe_gui.kit.pill import Pill
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.shell.badge import SEVERITY_TONES
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import SITE_COLUMN

OPEN, IGNORED, UNCHECKED = "Open", "Ignored", "Not checked"
_SUBJECTS = {
    verdict.SITE: "The site",
    verdict.CRON: "Cron",
    verdict.ROW: "The cron row",
    verdict.QUEUE: "The queue",
    verdict.POSTS: "Scheduled posts",
}


class ProblemRow(NamedTuple):
    session: Session
    finding: Finding
    state: str  # The label of the filter that lists it.


def problem_rows(session: Session) -> Iterator[ProblemRow]:
    report, gaps = session.report, ["The site has not been checked yet."]
    if isinstance(session.error, SiteDown):
        report = failure_report(session.error)
    if report:
        yield from (ProblemRow(session, finding, OPEN) for finding in report.findings)
        yield from (ProblemRow(session, finding, IGNORED) for finding in report.ignored)
        gaps = [*report.unchecked, *report.remarks]
    for text in gaps:
        unknown = Finding(text, Severity.NOTICE, text, (), verdict=Verdict.UNKNOWN)
        yield ProblemRow(session, unknown, UNCHECKED)


def _subject(row: ProblemRow) -> str:
    return _SUBJECTS.get(row.finding.subject, row.finding.subject)


def _fault(row: ProblemRow) -> str:
    """Most messages begin with the job and its plugin, which would fill the column."""
    job = rf"^{re.escape(short(row.finding.subject))}( \(.*?\))? (\w)"
    return re.sub(job, lambda found: found[2].upper(), row.finding.message)


def _verdict(row: ProblemRow) -> Pill:
    label = row.finding.verdict.label
    if (row.finding.verdict, row.finding.severity) == (Verdict.NEEDS_ATTENTION, Severity.NOTICE):
        label = "Notice"
    if row.state != OPEN:
        return Pill(label, Tone.MUTED, "unknown" if row.state == UNCHECKED else "bell")
    return Pill(label, SEVERITY_TONES[row.finding.severity])


def _since(row: ProblemRow) -> str:
    if row.finding.since is None:
        return ""
    seconds = row.session.now() - row.finding.since
    return "just now" if seconds < 60 else f"{brief(age(seconds))} ago"


def _exact_since(row: ProblemRow) -> str:
    since = row.finding.since
    return "" if since is None else clock.exact(int(since), row.session.zone)


def _state_filter(state: str) -> Filter[ProblemRow]:
    return Filter(state, lambda row: row.state == state)


SPEC = TableSpec[ProblemRow](
    "problem",
    [
        Column("Verdict", _verdict, 136, lambda row: -row.finding.severity, leads=True),
        SITE_COLUMN,
        Column("Job", _subject, 150, leads=True),
        Column(
            "Since", _since, 116, lambda row: -(row.finding.since or 0), _exact_since, live=True
        ),
        Column(
            "What is wrong", _fault, 220, full=lambda r: r.finding.message, grow=8, tone=Tone.MUTED
        ),
    ],
    key=lambda row: (row.session, row.finding.identity, row.finding.id),
    loose_key=lambda row: (row.session, row.finding.identity),
    filters=[_state_filter(state) for state in (OPEN, IGNORED, UNCHECKED)],
    lists_all=False,
    sort_by="Verdict",
)


def problem_parts(row: ProblemRow, buttons: Buttons) -> Iterator[Part]:
    finding = row.finding
    yield Title(_subject(row), [_verdict(row)])
    yield Prose("", "\n\n".join(filter(None, (finding.message, finding.advice))))
    if row.state == IGNORED:
        all_alike = f"Ignored, like every other {finding.id} problem of this site"
        why = finding.snooze.label(row.session.zone) if finding.snooze else all_alike
        yield Prose("", f"{why}.", Tone.MUTED)
    if buttons.main:
        yield Buttons(buttons.main, ())
    if finding.evidence:
        yield Prose("Evidence", "\n\n".join(finding.evidence), Tone.MUTED)
    yield Buttons(None, buttons.links)
    facts = [("Site", row.session.name), ("Since", _exact_since(row))]
    yield Details("", [(name, printable(text)) for name, text in facts if text])
