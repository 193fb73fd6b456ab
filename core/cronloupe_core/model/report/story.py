"""What a report tells a client: a verdict, each problem in a sentence, and each job's days."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, tzinfo
from itertools import groupby
from typing import Literal, NamedTuple

from cronloupe_core.base.text import count, duration
from cronloupe_core.model.health.finding import Finding
from cronloupe_core.model.health.verdict import Verdict
from cronloupe_core.model.history.days import DAY, JobDay
from cronloupe_core.model.history.run import RowKind
from cronloupe_core.model.report.names import day_name, plain_name
from cronloupe_core.model.report.period import JobPeriod, SitePeriod

# A job with more spells of failure than this is told of once, as failing now and then.
_MOST_SPELLS = 3
_MOST_LATE_JOBS = 5
_OPEN_PROBLEMS = {
    Verdict.NOT_RUNNING: "has not been running",
    Verdict.FAILING: "has been failing",
    Verdict.STOPPED: "has stopped",
    Verdict.TOO_OFTEN: "has been running too often",
    Verdict.DOES_NOTHING: "has been doing nothing",
    Verdict.PAUSED: "has been paused",
}
_STALE = "An interrupted job has left a lock behind, which may hold up other work"
DayState = Literal["succeeded", "recovered", "late", "failed", "missed", "idle", "unknown"]


class Incident(NamedTuple):
    time: float
    text: str
    plugin: str = ""
    # "past" claims no more than that it happened.
    state: Literal["open", "fixed", "past"] = "past"


def verdict(site: SitePeriod, found: Sequence[Incident]) -> tuple[str, str]:
    """Returns one sentence and its tone. It calls the site well only on the evidence of runs."""
    if site.problem:
        return "The site could not be read, so nothing is known of this period.", "unknown"
    states = Counter(incident.state for incident in found)
    if number := states["open"]:
        return f"{count(number, 'problem')} {'needs' if number == 1 else 'need'} attention.", "bad"
    if site.health.is_held:
        return "Scheduled jobs are switched off on this site at the moment.", "unknown"
    happened = f"{count(len(found), 'problem')} came up in this period"
    if found and states["fixed"] == len(found):
        return f"{happened}, and {'it was' if len(found) == 1 else 'all were'} fixed.", "good"
    if found:
        return f"{happened}, but the checks find nothing wrong now.", "fair"
    if not site.is_recorded:
        return "No problem was found, but the site does not record how its jobs end.", "unknown"
    if not any(job.days for job in site.jobs):
        return "No job was recorded in this period.", "unknown"
    if site.percent_seen < 100:
        part = f"the {part_seen(site)} of this period that was recorded"
        return f"No job failed or ran late in {part}.", "good"
    return "No job failed or ran late in this period.", "good"


def part_seen(site: SitePeriod) -> str:
    return "under 1%" if site.seen and not site.percent_seen else f"{site.percent_seen}%"


def incidents(site: SitePeriod) -> list[Incident]:
    """Returns the open ones first, and then the others by date."""
    problems = {finding.subject: finding for finding in reversed(site.health.problems)}
    found, told = [*_lateness(site)], set()
    for job in site.jobs:
        problem = problems.get(job.hook)
        is_failing = problem is not None and problem.verdict is Verdict.FAILING
        own = [*_failures(job, site.zone, is_open=is_failing)]
        told |= {problem.identity for each in own if problem and each.state == "open"}
        found += own + ([] if problem else [*_misses(job, site)])
    plugins = {job.hook: job.plugin for job in site.jobs}
    rest = (finding for finding in site.health.problems if finding.identity not in told)
    found += [_open_problem(finding, site, plugins.get(finding.subject)) for finding in rest]
    return sorted(found, key=lambda incident: (incident.state != "open", incident.time))


def daily_states(job: JobPeriod, site: SitePeriod) -> list[tuple[int, DayState]]:
    """Returns how an expected job fared on each day of the period."""
    if not (rule := job.expectation):
        return []
    days, states = {day.day: day for day in job.days}, []
    # Only a job's latest success is kept. If that is in the period, the one before is not known.
    has_success = any(day.last_success for day in job.days)
    last_success = site.since if has_success else rule.last_success or 0
    recorded_since = site.seen[0][0] if site.seen and site.seen[0][0] > site.since else 0
    for start in range(int(site.since), int(site.until) + 1, DAY):
        day, end = days.get(start), min(start + DAY, site.until)
        last_success = max(last_success, day.last_success if day else 0)
        state: DayState
        if day and day.failures:
            state = "recovered" if _ended_well(day) else "failed"
        elif max(last_success, rule.since, recorded_since) + rule.every + rule.grace < end:
            state = "missed"
        elif day and day.last_success:
            state = "late" if day.late else "succeeded"
        else:
            is_seen = not day and any(a <= start and end <= b for a, b in site.seen)
            state = "idle" if is_seen else "unknown"
        states.append((start, state))
    return states


def _ended_well(day: JobDay) -> bool:
    return day.last_success >= day.last_run > 0


def _failures(job: JobPeriod, zone: tzinfo, is_open: bool) -> Iterator[Incident]:
    """A spell of failures ends with a day that ends well, unless the next day brings more."""
    spells: list[list[JobDay]] = []
    for day in job.days:
        last = spells[-1][-1] if spells else None
        if last and (not _ended_well(last) or (day.failures and day.day - last.day <= DAY)):
            spells[-1].append(day)
        elif day.failures:
            spells.append([day])
    if len(spells) > _MOST_SPELLS:
        spells = [[day for day in job.days if spells[0][0].day <= day.day <= spells[-1][-1].day]]
    for spell in spells:
        is_last = spell is spells[-1]
        yield _spell(job, spell, zone, is_open and is_last, job.abandoned * is_last)


def _spell(
    job: JobPeriod, days: Sequence[JobDay], zone: tzinfo, is_open: bool, abandoned: int
) -> Incident:
    number, bad_days = sum(day.failures for day in days), [d.day for d in days if d.failures]
    runs = [run for run in job.runs if days[0].day <= run.started < days[-1].day + DAY]
    failed = [run.started for run in runs if not (run.has_succeeded or run.result.is_open)]
    # Runs are pruned on the site. Without all of them, only the days in UTC are known.
    is_exact = len(failed) == number and len(runs) >= sum(day.runs for day in days)
    first, last = (failed[0], failed[-1]) if is_exact else (bad_days[0], bad_days[-1])
    when = _when(first, last, zone if is_exact else UTC)
    text = f"{plain_name(job.hook)} failed {_times(number)}{when}"
    if is_open:
        return Incident(first, f"{text}, and is not fixed yet.", job.plugin, "open")
    if abandoned:
        verb = "has" if abandoned == 1 else "have"
        which = "It has" if number == 1 else f"{abandoned:,} of these {verb}"
        return Incident(first, f"{text}. {which} not been run again.", job.plugin)
    if not _ended_well(days[-1]):
        return Incident(first, f"{text}, and was not seen to succeed since.", job.plugin)
    # A failed action is mended by its own retry, and any other run by the next success.
    ids = {run.id for run in runs if run.has_failed and run.id}
    successes = [run for run in runs if run.started >= last and run.has_succeeded]
    if is_exact and (mended := [run for run in successes if run.id in ids][-1:] or successes[:1]):
        how = f"in {_span(mended[0].started + (mended[0].seconds or 0) - first)}"
    else:
        how = "the same day" if days[-1].day == bad_days[0] else f"on {day_name(days[-1].day, UTC)}"
    return Incident(first, f"{text}, fixed {how}.", job.plugin, "fixed")


def _misses(job: JobPeriod, site: SitePeriod) -> Iterator[Incident]:
    for state, group in groupby(daily_states(job, site), key=lambda pair: pair[1]):
        if state == "missed":
            days = [day for day, _ in group]
            text = f"{plain_name(job.hook)} missed its deadline {_when(days[0], days[-1], UTC)}"
            if later := next((d for d in job.days if d.day > days[-1] and d.last_success), None):
                again = f"{text}, and ran again on {day_name(later.day, UTC)}."
                yield Incident(days[0], again, job.plugin, "fixed")
            else:
                yield Incident(days[0], f"{text}, and has not succeeded since.", job.plugin, "open")


def _lateness(site: SitePeriod) -> Iterator[Incident]:
    """When cron stands still, all events are late together, so they share a sentence."""
    late = sorted((job for job in site.jobs if job.total.late), key=lambda job: -job.total.late)
    queued_hooks = {job.hook for job in late if job.days[0].kind == RowKind.ACTION}
    named = [job for job in late if job.expectation or job.hook in queued_hooks][:_MOST_LATE_JOBS]
    others = [job for job in late if job not in named]
    for jobs in filter(None, [*([job] for job in named), others]):
        days = sorted(day.day for job in jobs for day in job.days if day.late)
        number, worst = sum(j.total.late for j in jobs), max(j.total.worst_delay for j in jobs)
        who = plain_name(jobs[0].hook) if len(jobs) == 1 else count(len(jobs), "job")
        times = _times(number) * (number > len(jobs))
        by = f"by {'up to ' * (number > 1)}{_span(worst)}"
        text = f"{who} ran late {times}{_when(days[0], days[-1], UTC)}, {by}."
        yield Incident(days[0], text, jobs[0].plugin if len(jobs) == 1 else "")
    if waiting := [job for job in site.jobs if job.waiting[0]]:
        number, first = sum(j.waiting[0] for j in waiting), min(j.waiting[1] for j in waiting)
        is_one = len(waiting) == 1
        who = f"{plain_name(waiting[0].hook)} has" if is_one else f"{len(waiting):,} jobs have"
        text = (
            f"{who} {count(number, 'run')} waiting, overdue by up to {_span(site.until - first)}."
        )
        yield Incident(first, text, waiting[0].plugin if is_one else "")


def _open_problem(finding: Finding, site: SitePeriod, plugin: str | None) -> Incident:
    """`plugin` is None where the subject is not a job."""
    since = finding.since or site.until
    day = day_name(since, site.zone)
    if plugin is not None and (what := _OPEN_PROBLEMS.get(finding.verdict)):
        return Incident(since, f"{plain_name(finding.subject)} {what} since {day}.", plugin, "open")
    text = _STALE if finding.verdict is Verdict.STALE else finding.message.rstrip(".")
    for hook in sorted(finding.hooks[:10], key=len, reverse=True):
        text = text.replace(hook, plain_name(hook)) if "_" in hook else text
    return Incident(since, f"{text} (since {day}).", plugin or "", "open")


def _times(number: int) -> str:
    return {1: "", 2: "twice "}.get(number, f"{number:,} times ")


def _when(first: float, last: float, zone: tzinfo) -> str:
    start, end = day_name(first, zone), day_name(last, zone)
    return f"on {start}" if last - first < DAY and start == end else f"between {start} and {end}"


def _span(seconds: float) -> str:
    """Rounds to what a reader cares about: minutes, then hours."""
    step = 60 if seconds < 3 * 3600 else 3600
    return duration(round(seconds / step) * step) if seconds >= 60 else "under a minute"
