"""The steps of one write: preview, ask, apply on each site, and offer ways out where it failed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget
from shiboken6 import isValid

from cronloupe_core.base.errors import CacheInTheWay, Cancelled, CronBusy, CronloupeError
from cronloupe_core.base.profile import NO_CACHE
from cronloupe_core.base.progress import Progress
from cronloupe_core.model.result import Result, WriteOptions
from cronloupe_core.store.profiles import ProfileStore
from cronloupe_gui.kit.dialogs import Dialog
from cronloupe_gui.kit.jobs import expected
from cronloupe_gui.kit.messages import Activities, Offer
from cronloupe_gui.kit.widgets import discard
from cronloupe_gui.shell.preview import PreviewDialog, SitePreview, has_colleagues, site_preview
from cronloupe_gui.shell.results import show_results
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import sites_named
from cronloupe_gui.shell.write import Write

if TYPE_CHECKING:
    from cronloupe_core.site import Site

A = TypeVar("A")
_LONGER_WAIT = 120


class WriteFlow(QObject):
    finished = Signal()
    waiting_changed = Signal()

    def __init__(
        self,
        parent: QObject,
        write: Write,
        window: QWidget,
        activities: Activities,
        options: WriteOptions,
    ) -> None:
        super().__init__(parent)
        self.write = write
        self._options = options
        self.results: dict[Session, Result] = {}
        self.errors: dict[Session, Exception] = {}
        self._main_window = window
        self._activities = write.activities or activities
        self._anyway: set[Session] = set()
        self._agreed: set[Session] = set()  # No way out is offered past a preview that failed.
        self.is_at_result = False  # Only the user's answer to a failure is awaited.
        self.was_reported = self.wants_undo = False
        self._running: list[Progress] = []
        self._cancelled = False
        if write.activities and isinstance(form := write.form, Dialog):
            form.cancels.append(self.cancel)
            self.finished.connect(lambda: form.cancels.remove(self.cancel))

    @property
    def _window(self) -> QWidget:
        """Where questions go. A form that does not show the progress may have been closed."""
        form = self.write.form
        return form if form and isValid(form) and form.isVisible() else self._main_window

    @property
    def in_order(self) -> dict[Session, Result]:
        """The results in the order of the sites, not of their answers."""
        return {each: self.results[each] for each in self.write.operations if each in self.results}

    def start(self) -> None:
        def preview(session: Session, site: Site, progress: Progress) -> SitePreview:
            return site_preview(session, write, site.preview(write.operations[session], progress))

        write = self.write
        if write.operations:
            self._on_each(list(write.operations), "Checking", preview, self._ask)
        else:  # No site would ever answer.
            self._decline([])

    def cancel(self) -> None:
        self._cancelled = True
        for progress in self._running:
            progress.cancel()

    def _on_each(
        self,
        sessions: Sequence[Session],
        doing: str,
        work: Callable[[Session, Site, Progress], A],
        then: Callable[[dict[Session, A]], None],
    ) -> None:
        """Run `work` on all sites at once; failures go to `errors`."""
        answers: dict[Session, A] = {}
        waiting = list(sessions)
        activity = self._activities.add(f"{sites_named(waiting)}: {doing}…", self.cancel)

        def step(session: Session, text: str) -> None:
            others = f" ({len(waiting)} sites to go)" if len(waiting) > 1 else ""
            activity.label.setText(f"{session.name}: {text}{others}")

        def settle(session: Session) -> None:
            waiting.remove(session)
            if not waiting:
                discard(activity)
                self._running = []  # They point back at this flow, which holds its events.
                then(answers)

        def answered(session: Session, answer: A) -> None:
            answers[session] = answer
            settle(session)

        def failed(session: Session, error: Exception) -> None:
            self.errors[session] = error
            settle(session)
            expected(error)

        self._running = [
            each.run(
                self,
                partial(work, each),
                partial(answered, each),
                partial(failed, each),
                partial(step, each),
            )
            for each in sessions
        ]

    def _ask(self, answers: dict[Session, SitePreview]) -> None:
        write = self.write
        previews = {session: answers[session] for session in write.operations if session in answers}
        sessions = list(previews)
        is_risky = any(s.production or each.result.warnings for s, each in previews.items())
        # Colleagues will want to know why a job is paused, so the confirmation offers a note.
        asks = write.ask or (write.verb == "Pause" and has_colleagues(sessions))
        if self._cancelled:
            self._decline(sessions)
        elif not sessions:
            self._applied({})
        elif write.dangerous or asks or is_risky or len(write.operations) > 1:
            declined = partial(self._decline, sessions)
            PreviewDialog(self._window, write, previews, self.errors, self._go, declined).open()
        else:
            self._apply(sessions)

    def _go(self, ticked: Write) -> None:
        """A site whose preview failed stays in the write as a failure; an unticked one leaves."""
        failed = {session: self.write.operations[session] for session in self.errors}
        self.write = replace(ticked, operations={**ticked.operations, **failed})
        self._apply(list(ticked.operations))

    def _decline(self, sessions: Sequence[Session]) -> None:
        if sessions:
            self.errors = dict.fromkeys(sessions, Cancelled("Cancelled. Nothing was changed."))
        self.finished.emit()

    def _apply(self, sessions: Sequence[Session]) -> None:
        def work(session: Session, site: Site, progress: Progress) -> Result:
            options = replace(self._options, anyway=session in self._anyway, note=self.write.note)
            result = site.apply(self.write.operations[session], options, progress)
            if refusal := result.refusal:
                raise refusal
            return result

        self._agreed.update(sessions)
        for session in sessions:
            self.errors.pop(session, None)
        self._on_each(sessions, f"{self.write.verb} {self.write.what}", work, self._applied)
        for session in sessions:
            session.refresh(again=True)

    def _applied(self, results: dict[Session, Result]) -> None:
        self.results |= results
        write, offers = self.write, self._ways_out()
        if not self.errors or self._cancelled or (len(write.operations) == 1 and not offers):
            self.finished.emit()
            return
        done = self.results.values()
        if write.offers_undo and not write.form and any(result.entry_ids for result in done):
            offers.append(Offer("Undo", self._undo))
        offers = [Offer(each.text, partial(self._answer, each.take)) for each in offers]
        closed = partial(self._answer, self._close_result)
        show_results(self._window, write, self.in_order, self.errors, offers, closed)
        self.is_at_result = True
        self.waiting_changed.emit()

    def _ways_out(self) -> list[Offer]:
        def stopped_by(kind: type[CronloupeError]) -> list[Session]:
            return [s for s, e in self.errors.items() if s in self._agreed and isinstance(e, kind)]

        offers = []
        if busy := stopped_by(CronBusy):
            offers.append(Offer("Wait Longer", partial(self._wait_longer, busy)))
            offers.append(Offer("Apply Anyway", partial(self._apply_anyway, busy)))
        if cached := stopped_by(CacheInTheWay):
            words = "These Sites Have" if len(cached) > 1 else "This Site Has"
            offers.append(Offer(f"{words} No Object Cache", partial(self._rule_out_cache, cached)))
        return offers

    def _answer(self, then: Callable[[], object]) -> None:
        self.is_at_result = False
        then()
        self.waiting_changed.emit()

    def _close_result(self) -> None:
        self.was_reported = True
        self.finished.emit()

    def _undo(self) -> None:
        self.wants_undo = True
        self._close_result()

    def _wait_longer(self, sessions: list[Session]) -> None:
        self._options = replace(self._options, wait=max(self._options.wait, _LONGER_WAIT))
        self._apply(sessions)

    def _apply_anyway(self, sessions: list[Session]) -> None:
        self._anyway.update(sessions)
        self._apply(sessions)

    def _rule_out_cache(self, sessions: list[Session]) -> None:
        def save(session: Session, _site: Site, _progress: Progress) -> None:
            if not session.profile.demo:
                ProfileStore().update(session.saved_id, object_cache=NO_CACHE)

        def retry(saved: dict[Session, None]) -> None:
            for session in saved:
                session.reconnect(replace(session.profile, object_cache=NO_CACHE), session.secrets)
            if saved:
                self._apply([session for session in sessions if session in saved])
            else:
                self.finished.emit()

        self._on_each(sessions, "Saving the profile", save, retry)
