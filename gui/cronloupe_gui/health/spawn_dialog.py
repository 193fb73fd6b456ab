"""The spawn test, and this site's lines for a system cron."""

from functools import partial

from PySide6.QtWidgets import QApplication, QWidget

from cronloupe_core.base.errors import Cancelled
from cronloupe_core.model.health.system_cron import AFTERWARDS, CronLine, SpawnTest
from cronloupe_core.operations import Operation
from cronloupe_core.operations.health.crontab import (
    AddToCrontab,
    RemoveFromCrontab,
    reaches_crontab,
)
from cronloupe_gui.health.cron_proof import ProofWatch
from cronloupe_gui.kit.dialogs import Dialog
from cronloupe_gui.kit.inspector import code_box
from cronloupe_gui.kit.jobs import expected
from cronloupe_gui.kit.messages import Activities, Note, Notices
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.kit.widgets import (
    STRETCH,
    Label,
    button,
    column,
    discard,
    heading,
    link_button,
    row,
    wrapped,
)
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.write import SiteResults, Write
from cronloupe_gui.shell.writes import Writes

_NO_URL = "Enter the site's URL in its profile to get a line."


class SpawnDialog(Dialog):
    def __init__(self, parent: QWidget, session: Session, writes: Writes) -> None:
        super().__init__(parent, f"Starting cron on {session.name}")
        self._session, self._writes = session, writes
        self._can_install = session.writable and reaches_crontab(session.profile)
        self.crontab_notes, self._activities = Notices(), Activities()
        self._proof = ProofWatch(self, session, writes, self.crontab_notes, self._activities)
        self.verify_button = button("Verify", self._proof.start)
        self.verify_button.setToolTip("Add a harmless event, wait for it to fire, and remove it")
        self.verify_button.setEnabled(session.writable and not session.profile.demo)
        remove = partial(self._change_crontab, "Remove", RemoveFromCrontab())
        tools = [button("Remove from Crontab…", remove)] if self._can_install else []
        self.result_notes = Notices()
        self.test_button = button("Test Again", self._test)
        self._lines = column(spacing=6)
        self.lines: list[CronLine] = []
        about_test = (
            "When an event is due, a visit makes WordPress request its own wp-cron.php. The test "
            "makes that request and follows it as far as the jobs, but runs none."
        )
        about_lines = f"With one of these in a crontab, visits no longer matter. {AFTERWARDS}"
        second_heading = heading("Started by a system cron")
        second_heading.setWordWrap(False)
        self.lay_out(
            row(heading("Started by visits"), STRETCH, self.test_button),
            Label(about_test, Tone.MUTED, wrap=True),
            self.result_notes,
            row(second_heading, STRETCH, *tools, self.verify_button, margins=(0, 12, 0, 0)),
            Label(about_lines, Tone.MUTED, wrap=True),
            self.crontab_notes,
            self._activities,
            self._lines,
            STRETCH,
            self.buttons,
            spacing=10,
        )
        self.resize(720, 600 if session.profile.path else 400)
        self.add_close()
        self._test()

    def _read_lines(self) -> None:
        """Which lines can work depends on what the test has shown."""
        self._session.run(
            self,
            lambda site, progress: site.cron_lines(progress),
            self._show_lines,
            lambda error: self._show_lines([], str(expected(error))),
        )

    def _show_lines(self, lines: list[CronLine], why_none: str = _NO_URL) -> None:
        self.lines, shown = lines, column(spacing=6)
        for line in lines:
            copy = link_button("Copy", partial(QApplication.clipboard().setText, line.text))
            copy.setAccessibleName(f"Copy the line: {line.title}")
            box = code_box(line.text)
            rows = min(max(2, len(line.commands), len(line.text) // 80 + 1), 4)
            box.setFixedHeight(rows * box.fontMetrics().lineSpacing() + 22)
            add = partial(self._change_crontab, "Add", AddToCrontab(line.program))
            links = [link_button("Add to Crontab…", add)] if self._can_install else []
            title = row(Label(line.title, wrap=True), *links, copy)
            title.setStretch(0, 1)
            shown.addLayout(title)
            shown.addWidget(box)
        if not lines:
            shown.addWidget(Label(why_none, wrap=True))
        if (earlier := self._lines.takeAt(0)) and (widget := earlier.widget()):
            discard(widget)
        self._lines.addWidget(wrapped(shown))

    def _change_crontab(self, verb: str, operation: Operation) -> None:
        def done(results: SiteResults) -> None:
            result = results[0][1]
            warnings = (Note(text, Tone.WARNING) for text in result.warnings)
            self.crontab_notes.show_notes([Note(result.message, Tone.INFO), *warnings])

        def failed(error: Exception) -> None:
            if not isinstance(error, Cancelled):
                self.crontab_notes.show_error(error)

        self._writes.start(
            Write(
                verb,
                "the system cron",
                {self._session: operation},
                explanation="The crontab's other lines stay as they are.",
                ask=True,
                is_quiet=True,
                done=done,
                failed=failed,
                form=self,
                activities=self._activities,
            )
        )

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
        tone = Tone.WARNING if result.is_unsettled else Tone.GOOD if result.ok else Tone.BAD
        tone = Tone.INFO if result.runs_anyway else tone
        aside = Tone.MUTED if result.runs_anyway or result.ok else Tone.WARNING
        self._finish([Note(text, tone), *(Note(warning, aside) for warning in result.warnings)])

    def _show_error(self, error: Exception) -> None:
        self._finish([Note(str(error), Tone.WARNING)])
        expected(error)

    def _finish(self, notes: list[Note]) -> None:
        self.test_button.setEnabled(True)
        self.result_notes.show_notes(notes)
        self._read_lines()
