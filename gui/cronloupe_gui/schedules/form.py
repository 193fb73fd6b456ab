"""A new schedule: saved through WP Crontrol where that is active, and else as a small plugin."""

from __future__ import annotations

from pathlib import Path

from PySide6.QtWidgets import QApplication, QLineEdit, QWidget

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.model.cron.schedules import Schedule
from cronloupe_core.model.crontrol.custom_schedules import (
    new_schedule,
    plugin_code,
    plugin_file,
)
from cronloupe_core.model.crontrol.plugin_options import has_crontrol
from cronloupe_core.operations.plugin_options import AddSchedule
from cronloupe_gui.kit.clock import how_often
from cronloupe_gui.kit.dialogs import Question, Role
from cronloupe_gui.kit.files import choose_file, save_text
from cronloupe_gui.kit.inspector import code_box
from cronloupe_gui.kit.jobs import JobQueue
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.kit.widgets import button
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import sites_named
from cronloupe_gui.shell.write import Write
from cronloupe_gui.shell.write_form import WriteForm
from cronloupe_gui.shell.writes import Writes


class ScheduleForm(WriteForm):
    def __init__(self, parent: QWidget, writes: Writes, sessions: list[Session]) -> None:
        self._sessions = sessions
        self._direct = all(s.snapshot and has_crontrol(s.snapshot.settings) for s in sessions)
        about = f"Add a schedule on {sites_named(sessions)}"
        super().__init__(
            parent, writes, "Add Schedule", about, "Add" if self._direct else "Continue"
        )
        self.name, self.interval, self.label = QLineEdit(), QLineEdit(), QLineEdit()
        for title, field, example in (
            ("Name", self.name, "every_ten_minutes"),
            ("Interval", self.interval, "10 minutes"),
            ("Label", self.label, "Optional"),
        ):
            field.setPlaceholderText(example)
            self.add_line(title, field)
        self.name.setFocus()

    def save(self) -> None:
        try:
            schedule = new_schedule(self.name.text(), self.interval.text(), self.label.text())
        except InvalidInput as error:
            self.fail(error)
            return
        if self._direct:
            operations = dict.fromkeys(self._sessions, AddSchedule(schedule))
            details = [f"{schedule.name}: {how_often(schedule.interval)}"]
            self.start(Write("Add", f"the schedule {schedule.name}", operations, details=details))
        else:
            self.accept()
            PluginOffer(self.parentWidget(), schedule).open()


class PluginOffer(Question):
    def __init__(self, parent: QWidget | None, schedule: Schedule) -> None:
        place = plugin_file(schedule.name)
        text = (
            "Only PHP code can register a schedule, and WP Crontrol is not there to do it. Put "
            f"this file on the site as {place}. Nothing has been changed yet."
        )
        super().__init__(parent, "Install this small plugin", text, tone=Tone.INFO)
        self.code, self._name = plugin_code(schedule), Path(place).name
        self.content.addWidget(code_box(self.code))
        copy = button("Copy", lambda: QApplication.clipboard().setText(self.code))
        self.add_button(copy, Role.ActionRole)
        self.add_button(button("Save File…", self._choose, "primary"), Role.ActionRole)
        self.setMinimumWidth(720)

    def _choose(self) -> None:
        choose_file(self, "Save the Plugin", ["PHP (*.php)"], self._save, self._name)

    def _save(self, path: Path) -> None:
        JobQueue().submit(self, lambda _: save_text(path, self.code), lambda _: self.accept())
