"""Checks of the companion's record of runs. What it shows replaces what was only inferred."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, takewhile
from statistics import median

from cronloupe_core.base.text import count, duration, printable
from cronloupe_core.model.companion.runs import RecordedRun, RunResult, Trigger
from cronloupe_core.model.companion.status import HOW_TO_INSTALL, has_cron_run
from cronloupe_core.model.crontrol.plugin_options import paused_hooks
from cronloupe_core.model.health.checks.recorded_jobs import (
    DAY,
    PERSISTENT,
    effects_of_death,
    ended,
    fault_of,
    run_lines,
)
from cronloupe_core.model.health.checks.running import LATENESS
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.model.health.finding import EditFix, Finding, Severity, age, short
from cronloupe_core.model.history.restore import Restore

_MOST_FINDINGS = 10  # Of one kind.
_SYSTEM = (Trigger.SYSTEM_CRON, Trigger.WP_CLI)
# What other checks only infer of the same hooks.
_INFERRED = ("failed-jobs", "slow-jobs", "broken-callback", "crashing-job", "long-job")
_OF_ONE_JOB = ("failing-job", "unfinished-job", "overlapping-job", "slower-job")
_NEEDS_RECORD = ("stale-locks", "lock-churn")


def recorded_faults(facts: Facts) -> Iterator[Finding]:
    if problem := facts.snapshot.record_problem:
        advice = "Install the companion again, or let this database user read its table."
        message = "The companion's record cannot be read"
        yield Finding("companion-silent", Severity.NOTICE, message, (printable(problem),), advice)
    if not (recent := facts.snapshot.recent_runs):
        return
    if silence := _silence(facts):
        yield silence
        return
    yield from _crashing_start(facts) or _stopped_system_cron(facts)
    paused = paused_hooks(facts.snapshot.settings)
    found: list[Finding] = []
    for hook, runs in recent.by_hook.items():
        events = facts.row.by_hook.get(hook, ())
        if hook not in paused and not (events and all(event.paused for event in events)):
            found += filter(None, [fault_of(runs, events, facts)])
    found.sort(key=lambda finding: -finding.severity)
    for kind in _OF_ONE_JOB:
        yield from (replace(each, supersedes=_INFERRED) for each in _first_few(found, kind))
    yield from _scheduling_errors(facts)


def with_suggestion(finding: Finding, facts: Facts) -> Finding:
    """Where only a record could say which job is to blame."""
    if facts.snapshot.companion or finding.id not in _NEEDS_RECORD:
        return finding
    hint = f"The companion plugin would record which job, and why. {HOW_TO_INSTALL}"
    return replace(finding, advice=f"{finding.advice} {hint}")


def _first_few(findings: Sequence[Finding], kind: str) -> list[Finding]:
    return [finding for finding in findings if finding.id == kind][:_MOST_FINDINGS]


def _starts(facts: Facts, *triggers: str) -> list[RecordedRun]:
    starts = facts.snapshot.recent_runs.starts if facts.snapshot.recent_runs else {}
    return sorted(run for trigger in triggers or starts for run in starts.get(trigger, ()))


def _silence(facts: Facts) -> Finding | None:
    companion, recent = facts.snapshot.companion, facts.snapshot.recent_runs
    assert companion
    assert recent
    last = max((run.started for run in recent.rows), default=companion.noted_at)
    if last is None or not has_cron_run(facts.row.active, last + 600, facts.now):
        return None
    return Finding(
        "companion-silent",
        Severity.NOTICE,
        f"The companion has recorded nothing for {age(facts.now - last)}",
        ("WordPress's own events have moved on since then.",),
        "Its files were deleted, or its table is full or damaged. Install it again, or remove it.",
    )


def _crashing_start(facts: Facts) -> list[Finding]:
    starts = ended([run for run in _starts(facts) if run.trigger != Trigger.CRONLOUPE])
    if not starts or not starts[-1].error:
        return []
    streak = list(takewhile(lambda run: run.error, reversed(starts)))[::-1]
    return [
        Finding(
            "cron-crashes",
            Severity.CRITICAL if len(streak) > 1 else Severity.WARNING,
            f"Cron crashes outside any job: {starts[-1].result}",
            run_lines(streak, facts),
            "WordPress dies while it loads or between jobs. Mend or deactivate the code that the "
            "error names.",
            explains=("crashing-runs", *effects_of_death(facts, stops_cron=True)),
        )
    ]


def _stopped_system_cron(facts: Facts) -> list[Finding]:
    starts, snapshot = _starts(facts, *_SYSTEM), facts.snapshot
    if len(starts) < 3 or not snapshot.cron_disabled or not snapshot.scheduler.uses_row:
        return []
    usual = median(second.started - first.started for first, second in pairwise(starts))
    allowed, last = max(3 * usual, usual + 600), starts[-1]
    others = [run for run in _starts(facts) if run.id > last.id]
    has_successor = len(others) >= 3 and facts.now - others[-1].started < allowed
    # Under flock, a long run keeps the next from starting.
    is_busy = any(run.result is RunResult.RUNNING for run in starts)
    if facts.now - last.started < allowed or has_successor or is_busy:
        return []
    waiting = sum(event.time < facts.now for event in facts.row.active)
    return [
        Finding(
            "system-cron-stopped",
            Severity.CRITICAL if waiting else Severity.WARNING,
            f"The system cron stopped {age(facts.now - last.started)} ago",
            (
                f"It used to start cron about every {duration(max(round(usual), 1))}.",
                f"DISABLE_WP_CRON is set, so nothing else does. {count(waiting, 'event')} overdue.",
            ),
            "Check that its line is still in the crontab, that the cron service runs, and that "
            "the line's command works when you type it.",
            explains=LATENESS,
        )
    ]


def _scheduling_errors(facts: Facts) -> Iterator[Finding]:
    errors = facts.snapshot.recent_runs.scheduling_errors if facts.snapshot.recent_runs else {}
    for hook, runs in list(errors.items())[:_MOST_FINDINGS]:
        recent = [run for run in runs if facts.now - run.started < DAY]
        is_lost = hook not in facts.row.by_hook and runs[-1].result is RunResult.NOT_RESCHEDULED
        # Two runners that move the same event at once make core report an error, and all is well.
        if recent and (is_lost or len(recent) >= PERSISTENT):
            gone = list({e.family: e for _, e in facts.vanished if e.hook == hook}.values())
            what = "was not rescheduled, and is gone" if is_lost else f"was {runs[-1].result}"
            yield Finding(
                "scheduling-error",
                Severity.WARNING if is_lost else Severity.NOTICE,
                printable(f"{short(hook)} {what}"),
                run_lines(recent, facts),
                "Its schedule is no longer registered, a plugin refused, or the cron row could "
                "not be saved."
                + " Schedule it again, or reactivate its plugin."
                * (is_lost and not gone),
                (hook,),
                fix=EditFix("Restore events", Restore(gone)) if is_lost and gone else None,
                supersedes=("reschedule-errors", *["vanished-events"] * is_lost),
            )
