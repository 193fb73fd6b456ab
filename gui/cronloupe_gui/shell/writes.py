"""The one way in which a view changes a site, with Undo and the watch for overwritten edits."""

from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from cronloupe_core.base.errors import (
    CacheInTheWay,
    Cancelled,
    CronBusy,
    CronloupeError,
    Overwritten,
    Unreachable,
)
from cronloupe_core.model.history.journal_entry import EntryState, JournalEntry
from cronloupe_core.model.result import RUN_STATES, ItemState, Outcome, Result, WriteOptions
from cronloupe_core.operations.journal import Acknowledge, Reapply
from cronloupe_gui.kit.dialogs import show_error
from cronloupe_gui.kit.messages import Activities, Note, Offer, Toast
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.shell.results import headline, show_results, site_news, tone_of
from cronloupe_gui.shell.run_results import RunResults
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import sites_named
from cronloupe_gui.shell.workspace import Workspace
from cronloupe_gui.shell.write import SiteResults, Write, undo_write
from cronloupe_gui.shell.write_flow import WriteFlow

# What the user did, and the journal entries that it made on each site.
Undoable = tuple[str, dict[Session, tuple[int, ...]]]


class Writes(QObject):
    changed = Signal()  # In `notes`, `next_undo` or `busy`.

    def __init__(
        self, window: QWidget, workspace: Workspace, activities: Activities, toast: Toast
    ) -> None:
        super().__init__(window)
        self.notes: list[Note] = []  # News of overwritten edits, until it is dismissed.
        self.options = WriteOptions()
        self._window = window
        self._workspace = workspace
        self._activities, self._toast = activities, toast
        self._flows: list[WriteFlow] = []
        self._undoables: list[Undoable] = []
        self._reapplying: set[Session] = set()
        self._given_up: set[tuple[Session, int]] = set()
        workspace.updated.connect(self._reapply_overwritten)
        workspace.removed.connect(self._drop_removed_sites)

    @property
    def busy(self) -> bool:
        return bool(self._reapplying) or any(not flow.is_at_result for flow in self._flows)

    @property
    def next_undo(self) -> str:
        return self._undoables[-1][0] if self._undoables else ""

    def start(self, write: Write) -> WriteFlow:
        """Sites are refreshed afterwards, whatever the outcome."""
        flow = WriteFlow(self, write, self._window, self._activities, self.options)
        flow.finished.connect(lambda: self._report(flow))
        flow.waiting_changed.connect(self.changed)
        self._flows.append(flow)
        flow.start()
        self.changed.emit()
        return flow

    def undo(self, undoable: Undoable | None = None) -> None:
        """By default, the last change made in this window."""
        if not self._undoables or (undoable and undoable not in self._undoables):
            return
        what, entries = undoable = undoable or self._undoables[-1]
        self._undoables.remove(undoable)

        def failed(error: Exception) -> None:
            if isinstance(error, Cancelled | Unreachable | CronBusy | CacheInTheWay):
                self._undoables.append(undoable)
            if not isinstance(error, Cancelled):
                show_error(self._window, error)

        unseen = any(session not in self._workspace.selected for session in entries)
        self.start(undo_write(f"“{what}”", entries, dangerous=unseen, failed=failed))

    def _drop_removed_sites(self) -> None:
        self._undoables = [u for u in self._undoables if not any(s.is_closed for s in u[1])]
        self._toast.withdraw()
        self.changed.emit()

    def _report(self, flow: WriteFlow) -> None:
        self._flows.remove(flow)
        flow.deleteLater()
        write, error = flow.write, next(iter(flow.errors.values()), None)
        if flow.results:
            write.done(list(flow.in_order.items()))
            self._announce(flow)
        elif error and write.failed:
            write.failed(Cancelled(str(error)) if flow.was_reported else error)
        elif isinstance(error, CronloupeError) and not (
            flow.was_reported or isinstance(error, Cancelled)
        ):
            show_error(self._window, error)
        self.changed.emit()

    def _announce(self, flow: WriteFlow) -> None:
        write, written = flow.write, flow.in_order
        if any(result.having(*RUN_STATES) for result in written.values()):
            self._report_runs(list(written.items()))
            return
        entries = {session: each.entry_ids for session, each in written.items() if each.entry_ids}
        offer = None
        if entries and write.offers_undo:
            self._undoables.append((f"{write.verb} {write.what}", entries))
            offer = Offer("Undo", partial(self.undo, self._undoables[-1]))
        if flow.was_reported:
            if offer and flow.wants_undo:
                offer.take()
            return
        is_many = len(write.operations) > 1
        if write.is_quiet and not is_many:
            return
        text = f"{headline(write, written)}." if is_many else site_news(*written.values())
        if not is_many and list(written) != self._workspace.selected:
            text = f"{sites_named(list(written))}: {text}"
        details = partial(show_results, self._window, write, written, flow.errors)
        tone = Tone.WARNING if flow.errors else tone_of(written)
        # A toast has room for one line.
        self._toast.say(text, offer, tone, details if is_many or len(text) > 100 else None)

    def _report_runs(self, results: SiteResults) -> None:
        runs = [run for _, result in results for run in result.items]
        if all(
            run.state is ItemState.RAN
            and not (run.event or run.output or run.php_errors or run.have_requests_failed)
            for run in runs
        ):
            self._toast.say(" ".join(result.message for _, result in results))
        else:
            RunResults(self._window, results).open()

    def _reapply_overwritten(self, session: Session) -> None:
        if session in self._reapplying or session.error or not session.snapshot:
            return
        for entry in session.snapshot.overwritten:
            if entry.state is EntryState.OVERWRITTEN and (session, entry.id) not in self._given_up:
                self._reapply(session, entry)
                return  # The refresh that follows comes back here for the next one.

    def _reapply(self, session: Session, entry: JournalEntry, is_asked_for: bool = False) -> None:
        """Unasked, the core makes a change again only where that cannot undo someone's work."""

        def acknowledge() -> None:
            self.start(Write("Acknowledge", f"“{entry.summary}”", {session: Acknowledge([entry])}))

        def settle() -> None:
            self._reapplying.discard(session)
            session.refresh(again=True)

        def done(result: Result) -> None:
            settle()
            self._given_up.discard((session, entry.id))
            if is_asked_for:
                self._toast.say(site_news(result))
            elif result.outcome is not Outcome.UNCHANGED:
                news = f"the site overwrote “{entry.summary}”. It was applied again."
                self._tell(f"{session.name}: {news}", Tone.INFO)

        def failed(error: Exception) -> None:
            self._given_up.add((session, entry.id))
            settle()
            text = str(error)
            if not isinstance(error, Overwritten):
                text = f"{entry.overwritten_notice} It could not be applied again. {error}"
            again = Offer("Apply Again", partial(self._reapply, session, entry, True))
            offers = (again, Offer("Acknowledge", acknowledge))
            self._tell(f"{session.name}: {text}", Tone.WARNING, *offers)

        self._reapplying.add(session)
        operation = Reapply(entry, is_asked_for)
        session.run(
            self, lambda site, stop: site.apply(operation, self.options, stop), done, failed
        )

    def _tell(self, text: str, tone: Tone, *offers: Offer) -> None:
        def dismiss(then: Offer | None) -> None:
            self.notes = [note for note in self.notes if note.text != text]
            self.changed.emit()
            if then:
                then.take()

        buttons = [Offer(offer.text, partial(dismiss, offer)) for offer in offers]
        note = Note(text, tone, (*buttons, Offer("Dismiss", partial(dismiss, None))))
        self.notes = [*(each for each in self.notes if each != note), note]
        self.changed.emit()
