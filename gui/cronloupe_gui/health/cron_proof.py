"""Verifies a system cron from the window: adds the test event, watches it, and removes it."""

import time

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QDialog

from cronloupe_core.base.errors import Cancelled
from cronloupe_core.base.text import duration
from cronloupe_core.model.health.cron_proof import TEST_SECONDS, AddTestEvent, Proof, proof_in
from cronloupe_core.operations.health.crontab import EndCronTest
from cronloupe_gui.kit.messages import Activities, Note, Notices, Offer
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.write import SiteResults, Write
from cronloupe_gui.shell.writes import Writes

_LOOK_MS = 2000


class ProofWatch(QObject):
    def __init__(
        self,
        dialog: QDialog,
        session: Session,
        writes: Writes,
        notes: Notices,
        activities: Activities,
    ) -> None:
        super().__init__(dialog)
        self._dialog, self._session, self._writes = dialog, session, writes
        self._notes, self._activities = notes, activities
        self._watched: list[Session] = []
        self._added_at = 0.0
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._look)
        # The dialog cannot close while the event is being added, so closing always removes it.
        dialog.finished.connect(self._stop)

    def start(self) -> None:
        """On a network, its newest site is tested too: that is the one a line may miss."""
        if self._watched:
            return
        live = [m for m in self._session.members if m.snapshot and not m.is_flagged]
        self._writes.start(
            Write(
                "Add",
                "a test event",
                dict.fromkeys([self._session, *live[-1:]], AddTestEvent()),
                explanation="No code listens to it. It is removed again after the test.",
                offers_undo=False,
                done=self._added,
                failed=self._failed,
                form=self._dialog,
                activities=self._activities,
            )
        )

    def _added(self, results: SiteResults) -> None:
        self._watched, self._added_at = [session for session, _ in results], time.monotonic()
        text = f"Waiting up to {duration(TEST_SECONDS)} for the test event to fire…"
        self._notes.show_notes([Note(text, Tone.MUTED, (Offer("Stop", self._stop),))])
        self._timer.start(_LOOK_MS)

    def _failed(self, error: Exception) -> None:
        if not isinstance(error, Cancelled):
            self._notes.show_error(error)

    def _look(self) -> None:
        proofs = {session: self._proof(session) for session in self._watched}
        is_over = time.monotonic() - self._added_at > TEST_SECONDS
        if is_over or not {None, Proof.WAITING} & {*proofs.values()}:
            self._finish([self._note(session, proof) for session, proof in proofs.items()])
        for session in self._watched:
            session.refresh()

    def _proof(self, session: Session) -> Proof | None:
        """None unless the site has been read since the event was added."""
        snapshot = session.snapshot
        is_fresh = session.read_at > self._added_at and not session.error
        return proof_in(snapshot) if snapshot and is_fresh and snapshot.knows_events else None

    def _note(self, session: Session, proof: Proof | None) -> Note:
        name = f"{session.name}: " * (len(self._watched) > 1)
        if proof is None:
            return Note(f"{name}The site could not be read, so nothing is known.", Tone.WARNING)
        return Note(name + proof.value, Tone.GOOD if proof.has_fired else Tone.BAD)

    def _finish(self, notes: list[Note]) -> None:
        self._timer.stop()
        self._notes.show_notes(notes)
        if operations := dict.fromkeys(self._watched, EndCronTest()):
            self._writes.start(
                Write("Remove", "the test event", operations, offers_undo=False, form=self._dialog)
            )
        self._watched = []

    def _stop(self) -> None:
        self._finish([])
