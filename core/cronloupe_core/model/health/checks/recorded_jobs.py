"""What the record shows to be wrong with one hook's job."""

from collections.abc import Sequence
from itertools import pairwise, takewhile
from statistics import median

from cronloupe_core.base.text import duration
from cronloupe_core.model.companion.runs import RecordedRun, RunResult, Trigger, seconds_text
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.pause import PauseEvents
from cronloupe_core.model.health.checks.jobs import as_maybe_mended, may_pause
from cronloupe_core.model.health.checks.running import LATENESS
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.model.health.finding import EditFix, Finding, Severity, age, listed, short
from cronloupe_core.model.locks.cron_lock import NAME as CRON_LOCK_NAME
from cronloupe_core.model.locks.lock import LockState

DAY = 86400
_HUNG_SECONDS = 3600
PERSISTENT = 3  # Failures in a row.
_SLOWER_BY = 3
_SLOWER_BY_SECONDS = 10
_ADVICE = {
    RunResult.MEMORY: "Raise PHP's memory_limit for cron, or have the job work in smaller batches.",
    RunResult.TIMEOUT: "Run cron from the command line, which has no time limit, or have the job "
    "work in smaller batches.",
    RunResult.NEVER_FINISHED: "Something killed PHP: the server's request timeout, a lack of "
    "memory, or a restart. Run cron from the command line, or shorten the job.",
}


def fault_of(runs: Sequence[RecordedRun], events: Sequence[Event], facts: Facts) -> Finding | None:
    """The gravest only: a job that fails may well be slow too."""
    recent = facts.snapshot.recent_runs
    assert recent
    recurring = [event for event in events if event.schedule and not event.paused]
    series = [(event, recent.runs_of(event)) for event in recurring[:200]]
    for event, own in series:
        if finding := _failing(ended(own), facts, event):
            return finding
    known = {event.sig for event in events if event.schedule}
    others = [run for run in ended(runs) if run.sig not in known]
    if others and facts.now - others[-1].started < DAY and (found := _failing(others, facts)):
        return found
    candidates = (
        _hanging(runs, facts),
        *(_overlapping(own, facts) for _, own in series),
        *(_slower(own, recent.earliest.get(event.family, ())) for event, own in series),
        _unreliable(ended(runs), facts) if events else None,
    )
    return next(filter(None, candidates), None)


def ended(runs: Sequence[RecordedRun]) -> list[RecordedRun]:
    return [run for run in runs if not run.result.is_open]


def _job(run: RecordedRun) -> str:
    return f"{short(run.hook)} ({short(run.plugin)})" if run.plugin else short(run.hook)


def run_lines(runs: Sequence[RecordedRun], facts: Facts) -> tuple[str, ...]:
    lines = (
        f"{age(max(facts.now - run.started, 0))} ago: {run.result}. {run.explanation}".strip()
        for run in reversed(runs)
    )
    return listed(lines, len(runs), 3)


def _failing(
    runs: Sequence[RecordedRun], facts: Facts, event: Event | None = None
) -> Finding | None:
    streak = list(takewhile(lambda run: run.result.is_failure, reversed(runs)))[::-1]
    if not streak:
        return None
    last = streak[-1]
    times = "its last run" if len(streak) == 1 else f"its last {len(streak)} runs"
    is_killed = last.result is RunResult.NEVER_FINISHED
    what = f"never finished {times}" if is_killed else f"failed {times}: {last.result}"
    mend = f"Update or mend {short(last.plugin) if last.plugin else 'its code'}."
    pause = PauseEvents([event]) if event and may_pause(facts, event.hook) else None
    finding = Finding(
        "unfinished-job" if is_killed else "failing-job",
        Severity.CRITICAL if event and len(streak) >= PERSISTENT else Severity.WARNING,
        f"{_job(last)} {what}",
        run_lines(streak, facts),
        f"{_ADVICE.get(last.result, mend)} A job that dies ends the whole cron run, so the events "
        "behind it wait for the next.",
        (last.hook,),
        fix=EditFix("Pause event", pause) if pause else None,
        explains=effects_of_death(facts, _ended_latest_run(last, facts)),
    )
    return as_maybe_mended(finding) if _has_other_code(last, facts) else finding


def _has_other_code(run: RecordedRun, facts: Facts) -> bool:
    """Since the run, a callback's file was written, or its plugin has left the hook."""
    callbacks = facts.snapshot.code.callbacks_of(run.hook) if facts.snapshot.code else None
    if callbacks is None:
        return False
    return any(c.changed > run.started for c in callbacks) if callbacks else bool(run.plugin)


def _unreliable(runs: Sequence[RecordedRun], facts: Facts) -> Finding | None:
    failed = [run for run in runs if run.result.is_failure and facts.now - run.started < 7 * DAY]
    if len(failed) < PERSISTENT:
        return None
    return Finding(
        "failing-job",
        Severity.NOTICE,
        f"{_job(failed[-1])} failed {len(failed)} of its last {len(runs)} runs",
        run_lines(failed, facts),
        "Its latest run went well. History lists each failure.",
        (failed[-1].hook,),
    )


def _hanging(runs: Sequence[RecordedRun], facts: Facts) -> Finding | None:
    last = facts.snapshot.recent_runs.last if facts.snapshot.recent_runs else None
    longest = max((run.seconds or 0 for run in runs if run.result is RunResult.RAN), default=0)
    for run in runs:
        elapsed = facts.now - run.started
        if run.result is RunResult.RUNNING and elapsed > max(_HUNG_SECONDS, _SLOWER_BY * longest):
            return Finding(
                "unfinished-job",
                Severity.WARNING,
                f"{_job(run)} has been running for {age(elapsed)}",
                (f"Its longest recent run took {seconds_text(longest)}.",) * bool(longest),
                "Its process is alive. If the job hangs, end that process on the server.",
                (run.hook,),
                explains=LATENESS if run == last else (),
            )
    return None


def _overlapping(runs: Sequence[RecordedRun], facts: Facts) -> Finding | None:
    def end(run: RecordedRun) -> float:
        return (
            facts.snapshot.taken
            if run.result is RunResult.RUNNING
            else run.started + (run.seconds or 0)
        )

    # Someone who runs a job by hand while cron does knows of it.
    automatic = [run for run in runs if run.trigger != Trigger.CRONLOUPE]
    pairs = [
        (first, second)
        for first, second in pairwise(automatic)
        if first.started <= second.started < end(first) and facts.now - second.started < DAY
    ]
    if not pairs:
        return None
    lines = (
        f"{age(max(facts.now - second.started, 0))} ago it began again, "
        f"{duration(second.started - first.started)} into the run before."
        for first, second in reversed(pairs)
    )
    return Finding(
        "overlapping-job",
        Severity.WARNING,
        f"{_job(runs[-1])} runs twice at once",
        listed(lines, len(pairs), 3),
        f"The cron lock lasts {duration(facts.lock_timeout)}, and WP-CLI may ignore it. Raise "
        "WP_CRON_LOCK_TIMEOUT, put flock around the system cron, or choose a longer interval.",
        (runs[-1].hook,),
    )


def _slower(runs: Sequence[RecordedRun], earliest: Sequence[RecordedRun]) -> Finding | None:
    latest = [run for run in runs if run.result is RunResult.RAN][-3:]
    before = [run for run in earliest if run.result is RunResult.RAN and run not in latest]
    if len(latest) < 3 or len(before) < 3:
        return None
    usual, now = (median(run.seconds or 0 for run in each) for each in (before, latest))
    if now < max(_SLOWER_BY * usual, usual + _SLOWER_BY_SECONDS):
        return None
    return Finding(
        "slower-job",
        Severity.WARNING,
        f"{_job(latest[-1])} has grown slower: {seconds_text(now)}, from {seconds_text(usual)}",
        tuple(
            f"{when}: " + ", ".join(f"{name.lower()} {value}" for name, value in run.usage) + "."
            for when, run in (("At first", before[0]), ("Now", latest[-1]))
        ),
        "More queries point to data that has grown, and slower requests to another server.",
        (latest[-1].hook,),
    )


def _ended_latest_run(run: RecordedRun, facts: Facts) -> bool:
    """Cron does start, and gets no further than this job."""
    last = facts.snapshot.recent_runs.last if facts.snapshot.recent_runs else None
    return run == last and run.trigger != Trigger.CRONLOUPE and facts.now - run.started < 600


def effects_of_death(facts: Facts, stops_cron: bool) -> tuple[str, ...]:
    """Of a death. Other locks than cron's own are a matter of their own, with their own fix."""
    stale = {lock.name for lock in facts.snapshot.locks if lock.state is LockState.STALE}
    return ("stale-locks",) * (stale == {CRON_LOCK_NAME}) + LATENESS * stops_cron
