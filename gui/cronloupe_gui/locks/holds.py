"""Holding a lock from the window, and renewing it for as long as the window is open."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QCheckBox, QComboBox, QWidget
from shiboken6 import isValid

from cronloupe_core.base.durations import parse_duration
from cronloupe_core.base.errors import Cancelled, CronloupeError, InvalidInput, NeedsForce, Refused
from cronloupe_core.base.text import duration, printable
from cronloupe_core.model.locks.cron_lock import NAME as CRON_LOCK_NAME
from cronloupe_core.model.locks.lock import Lock
from cronloupe_core.writing.told import Told
from cronloupe_gui.kit.dialogs import Dialog, Role
from cronloupe_gui.kit.jobs import every
from cronloupe_gui.kit.messages import Note, Notices, Toast
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.kit.widgets import Label, button, column, form_layout, heading
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.write import Task, Write
from cronloupe_gui.shell.writes import Writes

if TYPE_CHECKING:
    from cronloupe_core.operations.locks.hold import Hold
    from cronloupe_core.site import Site

_BEAT_MILLISECONDS = 5000


class HoldKeeper(QObject):
    def __init__(self, parent: QObject, toast: Toast) -> None:
        super().__init__(parent)
        self.holds: dict[tuple[Session, str], Hold] = {}
        self._toast = toast
        self._beating: set[Hold] = set()
        every(self, _BEAT_MILLISECONDS, self.beat)

    def keep(self, session: Session, hold: Hold) -> None:
        self.drop(session, hold.name)
        if hold.needs_heartbeat:
            self.holds[session, hold.name] = hold

    def drop(self, session: Session, name: str) -> None:
        self.holds.pop((session, name), None)

    def beat(self) -> None:
        for (session, _), hold in self.holds.items():
            if hold not in self._beating:
                self._beating.add(hold)
                settle = partial(self._settle, session, hold)
                session.run(self, partial(_beat, hold), settle, settle)

    def _settle(self, session: Session, hold: Hold, outcome: bool | Exception) -> None:
        self._beating.discard(hold)
        if warning := hold.take_warning():
            self._toast.say(f"{session.name}: {warning}", tone=Tone.WARNING)
        if outcome is not True and self.holds.get((session, hold.name)) is hold:
            self.drop(session, hold.name)
            if isinstance(outcome, CronloupeError):
                self._toast.say(f"{session.name}: {outcome}", tone=Tone.WARNING)
            elif isinstance(outcome, Exception):
                raise outcome


def _beat(hold: Hold, site: Site, _: object) -> bool:
    if site is not hold.site:
        raise Refused(
            f"The hold on {printable(hold.name)} is no longer renewed: its profile changed."
        )
    return hold.beat()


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
        self.name = QComboBox()
        self.name.setEditable(True)
        self.name.addItems(
            [*dict.fromkeys([CRON_LOCK_NAME, *(k.name for k in locks if k.can_hold)])]
        )
        self.name.setCurrentText(lock.name if lock else CRON_LOCK_NAME)
        self.length = QComboBox()
        self.length.setEditable(True)
        self.length.addItems(["10 minutes", "30 minutes", "1 hour", "4 hours"])
        self.force = QCheckBox("Stop the cron run after its current event")
        self.force.hide()
        self.problems = Notices()
        form = form_layout()
        form.addRow("&Lock", self.name)
        form.addRow("&For", self.length)
        about = Label(
            "A job does not start while its token lock is held. Holding doing_cron stops "
            "wp-cron.php, though not WP-CLI, and runs out within ten minutes of quitting this app.",
            Tone.MUTED,
            wrap=True,
        )
        top = heading(f"Hold a lock on {session.name}")
        body = column(
            top, about, form, self.problems, self.force, self.buttons, spacing=12, margins=20
        )
        self.setLayout(body)
        self.setMinimumWidth(480)
        self.add_button(button("Cancel", self.reject), Role.RejectRole)
        self.go = self.add_button(
            button("Hold", self._start, "primary"), Role.AcceptRole, default=True
        )

    def _start(self) -> None:
        name, force = self.name.currentText().strip(), self.force.isChecked()
        try:
            seconds = parse_duration(self.length.currentText(), bare_unit=60)
        except InvalidInput as error:
            self._failed(error)
            return
        keeper, session, started = self._keeper, self._session, []

        def work(site: Site, *_: object) -> Told:
            from cronloupe_core.operations.locks.hold import Hold

            hold = Hold(site, name, seconds, force)
            entry_id = hold.start()
            started.append(hold)
            return Told.of(hold.message, entry_id)

        def done(_: object) -> None:
            keeper.keep(session, started[-1])
            if isValid(self):
                self.accept()

        self.go.setEnabled(False)
        what = f"“{printable(name)}” for {duration(seconds)}"
        self._writes.start(
            Write("Hold", what, [Task(session, work)], done=done, failed=self._failed)
        )

    def _failed(self, error: Exception) -> None:
        if isValid(self):
            self.go.setEnabled(True)
            self.force.setVisible(self.force.isChecked() or isinstance(error, NeedsForce))
            note = Note(str(error), Tone.WARNING if isinstance(error, NeedsForce) else Tone.BAD)
            self.problems.show_notes([] if isinstance(error, Cancelled) else [note])
