"""The queue's changes, as writes that the window carries out."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QCheckBox, QSpinBox, QWidget

from cronloupe_core.base.text import count
from cronloupe_core.model.queue.action import FINISHED, RETENTION_DAYS, ActionStatus
from cronloupe_core.operations import Operation
from cronloupe_core.operations.queue.purge import PurgeActions
from cronloupe_gui.kit.dialogs import Dialog, Role
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.kit.widgets import STRETCH, Label, button, column, form_layout, heading, row
from cronloupe_gui.queue.table import PILLS, QueueRow
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.write import Write


def action_write(
    verb: str,
    kind: Callable[[list[int]], Operation],
    rows: Sequence[QueueRow],
    dangerous: bool = False,
) -> Write:
    operations = {rows[0].session: kind([row.action.id for row in rows])}
    return Write(verb, count(len(rows), "action"), operations, dangerous)


class PurgeDialog(Dialog):
    def __init__(self, parent: QWidget, session: Session, start: Callable[[Write], object]) -> None:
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
        operations = {self._session: PurgeActions(statuses, age)}
        self.accept()
        warning = "A purge cannot be undone."
        self._start(Write("Purge", "old actions", operations, dangerous=True, explanation=warning))
