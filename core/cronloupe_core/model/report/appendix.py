"""The technical detail of a report, as tables. The template leaves out those without rows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cronloupe_core.base.durations import seconds_text
from cronloupe_core.base.text import date_text, duration
from cronloupe_core.model.report.period import JobPeriod, SitePeriod

_Cells = Sequence[str | int]
NUMBER_COLUMNS = ("Runs", "Failed", "Late", "Longest", "Waiting")


class AppendixTable(NamedTuple):
    heading: str
    titles: Sequence[str]
    rows: Sequence[_Cells]


def appendix(site: SitePeriod) -> Iterator[AppendixTable]:
    def when(time: float) -> str:
        return date_text(time, site.zone)[:16]

    jobs, health = site.jobs, site.health
    findings = [(f.severity.word.capitalize(), f.message) for f in health.findings]
    findings += [("Ignored", finding.message) for finding in health.ignored]
    findings += [("Not checked", text) for text in health.unchecked]
    findings += [("Could not be read", site.problem)] * bool(site.problem)
    yield AppendixTable("Checks at the time of this report", ("Result", "Detail"), findings)
    errors = [(job.hook, job.error) for job in jobs if job.error]
    yield AppendixTable("Last error of each job", ("Hook", "Error"), errors)
    waiting = [(job.hook, when(job.waiting[1]), job.waiting[0]) for job in jobs if job.waiting[0]]
    yield AppendixTable("Still waiting", ("Hook", "Due since", "Waiting"), waiting)
    changes = [(when(entry.time), entry.summary) for entry in reversed(site.changes)]
    yield AppendixTable("Changes that were made", ("When", "Change"), changes)
    vanished = [(when(entry.time), entry.summary) for entry in reversed(site.vanished)]
    yield AppendixTable("Events that vanished", ("Noticed", "Events"), vanished)
    titles = ("Hook", "Plugin", *NUMBER_COLUMNS[:4])
    yield AppendixTable("What ran", titles, [_totals(job) for job in jobs if job.days])
    gaps = [(when(a), when(b), duration(b - a)) for a, b in site.unseen if not site.problem]
    yield AppendixTable("Times without a record", ("From", "Until", "Length"), gaps)


def _totals(job: JobPeriod) -> _Cells:
    total = job.total
    failed = "unknown" if job.unknown and not total.failures else total.failures
    longest = seconds_text(total.longest) if total.longest else ""
    return job.hook, job.plugin, total.runs, failed, job.late, longest
