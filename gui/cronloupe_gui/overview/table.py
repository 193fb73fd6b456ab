"""The Overview's rows and columns."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from cronloupe_core.base.text import byte_size, duration, printable
from cronloupe_core.model.companion.expectations import Expectation
from cronloupe_core.model.cron.status import Status
from cronloupe_core.model.history.run import Run
from cronloupe_core.model.queue.vitals import QueueVitals, figure
from cronloupe_core.model.summary import Summary
from cronloupe_gui.kit.clock import brief
from cronloupe_gui.kit.columns import Column, Filter, TableSpec
from cronloupe_gui.kit.pill import Pill
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.shell.badge import health_badge
from cronloupe_gui.shell.expected_words import success_cell, success_text
from cronloupe_gui.shell.run_words import last_run_cell, last_run_text
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import name_order, short_name, site_state

_URGENCY = {Tone.BAD: 0, Tone.WARNING: 1, Tone.MUTED: 2, Tone.INFO: 3}
_UNKNOWN = "?"


@dataclass(frozen=True)
class SiteLine:
    """Copied from the session, so that workers can sort it and a change makes it unequal."""

    session: Session
    name: str
    state: Pill
    summary: Summary | None
    error: Exception | None
    queue: QueueVitals | None
    problems: tuple[str, ...]  # The worst first.
    pace: int  # Seconds between its refreshes, at most.

    @classmethod
    def of(cls, session: Session, pace: int) -> SiteLine:
        summary = session.reading.summary if session.reading else None
        queue = session.report.queue if session.report else None
        found = session.report.problems if session.report else []
        problems = (str(session.error),) if session.error else tuple(f.message for f in found)
        state = site_state(session)
        if session.report and found and state == health_badge(session.report):
            state = Pill(found[0].severity.name.capitalize(), state.tone)
        return cls(session, _name(session), state, summary, session.error, queue, problems, pace)

    @property
    def is_stale(self) -> bool:
        return bool(self.summary and (self.error or self.summary.is_old(time.time() - self.pace)))


def _name(session: Session) -> str:
    """A whole address would be cut off before the part that tells the sites apart."""
    if session.network and session.blog and session.blog.path.strip("/"):
        return f"{session.network.name} {short_name(session)}"
    return session.name


def _figure(text: Callable[[Summary], str]) -> Callable[[SiteLine], str]:
    """A stale figure is in brackets, and the row's last column says so."""

    def cell(line: SiteLine) -> str:
        shown = text(line.summary) if line.summary else ""
        return f"({shown})" if shown and line.is_stale else shown

    return cell


def _number_column(
    title: str, text: Callable[[Summary], str], width: int, number: Callable[[Summary], int | None]
) -> Column[SiteLine]:
    def in_full(line: SiteLine) -> str:
        # A spreadsheet would read a number in brackets as negative.
        return text(line.summary) + " (stale)" * line.is_stale if line.summary else ""

    return Column(title, _figure(text), width, _by(number), in_full, right=True)


def _worst(line: SiteLine) -> str:
    more = len(line.problems) - 1
    return "".join(line.problems[:1]) + f"  (+{more} more)" * (more > 0)


def _by(number: Callable[[Summary], float | None]) -> Callable[[SiteLine], Any]:
    return lambda line: -1 if not line.summary or (n := number(line.summary)) is None else n


def _events(summary: Summary) -> str:
    return _UNKNOWN if summary.events is None else f"{summary.events:,}"


def _overdue(summary: Summary) -> str:
    if not summary.most_overdue:
        return _UNKNOWN if summary.events is None else ""
    return f"{brief(duration(summary.overdue_seconds))}  ·  {printable(summary.most_overdue.hook)}"


def _stale_locks(summary: Summary) -> str:
    if summary.sees_all_locks:
        return f"{summary.stale_locks:,}"
    return f"{summary.stale_locks:,}+" if summary.stale_locks else _UNKNOWN


def _backlog(line: SiteLine) -> tuple[int, int]:
    return (line.queue.backlog.late, line.queue.failed_today) if line.queue else (-1, -1)


def _queue(line: SiteLine) -> str:
    if not line.queue:
        return ""
    late, failed = _backlog(line)
    parts = [f"{figure(late)} late"] * (late > 0) + [f"{figure(failed)} failed"] * (failed > 0)
    shown = (", ".join(parts) or "On time") if line.queue.is_readable else _UNKNOWN
    return f"({shown})" if line.is_stale else shown


def _full_queue(line: SiteLine) -> str:
    if not (line.queue and line.queue.is_readable):
        return _queue(line)
    return f"{_queue(line)}. Late is by over an hour, and failures are of the past day."


def _age(line: SiteLine) -> str | Pill:
    if not line.summary:
        return ""
    age = time.time() - line.summary.read_at
    if line.is_stale:
        return Pill("Stale", Tone.WARNING)
    return "just now" if age < 10 else f"{brief(duration(age))} ago"


def _full_age(line: SiteLine) -> str:
    return f"{duration(time.time() - line.summary.read_at)} ago" if line.summary else ""


def _by_name(line: SiteLine) -> str:
    return name_order(line.name)


def _urgency(line: SiteLine) -> tuple[int, str]:
    return _URGENCY.get(line.state.tone, 4), _by_name(line)


def _last_run(line: SiteLine) -> Run | None:
    return line.summary.last_run if line.summary else None


def _full_last_run(line: SiteLine) -> str:
    run = _last_run(line)
    return f"{printable(run.hook)}, {last_run_text(run, line.session.zone)}" if run else ""


LAST_RUN_COLUMN = Column[SiteLine](
    "Last run",
    lambda line: last_run_cell(_last_run(line), line.session.now()),
    128,
    _by(lambda summary: summary.last_run and summary.last_run.started),
    _full_last_run,
    live=True,
)


def _expected(line: SiteLine) -> tuple[Expectation, ...]:
    return line.summary.expected if line.summary else ()


def _last_success(line: SiteLine) -> str | Pill:
    """Shows the job whose deadline is nearest. The tooltip has them all."""
    if line.is_stale and _expected(line):
        return _UNKNOWN
    return success_cell(next(iter(_expected(line)), None), line.session.now())


EXPECTED_COLUMN = Column[SiteLine](
    "Last success",
    _last_success,
    128,
    lambda line: min((each.deadline for each in _expected(line)), default=math.inf),
    lambda line: " ".join(success_text(each, line.session.zone) for each in _expected(line)[:8]),
    live=True,
)
SPEC: TableSpec[SiteLine] = TableSpec(
    "site",
    [
        Column("Site", lambda line: line.name, 150, _by_name, grow=1, leads=True),
        Column("State", lambda line: line.state, 164, _urgency, leads=True),
        Column("Worst problem", _worst, 200, _urgency, grow=6, leads=True),
        _number_column("Events", _events, 72, lambda s: s.events),
        Column(
            "Most overdue",
            _figure(_overdue),
            210,
            _by(lambda s: s.overdue_seconds),
            grow=3,
            gives_way=True,
        ),
        LAST_RUN_COLUMN,
        EXPECTED_COLUMN,
        Column("Queue", _queue, 132, _backlog, _full_queue),
        _number_column("Stale locks", _stale_locks, 90, lambda s: s.stale_locks),
        _number_column("Row size", lambda s: byte_size(s.row_size), 80, lambda s: s.row_size),
        Column("Read", _age, 88, _by(lambda s: s.read_at), _full_age, tone=Tone.MUTED, live=True),
    ],
    key=lambda line: line.session,
    filters=[
        Filter("Need attention", lambda line: line.state.tone in (Tone.BAD, Tone.WARNING)),
        Filter("Cannot be read", lambda line: line.error),
        Filter(
            "Missed events",
            lambda line: line.summary and line.summary.overdue_status is Status.MISSED,
        ),
        Filter("Stale locks", lambda line: line.summary and line.summary.stale_locks),
        Filter("Late or failed actions", lambda line: max(_backlog(line)) > 0),
        Filter("Production", lambda line: line.session.production),
    ],
    sort_by="State",
)

# For a filter: whether it can judge a site, and why it may not.
JUDGED: dict[str, tuple[Callable[[SiteLine], object], str]] = {
    "Need attention": (
        lambda line: (
            line.error or line.session.report or (line.session.blog and line.session.blog.flags)
        ),
        "Their checks have not run yet.",
    ),
    "Missed events": (
        lambda line: line.summary and line.summary.events is not None and not line.error,
        "Their events could not be read.",
    ),
    "Late or failed actions": (
        lambda line: line.session.report and not line.error and _queue(line) != _UNKNOWN,
        "Their queues have not been read.",
    ),
    "Stale locks": (
        lambda line: line.summary and line.summary.sees_all_locks and not line.error,
        "Not all their locks could be read.",
    ),
}
