"""Carries each problem from one check to the next: when it began, and that a pause is no cure."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from cronloupe_core.base.text import printable
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.model.health.finding import Finding
from cronloupe_core.model.health.verdict import Severity, Verdict

# By identity: when it began and, for a job's problem, its cause, severity, message and last run.
Ledger = Mapping[str, Sequence[Any]]
# Deleting events cures the others, such as a job that runs too often.
_UNDONE_WORK = (Verdict.FAILING, Verdict.NOT_RUNNING)
_DELETED_SECONDS = 30 * 86400
_ADVICE = "This ends when the job succeeds in a cron run. To accept that it does not, ignore it."


def lasting(found: Sequence[Finding], ledger: Ledger, facts: Facts) -> tuple[list[Finding], Ledger]:
    """Returns the findings with their beginnings, and the ledger for the next check."""
    subjects = {finding.subject for finding in found if finding.severity}
    kept = []
    for identity, (_, *problem) in ledger.items():
        word, _, hook = identity.partition(":")
        if problem and hook not in subjects and word in _UNDONE_WORK:
            cause, severity, message, ran = problem
            if _stop_of(hook, facts) or (cause == "crashing-job" and ran == _last_run(hook, facts)):
                finding = Finding(cause, Severity(severity), message, (), _ADVICE, (hook,))
                kept.append(replace(finding, subject=hook, verdict=Verdict(word)))
    dated, noted = [], dict[str, list[Any]]()
    # A cause and its effect may share an identity. Both stay, for the cause to hide the effect.
    for finding in {(each.identity, each.id): each for each in (*found, *kept)}.values():
        known = noted.get(finding.identity, ledger.get(finding.identity, [facts.now]))[0]
        success = facts.record and facts.record.last_success(finding.subject)
        if success and known < success <= (finding.since or 0):
            known = facts.now  # It ended and came back between two checks.
        finding = replace(finding, since=int(min(known, finding.since or facts.now)))
        noted[finding.identity] = [finding.since]
        if finding.severity and finding.hooks == (finding.subject,):
            ran = _last_run(finding.subject, facts) or 0
            noted[finding.identity] += [finding.id, int(finding.severity), finding.message, ran]
            if finding.verdict in _UNDONE_WORK and (stop := _stop_of(finding.subject, facts)):
                finding = replace(finding, evidence=(stop, *finding.evidence))
        dated.append(finding)
    return dated, noted


def _last_run(hook: str, facts: Facts) -> int | None:
    """A logged crash stands until the job runs again, even if the log is rotated meanwhile."""
    job, judgement = facts.jobs.get(hook, (None, None))
    if not (job and judgement) or facts.record or judgement.verdict is Verdict.ON_TIME:
        return None
    runs = [trail.ran for event, trail in job.trails if event.schedule and job.is_heard]
    return max(runs, default=None)


def _stop_of(hook: str, facts: Facts) -> str:
    """Says who has paused or deleted the job. Empty if nobody has, or its plugin has gone."""
    job, _ = facts.jobs.get(hook, (None, None))
    is_paused = job is not None and job.is_paused
    line = facts.snapshot.pauses.get(hook)
    entry = None if hook in facts.row.by_hook else facts.last_change(hook)
    is_deleted = entry and facts.now - entry.time < _DELETED_SECONDS
    code = facts.snapshot.code
    if not (is_paused or (is_deleted and (not code or hook in code.hooked))):
        return ""
    who, time = (line.by, line.time) if line else (entry.who, entry.time) if entry else ("", 0)
    by = f" by {who} {facts.since(time)} ago" if who else ""
    return printable(f"It was {'paused' if is_paused else 'deleted'}{by}, so its work is not done.")
