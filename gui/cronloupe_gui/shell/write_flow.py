"""The steps of one write: preview, ask, apply on each site, offer ways out, report."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Generic, TypeVar

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from cronloupe_core.base.errors import CacheInTheWay, Cancelled, CronBusy, CronloupeError
from cronloupe_core.base.profile import NO_CACHE
from cronloupe_core.base.progress import Progress
from cronloupe_core.model.result import WriteOptions
from cronloupe_core.store.profiles import ProfileStore
from cronloupe_gui.kit.dialogs import Question
from cronloupe_gui.kit.jobs import expected
from cronloupe_gui.kit.messages import Activities, Note, Offer
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.kit.widgets import discard
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import sites_named
from cronloupe_gui.shell.write import MOST_LINES, Preview, T, Task, Write

if TYPE_CHECKING:
    from cronloupe_core.site import Site

A = TypeVar("A")


class WriteFlow(QObject, Generic[T]):
    finished = Signal()

    def __init__(
        self,
        parent: QObject,
        write: Write[T],
        window: QWidget,
        activities: Activities,
        options: WriteOptions,
    ) -> None:
        super().__init__(parent)
        self.write = write
        self._options = options
        self.results: dict[Session, T] = {}
        self.errors: dict[Session, Exception] = {}
        self._window = write.form or window
        self._activities = write.activities or activities
        self._anyway: set[Session] = set()
        self._offered: set[type[Exception]] = set()
        self._running: list[Progress] = []
        self._cancelled = False

    def start(self) -> None:
        if self.write.confirmed:
            self._apply(self.write.tasks)
        else:
            self._on_each(
                self.write.tasks, "Checking", lambda task, site, _: task.preview(site), self._ask
            )

    def cancel(self) -> None:
        self._cancelled = True
        for progress in self._running:
            progress.cancel()

    def _on_each(
        self,
        tasks: Sequence[Task[T]],
        doing: str,
        work: Callable[[Task[T], Site, Progress], A],
        then: Callable[[dict[Session, A]], None],
    ) -> None:
        """Run `work` on all sites at once; failures go to `errors`."""
        answers: dict[Session, A] = {}
        waiting = [task.session for task in tasks]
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
            task.session.run(
                self,
                partial(work, task),
                partial(answered, task.session),
                partial(failed, task.session),
                partial(step, task.session),
            )
            for task in tasks
        ]

    def _ask(self, previews: dict[Session, Preview]) -> None:
        write = self.write
        tasks = [task for task in write.tasks if task.session in previews]
        sessions = [task.session for task in tasks]
        production = [session for session in sessions if session.production]
        warnings = list(dict.fromkeys(p.warning for p in previews.values() if p.warning))
        if self._cancelled or not tasks:
            self._decline(sessions)
        elif write.dangerous or write.ask or production or warnings or len(write.tasks) > 1:
            notes = [Note(warning, Tone.WARNING) for warning in warnings[:3]]
            if production:
                verb = "is a production site" if len(production) == 1 else "are in production"
                notes.insert(0, Note(f"{sites_named(production)} {verb}.", Tone.BAD))
            Question(
                self._window,
                f"{write.verb} {write.what} on {sites_named(sessions)}?",
                write.explanation,
                offer=Offer(write.verb, lambda: self._apply(tasks)),
                tone=Tone.BAD if write.dangerous else Tone.WARNING,
                notes=notes,
                lines=self._preview_lines({session: previews[session] for session in sessions}),
                declined=lambda: self._decline(sessions),
            ).open()
        else:
            self._apply(tasks)

    def _preview_lines(self, previews: dict[Session, Preview]) -> list[str]:
        lines = [f"{session.name}: left out. {error}" for session, error in self.errors.items()]
        share = max(1, MOST_LINES // len(previews))
        for session, preview in previews.items():
            prefix = f"{session.name}: " if len(self.write.tasks) > 1 else ""
            lines += [prefix + line for line in preview.lines[:share]]
            if (more := max(preview.total, len(preview.lines)) - len(preview.lines[:share])) > 0:
                lines.append(f"{prefix}and {more:,} more")
        return lines

    def _decline(self, sessions: Sequence[Session]) -> None:
        if sessions:
            self.errors = dict.fromkeys(sessions, Cancelled("Cancelled. Nothing was changed."))
        self.finished.emit()

    def _apply(self, tasks: Sequence[Task[T]]) -> None:
        def work(task: Task[T], site: Site, progress: Progress) -> T:
            options = replace(self._options, anyway=task.session in self._anyway)
            return task.work(site, options, progress)

        for task in tasks:
            self.errors.pop(task.session, None)
        self._on_each(tasks, f"{self.write.verb} {self.write.what}", work, self._applied)
        for task in tasks:
            task.session.refresh(again=True)

    def _applied(self, results: dict[Session, T]) -> None:
        self.results |= results
        for kind in (CacheInTheWay, CronBusy):
            stuck = [t for t in self.write.tasks if isinstance(self.errors.get(t.session), kind)]
            if stuck and kind not in self._offered and not self._cancelled:
                self._offered.add(kind)
                self._offer_way_out(stuck, kind)
                return
        self.finished.emit()

    def _offer_way_out(self, tasks: list[Task[T]], kind: type[CronloupeError]) -> None:
        sessions = [task.session for task in tasks]
        several = len(tasks) > 1
        if kind is CronBusy:
            offer = Offer("Apply Anyway", lambda: self._apply_anyway(tasks))
        else:
            words = "These Sites Have" if several else "This Site Has"
            offer = Offer(f"{words} No Object Cache", lambda: self._rule_out_cache(tasks))

        def declined() -> None:
            if len(self.write.tasks) == 1:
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

    def _apply_anyway(self, tasks: list[Task[T]]) -> None:
        self._anyway.update(task.session for task in tasks)
        self._apply(tasks)

    def _rule_out_cache(self, tasks: list[Task[T]]) -> None:
        def save(task: Task[T], _site: Site, _progress: Progress) -> None:
            if not task.session.profile.demo:
                ProfileStore().update(task.session.saved_id, object_cache=NO_CACHE)

        def retry(saved: dict[Session, None]) -> None:
            for session in saved:
                session.reconnect(replace(session.profile, object_cache=NO_CACHE), session.secrets)
            if saved:
                self._apply([task for task in tasks if task.session in saved])
            else:
                self.finished.emit()

        self._on_each(tasks, "Saving the profile", save, retry)
