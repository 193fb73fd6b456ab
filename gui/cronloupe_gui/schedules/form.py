"""A new schedule, which the companion or WP Crontrol registers."""

from PySide6.QtWidgets import QLineEdit, QWidget

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.model.crontrol.custom_schedules import new_schedule
from cronloupe_core.operations.plugin_options import AddSchedule
from cronloupe_gui.kit.clock import how_often
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import sites_named
from cronloupe_gui.shell.write import Write
from cronloupe_gui.shell.write_form import WriteForm
from cronloupe_gui.shell.writes import Writes


class ScheduleForm(WriteForm):
    def __init__(self, parent: QWidget, writes: Writes, sessions: list[Session]) -> None:
        self._sessions = sessions
        about = f"Add a schedule on {sites_named(sessions)}"
        super().__init__(parent, writes, "Add Schedule", about, "Add")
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
        operations = dict.fromkeys(self._sessions, AddSchedule(schedule))
        details = [f"{schedule.name}: {how_often(schedule.interval)}"]
        self.start(Write("Add", f"the schedule {schedule.name}", operations, details=details))
