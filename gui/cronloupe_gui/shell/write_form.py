"""A dialog that ends in a write. It closes once every site has it, so no typing is lost."""

from dataclasses import replace

from PySide6.QtWidgets import QLayout, QLineEdit, QWidget

from cronloupe_core.base.errors import Cancelled
from cronloupe_gui.kit.dialogs import Dialog
from cronloupe_gui.kit.messages import Activities, Note, Notices
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.kit.widgets import STRETCH, Label, column, form_layout, heading, wrapped
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import sites_named
from cronloupe_gui.shell.write import SiteResults, Write
from cronloupe_gui.shell.write_flow import WriteFlow
from cronloupe_gui.shell.writes import Writes


class WriteForm(Dialog):
    """Subclasses call `add_line` for each field, and `start` from `save`."""

    def __init__(self, parent: QWidget, writes: Writes, title: str, about: str, verb: str) -> None:
        super().__init__(parent, title)
        self._writes = writes
        self._flow: WriteFlow | None = None
        self._finished: set[Session] = set()  # Sites that an earlier try has changed.
        self._line_height = QLineEdit().sizeHint().height()
        self._lines = form_layout()
        self._lines.setContentsMargins(0, 0, 0, 0)
        self._lines.setHorizontalSpacing(12)
        self._lines.setVerticalSpacing(10)
        self._body = wrapped(self._lines)
        self._is_stopped = False
        self.notices, self._activities = Notices(), Activities()

        self.save_button = self.add_cancel_and(verb, self.save)
        self.accept_on_ctrl_return(self.save_button)
        parts = (heading(about), self._body, self.notices, self._activities, STRETCH, self.buttons)
        self.lay_out(*parts, spacing=14)
        self.setMinimumWidth(600)

    def open(self) -> None:
        self.fit_height()
        super().open()

    def save(self) -> None:
        raise NotImplementedError

    def add_line(self, name: str, field: QWidget, layout: QLayout | None = None) -> None:
        """`layout` holds the field and whatever goes with it."""
        field.setAccessibleName(name)
        label = Label(name)
        label.setFixedHeight(self._line_height)
        # Given a bare layout, PySide would leave its widgets to Python, and both would delete them.
        self._lines.addRow(label, wrapped(layout or column(field)))

    def start(self, write: Write, *, keep_open: bool = False) -> None:
        """With `keep_open`, the write's `done` is to show the result in the form."""

        def done(results: SiteResults) -> None:
            self._finished.update(session for session, _ in results if not keep_open)
            if keep_open or (self._flow and self._flow.errors):
                self.fail(Cancelled())  # The result has said what failed.
            else:
                self._flow = None
                self.accept()
            write.done(results)

        left = {s: each for s, each in write.operations.items() if s not in self._finished}
        if self._is_stopped or not left:
            self.fail(Cancelled())
            return
        self.set_busy(True)
        self.notices.show_notes([])
        here = replace(write, operations=left, form=self, activities=self._activities)
        here = replace(here, is_quiet=keep_open, done=done, failed=self.fail)
        self._flow = self._writes.start(here)

    def fail(self, error: Exception) -> None:
        self._flow = None
        self.set_busy(False)
        self.save_button.setFocus()
        notes = [] if isinstance(error, Cancelled) else [Note(str(error), Tone.BAD)]
        if self._finished:
            saved, verb = sites_named(list(self._finished)), self.save_button.text()
            notes.append(Note(f"It is saved on {saved}. {verb} tries only the rest again."))
        self.notices.show_notes(notes)

    def set_busy(self, busy: bool) -> None:
        self._is_stopped = False
        self._body.setEnabled(not busy)
        self.save_button.setEnabled(not busy)

    def reject(self) -> None:
        """Between Save and the start of its write, Cancel stops that write too."""
        if self._flow or self._body.isEnabled():
            super().reject()
        else:
            self._is_stopped = True
