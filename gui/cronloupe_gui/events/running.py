"""Run Now: what is said beforehand, and the report afterwards."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from cronloupe_core.base.progress import Progress
from cronloupe_core.base.text import byte_size, count, duration
from cronloupe_core.model.cron.arguments import args_summary
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.result import WriteOptions
from cronloupe_core.model.runs import EventRun, RunReport, RunState
from cronloupe_gui.kit.columns import Column, Filter, TableSpec
from cronloupe_gui.kit.dialogs import Dialog, Role
from cronloupe_gui.kit.inspector import Code, Details, Inspector, Part, Prose, Title
from cronloupe_gui.kit.messages import Empty, Note
from cronloupe_gui.kit.pill import Pill
from cronloupe_gui.kit.table import Table
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.kit.widgets import button, column, frame, split
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import sites_named
from cronloupe_gui.shell.table_view import SITE_COLUMN
from cronloupe_gui.shell.write import MOST_LINES, Preview, Task, Write, event_line

if TYPE_CHECKING:
    from cronloupe_core.site import Site

Reports = list[tuple[Session, RunReport]]
_Row = tuple[Session, EventRun]
_MOST_ERRORS = 20
_PILLS = {
    RunState.RAN: Pill("Ran", Tone.GOOD),
    RunState.RUNNING: Pill("Still running", Tone.WARNING, "clock"),
    RunState.QUEUED: Pill("Queued", Tone.INFO, "queue"),
    RunState.FAILED: Pill("Failed", Tone.BAD),
    RunState.NOT_RUN: Pill("Not run", Tone.WARNING),
}


def run_write(
    what: str, events: Mapping[Session, list[Event]], done: Callable[[Reports], object]
) -> Write[RunReport]:
    tasks = [
        Task(session, partial(_run, chosen), partial(_preview, session, chosen))
        for session, chosen in events.items()
    ]
    explanation = "An event that is not yet due keeps its schedule. A run cannot be undone."
    return Write("Run", what, tasks, explanation=explanation, done=done)


def _run(events: list[Event], site: Site, options: WriteOptions, progress: Progress) -> RunReport:
    return site.run(events, False, options, progress)


def _preview(session: Session, events: list[Event], site: Site) -> Preview:
    others = site.plan_run(events).others_due
    lines = [f"Also due: {event_line(session, event)}" for event in others[:MOST_LINES]]
    lines = [f"Run {event_line(session, event)}" for event in events[: MOST_LINES // 2]] + lines
    warning = ""
    if others:
        warning = (
            f"{count(len(others), 'other due event')} will fire too, because wp-cron.php runs all "
            "that is due. To run only your choice, add the site's WordPress folder to its profile."
        )
    elif len(events) > 1:
        warning = f"This fires {count(len(events), 'event')}, one after another."
    return Preview(lines, len(events) + len(others), warning)


def _seconds(run: EventRun) -> str:
    if run.seconds is None:
        return ""
    if run.seconds < 1:
        return f"{run.seconds * 1000:.0f} ms" if run.seconds >= 0.001 else "< 1 ms"
    return f"{run.seconds:.1f} s" if run.seconds < 60 else duration(run.seconds)


def _describe(row: _Row) -> list[Part]:
    run = row[1]
    parts: list[Part] = [Title(run.event.hook, [_PILLS[run.state]])]
    if run.detail and run.detail not in run.errors:
        parts.append(Prose("", run.detail))
    tone = Tone.BAD if run.state is RunState.FAILED else Tone.WARNING
    parts += [Note(error, tone) for error in run.errors[:_MOST_ERRORS]]
    if len(run.errors) > _MOST_ERRORS:
        parts.append(Code("More errors", "\n".join(run.errors[_MOST_ERRORS:])))
    facts = [
        ("Arguments", args_summary(run.event.args) or "None"),
        ("Duration", _seconds(run) or "Unknown"),
        ("Peak memory", "Unknown" if run.peak_memory is None else byte_size(run.peak_memory)),
    ]
    parts.append(Details("", facts))
    if run.output:
        parts.append(Code("Output", run.output))
    else:
        unseen = "Unknown. Output and errors are seen only where the profile has the site's folder."
        parts.append(Prose("Output", unseen if run.output is None else "None", Tone.MUTED))
    return parts


_SPEC = TableSpec[_Row](
    "result",
    [
        Column("State", lambda row: _PILLS[row[1].state], 116),
        SITE_COLUMN,
        Column("Hook", lambda row: row[1].event.hook, 200, grow=3),
        Column(
            "Arguments",
            lambda row: args_summary(row[1].event.args),
            90,
            grow=1,
            tone=Tone.MUTED,
        ),
        Column(
            "Duration",
            lambda row: _seconds(row[1]),
            90,
            lambda row: row[1].seconds or 0,
            right=True,
        ),
    ],
    key=lambda row: id(row[1]),
    filters=[
        Filter("Ran", lambda row: row[1].state is RunState.RAN),
        Filter("Did not finish", lambda row: row[1].state is not RunState.RAN),
        Filter("With errors", lambda row: row[1].errors),
    ],
)


class RunResults(Dialog):
    def __init__(self, parent: QWidget, reports: Reports) -> None:
        super().__init__(parent, f"Run on {sites_named([session for session, _ in reports])}")
        self.rows: Sequence[_Row] = [(s, run) for s, report in reports for run in report.runs]
        self.inspector = Inspector()
        self.add_button(button("Close", self.reject), Role.RejectRole, default=True)
        foot = frame("footer", column(self.buttons, margins=12))
        if len(self.rows) == 1:
            self.inspector.show_parts(_describe(self.rows[0]))
            self.setLayout(column(self.inspector, foot, spacing=0))
            self.resize(560, 380)
            return
        self.table = Table(_SPEC)
        self.table.grid.show_column(SITE_COLUMN.title, len(reports) > 1)
        self.table.selection_changed.connect(self._inspect)
        self.table.set_rows(self.rows, Empty("Nothing ran"))
        first = next((row for row in self.rows if row[1].state is RunState.FAILED), self.rows[0])
        self.table.reveal(lambda row: row is first)
        splitter = split(self.table, self.inspector, [580, 340], stretch=0)
        box = column(splitter, foot, spacing=0)
        box.setStretchFactor(splitter, 1)
        self.setLayout(box)
        self.resize(920, 500)
        self.table.grid.setFocus()

    def _inspect(self) -> None:
        selected = self.table.selected
        self.inspector.show_parts(_describe(selected[0]) if selected else [])
