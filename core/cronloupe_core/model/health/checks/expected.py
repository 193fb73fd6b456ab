"""Holds each expected job to its deadline. Where another check knows the cause, that stays."""

from collections.abc import Sequence
from dataclasses import replace

from cronloupe_core.base.text import duration, printable
from cronloupe_core.model.companion.expectations import Expectation
from cronloupe_core.model.cron.pause import ResumeEvents
from cronloupe_core.model.cron.timed_pause import is_paused
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.model.health.finding import EditFix, Finding, RunFix, age
from cronloupe_core.model.health.job import JobHistory
from cronloupe_core.model.health.verdict import CRON, QUEUE, ROW, SITE, Severity, Verdict
from cronloupe_core.model.history.run import RowKind

_UNDONE = (Verdict.FAILING, Verdict.NOT_RUNNING, Verdict.STOPPED, Verdict.DOES_NOTHING)
_OR_STOP = "or stop expecting it."


def with_expectations(found: Sequence[Finding], facts: Facts) -> list[Finding]:
    findings = list(found)
    for hook, expected in () if facts.snapshot.is_silenced else facts.expected.items():
        is_missed = facts.now > expected.deadline
        job = facts.jobs[hook][0] if hook in facts.jobs else JobHistory(hook)
        own = next((f for f in found if f.subject == hook and f.verdict in _UNDONE), None)
        # A failure that has been mended is a notice, for as long as the deadline holds.
        if own and (own.severity or is_missed or own.verdict is not Verdict.FAILING):
            findings.remove(own)
            problem: Finding | None = replace(own, severity=Severity.CRITICAL)
        else:
            problem = _paused(job, expected, facts) or _deleted(job, facts)
            if is_missed:
                problem = problem or _missed(job, expected, found, facts)
                is_known = problem.verdict is not Verdict.UNKNOWN
                problem = replace(problem, severity=Severity.CRITICAL) if is_known else problem
        if problem:
            last = expected.last_success
            success = (
                f"last succeeded {facts.since(last)} ago" if last else "has no success on record"
            )
            evidence = (f"It must succeed {expected.rule}, and {success}.", *problem.evidence)
            findings.append(replace(problem, evidence=evidence, subject=hook, hooks=(hook,)))
    return findings


def _problem(cause: str, verdict: Verdict, message: str, advice: str, *evidence: str) -> Finding:
    return Finding(cause, Severity.WARNING, message, evidence, advice, verdict=verdict)


def _paused(job: JobHistory, expected: Expectation, facts: Facts) -> Finding | None:
    events = [event for event in job.events if is_paused(event, facts.now)]
    if not job.is_paused or any(facts.now < event.time < expected.deadline for event in events):
        return None
    line = facts.snapshot.pauses.get(job.hook)
    said = (
        [printable(f"{line.by} paused it {facts.since(line.time)} ago. {line.note}").strip()]
        if line
        else []
    )
    message = f"{facts.job(job.hook)} is expected to run, but is paused"
    problem = _problem("expected-paused", Verdict.PAUSED, message, f"Resume it, {_OR_STOP}", *said)
    fix = EditFix("Resume job", ResumeEvents(events)) if events else None
    return replace(problem, fix=fix, since=line.time if line else None)


def _deleted(job: JobHistory, facts: Facts) -> Finding | None:
    """An action, or a one-off that schedules itself, may be without a next run for a while."""
    last = job.runs[-1] if job.series and job.runs else None
    if job.events or not facts.snapshot.knows_events or (last and last.result.is_open):
        return None
    entry = facts.last_change(job.hook)
    if not (last.kind == RowKind.JOB and last.details.interval if last else entry):
        return None
    said = [f"{entry.who} last changed it {facts.since(entry.time)} ago."] if entry else []
    message = f"{facts.job(job.hook)} is expected to run, but has no event"
    advice = f"Restore it in History or save its plugin's settings, {_OR_STOP}"
    return _problem("expected-deleted", Verdict.STOPPED, message, advice, *said)


def _missed(
    job: JobHistory, expected: Expectation, found: Sequence[Finding], facts: Facts
) -> Finding:
    who = facts.job(job.hook)
    if not facts.record:
        message = f"Whether {who} has met its deadline is unknown: the companion records nothing"
        return _problem("missed-deadline", Verdict.UNKNOWN, message, "Install the companion again.")
    ahead_of_it = (SITE, ROW, CRON, *([] if job.events else [QUEUE]))
    broken = (f for f in found if f.subject in ahead_of_it and f.severity and f.verdict.is_outcome)
    event = min(job.events, key=lambda event: event.time, default=None)
    advice = f"Run it now. If its schedule has changed, change the expectation, {_OR_STOP}"
    if any(run.result.is_open for run in job.runs[-1:]):
        why, advice = "Its run has not ended yet", "Give it more grace if it often takes this long."
    elif link := next(broken, None):
        why, advice = link.message, link.advice
    elif not event:
        why, advice = (
            "It has no event, and no action of it has run",
            f"Look for it in the queue, {_OR_STOP}",
        )
    elif event.time > facts.now:
        why = f"It is not due for another {age(event.time - facts.now)}"
        why += f", and is scheduled every {duration(event.interval)}" if event.interval else ""
    else:
        why = f"It has been due for {facts.since(event.time)}"
    problem = _problem(
        "missed-deadline", Verdict.NOT_RUNNING, f"{who} has missed its deadline. {why}", advice
    )
    fix = RunFix("Run job now", (event,)) if event and not event.problem else None
    return replace(problem, fix=fix, since=expected.deadline)
