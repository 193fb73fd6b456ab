"""A dialog that ends in a write. It closes only on success, so what was typed is never lost."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QFormLayout, QLayout, QLineEdit, QWidget

from cronloupe_core.errors import Cancelled
from cronloupe_gui.kit.dialogs import Dialog, Role
from cronloupe_gui.kit.messages import Activities, Note, Notices
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.kit.widgets import STRETCH, Label, button, column, heading
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.write import T, Write
from cronloupe_gui.shell.write_flow import WriteFlow
from cronloupe_gui.shell.writes import Writes


class WriteForm(Dialog):
    """Subclasses call `add_line` for each field, and `start` from `save`."""

    def __init__(self, parent: QWidget, writes: Writes, title: str, about: str, verb: str) -> None:
        super().__init__(parent, title)
        self._writes = writes
        self._flow: WriteFlow[Any] | None = None
        self._line_height = QLineEdit().sizeHint().height()
        self._lines = QFormLayout()
        self._lines.setContentsMargins(0, 0, 0, 0)
        self._lines.setHorizontalSpacing(12)
        self._lines.setVerticalSpacing(10)
        self._lines.setLabelAlignment(Qt.AlignmentFlag.AlignRight)
        self._body = QWidget()
        self._body.setLayout(self._lines)
        self.notices, self._activities = Notices(), Activities()

        self.add_button(button("Cancel", self.reject), Role.RejectRole)
        self.save_button = button(verb, self.save, "primary")
        self.add_button(self.save_button, Role.AcceptRole, default=True)
        QShortcut(QKeySequence("Ctrl+Return"), self).activated.connect(self.save_button.click)
        parts = (heading(about), self._body, self.notices, self._activities, STRETCH, self.buttons)
        self.setLayout(column(*parts, spacing=14, margins=20))
        self.setMinimumWidth(600)

    def save(self) -> None:
        raise NotImplementedError

    def add_line(self, name: str, field: QWidget, layout: QLayout | None = None) -> None:
        """`layout` holds the field and whatever goes with it."""
        field.setAccessibleName(name)
        label = Label(name)
        label.setFixedHeight(self._line_height)
        self._lines.addRow(label, layout or column(field))

    def start(self, write: Write[T]) -> None:
        def done(results: list[tuple[Session, T]]) -> None:
            self._flow = None
            self.accept()
            write.done(results)

        self.set_busy(True)
        self.notices.show_notes([])
        self._flow = self._writes.start(
            replace(write, done=done, failed=self.fail, form=self, activities=self._activities)
        )

    def fail(self, error: Exception) -> None:
        self._flow = None
        self.set_busy(False)
        self.save_button.setFocus()
        if not isinstance(error, Cancelled):
            self.notices.show_notes([Note(str(error), Tone.BAD)])

    def set_busy(self, busy: bool) -> None:
        self._body.setEnabled(not busy)
        self.save_button.setEnabled(not busy)

    def reject(self) -> None:
        """While the write is under way, Cancel stops the write and keeps the form."""
        if self._flow:
            self._flow.cancel()
        else:
            super().reject()
