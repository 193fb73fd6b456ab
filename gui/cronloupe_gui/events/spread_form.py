"""One job on several sites, moved to a time from which they start one after another."""

import time
from collections.abc import Mapping
from datetime import UTC

from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from cronloupe_core.base.durations import parse_duration
from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.text import printable
from cronloupe_core.model.cron.edits import ChangeEvent
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.spread import Slot, SpreadSite, spread
from cronloupe_core.operations.spread import MoveEvent
from cronloupe_gui.kit.clock import format_time
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.kit.widgets import Label, column, row
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import name_order, sites_named
from cronloupe_gui.shell.write import Write
from cronloupe_gui.shell.write_form import WriteForm
from cronloupe_gui.shell.writes import Writes

_LOCAL = "Health offers to put the time back after a clock change."


class SpreadForm(WriteForm):
    def __init__(self, parent: QWidget, writes: Writes, events: Mapping[Session, Event]) -> None:
        self._events = dict(sorted(events.items(), key=lambda pair: name_order(pair[0].name)))
        self._hook = printable(next(iter(events.values())).hook[:80])
        about = f"Spread {self._hook} over {sites_named(list(events))}"
        super().__init__(parent, writes, "Spread", about, "Spread")
        self.when, self.span, self.zone = QLineEdit("03:00"), QLineEdit("30 minutes"), QComboBox()
        self.zone.addItems(["Each site's local time", "UTC"])
        self.zone.setAccessibleName("Time zone")
        self.outcome = Label(tone=Tone.MUTED, wrap=True)
        self.outcome.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        self.add_line("First run", self.when, row(self.when, self.zone))
        self.add_line("Spread over", self.span, column(self.span, self.outcome))
        for changed in (self.when.textChanged, self.span.textChanged, self.zone.currentTextChanged):
            changed.connect(self._show_outcome)
        self._show_outcome()
        self.when.selectAll()
        self.when.setFocus()

    def save(self) -> None:
        try:
            slots = self._slots()
        except InvalidInput as error:
            self.fail(error)
            return
        operations = {
            session: MoveEvent(ChangeEvent(self._events[session], time=slot.time), slot.local_zone)
            for session, slot in slots.items()
        }
        self.start(Write("Move", self._hook, operations, ask=True))

    def _slots(self) -> dict[Session, Slot]:
        is_local = self.zone.currentIndex() == 0
        sites = [
            SpreadSite(session, session.profile, session.zone if is_local else UTC, event.interval)
            for session, event in self._events.items()
        ]
        span = parse_duration(self.span.text(), bare_unit=60)
        return spread(sites, self.when.text(), span, time.time())

    def _show_outcome(self) -> None:
        try:
            slots = self._slots()
        except InvalidInput as error:
            self.outcome.setText(str(error))
            return
        is_local, ordered = self.zone.currentIndex() == 0, list(slots)
        ends = (
            f"{s.name} on {format_time(slots[s].time, s.zone if is_local else UTC, '%a %H:%M %Z')}"
            for s in dict.fromkeys((ordered[0], ordered[-1]))
        )
        keeps_clock = any(slot.local_zone for slot in slots.values())
        self.outcome.setText(f"First {', last '.join(ends)}. {_LOCAL * keeps_clock}".strip())
