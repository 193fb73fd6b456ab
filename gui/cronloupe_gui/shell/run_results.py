"""The report of events or actions that were run."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtWidgets import QWidget

from cronloupe_core.base.text import byte_size, duration
from cronloupe_core.model.cron.arguments import args_summary
from cronloupe_core.model.result import ItemResult, ItemState
from cronloupe_gui.kit.columns import Column, Filter, TableSpec
from cronloupe_gui.kit.dialogs import Dialog
from cronloupe_gui.kit.inspector import Code, Details, Inspector, Part, Prose, Title
from cronloupe_gui.kit.messages import Empty, Note
from cronloupe_gui.kit.pill import Pill
from cronloupe_gui.kit.table import Table
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.kit.widgets import column, frame, split
from cronloupe_gui.shell.run_words import evidence_parts, job_name
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import SITE_COLUMN, sites_named
from cronloupe_gui.shell.write import SiteResults

_Row = tuple[Session, ItemResult]
_MOST_ERRORS = 20
_PILLS = {
    ItemState.RAN: Pill("Ran", Tone.GOOD),
    ItemState.RUNNING: Pill("Still running", Tone.INFO, "clock"),
    ItemState.QUEUED: Pill("Queued", Tone.INFO, "queue"),
    ItemState.FAILED: Pill("Failed", Tone.BAD),
    ItemState.NOT_RUN: Pill("Not run", Tone.WARNING),
}


def _pill(run: ItemResult) -> Pill:
    if run.have_requests_failed and run.state is ItemState.RAN:
        return Pill("Requests failed", Tone.WARNING)
    return _PILLS[run.state]


def _arguments(run: ItemResult) -> str:
    return args_summary(run.event.args) if run.event else ""


def _seconds(run: ItemResult) -> str:
    if run.seconds is None:
        return ""
    if run.seconds < 1:
        return f"{run.seconds * 1000:.0f} ms" if run.seconds >= 0.001 else "< 1 ms"
    return f"{run.seconds:.1f} s" if run.seconds < 60 else duration(run.seconds)


def _describe(row: _Row) -> list[Part]:
    run = row[1]
    parts: list[Part] = [Title(run.name, [_pill(run)])]
    if run.detail and run.detail not in run.php_errors:
        parts.append(Prose("", run.detail))
    tone = Tone.BAD if run.state is ItemState.FAILED else Tone.WARNING
    parts += [Note(error, tone) for error in run.php_errors[:_MOST_ERRORS]]
    if len(run.php_errors) > _MOST_ERRORS:
        parts.append(Code("More errors", "\n".join(run.php_errors[_MOST_ERRORS:])))
    if run.state in (ItemState.NOT_RUN, ItemState.QUEUED):
        return parts
    facts = [
        *([("Arguments", _arguments(run) or "None")] if run.event else []),
        ("Duration", _seconds(run) or "Unknown"),
        ("Peak memory", "Unknown" if run.peak_memory is None else byte_size(run.peak_memory)),
    ]
    parts += [Details("", facts), *evidence_parts(run.evidence)]
    if run.output:
        parts.append(Code("Output", run.output))
    elif run.output is not None:
        parts.append(Prose("Output", "None", Tone.MUTED))
    else:
        advice = " To see it, add the site's WordPress folder to its profile."
        parts.append(Prose("Output", "Not seen." + advice * (not row[0].profile.path), Tone.MUTED))
    return parts


_SPEC = TableSpec[_Row](
    "result",
    [
        Column("State", lambda row: _pill(row[1]), 136),
        SITE_COLUMN,
        Column("Hook", lambda row: row[1].name, 200, grow=3, leads=True),
        Column("Arguments", lambda row: _arguments(row[1]), 90, grow=1, tone=Tone.MUTED),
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
        Filter("Ran", lambda row: row[1].state is ItemState.RAN),
        Filter("Failed", lambda row: row[1].state is ItemState.FAILED),
        Filter("Not run", lambda row: row[1].state is ItemState.NOT_RUN),
        Filter("Still running", lambda row: row[1].state is ItemState.RUNNING),
        Filter("Queued", lambda row: row[1].state is ItemState.QUEUED),
        Filter("With errors", lambda row: row[1].php_errors or row[1].have_requests_failed),
    ],
)


class RunResults(Dialog):
    def __init__(self, parent: QWidget, reports: SiteResults) -> None:
        super().__init__(parent, f"Run on {sites_named([session for session, _ in reports])}")
        self.rows: Sequence[_Row] = [
            (s, replace(run, name=job_name(s, run.event)) if run.event else run)
            for s, report in reports
            for run in report.items
        ]
        self.inspector = Inspector()
        self.add_close()
        foot = frame("footer", column(self.buttons, margins=12))
        if len(self.rows) == 1:
            self.inspector.show_parts(_describe(self.rows[0]))
            self.setLayout(column(self.inspector, foot, spacing=0))
            self.resize(600, 560 if self.rows[0][1].evidence else 380)
            return
        self.table = Table(_SPEC)
        self.table.grid.show_column(SITE_COLUMN.title, len(reports) > 1)
        self.table.grid.show_column("Arguments", any(_arguments(run) for _, run in self.rows))
        self.table.selection_changed.connect(self._inspect)
        self.table.set_rows(self.rows, Empty("Nothing ran"))
        first = next((row for row in self.rows if row[1].state is ItemState.FAILED), self.rows[0])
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
