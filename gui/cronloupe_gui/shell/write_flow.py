"""The steps of one write: preview, ask, apply on each site, offer ways out, report."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from cronloupe_core.base.errors import CacheInTheWay, Cancelled, CronBusy, CronloupeError
from cronloupe_core.base.profile import NO_CACHE
from cronloupe_core.base.progress import Progress
from cronloupe_core.model.result import Result, WriteOptions
from cronloupe_core.store.profiles import ProfileStore
from cronloupe_gui.kit.dialogs import Question
from cronloupe_gui.kit.jobs import expected
from cronloupe_gui.kit.messages import Activities, Note, Offer
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.kit.widgets import discard
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import sites_named
from cronloupe_gui.shell.write import MOST_LINES, Write, preview_lines

if TYPE_CHECKING:
    from cronloupe_core.site import Site

A = TypeVar("A")


class WriteFlow(QObject):
    finished = Signal()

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
        self._window = write.form or window
        self._activities = write.activities or activities
        self._anyway: set[Session] = set()
        self._offered: set[type[Exception]] = set()
        self._running: list[Progress] = []
        self._cancelled = False

    @property
    def in_order(self) -> dict[Session, Result]:
        """The results in the order of the sites, not of their answers."""
        return {each: self.results[each] for each in self.write.operations if each in self.results}

    def start(self) -> None:
        def preview(
            session: Session, site: Site, progress: Progress
        ) -> tuple[list[str], tuple[str, ...]]:
            result = site.preview(operations[session], progress)
            return preview_lines(
                session, result, max(1, MOST_LINES // len(operations))
            ), result.warnings

        operations = self.write.operations
        self._on_each(list(operations), "Checking", preview, self._ask)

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

    def _ask(self, previews: dict[Session, tuple[list[str], tuple[str, ...]]]) -> None:
        write, is_many = self.write, len(self.write.operations) > 1
        sessions = [session for session in write.operations if session in previews]
        lines = [f"{session.name}: left out. {error}" for session, error in self.errors.items()]
        lines += write.details
        lines += [f"{s.name}: " * is_many + line for s in sessions for line in previews[s][0]]
        production = [session for session in sessions if session.production]
        warnings = list(dict.fromkeys(each for _, found in previews.values() for each in found))
        if self._cancelled or not sessions:
            self._decline(sessions)
        elif write.dangerous or write.ask or production or warnings or is_many:
            notes = [Note(warning, Tone.WARNING) for warning in warnings[:3]]
            if production:
                verb = "is a production site" if len(production) == 1 else "are in production"
                notes.insert(0, Note(f"{sites_named(production)} {verb}.", Tone.BAD))
            Question(
                self._window,
                f"{write.verb} {write.what} on {sites_named(sessions)}?",
                write.explanation,
                offer=Offer(write.verb, lambda: self._apply(sessions)),
                tone=Tone.BAD if write.dangerous else Tone.WARNING,
                notes=notes,
                lines=lines,
                declined=lambda: self._decline(sessions),
            ).open()
        else:
            self._apply(sessions)

    def _decline(self, sessions: Sequence[Session]) -> None:
        if sessions:
            self.errors = dict.fromkeys(sessions, Cancelled("Cancelled. Nothing was changed."))
        self.finished.emit()

    def _apply(self, sessions: Sequence[Session]) -> None:
        def work(session: Session, site: Site, progress: Progress) -> Result:
            options = replace(self._options, anyway=session in self._anyway)
            result = site.apply(self.write.operations[session], options, progress)
            if refusal := result.refusal:
                raise refusal
            return result

        for session in sessions:
            self.errors.pop(session, None)
        self._on_each(sessions, f"{self.write.verb} {self.write.what}", work, self._applied)
        for session in sessions:
            session.refresh(again=True)

    def _applied(self, results: dict[Session, Result]) -> None:
        self.results |= results
        for kind in (CacheInTheWay, CronBusy):
            stuck = [s for s in self.write.operations if isinstance(self.errors.get(s), kind)]
            if stuck and kind not in self._offered and not self._cancelled:
                self._offered.add(kind)
                self._offer_way_out(stuck, kind)
                return
        self.finished.emit()

    def _offer_way_out(self, sessions: list[Session], kind: type[CronloupeError]) -> None:
        several = len(sessions) > 1
        if kind is CronBusy:
            offer = Offer("Apply Anyway", lambda: self._apply_anyway(sessions))
        else:
            words = "These Sites Have" if several else "This Site Has"
            offer = Offer(f"{words} No Object Cache", lambda: self._rule_out_cache(sessions))

        def declined() -> None:
            if len(self.write.operations) == 1:
                self._decline(sessions)
            else:
                self._applied({})

        Question(
            self._window,
            f"{kind.title} on {sites_named(sessions)}",
            "" if several else str(self.errors[sessions[0]]),
            offer=offer,
            lines=[f"{s.name}: {self.errors[s]}" for s in sessions if several],
            declined=declined,
        ).open()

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
