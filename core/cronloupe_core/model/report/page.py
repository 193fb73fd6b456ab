"""The report as one HTML file, which loads nothing and runs nothing."""

import html
import math
from collections.abc import Iterator, Sequence
from importlib import resources

from cronloupe_core.base.text import count, date_text, duration, printable
from cronloupe_core.model.companion.runs import seconds_text
from cronloupe_core.model.cron.masking import masked_text
from cronloupe_core.model.report.period import SitePeriod

_MOST_ROWS = 100
_MOST_CHARS = 600
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_UNKNOWN = "–"

Cell = str | int


def report_page(title: str, sites: Sequence[SitePeriod]) -> str:
    since, until = min(site.since for site in sites), max(site.until for site in sites)
    style = (resources.files("cronloupe_resources") / "report.css").read_text("utf-8")
    heading = f"Cron report: {title}"
    parts = [
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"{_tag('title', heading)}<style>\n{style}</style></head><body>",
        _tag("h1", heading),
        _tag("p", f"{date_text(since)[:16]} to {date_text(until)[:16]} UTC", "muted"),
        _table(
            ("Site", "Now", "Period seen", "Runs", "Failed", "Late", "Fixed or changed"),
            [*map(_overview_row, sites)],
            most=len(sites),
        ),
        *("\n".join(("<section>", *_site(site), "</section>")) for site in sites),
        "</body></html>\n",
    ]
    return "\n".join(parts)


def _overview_row(site: SitePeriod) -> Sequence[Cell]:
    if site.problem:
        return (site.name, "Could not be read", *[_UNKNOWN] * 5)
    jobs, queue = site.jobs, site.queue
    runs = sum(job.runs for job in jobs) + (queue.complete + queue.failed if queue else 0)
    failed = sum(job.failures for job in jobs) + (queue.failed if queue else 0)
    late = sum(job.late for job in jobs) + len(site.overdue)
    fixed = len(site.changes) + sum(job.has_recovered for job in jobs)
    # Where nothing was seen, there is no telling that nothing happened.
    figures = (
        runs if runs or site.seen else _UNKNOWN,
        failed if failed or site.is_recorded else _UNKNOWN,
        late if late or site.seen else _UNKNOWN,
    )
    return (site.name, site.health.headline, _share(site), *figures, fixed)


def _site(site: SitePeriod) -> Iterator[str]:
    def when(time: float) -> str:
        return date_text(time, site.zone)[:16]

    yield _tag("h2", site.name)
    if site.problem:
        yield _tag("p", f"The site could not be read, so nothing is known. {site.problem}", "bad")
        return
    jobs, queue = site.jobs, site.queue
    yield _tag("p", f"{site.url} · Times are in {site.zone}", "muted")

    yield _tag("h3", "How much was seen")
    how = (
        "The companion records every run of an event, and how it ended."
        if site.is_recorded
        else "With no record from the companion, runs are seen only while Cronloupe watches, and"
        " not how they ended."
    )
    yield _tag("p", f"{_share(site)} of the period was seen. {how}")
    gaps = [(when(start), when(end), duration(end - start)) for start, end in site.unseen]
    yield _table(("Not seen from", "Until", "For"), gaps, most=5)

    yield _tag("h3", "What failed")
    failed = sorted((job for job in jobs if job.failures), key=lambda job: -job.failures)
    yield _table(
        ("Job", "Failed", "Of runs", "Last failure", "Error"),
        [(j.hook, j.failures, j.runs, when(j.last_failure), j.error) for j in failed],
        "No event failed in what was seen." if site.is_recorded else "Not known for events.",
    )
    yield _table(("Queued action", "Failed", "Last error"), queue.failing_hooks if queue else ())
    yield _table(("Noticed", "Vanished"), [(when(r.time), r.summary) for r in site.vanished])

    yield _tag("h3", "What was late")
    late = sorted((job for job in jobs if job.late), key=lambda job: -job.worst_delay)
    limit = duration(site.late_after)
    yield _table(
        ("Job", f"Over {limit} late", "Of runs", "Worst delay"),
        [(job.hook, job.late, job.runs, duration(job.worst_delay)) for job in late],
        f"No run that was seen began over {limit} late.",
    )
    waiting = [(e.hook, when(e.time), duration(site.until - e.time)) for e in site.overdue]
    yield _table(("Still waiting", "Was due", "Overdue by"), waiting, most=20)

    yield _tag("h3", "What was fixed or changed")
    fixes = [(record.time, record.summary) for record in site.changes]
    fixes += [(j.last_success, f"{j.hook} ran well again") for j in jobs if j.has_recovered]
    yield _table(
        ("When", "What"),
        [(when(time), what) for time, what in sorted(fixes)],
        "Nothing was changed from this computer.",
    )

    yield _tag("h3", "What is open now")
    yield _table(
        ("Severity", "Finding"),
        [(finding.severity.word.capitalize(), finding.message) for finding in site.health.findings],
        "The checks found nothing.",
    )
    yield from (_tag("p", f"Not checked: {each}", "muted") for each in site.health.unchecked)

    yield _tag("h3", "What ran")
    yield _table(
        ("Job", "Plugin", "Runs", "Failed", "Ending not seen", "Longest"),
        [(j.hook, j.plugin, j.runs, j.failures, j.unknown, _seconds(j.longest)) for j in jobs],
        "No run of an event was seen.",
    )
    if queue:
        yield _tag(
            "p",
            f"The queue completed {count(queue.complete, 'action')} in the period; {queue.failed:,}"
            f" failed, and {queue.past_due:,} are past due now. Purged actions are not counted.",
        )


def _seconds(seconds: float | None) -> str:
    return _UNKNOWN if seconds is None else seconds_text(seconds)


def _share(site: SitePeriod) -> str:
    """Rounded down: 100% is said only of a period with no gap."""
    percent = math.floor(100 * site.share_seen) if site.unseen or not site.seen else 100
    return "Under 1%" if site.seen and not percent else f"{percent}%"


def _table(
    titles: Sequence[str], rows: Sequence[Sequence[Cell]], empty: str = "", most: int = _MOST_ROWS
) -> str:
    if not rows:
        return _tag("p", empty, "muted") if empty else ""
    kinds = [
        "number" if any(isinstance(row[at], int) for row in rows) else "short" * is_short
        for at in range(len(titles))
        for is_short in [all(len(str(row[at])) <= (20 if at else 36) for row in rows)]
    ]

    def line(name: str, cells: Sequence[Cell]) -> str:
        texts = (f"{cell:,}" if isinstance(cell, int) else cell for cell in cells)
        return f"<tr>{''.join(_tag(name, *pair) for pair in zip(texts, kinds, strict=True))}</tr>"

    body = "\n".join(line("td", row) for row in rows[:most])
    rest = _tag("p", f"And {len(rows) - most:,} more.", "muted") if len(rows) > most else ""
    return f"<table><thead>{line('th', titles)}</thead><tbody>\n{body}\n</tbody></table>{rest}"


def _tag(name: str, text: str, kind: str = "") -> str:
    """The only way by which text reaches the page."""
    safe = printable(masked_text(text))
    safe = html.escape(safe if len(safe) <= _MOST_CHARS else f"{safe[:_MOST_CHARS]}…")
    return f'<{name} class="{kind}">{safe}</{name}>' if kind else f"<{name}>{safe}</{name}>"
