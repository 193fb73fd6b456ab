"""The dialog that adds, edits and duplicates an event. It closes only once the site has it."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import (
    QComboBox,
    QCompleter,
    QFormLayout,
    QLayout,
    QLineEdit,
    QPlainTextEdit,
    QWidget,
)

from cronloupe_core.cron.edits import ONE_OFF
from cronloupe_core.errors import Cancelled
from cronloupe_core.text import printable, relative
from cronloupe_core.writing.result import WriteResult
from cronloupe_gui.events.date_picker import DatePicker
from cronloupe_gui.events.form_values import Fields, FormStart, Purpose, Reading, read_form
from cronloupe_gui.kit.clock import format_time, how_often
from cronloupe_gui.kit.dialogs import Dialog, Role
from cronloupe_gui.kit.jobs import Latest
from cronloupe_gui.kit.messages import Activities, Note, Notices
from cronloupe_gui.kit.theme import Tone, code_font, scaled_font
from cronloupe_gui.kit.widgets import (
    STRETCH,
    Label,
    Paragraph,
    button,
    column,
    heading,
    link_button,
    restyle,
    row,
)
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.write import edit_write
from cronloupe_gui.shell.write_flow import WriteFlow, sites_named
from cronloupe_gui.shell.writes import Writes

Saved = list[tuple[Session, WriteResult]]


class EventForm(Dialog):
    def __init__(
        self, parent: QWidget, writes: Writes, start: FormStart, saved: Callable[[Saved], object]
    ) -> None:
        super().__init__(parent, f"{start.purpose} Event")
        self._writes, self._start, self._saved = writes, start, saved
        self._checking, self._saving = Latest(self), Latest(self)
        self._flow: WriteFlow[WriteResult] | None = None
        self._tried = False
        self._time_of_day = "00:00:00"
        self._build_fields()

        self.preview = Paragraph(tone=Tone.MUTED)
        self.notices, self._activities = Notices(), Activities()
        self._body = QWidget()
        self._body.setLayout(self._form())
        verb = "Save" if start.purpose is Purpose.EDIT else "Add"
        self.add_button(button("Cancel", self.reject), Role.RejectRole)
        self.save_button = button(verb, self._save, "primary")
        self.add_button(self.save_button, Role.AcceptRole, default=True)
        QShortcut(QKeySequence("Ctrl+Return"), self).activated.connect(self.save_button.click)
        sites = sites_named([listing.session for listing in start.events])
        title = heading(f"{start.purpose} event on {sites}")
        parts = (title, self._body, self.notices, self._activities, STRETCH, self.buttons)
        self.setLayout(column(*parts, spacing=14, margins=20))
        self.setMinimumWidth(580)

        self.hook.textChanged.connect(self._check)
        self.time.textChanged.connect(self._check)
        self.schedule.currentIndexChanged.connect(self._check)
        self.args.textChanged.connect(self._check)
        self.picker.picked.connect(self._date_picked)
        (self.hook if start.purpose is Purpose.ADD else self.time).setFocus()
        self._check()

    def reject(self) -> None:
        """While the write is under way, Cancel stops the write and keeps the form."""
        if self._flow:
            self._flow.cancel()
        else:
            super().reject()

    def _build_fields(self) -> None:
        start, fields = self._start, self._start.fields
        self.hook, self.time = QLineEdit(fields.hook), QLineEdit(fields.time)
        self.hook.setPlaceholderText("The action to fire")
        completer = QCompleter(start.hooks, self)
        completer.setFilterMode(Qt.MatchFlag.MatchContains)
        completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        self.hook.setCompleter(completer)
        self.time.setPlaceholderText("" if fields.time else "Each site keeps its time")
        self.picker = DatePicker()

        self.schedule = QComboBox()
        self.schedule.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self._schedule_names = [ONE_OFF, *(each.name for each in start.schedules)]
        self.schedule.addItem("Does not repeat")
        for each in start.schedules:
            self.schedule.addItem(
                printable(f"{how_often(each.interval).capitalize()}  ({each.name})")
            )
        if fields.schedule in self._schedule_names:
            self.schedule.setCurrentIndex(self._schedule_names.index(fields.schedule))

        self.args = QPlainTextEdit(start.kept_args if fields.args is None else fields.args)
        self.args.setFont(code_font())
        self.args.setTabChangesFocus(True)
        self.args.setPlaceholderText("None")
        self.args.setFixedHeight(self.args.fontMetrics().lineSpacing() * 5 + 18)
        self.args.setEnabled(fields.args is not None)
        self._args_kept = fields.args is None
        self.replace_args = link_button("Replace the Arguments", self._replace_args)

    def _form(self) -> QFormLayout:
        form = QFormLayout()
        form.setContentsMargins(0, 0, 0, 0)
        form.setHorizontalSpacing(12)
        form.setVerticalSpacing(10)
        form.setLabelAlignment(Qt.AlignmentFlag.AlignRight)
        self.hints = {name: Paragraph(tone=Tone.MUTED) for name in ("hook", "time", "args")}
        for hint in self.hints.values():
            hint.setFont(scaled_font(0.9))
        args = column(self.args, self.hints["args"], spacing=4)
        if self._args_kept:
            args.addLayout(row(self.replace_args, STRETCH))
        time = column(row(self.time, self.picker, spacing=4), self.hints["time"], spacing=4)
        lines: list[tuple[str, QWidget, QLayout]] = [
            ("Hook", self.hook, column(self.hook, self.hints["hook"], spacing=4)),
            ("Next run", self.time, time),
            ("Repeats", self.schedule, column(self.schedule)),
            ("Arguments", self.args, args),
            ("Will run", self.preview, column(self.preview, STRETCH, margins=(0, 5, 0, 0))),
        ]
        for name, widget, layout in lines:
            widget.setAccessibleName(name)
            label = Label(name)
            label.setFixedHeight(self.hook.sizeHint().height())
            form.addRow(label, layout)
        return form

    def _fields(self) -> Fields:
        # `toPlainText` would turn a no-break space into a plain one.
        args = self.args.document().toRawText().replace("\u2029", "\n")
        schedule = self._schedule_names[self.schedule.currentIndex()]
        return Fields(
            self.hook.text(), self.time.text(), schedule, None if self._args_kept else args
        )

    def _replace_args(self) -> None:
        self._args_kept = False
        self.replace_args.hide()
        self.args.setEnabled(True)
        self.args.clear()
        self.args.setFocus()
        self._check()

    def _date_picked(self, date: str) -> None:
        self.time.setText(f"{date} {self._time_of_day}")
        self.time.setFocus()

    def _check(self) -> None:
        self._checking.submit(partial(read_form, self._start, self._fields()), self._show_reading)

    def _show_reading(self, reading: Reading) -> None:
        snapshot = self._start.first.snapshot
        zone = snapshot.zone if len(self._start.events) == 1 else "each site's own zone"
        usual = {
            "hook": "",
            "time": f"A date and time in {zone}, or words such as “tomorrow 3am” or “+2 hours”.",
            "args": "These cannot be edited here as JSON, so they are kept exactly as they are."
            if self._args_kept
            else 'A JSON list, such as [42, "text"]. The number 42 and the text "42" differ.',
        }
        for name, hint in self.hints.items():
            untouched = name == "hook" and not self.hook.text() and not self._tried
            problem = "" if untouched else reading.problems.get(name, "")
            hint.setText(problem or usual[name])
            hint.setVisible(bool(problem or usual[name]))
            restyle(hint, tone=(Tone.BAD if problem else Tone.MUTED).value)
            restyle(getattr(self, name), invalid=bool(problem))
        now = snapshot.now()
        lines = [
            format_time(time, snapshot.zone, "%a %Y-%m-%d %H:%M:%S %Z")
            + f"  ·  {relative(time - now) if time > now else 'at the next cron run'}"
            for time in reading.runs
        ]
        self.preview.setText("\n".join([*(lines or ["Unknown"]), "", ""][:3]))
        if reading.runs:
            self.picker.show_date(format_time(reading.runs[0], snapshot.zone, "%Y-%m-%d"))
            self._time_of_day = format_time(reading.runs[0], snapshot.zone, "%H:%M:%S")

    def _save(self) -> None:
        self._tried = True
        self._set_busy(True)
        self._saving.submit(partial(read_form, self._start, self._fields()), self._write)

    def _write(self, reading: Reading) -> None:
        self._show_reading(reading)
        if reading.problems:
            self._set_busy(False)
            getattr(self, next(iter(reading.problems))).setFocus()
            return
        self.notices.show_notes([])
        write = edit_write(
            "Change" if self._start.purpose is Purpose.EDIT else "Add",
            printable(self.hook.text().strip()[:80]),
            reading.edits,
            done=self._done,
            failed=self._failed,
            form=self,
            activities=self._activities,
        )
        self._flow = self._writes.start(write)

    def _set_busy(self, busy: bool) -> None:
        self._body.setEnabled(not busy)
        self.save_button.setEnabled(not busy)

    def _done(self, results: Saved) -> None:
        self._flow = None
        self.accept()
        self._saved(results)

    def _failed(self, error: Exception) -> None:
        self._flow = None
        self._set_busy(False)
        self.save_button.setFocus()
        if not isinstance(error, Cancelled):
            self.notices.show_notes([Note(str(error), Tone.BAD)])
