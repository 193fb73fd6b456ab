"""The dialog that adds, edits and duplicates an event, and the part that `JobForm` shares."""

from collections.abc import Callable
from datetime import tzinfo
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCompleter, QWidget

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.text import printable, relative
from cronloupe_core.model.cron.dates import PastTime
from cronloupe_core.model.cron.edits import ONE_OFF
from cronloupe_gui.events.date_picker import DatePicker
from cronloupe_gui.events.form_values import (
    TYPED_TIME,
    Fields,
    FormReading,
    FormStart,
    Purpose,
    read_form,
)
from cronloupe_gui.kit.clock import calm, format_time, how_often
from cronloupe_gui.kit.inputs import line_edit, narrow_choice_box
from cronloupe_gui.kit.jobs import Latest
from cronloupe_gui.kit.messages import Note, Offer
from cronloupe_gui.kit.secrecy import secrecy
from cronloupe_gui.kit.theme import Tone, scaled_font
from cronloupe_gui.kit.widgets import (
    STRETCH,
    Paragraph,
    code_editor,
    column,
    link_button,
    restyle,
    row,
    typed_text,
)
from cronloupe_gui.shell.site_words import sites_named
from cronloupe_gui.shell.write import SiteResults, Write
from cronloupe_gui.shell.write_form import WriteForm
from cronloupe_gui.shell.writes import Writes

_ARGS_HINT = 'A JSON list, such as [42, "text"]. The number 42 and the text "42" differ.'
MASKED_HINT = "A secret is masked. Saving keeps it exactly as it is."
_KEPT_HINT = "These cannot be edited here as JSON, so they are kept exactly as they are."


class TimedForm(WriteForm):
    """When an event runs. Subclasses add the lines for what it does, around `add_timing`."""

    def __init__(
        self,
        parent: QWidget,
        writes: Writes,
        start: FormStart,
        saved: Callable[[SiteResults], object],
        noun: str,
    ) -> None:
        sites = sites_named([listing.session for listing in start.events])
        verb = "Save" if start.purpose is Purpose.EDIT else "Add"
        about = f"{start.purpose} {noun} on {sites}"
        super().__init__(parent, writes, f"{start.purpose} Event", about, verb)
        self.begun = start
        self.saved = saved
        self.verb = "Change" if start.purpose is Purpose.EDIT else "Add"
        self.hints: dict[str, Paragraph] = {}
        self.usual_hints: dict[str, str] = {}
        self._checking, self._saving = Latest(self), Latest(self)
        self._tried = False
        self._accepted_past = ""
        self._time_of_day = "00:00:00"

        placeholder = "" if start.fields.time else "Each site keeps its time"
        self.time = line_edit(placeholder, start.fields.time)
        self.picker = DatePicker()
        self.preview = Paragraph(tone=Tone.MUTED)
        self.schedule = narrow_choice_box()
        self._schedule_names = [ONE_OFF, *(each.name for each in start.schedules)]
        self.schedule.addItem("Does not repeat")
        for each in start.schedules:
            often = how_often(each.interval).capitalize() if each.interval else "Unknown interval"
            self.schedule.addItem(printable(f"{often}  ({each.name})"))
        if start.fields.schedule in self._schedule_names:
            self.schedule.setCurrentIndex(self._schedule_names.index(start.fields.schedule))
        self.time.textChanged.connect(self.check)
        self.time.textChanged.connect(lambda: self.notices.show_notes([]))
        self.schedule.currentIndexChanged.connect(self.check)
        self.picker.picked.connect(self._date_picked)

    def hook_and_args(self) -> tuple[str, str | None]:
        raise NotImplementedError

    def write_for(self, reading: FormReading) -> Write:
        raise NotImplementedError

    @property
    def was_revealed(self) -> bool:
        """Whether the user revealed the event's secret before opening the form."""
        event = self.begun.events[self.begun.first]
        return event is not None and secrecy.is_revealed(event.args)

    def hint(self, name: str, usual: str) -> Paragraph:
        """The line under the field of that name, which also says what is wrong with it."""
        self.usual_hints[name] = usual
        self.hints[name] = Paragraph(usual, Tone.MUTED)
        self.hints[name].setFont(scaled_font(0.9))
        return self.hints[name]

    def add_timing(self) -> None:
        one = len(self.begun.events) == 1
        zone = self.begun.first.snapshot.zone if one else "each site's own zone"
        hint = self.hint("time", f"In {zone}: a date and time, “3:30”, “friday 3am” or “+2 hours”.")
        time = column(row(self.time, self.picker, spacing=4), hint, spacing=4)
        self.add_line("Next run", self.time, time)
        self.add_line("Repeats", self.schedule)
        self.add_line("Will run", self.preview, column(self.preview, margins=(0, 6, 0, 0)))

    def check(self) -> None:
        self._checking.submit(partial(read_form, self.begun, self._fields()), self._show_reading)

    def save(self) -> None:
        self._tried = True
        self.set_busy(True)
        self._saving.submit(partial(read_form, self.begun, self._fields()), self._write)

    def _fields(self) -> Fields:
        hook, args = self.hook_and_args()
        schedule = self._schedule_names[self.schedule.currentIndex()]
        return Fields(hook, self.time.text(), schedule, args)

    def _date_picked(self, date: str) -> None:
        self.time.setText(f"{date} {self._time_of_day}")
        self.time.setFocus()

    def _show_reading(self, reading: FormReading) -> None:
        for name, hint in self.hints.items():
            untouched = name == "hook" and not self._fields().hook and not self._tried
            problem = "" if untouched else reading.problems.get(name, "")
            hint.setText(problem or self.usual_hints[name])
            hint.setVisible(bool(problem or self.usual_hints[name]))
            restyle(hint, tone=(Tone.BAD if problem else Tone.MUTED).value)
            restyle(getattr(self, name), invalid=bool(problem))
        snapshot = self.begun.first.snapshot
        now = snapshot.now()
        lines = [
            format_time(time, snapshot.zone, "%a %Y-%m-%d %H:%M:%S %Z")
            + f"  ·  {calm(relative(time - now)) if time > now else 'at the next cron run'}"
            for time in reading.runs
        ]
        self.preview.setText("\n".join([*(lines or ["Unknown"]), "", ""][:3]))
        if reading.runs:
            self.picker.show_date(format_time(reading.runs[0], snapshot.zone, "%Y-%m-%d"))
            self._time_of_day = format_time(reading.runs[0], snapshot.zone, "%H:%M:%S")

    def _write(self, reading: FormReading) -> None:
        self._show_reading(reading)
        if reading.problems:
            self.set_busy(False)
            getattr(self, next(iter(reading.problems))).setFocus()
            return
        if reading.past and self.time.text() != self._accepted_past:
            self._ask_about_past(*reading.past)
            return
        try:
            self.start(self.write_for(reading))
        except InvalidInput as error:
            self.fail(error)

    def _ask_about_past(self, past: PastTime, zone: tzinfo) -> None:
        def save_with(text: str) -> None:
            self._accepted_past = text
            self.time.setText(text)
            self.save()

        offers = [Offer("Run It at Once", partial(save_with, self.time.text()))]
        if past.later:
            later = partial(save_with, format_time(past.later, zone, TYPED_TIME))
            offers.insert(0, Offer(f"Use {format_time(past.later, zone, '%a %d %b')}", later))
        when = format_time(past.time, zone, "%a %d %b %Y, %H:%M")
        self.set_busy(False)
        self.time.setFocus()
        text = f"{when} has passed, so the event would run at once."
        self.notices.show_notes([Note(text, Tone.WARNING, tuple(offers))])


class EventForm(TimedForm):
    def __init__(
        self,
        parent: QWidget,
        writes: Writes,
        start: FormStart,
        saved: Callable[[SiteResults], object],
    ) -> None:
        super().__init__(parent, writes, start, saved, "event")
        fields = start.fields
        self.hook = line_edit("The action to fire", fields.hook)
        completer = QCompleter(start.hooks, self)
        completer.setFilterMode(Qt.MatchFlag.MatchContains)
        completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        self.hook.setCompleter(completer)
        if popup := completer.popup():
            popup.setObjectName("completions")
        self.add_line("Hook", self.hook, column(self.hook, self.hint("hook", ""), spacing=4))

        is_kept = fields.args is None
        is_masked = bool(start.masked_args) and not self.was_revealed
        self._are_args_locked = is_kept or is_masked
        text = start.kept_args if fields.args is None else fields.args
        self.args = code_editor(start.masked_args if is_masked else text, 4)
        self.args.setReadOnly(is_masked)
        self.args.setPlaceholderText("None")
        self.args.setEnabled(not is_kept)
        usual = _KEPT_HINT if is_kept else MASKED_HINT if is_masked else _ARGS_HINT
        args = column(self.args, self.hint("args", usual), spacing=4)
        if self._are_args_locked:
            offer = "Replace the Arguments" if is_kept else "Reveal and Edit"
            self._unlock = link_button(offer, self._unlock_args)
            args.addLayout(row(self._unlock, STRETCH))
        self.add_line("Arguments", self.args, args)
        self.add_timing()

        self.hook.textChanged.connect(self.check)
        self.args.textChanged.connect(self.check)
        (self.hook if start.purpose is Purpose.ADD else self.time).setFocus()
        self.check()

    def hook_and_args(self) -> tuple[str, str | None]:
        args = self.begun.fields.args if self._are_args_locked else typed_text(self.args)
        return self.hook.text(), args

    def write_for(self, reading: FormReading) -> Write:
        what = printable(self.hook.text().strip()[:80])
        return Write(self.verb, what, reading.edits, done=self.saved)

    def _unlock_args(self) -> None:
        self._are_args_locked = False
        self.usual_hints["args"] = _ARGS_HINT
        self.args.setEnabled(True)
        self.args.setReadOnly(False)
        self.args.setPlainText(self.begun.fields.args or "")
        self.args.setFocus()
        self._unlock.hide()
        self.check()
