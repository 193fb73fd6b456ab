"""The queue's changes, as writes that the window carries out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QCheckBox, QSpinBox, QWidget

from cronloupe_core.base.progress import Progress
from cronloupe_core.base.text import count
from cronloupe_core.model.queue.action import FINISHED, RETENTION_DAYS, ActionStatus
from cronloupe_core.writing.told import Told
from cronloupe_gui.kit.dialogs import Dialog, Role
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.kit.widgets import STRETCH, Label, button, column, form_layout, heading, row
from cronloupe_gui.queue.table import PILLS, QueueRow
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.write import Preview, Task, Write

if TYPE_CHECKING:
    from cronloupe_core.operations.queue.changes import QueueWriter
    from cronloupe_core.operations.queue.running import ActionRuns
    from cronloupe_core.site import Site


def _writer(site: Site, dry_run: bool = False) -> QueueWriter:
    from cronloupe_core.operations.queue.changes import QueueWriter

    return QueueWriter(site, dry_run)


def _lines(rows: Sequence[QueueRow]) -> list[str]:
    facts = ((str(r.action.id), r.action.hook, r.action.recurrence, r.summary[:80]) for r in rows)
    return ["  ·  ".join(filter(None, parts)) for parts in facts]


def change_write(
    verb: str, rows: Sequence[QueueRow], act: Callable[[QueueWriter, list[int]], Told]
) -> Write[Told]:
    ids = [row.action.id for row in rows]
    removes = verb in ("Cancel", "Delete")
    ends_series = any(r.action.recurrence and r.action.status == ActionStatus.PENDING for r in rows)

    def preview(site: Site) -> Preview:
        act(_writer(site, dry_run=True), ids)
        warning = "A recurring action's whole series ends with it." * (removes and ends_series)
        return Preview(_lines(rows), warning=warning)

    task = Task(rows[0].session, lambda site, *_: act(_writer(site), ids), preview)
    write = Write(verb, count(len(ids), "action"), [task], dangerous=removes)
    # The question's other button is Cancel too.
    return replace(write, verb="Call Off") if verb == "Cancel" else write


def run_write(rows: Sequence[QueueRow]) -> Write[Told | ActionRuns]:
    ids = [row.action.id for row in rows]

    def work(site: Site, _: object, progress: Progress) -> Told | ActionRuns:
        from cronloupe_core.operations.queue.running import run_actions

        report = run_actions(site, ids, progress)
        return report if report.runs else Told.of(report.message, report.entry_id)

    task = Task(rows[0].session, work, lambda _: Preview(_lines(rows)))
    return Write("Run", count(len(ids), "action"), [task])


class PurgeDialog(Dialog):
    def __init__(
        self, parent: QWidget, session: Session, start: Callable[[Write[Told]], object]
    ) -> None:
        super().__init__(parent, "Purge Old Actions")
        self._session, self._start = session, start
        self.statuses = {status: QCheckBox(PILLS[status].word) for status in FINISHED}
        self.days = QSpinBox()
        self.days.setRange(0, 3650)
        self.days.setValue(RETENTION_DAYS)
        self.days.setSuffix(" days")
        form = form_layout()
        form.addRow("Status", row(*self.statuses.values(), STRETCH, spacing=14))
        form.addRow("&Older than", self.days)
        about = "Finished actions and their logs are deleted in batches. You see the count first."
        top = heading(f"Purge old actions on {session.name}")
        body = column(top, Label(about, Tone.MUTED, wrap=True), form, self.buttons)
        self.setLayout(column(body, margins=20))
        body.setSpacing(12)
        self.setMinimumWidth(440)
        self.add_button(button("Cancel", self.reject), Role.RejectRole)
        self.go = self.add_button(
            button("Continue", self._go, "primary"), Role.AcceptRole, default=True
        )
        for status, box in self.statuses.items():
            box.setChecked(status is not ActionStatus.FAILED)
            box.toggled.connect(lambda: self.go.setEnabled(bool(self._chosen())))

    def _chosen(self) -> list[ActionStatus]:
        return [status for status, box in self.statuses.items() if box.isChecked()]

    def _go(self) -> None:
        statuses, age = self._chosen(), self.days.value() * 86400
        task = Task(
            self._session,
            lambda site, _, progress: _writer(site).purge(statuses, age, progress),
            lambda site: Preview([_writer(site, True).purge(statuses, age, Progress()).message]),
        )
        self.accept()
        warning = "A purge cannot be undone."
        self._start(Write("Purge", "old actions", [task], dangerous=True, explanation=warning))
