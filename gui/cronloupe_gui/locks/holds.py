"""Holding a lock from the window, and renewing it for as long as the window is open."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QCheckBox, QWidget

from cronloupe_core.base.durations import parse_duration
from cronloupe_core.base.errors import InvalidInput, NeedsForce, Refused
from cronloupe_core.base.progress import Progress
from cronloupe_core.base.text import duration, printable
from cronloupe_core.model.locks.cron_lock import NAME as CRON_LOCK_NAME
from cronloupe_core.model.locks.lock import Lock
from cronloupe_core.model.result import Result
from cronloupe_core.operations.locks.hold import BEAT_SECONDS, LEASE, Hold, RenewHold
from cronloupe_gui.kit.inputs import choice_box
from cronloupe_gui.kit.jobs import JobQueue, every, expected, one_shot
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.kit.widgets import Label, column
from cronloupe_gui.shell.opener import Opener
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.view import ViewContext
from cronloupe_gui.shell.write import Write
from cronloupe_gui.shell.write_form import WriteForm
from cronloupe_gui.shell.writes import Writes

_ABOUT = (
    "Holding doing_cron stops wp-cron.php and the queue, though not WP-CLI. Holding a job's lock "
    "stops that job alone. The hold ends after this time, or within ten minutes of your quitting."
)


class _Renewal:
    """Has a connection and a queue of its own, so that no long job on the site delays it."""

    def __init__(self, session: Session, hold: Hold) -> None:
        self.hold, self.jobs, self.taken_with = hold, JobQueue(), session.opener
        saved, self._blog = session.network or session, session.blog
        self._opener = Opener(session.opener.fleet, saved.profile, saved.secrets)

    def renew(self, _: Progress) -> Result:
        site = self._opener.site(self._blog)
        with site.busy:  # Not through the fleet, whose connections may all be in use.
            return site.apply(RenewHold(self.hold))

    def close(self, _: Progress) -> None:
        self._opener.close()


class HoldKeeper(QObject):
    def __init__(self, parent: QObject, context: ViewContext) -> None:
        super().__init__(parent)
        self.renewals: dict[tuple[Session, str], _Renewal] = {}
        self._context = context
        every(self, BEAT_SECONDS * 1000, self.beat)
        context.workspace.listed.connect(one_shot(self, self.beat).start)

    def keep(self, session: Session, hold: Hold) -> None:
        self.drop(session, hold.name)
        session.holds[hold.name] = hold
        if hold.needs_heartbeat:
            self.renewals[session, hold.name] = _Renewal(session, hold)

    def drop(self, session: Session, name: str) -> None:
        if renewal := self.renewals.pop((session, name), None):
            renewal.jobs.submit(self, renewal.close)
            renewal.hold.stop_renewing()

    def beat(self) -> None:
        for (session, name), renewal in list(self.renewals.items()):
            settle = partial(self._settle, session, renewal.hold)
            is_removed = session.is_closed
            if is_removed or renewal.taken_with is not session.opener:
                why = "the site was removed" if is_removed else "the site's settings changed"
                text = f"The hold on {printable(name)} is no longer renewed, because {why}."
                settle(Refused(f"{text} It runs out within {duration(LEASE)}."))
            elif renewal.jobs.idle:
                renewal.jobs.submit(self, renewal.renew, settle, settle)

    def _settle(self, session: Session, hold: Hold, outcome: Result | Exception) -> None:
        renewal = self.renewals.get((session, hold.name))
        if not renewal or renewal.hold is not hold:
            return
        if isinstance(outcome, Exception) or not hold.needs_heartbeat:
            self.drop(session, hold.name)
        for text in outcome.warnings if isinstance(outcome, Result) else [str(expected(outcome))]:
            hold.warning = text
            if session.is_closed:  # Only a listed site's warning stays above the views.
                self._context.toast.say(f"{session.name}: {text}", tone=Tone.WARNING)
            session.announce()
            session.refresh()


class HoldDialog(WriteForm):
    def __init__(
        self,
        parent: QWidget,
        writes: Writes,
        keeper: HoldKeeper,
        session: Session,
        lock: Lock | None,
    ) -> None:
        super().__init__(parent, writes, "Hold", f"Hold cron or a job on {session.name}", "Hold")
        self._keeper, self._session = keeper, session
        locks = session.snapshot.locks if session.snapshot else ()
        names = dict.fromkeys([CRON_LOCK_NAME, *(k.name for k in locks if k.can_hold)])
        self.name = choice_box(names, lock.name if lock else CRON_LOCK_NAME, editable=True)
        self.length = choice_box(["10 minutes", "30 minutes", "1 hour", "4 hours"], editable=True)
        self.force = QCheckBox("Stop the cron run after its current event")
        self.force.hide()
        self.add_line("Lock", self.name)
        about = Label(_ABOUT, Tone.MUTED, wrap=True)
        self.add_line("For", self.length, column(self.length, about, self.force))

    def save(self) -> None:
        name, session = self.name.currentText().strip(), self._session
        try:
            seconds = parse_duration(self.length.currentText(), bare_unit=60)
            hold = Hold(name, seconds, self.force.isChecked())
        except InvalidInput as error:
            self.fail(error)
            return
        what = f"“{printable(name)}” for {duration(seconds)}"
        self.start(
            Write("Hold", what, {session: hold}, done=lambda _: self._keeper.keep(session, hold))
        )

    def fail(self, error: Exception) -> None:
        super().fail(error)
        self.force.setVisible(self.force.isChecked() or isinstance(error, NeedsForce))
