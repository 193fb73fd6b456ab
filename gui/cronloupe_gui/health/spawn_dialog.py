"""The spawn test, and this site's lines for a system cron."""

from __future__ import annotations

from functools import partial

from PySide6.QtWidgets import QApplication, QWidget

from cronloupe_core.model.health.system_cron import AFTERWARDS, CronLine, SpawnTest
from cronloupe_gui.kit.dialogs import Dialog, Role
from cronloupe_gui.kit.inspector import code_box
from cronloupe_gui.kit.jobs import expected
from cronloupe_gui.kit.messages import Note, Notices
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.kit.widgets import STRETCH, Label, button, column, heading, link_button, row
from cronloupe_gui.shell.session import Session


class SpawnDialog(Dialog):
    def __init__(self, parent: QWidget, session: Session, *, test_now: bool) -> None:
        super().__init__(parent, f"Starting cron on {session.name}")
        self._session = session
        self.result_notes = Notices()
        self.test_button = button("Test Spawning", self._test)
        self._lines = column(spacing=4)
        self.lines: list[CronLine] = []
        about_test = (
            "When an event is due, a visit makes WordPress request its own wp-cron.php. The test "
            "makes that request, and runs no event."
        )
        about_lines = f"Paste one line into a crontab, and visits no longer matter. {AFTERWARDS}"
        self.setLayout(
            column(
                row(heading("Started by visits"), STRETCH, self.test_button),
                Label(about_test, Tone.MUTED, wrap=True),
                self.result_notes,
                column(heading("Started by a system cron"), margins=(0, 12, 0, 0)),
                Label(about_lines, Tone.MUTED, wrap=True),
                self._lines,
                STRETCH,
                self.buttons,
                spacing=10,
                margins=20,
            )
        )
        self.resize(720, 600 if session.profile.path else 400)
        self.add_button(button("Close", self.reject), Role.RejectRole, default=True)
        session.run(
            self,
            lambda site, progress: site.cron_lines(progress),
            self._show_lines,
            self._show_error,
        )
        if test_now:
            self._test()

    def _show_lines(self, lines: list[CronLine]) -> None:
        self.lines = lines
        for line in lines:
            copy = link_button("Copy", partial(QApplication.clipboard().setText, line.text))
            copy.setAccessibleName(f"Copy the line: {line.title}")
            box = code_box(line.text)
            box.setFixedHeight(2 * box.fontMetrics().lineSpacing() + 22)
            self._lines.addLayout(row(Label(line.title), STRETCH, copy))
            self._lines.addWidget(box)
        if not lines:
            self._lines.addWidget(Label("Enter the site's URL in its profile to get a line."))

    def _test(self) -> None:
        self.test_button.setEnabled(False)
        self.result_notes.show_notes([Note("Requesting wp-cron.php…", Tone.MUTED)])
        self._session.run(
            self,
            lambda site, progress: site.test_spawning(progress),
            self._show_result,
            self._show_error,
        )

    def _show_result(self, result: SpawnTest) -> None:
        text = f"{result.message}\n{result.cause}".strip()
        notes = [Note(text, Tone.GOOD if result.ok else Tone.BAD)]
        self._finish([*notes, *(Note(warning, Tone.WARNING) for warning in result.warnings)])

    def _show_error(self, error: Exception) -> None:
        self._finish([Note(str(error), Tone.WARNING)])
        expected(error)

    def _finish(self, notes: list[Note]) -> None:
        self.test_button.setEnabled(True)
        self.result_notes.show_notes(notes)
