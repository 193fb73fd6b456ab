"""Ways to tell the user something without a dialog."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtWidgets import QFrame, QProgressBar, QWidget

from cronloupe_core.base.errors import Cancelled, CronloupeError
from cronloupe_core.base.progress import Progress
from cronloupe_gui.kit.icons import IconLabel
from cronloupe_gui.kit.jobs import JobQueue, T, expected, one_shot
from cronloupe_gui.kit.pill import TONE_ICONS
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.kit.widgets import (
    STRETCH,
    ElidedLabel,
    Label,
    Paragraph,
    button,
    column,
    discard,
    heading,
    icon_button,
    link_button,
    row,
    wrapped,
)


@dataclass(frozen=True)
class Offer:
    """A next step, shown as a button."""

    text: str
    take: Callable[[], object] = field(compare=False)


@dataclass(frozen=True)
class Empty:
    """What stands in for content that is not there: loading, none, or an error."""

    title: str
    text: str = ""
    icon: str = "info"
    tone: Tone = Tone.MUTED
    offers: tuple[Offer, ...] = ()
    busy: bool = False


@dataclass(frozen=True)
class Note:
    text: str
    tone: Tone = Tone.INFO
    offers: tuple[Offer, ...] = ()
    key: object = None  # Tells apart notes that read the same but whose offers differ.


def error_title(error: Exception) -> str:
    return error.title if isinstance(error, CronloupeError) else "Unexpected error"


def _busy_bar(width: int) -> QProgressBar:
    bar = QProgressBar()
    bar.setRange(0, 0)
    bar.setTextVisible(False)
    bar.setFixedWidth(width)
    return bar


class Placeholder(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("page")
        self.state: Empty | None = None
        self._content = QWidget()
        self._box = column(self._content)
        self.setLayout(self._box)

    def show_state(self, state: Empty) -> None:
        before, self.state = self.state, state
        if state == before:  # It reads the same, though its offers may now be for other sites.
            return
        if state.icon == "app":
            title, picture = heading(state.title, 1.7), IconLabel("app", None, 104)
        else:
            title, picture = heading(state.title), IconLabel(state.icon, state.tone, 36)
        text = Label(state.text, Tone.MUTED, wrap=True)
        text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        for label in (title, text):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        buttons = [
            button(offer.text, partial(self._take_offer, index), "" if index else "primary")
            for index, offer in enumerate(state.offers)
        ]
        centred = row(STRETCH, text, STRETCH)
        centred.setStretchFactor(text, 100)
        middle = column(
            STRETCH,
            row(STRETCH, _busy_bar(120) if state.busy else picture, STRETCH),
            title,
            centred,
            row(STRETCH, *buttons, STRETCH, margins=(0, 6, 0, 15)),
            STRETCH,
            spacing=10,
        )
        outer = row(STRETCH, middle, STRETCH)
        outer.setStretchFactor(middle, 3)
        text.setMaximumWidth(480)
        discard(self._content)
        self._content = wrapped(outer)
        self._box.addWidget(self._content)

    def _take_offer(self, index: int) -> None:
        if self.state:
            self.state.offers[index].take()


class Notice(QFrame):
    """A note on a tinted ground."""

    def __init__(self, note: Note) -> None:
        super().__init__()
        self.setObjectName("notice")
        self.setProperty("wash", note.tone.value)
        self.setAccessibleName(note.text)
        box = row(margins=(10, 7, 10, 7))
        icon = "info" if note.tone is Tone.MUTED else TONE_ICONS[note.tone]
        box.addWidget(IconLabel(icon, note.tone))
        box.addWidget(Paragraph(note.text), 1)
        for offer in note.offers:
            box.addWidget(link_button(offer.text, offer.take))
        self.setLayout(box)


class Notices(QWidget):
    """A stack of notes that takes no room while there are none."""

    def __init__(self, margins: int = 0) -> None:
        super().__init__()
        self.notes: Sequence[Note] = []
        self._shown: list[Notice] = []
        self._box = column(spacing=6, margins=margins)
        self.setLayout(self._box)
        self.hide()

    def show_notes(self, notes: Sequence[Note]) -> None:
        if notes == self.notes:
            return
        self.notes = notes
        for old in self._shown:
            discard(old)
        self._shown = [Notice(note) for note in notes]
        for notice in self._shown:
            self._box.addWidget(notice)
        self.setVisible(bool(notes))

    def show_error(self, error: Exception) -> None:
        """What the user cancelled is no error."""
        text = "" if isinstance(error, Cancelled) else str(expected(error))
        self.show_notes([Note(text, Tone.BAD)] if text else [])


class Activity(QFrame):
    """One running job: what it is doing, and Cancel."""

    def __init__(self, text: str, cancel: Callable[[], object]) -> None:
        super().__init__()
        self.setObjectName("activity")
        self.label = ElidedLabel(text)
        self.cancel_button = link_button("Cancel", cancel)
        box = row(_busy_bar(64), self.label, self.cancel_button, margins=(12, 5, 8, 5))
        box.setStretchFactor(self.label, 1)
        self.setLayout(box)


class Activities(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._box = column(spacing=0)
        self.setLayout(self._box)

    def add(self, text: str, cancel: Callable[[], object]) -> Activity:
        """`discard` the result when the job ends. A quick job never shows."""
        activity = Activity(text, cancel)
        activity.hide()
        self._box.addWidget(activity)
        QTimer.singleShot(200, activity, activity.show)
        return activity


class CurrentJob(Activities):
    """A dialog's one job. Starting another cancels it, and then nothing more is heard of it."""

    _job: tuple[Progress, Activity] | None = None

    def run(
        self,
        text: str,
        work: Callable[[Progress], T],
        done: Callable[[T], object],
        failed: Callable[[Exception], object],
    ) -> None:
        def finish(report: Callable[[Any], object], outcome: object) -> None:
            if not progress.cancelled:
                self.stop()
                report(outcome)

        self.stop()
        activity = self.add(text, self.stop)
        # Each job gets its own queue, since the last may still be waiting for a silent server.
        progress: Progress = JobQueue().submit(
            activity, work, partial(finish, done), partial(finish, failed), activity.label.setText
        )
        self._job = progress, activity

    def stop(self, *_: object) -> None:
        if self._job:
            (progress, activity), self._job = self._job, None
            progress.cancel()
            discard(activity)


class Toast(QFrame):
    """A quiet message that floats over the foot of its parent, and leaves by itself."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setObjectName("toast")
        self._area = parent
        self._offer: Offer | None = None
        self._icon = IconLabel("ok", Tone.GOOD)
        self.label = ElidedLabel()
        self.offer_button = link_button("", self._take_offer)
        self._details: Callable[[], object] | None = None
        self._details_button = link_button("Details", lambda: self._details and self._details())
        buttons = (
            self._details_button,
            self.offer_button,
            icon_button("close", "Dismiss", self.hide),
        )
        self.setLayout(row(self._icon, self.label, *buttons, margins=(12, 5, 5, 5)))
        self._timer = one_shot(self, self.hide)
        parent.installEventFilter(self)
        self.hide()

    def say(
        self,
        text: str,
        offer: Offer | None = None,
        tone: Tone = Tone.GOOD,
        details: Callable[[], object] | None = None,
    ) -> None:
        self._offer, self._details = offer, details
        self._details_button.setVisible(details is not None)
        self._icon.show_icon(TONE_ICONS[tone], tone)
        self.label.setText(text)
        self.offer_button.setText(offer.text if offer else "")
        self.offer_button.setVisible(offer is not None)
        self.show()
        self.raise_()
        self._place()
        self._timer.start(9000)

    def withdraw(self) -> None:
        """For when its buttons would act on something that is gone."""
        self._offer = self._details = None
        self.hide()

    def mention(self, text: str, offer: Offer | None = None, tone: Tone = Tone.GOOD) -> None:
        """News that the user did not ask for waits its turn, so that it takes no Undo away."""
        if self.isVisible():
            QTimer.singleShot(500, self, lambda: self.mention(text, offer, tone))
        else:
            self.say(text, offer, tone)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._place()
        return False

    def _place(self) -> None:
        size = self.sizeHint()
        self.resize(min(size.width(), self._area.width() - 32), size.height())
        self.move(
            (self._area.width() - self.width()) // 2, self._area.height() - size.height() - 48
        )

    def _take_offer(self) -> None:
        self.hide()
        if self._offer:
            self._offer.take()
