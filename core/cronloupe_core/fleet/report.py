"""Gathers what a report says of each site, and saves the pages."""

from __future__ import annotations

import re
import time
from base64 import b64encode
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.text import date_text, printable
from cronloupe_core.base.together import together
from cronloupe_core.model.companion.expectations import expectations_of
from cronloupe_core.model.health.failing import checks_links
from cronloupe_core.model.history.days import LATE_SECONDS, summarised
from cronloupe_core.model.history.entries import HistoryKind
from cronloupe_core.model.history.observation import Span, merged
from cronloupe_core.model.history.run import Run, RunSource
from cronloupe_core.model.queue.history import action_run
from cronloupe_core.model.report.page import report_page
from cronloupe_core.model.report.period import (
    JobPeriod,
    Letterhead,
    SitePeriod,
    Waiting,
    days_by_hook,
    lasting_changes,
)
from cronloupe_core.model.snapshot import Snapshot
from cronloupe_core.store.files import save_file

if TYPE_CHECKING:
    from cronloupe_core.site import Site

_MOST_FAILING_JOBS = 50  # Whose runs and last error are looked up.
_LOGO_TYPES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".webp": "webp", ".svg": "svg+xml"}
_MOST_LOGO_BYTES = 1_000_000


def site_period(site: Site, since: float) -> SitePeriod:
    snapshot = site.snapshot()
    health, history, until = site.check(snapshot), site.run_history(), snapshot.taken
    recorded, queue = together(lambda: history.days(since), lambda: history.queue_period(since))
    local = [entry for entry in history.local_entries() if entry.time >= since]
    seen = [entry.run for entry in reversed(local) if entry.run]
    days = days_by_hook(recorded, summarised(queue.runs), summarised(seen))
    runs: dict[str, list[Run]] = defaultdict(list)
    for run in (*seen, *queue.runs):
        runs[run.hook].append(run)
    waiting = {**_overdue_events(snapshot), **({} if snapshot.is_silenced else queue.waiting)}
    expected = expectations_of(snapshot)
    troubled = {each.subject for each in health.problems if each.subject in each.hooks}
    owners = site.owners(hooks := {*days, *waiting, *expected, *troubled})
    plugins = {day.hook: day.plugin for day in sorted(recorded, key=lambda day: day.day)}
    jobs = [
        JobPeriod(
            hook,
            plugins.get(hook) or getattr(owners.of(hook), "name", ""),
            days.get(hook, ()),
            runs[hook],
            unknown=sum(run.source is RunSource.OBSERVED for run in runs[hook]),
            waiting=waiting.get(hook, (0, 0)),
            abandoned=queue.abandoned.get(hook, 0),
            expectation=expected.get(hook),
        )
        for hook in hooks
    ]
    jobs.sort(key=lambda job: (-job.total.failures - job.total.request_failures, job.hook))
    failing = [j for j in jobs[:_MOST_FAILING_JOBS] if j.total.failures or j.total.request_failures]
    jobs[: len(failing)] = together(*(partial(_with_failures, site, job) for job in failing))
    spans = _recorded_spans(site, snapshot)
    return SitePeriod(
        site.profile.name,
        since,
        until,
        snapshot.url,
        snapshot.zone,
        seen=merged(spans or site.history().watched(), since, until),
        is_recorded=bool(spans),
        is_cut=queue.is_cut,
        jobs=sorted(jobs, key=lambda job: (-job.total.runs, job.hook)),
        changes=lasting_changes(local),
        vanished=[entry for entry in local if entry.kind is HistoryKind.VANISHED],
        health=health,
    )


def unread_period(name: str, since: float, error: Exception) -> SitePeriod:
    return SitePeriod(name, since, time.time(), problem=str(error))


def read_logo(path: Path) -> str:
    """Returns the picture as a data: URL, so that the report stays one file."""
    name = printable(str(path))
    if not (kind := _LOGO_TYPES.get(path.suffix.lower())):
        raise InvalidInput(f"The logo must be a PNG, JPEG, WebP or SVG file, not {name}.")
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_LOGO_BYTES + 1)
    except OSError as error:
        raise InvalidInput(f"Cannot read the logo {name}: {error.strerror}.") from error
    if not 0 < len(data) <= _MOST_LOGO_BYTES:
        raise InvalidInput(f"The logo {name} is empty or over 1 MB. Choose a smaller picture.")
    return f"data:image/{kind};base64,{b64encode(data).decode()}"


def file_stem(title: str, made_at: float) -> str:
    """Returns a name that is safe on every system, such as "harbour-coffee-2027-01-04"."""
    words = "-".join(re.findall(r"[^\W_]+", title.casefold()))[:50] or "report"
    return f"{words}-{date_text(made_at)[:10]}"


def save_report(path: Path, title: str, sites: Sequence[SitePeriod], head: Letterhead) -> None:
    save_file(path, report_page(title, sites, head).encode("utf-8", "replace"))


def save_reports(folder: Path, sites: Sequence[SitePeriod], head: Letterhead) -> list[Path]:
    """Saves one file for each site, named after the site and the day."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InvalidInput(f"Cannot write {printable(str(folder))}: {error.strerror}.") from error
    paths: dict[Path, SitePeriod] = {}
    for site in sites:
        stem, numbers = file_stem(site.name, site.until), range(2, len(sites) + 1)
        choices = (folder / f"{each}.html" for each in (stem, *(f"{stem}-{n}" for n in numbers)))
        paths[next(path for path in choices if path not in paths)] = site
    for path, site in paths.items():
        save_report(path, site.name, [site], head)
    return list(paths)


def _recorded_spans(site: Site, snapshot: Snapshot) -> list[Span]:
    """A companion that is still at work covers the time since the last start of cron too."""
    spans, companion = site.run_history().recorded_spans(), snapshot.companion
    if spans and companion and not companion.is_silent(snapshot.events, snapshot.taken):
        spans.append((spans[-1][1], snapshot.taken))
    return spans


def _overdue_events(snapshot: Snapshot) -> dict[str, Waiting]:
    events = () if snapshot.is_silenced else snapshot.events
    late = [
        e for e in events if e.is_dated and not e.problem and e.time < snapshot.taken - LATE_SECONDS
    ]
    first = {event.hook: event.time for event in sorted(late, key=lambda event: -event.time)}
    return {hook: (n, first[hook]) for hook, n in Counter(event.hook for event in late).items()}


def _with_failures(site: Site, job: JobPeriod) -> JobPeriod:
    """Adds the runs that tell when and why a job failed."""
    recorded = site.run_history().recorded_runs(job.hook)
    days = job.days
    if not checks_links(job.hook, recorded):
        days = [day._replace(failures=day.failures + day.request_failures) for day in days]
    error = next((run.failure for run in reversed([*job.runs, *recorded]) if run.failure), "")
    queued = [run.id for run in job.runs if run.has_failed and run.id][-1:]
    if queued and not any(run.failure for run in recorded):
        queue = site.queue()
        for action in queue.by_id(queued).values():
            error = (
                action_run(action, [line.message for line in queue.log(action.id)]).error or error
            )
    return replace(job, days=days, runs=max(job.runs, recorded, key=len), error=error)
