"""Remarks on jobs that have no fault of their own: how long they take, and how their runs end."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median

from cronloupe_core.base.durations import seconds_text
from cronloupe_core.base.text import duration
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.model.health.failing import DAY
from cronloupe_core.model.health.finding import Finding, short
from cronloupe_core.model.health.job import JobHistory, Series
from cronloupe_core.model.health.memory import PERSISTENT
from cronloupe_core.model.health.verdict import Severity, Verdict
from cronloupe_core.model.history.run import Run, RunResult, RunSource, Trigger
from cronloupe_core.model.locks.cron_lock import NAME as CRON_LOCK_NAME
from cronloupe_core.model.queue.action import RUNNER_HOOK

_SLOWER_BY, _SLOWER_BY_SECONDS = 3, 10


def current_run(facts: Facts) -> Iterator[Finding]:
    """The run that holds the cron lock is taking long, or has ended without releasing it."""
    run = facts.run
    if not (run and run.last_job):
        return
    hook, who, ago = run.last_job.hooks[0], facts.last_job(run.last_job), facts.since(run.taken)
    _, judgement = facts.jobs.get(hook, (None, None))
    if judgement and judgement.severity and judgement.verdict is Verdict.FAILING:
        return
    evidence = [run.last_job.reason]
    evidence += [f"These wait behind it: {facts.jobs_of(run.waiting)}."] * bool(run.waiting)
    verdict = Verdict.NEEDS_ATTENTION
    if run.is_alive and facts.now - run.taken > facts.lock_timeout:
        cause, message = "long-job", f"Cron has been running for {ago}, now {who}"
        if host := facts.record and facts.record.last and facts.record.last.details.waiting_for:
            message += f", which waits for {short(host)}"
        advice = "Let it finish. Its process is still connected to the database."
    elif facts.record or run.is_alive or facts.now - run.taken > facts.rhythm.patience:
        return
    elif not (run.is_proven or facts.snapshot.cron_disabled or facts.spawn_works):
        return  # A visit takes the lock before it knows whether the run will begin.
    elif run.is_alive is False or facts.now - run.taken > facts.lock_timeout:
        cause, verdict = "unfinished-run", Verdict.UNKNOWN
        message = f"The cron run of {ago} ago is still at work or has died, {who}"
        if run.is_alive is False:
            message = f"The cron run of {ago} ago ended early, {who}"
        advice = (
            "The job crashed, was killed, or called exit, as some do after good work. The "
            f"companion would record which{', and so would a PHP error log' * (not facts.has_log)}."
        )
    else:
        return
    yield Finding(
        cause,
        Severity.NOTICE,
        message,
        tuple(evidence),
        advice,
        run.last_job.hooks,
        (CRON_LOCK_NAME,),
        subject=hook,
        verdict=verdict,
        since=run.taken,
        supersedes=("stale-locks",),
    )


def job_remarks(facts: Facts) -> Iterator[Finding]:
    for job, judgement in facts.jobs.values():
        if judgement.severity is None and not job.is_paused and (job.series or job.errors):
            found = [_unmoved(job, facts)]
            # The queue's runner takes as long as there is work, and has claims against overlap.
            for series in job.series if job.hook != RUNNER_HOOK else ():
                found += [_overlapping(series, facts), _slower(series, facts), _slow(series, facts)]
            if finding := next(filter(None, found), None):
                yield finding


def _remark(
    cause: str,
    hook: str,
    message: str,
    evidence: Sequence[str],
    advice: str,
    is_grave: bool = False,
) -> Finding:
    severity = Severity.WARNING if is_grave else Severity.NOTICE
    return Finding(cause, severity, message, tuple(evidence), advice, (hook,), subject=hook)


def _unmoved(job: JobHistory, facts: Facts) -> Finding | None:
    """Two runners that move the same event at once make WordPress report an error now and then."""
    errors = [error for error in job.errors if facts.now - error.time < DAY]
    if len(errors) < PERSISTENT or errors[-1].code == "invalid_schedule" or not job.events:
        return None
    return _remark(
        "scheduling-error" if facts.record else "reschedule-errors",
        job.hook,
        f"WordPress could not reschedule {facts.job(job.hook)} {len(errors):,} times in a day",
        [errors[-1].line(facts.since(errors[-1].time))],
        "Two cron runs may overlap, and the job then runs twice. Let only one thing start cron: "
        "with a system cron, set DISABLE_WP_CRON.",
    )


def _overlapping(series: Series, facts: Facts) -> Finding | None:
    def seconds(run: Run) -> float:
        return facts.now - run.started if run.result is RunResult.RUNNING else run.seconds or 0

    # Someone who runs a job by hand while cron does knows of it.
    runs = [run for run in series.runs if run.id and run.trigger != Trigger.CRONLOUPE]
    pairs = [
        (first, second)
        for first, second in pairwise(runs if series.event else ())
        if second.started < first.started + seconds(first) and facts.now - second.started < DAY
    ]
    if not pairs:
        return None
    first, second = pairs[-1]
    message = f"{facts.job(first.hook, first.plugin)} runs twice at once"
    if host := first.details.waiting_for or second.details.waiting_for:
        message += f", because it waits for {short(host)}"
    return _remark(
        "overlapping-job",
        first.hook,
        message,
        [f"It began again {duration(second.started - first.started)} into the run before."],
        f"The cron lock lasts {duration(facts.lock_timeout)}, and WP-CLI may ignore it. Raise "
        "WP_CRON_LOCK_TIMEOUT, put flock around the system cron, or choose a longer interval.",
        # A job with a lock of its own finds that taken, and returns at once.
        is_grave=any(seconds(b) > max(seconds(a) / 4, 2) for a, b in pairs),
    )


def _slower(series: Series, facts: Facts) -> Finding | None:
    if not (facts.record and series.event):
        return None
    latest = [run for run in series.runs if run.has_succeeded and run.seconds][-3:]
    oldest = facts.record.earliest.get(series.event.family, ())
    before = [run for run in oldest if run.has_succeeded and run not in latest]
    if len(latest) < 3 or len(before) < 3:
        return None
    usual, now = (median(run.seconds or 0 for run in each) for each in (before, latest))
    if now < max(_SLOWER_BY * usual, usual + _SLOWER_BY_SECONDS):
        return None
    who = facts.job(latest[-1].hook, latest[-1].plugin)
    return _remark(
        "slower-job",
        latest[-1].hook,
        f"{who} has grown slower: {seconds_text(now)}, from {seconds_text(usual)}",
        [
            f"{when}: " + ", ".join(f"{name.lower()} {value}" for name, value in run.usage) + "."
            for when, run in (("At first", before[0]), ("Now", latest[-1]))
        ],
        "More queries point to data that has grown, and slower requests to another server.",
    )


def _slow(series: Series, facts: Facts) -> Finding | None:
    run = series.runs[-1] if series.runs else None
    if not (run and run.source is RunSource.HERE and (run.seconds or 0) > facts.lock_timeout):
        return None
    return _remark(
        "slow-jobs",
        run.hook,
        f"{facts.job(run.hook)} outlasts the cron lock",
        [f"It took {duration(run.seconds or 0)} when it was run from here."],
        f"After {duration(facts.lock_timeout)} another run may start, so a job can run twice at "
        "once. Raise WP_CRON_LOCK_TIMEOUT, or shorten the job.",
    )
