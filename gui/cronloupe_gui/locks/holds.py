"""Holding a lock from the window, and renewing it for as long as the window is open."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QCheckBox, QWidget
from shiboken6 import isValid

from cronloupe_core.base.durations import parse_duration
from cronloupe_core.base.errors import Cancelled, InvalidInput, NeedsForce, Refused
from cronloupe_core.base.text import duration, printable
from cronloupe_core.model.locks.cron_lock import NAME as CRON_LOCK_NAME
from cronloupe_core.model.locks.lock import Lock
from cronloupe_core.model.result import Result
from cronloupe_core.operations.locks.hold import BEAT_SECONDS, Hold, RenewHold
from cronloupe_gui.kit.dialogs import Dialog
from cronloupe_gui.kit.inputs import choice_box
from cronloupe_gui.kit.jobs import every, expected
from cronloupe_gui.kit.messages import Note, Notices, Toast
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.kit.widgets import Label, form_layout, heading
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.write import Write
from cronloupe_gui.shell.writes import Writes

if TYPE_CHECKING:
    from cronloupe_core.site import Site


class HoldKeeper(QObject):
    def __init__(self, parent: QObject, toast: Toast) -> None:
        super().__init__(parent)
        self.holds: dict[tuple[Session, str], Hold] = {}
        self._openers: dict[Hold, object] = {}  # The connection on which each was taken.
        self._toast = toast
        self._beating: set[Hold] = set()
        every(self, BEAT_SECONDS * 1000, self.beat)

    def keep(self, session: Session, hold: Hold) -> None:
        self.drop(session, hold.name)
        session.holds[hold.name] = hold
        if hold.needs_heartbeat:
            self.holds[session, hold.name], self._openers[hold] = hold, session.opener

    def drop(self, session: Session, name: str) -> None:
        if hold := self.holds.pop((session, name), None):
            del self._openers[hold]
            if hold.needs_heartbeat:
                del session.holds[name]

    def beat(self) -> None:
        for (session, name), hold in list(self.holds.items()):
            settle = partial(self._settle, session, hold)
            if self._openers[hold] is not session.opener:
                settle(
                    Refused(
                        f"The hold on {printable(name)} is no longer renewed: its profile changed."
                    )
                )
            elif hold not in self._beating:
                self._beating.add(hold)
                session.run(self, partial(_renew, hold), settle, settle)

    def _settle(self, session: Session, hold: Hold, outcome: Result | Exception) -> None:
        self._beating.discard(hold)
        if self.holds.get((session, hold.name)) is not hold:
            return
        if isinstance(outcome, Exception) or not hold.needs_heartbeat:
            self.drop(session, hold.name)
        for text in outcome.warnings if isinstance(outcome, Result) else [str(expected(outcome))]:
            self._toast.say(f"{session.name}: {text}", tone=Tone.WARNING)


def _renew(hold: Hold, site: Site, _: object) -> Result:
    return site.apply(RenewHold(hold))


class HoldDialog(Dialog):
    def __init__(
        self,
        parent: QWidget,
        writes: Writes,
        keeper: HoldKeeper,
        session: Session,
        lock: Lock | None,
    ) -> None:
        super().__init__(parent, "Hold a Lock")
        self._writes, self._keeper, self._session = writes, keeper, session
        locks = session.snapshot.locks if session.snapshot else ()
        names = dict.fromkeys([CRON_LOCK_NAME, *(k.name for k in locks if k.can_hold)])
        self.name = choice_box(names, lock.name if lock else CRON_LOCK_NAME, editable=True)
        self.length = choice_box(["10 minutes", "30 minutes", "1 hour", "4 hours"], editable=True)
        self.force = QCheckBox("Stop the cron run after its current event")
        self.force.hide()
        self.problems = Notices()
        form = form_layout(("&Lock", self.name), ("&For", self.length))
        about = Label(
            "A job does not start while its job lock is held. Holding doing_cron stops "
            "wp-cron.php and Action Scheduler's queue, though not WP-CLI. It runs out within ten "
            "minutes of quitting this app.",
            Tone.MUTED,
            wrap=True,
        )
        top = heading(f"Hold a lock on {session.name}")
        self.lay_out(top, about, form, self.problems, self.force, self.buttons)
        self.setMinimumWidth(480)
        self.go = self.add_cancel_and("Hold", self._start)

    def _start(self) -> None:
        name, force = self.name.currentText().strip(), self.force.isChecked()
        try:
            seconds = parse_duration(self.length.currentText(), bare_unit=60)
            hold = Hold(name, seconds, force)
        except InvalidInput as error:
            self._failed(error)
            return
        keeper, session = self._keeper, self._session

        def done(_: object) -> None:
            keeper.keep(session, hold)
            if isValid(self):
                self.accept()

        self.go.setEnabled(False)
        what = f"“{printable(name)}” for {duration(seconds)}"
        self._writes.start(Write("Hold", what, {session: hold}, done=done, failed=self._failed))

    def _failed(self, error: Exception) -> None:
        if isValid(self):
            self.go.setEnabled(True)
            self.force.setVisible(self.force.isChecked() or isinstance(error, NeedsForce))
            note = Note(str(error), Tone.WARNING if isinstance(error, NeedsForce) else Tone.BAD)
            self.problems.show_notes([] if isinstance(error, Cancelled) else [note])
