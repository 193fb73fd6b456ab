"""Asks until when: for a pause that ends by itself, or for a snooze."""

from collections.abc import Callable, Mapping, Sequence

from PySide6.QtWidgets import QWidget

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.text import relative
from cronloupe_core.model.cron.dates import parse_time
from cronloupe_core.model.cron.edits import described
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.pause import PauseEvents
from cronloupe_gui.kit.clock import clock
from cronloupe_gui.kit.inputs import choice_box
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.kit.widgets import Label, column
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.write import Write
from cronloupe_gui.shell.write_form import WriteForm
from cronloupe_gui.shell.writes import Writes

_TIMES = ("tomorrow 9am", "in 1 hour", "in 4 hours", "next monday 9am", "in 1 week", "in 1 month")


class UntilForm(WriteForm):
    """`chosen` gets the time for each site, by its own clock and zone, or 0 for another choice."""

    def __init__(
        self,
        parent: QWidget,
        writes: Writes,
        verb: str,
        what: str,
        explanation: str,
        sessions: Sequence[Session],
        chosen: Callable[["UntilForm", dict[Session, int]], object],
        other_choices: Sequence[str] = (),
    ) -> None:
        super().__init__(parent, writes, verb, f"{verb} {what}", verb)
        self._sessions, self._chosen, self._other_choices = sessions, chosen, other_choices
        self.when = choice_box((*other_choices, *_TIMES), editable=True)
        self.outcome = Label(tone=Tone.MUTED, wrap=True)
        about = Label(explanation, Tone.MUTED, wrap=True)
        self.add_line("Until", self.when, column(self.when, self.outcome, about))
        self.when.currentTextChanged.connect(self._show_outcome)
        self._show_outcome()

    def save(self) -> None:
        try:
            self._chosen(self, {session: self._time(session) for session in self._sessions})
        except InvalidInput as error:
            self.fail(error)

    def _time(self, session: Session) -> int:
        if (text := self.when.currentText()) in self._other_choices:
            return 0
        if (time := parse_time(text, session.now(), session.zone)) <= session.now():
            raise InvalidInput("That time has passed. Choose a later one.")
        return time

    def _show_outcome(self) -> None:
        session = self._sessions[0]
        try:
            time = self._time(session)
            words = f"{clock.exact(time, session.zone)}, {relative(time - int(session.now()))}"
            self.outcome.setText(words if time else "")
        except InvalidInput as error:
            self.outcome.setText(str(error))


def pause_form(parent: QWidget, writes: Writes, events: Mapping[Session, list[Event]]) -> UntilForm:
    what = described([event for chosen in events.values() for event in chosen])

    def pause(form: UntilForm, times: dict[Session, int]) -> None:
        form.start(Write("Pause", what, {s: PauseEvents(events[s], times[s]) for s in events}))

    explanation = (
        "It does not run until then, and resumes by itself, also while Cronloupe is closed. Other "
        "jobs go on. A job that runs less often than hourly keeps its time of day."
    )
    return UntilForm(parent, writes, "Pause", what, explanation, list(events), pause)
