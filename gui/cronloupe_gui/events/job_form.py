"""The dialog for WP Crontrol's PHP and URL events, which the site's PHP must sign."""

from collections.abc import Callable

from PySide6.QtWidgets import QCheckBox, QComboBox, QWidget

from cronloupe_core.base.text import printable
from cronloupe_core.model.cron.edits import AddEvent, Edit
from cronloupe_core.model.cron.masking import masked_text
from cronloupe_core.model.crontrol.signed import METHODS, PHP_HOOK, CrontrolJob, php_job, url_job
from cronloupe_core.operations import Operation
from cronloupe_core.operations.signing import AddJob, EditJob
from cronloupe_gui.events.form import MASKED_HINT, TimedForm
from cronloupe_gui.events.form_values import FormReading, FormStart, Purpose
from cronloupe_gui.kit.inputs import line_edit
from cronloupe_gui.kit.theme import Tone, scaled_font
from cronloupe_gui.kit.widgets import (
    STRETCH,
    Paragraph,
    code_editor,
    column,
    link_button,
    row,
    typed_text,
)
from cronloupe_gui.shell.write import SiteResults, Write
from cronloupe_gui.shell.writes import Writes


class JobForm(TimedForm):
    """On one site. What was found in the database is signed only if the user changes or vouches."""

    def __init__(
        self,
        parent: QWidget,
        writes: Writes,
        start: FormStart,
        saved: Callable[[SiteResults], object],
        job: CrontrolJob,
    ) -> None:
        self._is_php = job.hook == PHP_HOOK
        super().__init__(parent, writes, start, saved, "PHP event" if self._is_php else "URL event")
        self._job = job
        self.name = line_edit("Optional", printable(job.name))
        self.add_line("Name", self.name)
        self.content = code_editor("", 9 if self._is_php else 2)
        self._full_content = _visible(job.content)
        self._masked_hint = Paragraph(MASKED_HINT, Tone.MUTED)
        self._masked_hint.setFont(scaled_font(0.9))
        self.reveal = link_button("Reveal and Edit", self._reveal)
        self.vouch = QCheckBox("I have read this. Sign it again, so that WP Crontrol executes it")
        parts = column(
            self.content, self._masked_hint, row(self.reveal, STRETCH), self.vouch, spacing=4
        )
        self.add_line("PHP" if self._is_php else "URL", self.content, parts)
        starred = self._full_content if self.was_revealed else masked_text(self._full_content)
        self._show_content(starred)
        self.vouch.setVisible(start.purpose is Purpose.EDIT)
        self.method = QComboBox(self)
        self.method.addItems(METHODS)
        self.method.setCurrentText(job.method.upper())
        if self._is_php:
            self.method.hide()
        else:
            self.add_line("Method", self.method)
        self.add_timing()
        (self.content if start.purpose is Purpose.ADD else self.time).setFocus()
        self.check()

    def hook_and_args(self) -> tuple[str, str | None]:
        return self._job.hook, self.begun.fields.args

    def write_for(self, reading: FormReading) -> Write:
        ((session, edit),) = reading.edits.items()
        text = self._full_content if self._is_masked else typed_text(self.content)
        name, method = self.name.text(), self.method.currentText()
        job = php_job(text, name) if self._is_php else url_job(text, method, name)
        signs = typed_text(self.content) != self._shown_content or self.vouch.isChecked()
        same_rest = (name, method) == (printable(self._job.name), self._job.method.upper())
        operation: Operation | Edit = edit
        if isinstance(edit, AddEvent):
            operation = AddJob(edit, job)
        elif signs or not same_rest:
            operation = EditJob(edit, job.content if signs else None, job.name, job.method)
        shown = (masked_text(job.action) if self._is_masked else job.action).splitlines()
        return Write(self.verb, job.title, {session: operation}, details=shown, done=self.saved)

    def _show_content(self, text: str) -> None:
        """Stars could stand for code, so what is masked can be neither changed nor vouched for."""
        self._is_masked = text != self._full_content
        self.content.setPlainText(text)
        self._shown_content = typed_text(self.content)
        self.content.setReadOnly(self._is_masked)
        self.vouch.setEnabled(not self._is_masked)
        self._masked_hint.setVisible(self._is_masked)
        self.reveal.setVisible(self._is_masked)

    def _reveal(self) -> None:
        self.content.setFocus()
        self._show_content(self._full_content)


def _visible(content: str) -> str:
    """Nothing that the user signs may be hidden by a control character."""
    lines = content.replace("\r\n", "\n").split("\n")
    return "\n".join("\t".join(map(printable, line.split("\t"))) for line in lines)
