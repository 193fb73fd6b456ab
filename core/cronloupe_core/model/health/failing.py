"""Whether a job's runs fail, always or now and then."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from cronloupe_core.model.companion.record import LATEST
from cronloupe_core.model.health.job import JobHistory, Judgement, Series
from cronloupe_core.model.health.memory import PERSISTENT
from cronloupe_core.model.health.verdict import Severity, Verdict
from cronloupe_core.model.history.run import UNCLEAR_END, RowKind, Run, RunResult, Trigger

DAY, WEEK = 86400, 7 * 86400
_URL_EVENT = "crontrol_url_cron_job"
_KILLS = (RunResult.NEVER_FINISHED, RunResult.TIMEOUT)
_RESUMED_WITHIN = 3600
# Failures that are fewer runs apart than this are one problem.
_APART = 10
# The companion gets both patterns, and judges by them whether to send an alert.
CHECKS_LINKS = re.compile(
    r"(?i)^(?=.*link)(?=.*(?:check|scan|broken|dead|valid|verif|crawl))"
    r"|^blc_|^do_pings$|^wp_https_detection$"
)
# Plugins schedule such events beside a long task, to carry on after a kill.
RESUMES = re.compile(r"(?i)resum|restart|continu|watchdog")
_MANY_HOSTS = 4


def failing(
    job: JobHistory, series: Series, resumptions: Sequence[float], now: float
) -> Judgement | None:
    """`resumptions` are the times of the one-offs with which its plugin carries on after a kill."""
    if all(run.has_succeeded for run in series.runs):
        return None
    runs = _deciding(job, series, resumptions)
    failed = [index for index, run in enumerate(runs) if _is_failure(run, job, runs)]
    if not failed:
        return None
    # Only the latest failures that lie close together belong to this problem.
    while apart := [b for a, b in pairwise(failed) if b - a > _APART]:
        failed = failed[failed.index(apart[-1]) :]
    last, passes = runs[failed[-1]], len(runs) - 1 - failed[-1]
    gaps = [b - a - 1 for a, b in pairwise(failed)]
    streak = 0 if passes else 1 + next((n for n, gap in enumerate(gaps[::-1]) if gap), len(gaps))
    needed, age = 1 if job.is_expected else _needed(last, series), now - last.started
    is_mended = job.code_changed > last.started
    is_intermittent = any(gaps) and len(failed) >= max(2, 2 * needed - 1) and age < 2 * WEEK
    if passes and (not is_intermittent or is_mended or passes > min(2 * max(gaps) + 2, _APART - 1)):
        return None
    # No later run may come to show that a one-off works again.
    if not series.recurs and age > (WEEK if len(failed) >= PERSISTENT or job.is_paused else DAY):
        return None
    if streak < needed and not is_intermittent:
        return None
    is_grave = streak >= PERSISTENT and series.recurs and not is_mended
    severity = Severity.CRITICAL if is_grave else Severity.WARNING
    if is_mended and (passed_by_hand(series.runs, last) or not (series.recurs or job.events)):
        severity = Severity.NOTICE
    shown = [runs[index] for index in failed]
    if all(UNCLEAR_END in run.note for run in shown):
        severity = Severity.NOTICE  # Some jobs call exit after good work.
    return Judgement(Verdict.FAILING, severity, shown[0].started, shown, series.event)


def passed_by_hand(runs: Sequence[Run], failure: Run) -> Run | None:
    passes = (run for run in reversed(runs) if run.started > failure.started and run.has_succeeded)
    return next((run for run in passes if run.trigger == Trigger.CRONLOUPE), None)


def _deciding(job: JobHistory, series: Series, resumptions: Sequence[float]) -> list[Run]:
    """A pass by hand counts only if PHP ran as it did for the failure, with the same limits."""
    runs: list[Run] = []
    failure = None
    for run in series.runs:
        if run.result.is_open or run.result is RunResult.UNKNOWN:
            continue
        ended = run.started + (run.seconds or 0)
        # The record keeps only the latest resumptions, so an older kill gets the benefit of doubt.
        within = WEEK if len(resumptions) >= LATEST else _RESUMED_WITHIN
        if run.result in _KILLS and any(0 < time - ended < within for time in resumptions):
            continue
        if not run.has_succeeded:
            # A failure by hand does not change the way in which the job normally runs.
            failure = failure if failure and run.trigger == Trigger.CRONLOUPE else run
        elif run.trigger == Trigger.CRONLOUPE and failure and not _is_alike(run, failure):
            continue
        else:
            failure = None
        runs.append(run)
    # A job that is killed once, and has scheduled itself again, carries on where it stopped.
    is_first_kill = runs and runs[-1].result in _KILLS and not (runs[1:] and runs[-2].has_failed)
    if is_first_kill and any(
        not event.schedule and 0 < event.time - runs[-1].started < _RESUMED_WITHIN
        for event in job.events
    ):
        runs.pop()
    return runs


def _is_alike(one: Run, other: Run) -> bool:
    ways = {(r.details.sapi, r.details.memory_limit, r.details.time_limit) for r in (one, other)}
    return other.trigger == Trigger.CRONLOUPE or (len(ways) == 1 and bool(one.details.sapi))


def _is_failure(run: Run, job: JobHistory, runs: Sequence[Run]) -> bool:
    if run.has_failed or not run.details.all_requests_failed:
        return run.has_failed
    if checks_links(job.hook, runs):
        return False
    hosts = Counter(h for each in runs if each.details.all_requests_failed for h in each.hosts)
    return job.is_expected or _is_refused(run) or any(hosts[host] > 1 for host in run.hosts)


def checks_links(hook: str, runs: Sequence[Run]) -> bool:
    """A job that visits addresses from the site's content finds dead ones as part of its work."""
    requests = [request for run in runs for request in run.details.outside_requests]
    # A name alone does not excuse a refused login, as in "shortlink_validate_license".
    return hook != _URL_EVENT and (
        (bool(CHECKS_LINKS.search(hook)) and not any(map(_is_refused, runs)))
        or len({request.host for request in requests}) >= _MANY_HOSTS
        or any(request.method == "HEAD" for request in requests)
    )


def _is_refused(run: Run) -> bool:
    """Such an answer does not pass by itself, as a timeout or a server's error may."""
    statuses = {request.status for request in run.details.outside_requests}
    return 401 in statuses or (run.hook == _URL_EVENT and bool(statuses & {403, 404, 405, 410}))


def _needed(failure: Run, series: Series) -> int:
    """How many failures in a row make a problem. Every shop has a few failed actions."""
    if failure.kind == RowKind.ACTION and not series.recurs:
        return PERSISTENT
    return 1 if failure.has_failed or _is_refused(failure) else 2
