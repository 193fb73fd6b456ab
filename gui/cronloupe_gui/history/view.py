"""The history of the selected sites, with undo and restore."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QBoxLayout

from cronloupe_core.base.errors import CronloupeError
from cronloupe_core.base.progress import Progress
from cronloupe_core.model.cron.edits import described
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.history.entries import timed_runs
from cronloupe_core.model.history.evidence import Evidence
from cronloupe_core.model.history.journal_entry import JournalEntry
from cronloupe_core.model.history.observation import Gap, Vanished
from cronloupe_core.model.history.restore import Restore
from cronloupe_core.model.history.run import Run, RunSource
from cronloupe_core.model.history.run_filter import RunFilter
from cronloupe_core.operations.companion import has_update
from cronloupe_gui.history.chart import MOST_RUNS, Lateness, LatenessChart
from cronloupe_gui.history.filters import RunMenus
from cronloupe_gui.history.rows import SPEC, HistoryRow, describe_entry
from cronloupe_gui.kit.clock import clock
from cronloupe_gui.kit.dialogs import show_error
from cronloupe_gui.kit.inspector import Part
from cronloupe_gui.kit.jobs import JobQueue, Latest, expected, one_shot
from cronloupe_gui.kit.messages import Empty, Note, Offer
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.shell.companion_dialog import companion_offer
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import sites_named
from cronloupe_gui.shell.table_view import TableView, ViewAction
from cronloupe_gui.shell.view import ViewContext
from cronloupe_gui.shell.write import Write, undo_write

if TYPE_CHECKING:
    from cronloupe_core.site import Site

_MOST_RUNS_LISTED = 5_000
# Fewer of the companion's runs are listed, since the menus and the search reach the older ones.
_MOST_RECORDED_LISTED = 1_000
_TYPING_MS = 250
_EMPTY = Empty(
    "Nothing has happened yet",
    "Changes made from this computer appear here, and so do the runs that Cronloupe sees while "
    "it watches the site. The companion plugin records every run.",
    "history",
)


class HistoryView(TableView[HistoryRow]):
    title = "History"

    def __init__(self, context: ViewContext) -> None:
        super().__init__(context, SPEC)
        self.chart, self.menus = LatenessChart(), RunMenus()
        self.menus.hide()
        self.menus.changed.connect(self.show_sessions)
        self._typing = one_shot(self, self.show_sessions)
        self.table.search_box.textChanged.connect(lambda: self._typing.start(_TYPING_MS))
        if isinstance(layout := self.table.layout(), QBoxLayout):
            layout.insertWidget(1, self.menus)
            layout.addWidget(self.chart)
        self._rows: dict[Session, list[HistoryRow]] = {}
        self._read_for: dict[Session, object] = {}
        self._is_cut = False
        self._awaited: tuple[Session, str] | None = None  # The job whose failed run is to open.
        self._described: tuple[object, Sequence[Part]] = (None, ())
        self._evidence: tuple[object, list[Evidence]] = None, []
        self._asking = Progress()
        self._charting, self._jobs = Latest(self), JobQueue()
        self.table.selection_changed.connect(self._chart_selection)
        self.table.selection_changed.connect(self._ask_for_evidence)
        self.add_action(ViewAction("Undo Change…", self._undo, "undo", enabled=_can_undo))
        self.add_action(ViewAction("Restore…", self._restore, "history", enabled=_can_restore))

    def show_rows(self) -> None:
        sessions = [session for session in self.sessions if session.snapshot]
        self._rows = {s: self._rows[s] for s in sessions if s in self._rows}
        self._offer_filters(sessions)
        search = self.table.search_box.text() if self.menus.isVisibleTo(self) else ""
        chosen, before = self.menus.chosen(search), self._read_for
        self._read_for = {s: (s.tried_at, s.report, chosen) for s in sessions}
        for session in sessions:
            if before.get(session) != self._read_for[session] or session not in self._rows:
                arrived = partial(self._arrived, session)
                session.run(self, partial(_read, session, chosen), arrived, self._failed)
        if set(before) != set(sessions):
            self._list()

    def reveal(self, wanted: Callable[[Session, str], object]) -> None:
        """Lists the recorded runs of the wanted hook, and opens the last that did not succeed."""
        self._offer_filters(self.sessions)
        for session in self.sessions:
            record = session.snapshot and session.snapshot.recent_runs
            for hook in record.by_hook if record else ():
                if wanted(session, hook):
                    self._awaited, self._read_for = (session, hook), {}
                    self._clear_filters()
                    self.menus.hook.setCurrentIndex(self.menus.hook.findData(hook))

    def summary(self) -> str:
        return self.table.summary + ", older runs not listed" * self._is_cut

    def describe(self, row: HistoryRow) -> Sequence[Part]:
        """An entry can hold 50,000 events, and does not change from one second to the next."""
        key, parts = self._described
        asked_for, evidence = self._evidence
        basis = row.entry, clock.display, evidence if asked_for == row[:2] else None
        if key != basis:
            try:
                parts = list(describe_entry(row, basis[-1]))
            except CronloupeError as error:
                return [Note(str(error), Tone.BAD)]
            self._described = basis, parts
        return parts

    def _ask_for_evidence(self) -> None:
        """Reading the log starts the site's PHP, so a run that went well does without."""
        rows = self.table.selected
        if len(rows) != 1 or not (run := (row := rows[0]).entry.run) or not run.is_exact:
            return
        is_known = self._evidence[0] == row[:2] and not run.result.is_open
        if is_known or (run.has_succeeded and not run.warning_count):
            return

        def arrived(answer: list[Evidence] | Exception) -> None:
            # The header says so if the site cannot be reached.
            if isinstance(answer, list):
                self._evidence = row[:2], answer
                self._inspect()

        self._asking.cancel()
        self._asking = row.session.run(
            self, lambda site, _: site.run_history().evidence(run), arrived, arrived
        )

    def _offer_filters(self, sessions: list[Session]) -> None:
        snapshots = [each.snapshot for each in sessions if each.snapshot]
        is_recorded = any(snapshot.companion for snapshot in snapshots)
        self.menus.setVisible(is_recorded)
        self.table.grid.show_column("Plugin", is_recorded)
        if not is_recorded:
            with QSignalBlocker(self.menus):
                self.menus.clear()
        recent = [snapshot.recent_runs.by_hook for snapshot in snapshots if snapshot.recent_runs]
        runs = [runs[-1] for by_hook in recent for runs in by_hook.values()]
        self.menus.offer((run.hook for run in runs), (run.plugin for run in runs))

    def _arrived(self, session: Session, rows: list[HistoryRow]) -> None:
        if session in self.sessions:
            self._rows[session] = rows
            is_cut = sum(isinstance(r.entry.source, Run) for r in rows) >= _most_runs(session)
            self._is_cut = is_cut or (self._is_cut and len(self._rows) > 1)
            self.table.notices.show_notes(self._newer_companion_notes())
            self._list()
            self._open_awaited(rows)
            self._ask_for_evidence()

    def _open_awaited(self, rows: list[HistoryRow]) -> None:
        runs = ((row, run) for row in rows if (run := row.entry.run) and not run.has_succeeded)
        if found := [row for row, run in runs if (row.session, run.hook) == self._awaited]:
            self._awaited, last = None, max(found, key=lambda row: row.entry.time)
            self.table.reveal(lambda row: row[:2] == last[:2])

    def _newer_companion_notes(self) -> list[Note]:
        old = [s for s in self.sessions if s.snapshot and has_update(s.snapshot)]
        offers = (companion_offer(self, self.context.writes, old),)
        text = f"There is a newer companion for {sites_named(old)}."
        return [Note(text, Tone.INFO, offers, tuple(old))] if old else []

    def _failed(self, error: Exception) -> None:
        text = f"History cannot be read. {expected(error)}"
        self.table.notices.show_notes([Note(text, Tone.BAD)])

    def _list(self) -> None:
        if not self._rows:
            empty = Empty("Reading the history…", busy=True)
        elif self.menus.chosen(self.table.search_box.text()) != RunFilter():
            offers = (Offer("Show All", self._clear_filters),)
            empty = Empty("No matching records", "Try another filter.", "search", offers=offers)
        else:
            offer = companion_offer(self, self.context.writes, self.sessions)
            empty = replace(_EMPTY, offers=(offer,))
        self.table.set_rows(list(chain.from_iterable(self._rows.values())), empty)

    def _clear_filters(self) -> None:
        self.table.clear_query()
        self.menus.clear()

    def _chart_selection(self) -> None:
        selected = self.table.selected
        row = selected[0] if len(selected) == 1 else None
        rows = self._rows.get(row.session, []) if row else []
        self._charting.submit(lambda: row and _lateness(row, rows), self.chart.show_lateness)

    def _undo(self, rows: list[HistoryRow]) -> None:
        session, entry, _ = rows[0]
        entries = {session: [int(entry.id)]}
        self.context.writes.start(undo_write(f"“{entry.summary}”", entries, ask=True))

    def _restore(self, rows: list[HistoryRow]) -> None:
        def build(_: object) -> Write:
            events: dict[Session, list[Event]] = {}
            for session, entry, history in sorted(rows, key=lambda row: row.entry.time):
                if vanished := history.vanished_events(entry):
                    events.setdefault(session, []).extend(vanished)
            what = described(list(chain.from_iterable(events.values())))
            edits = {session: Restore(found) for session, found in events.items()}
            return Write("Restore", what, edits, ask=True)

        self._jobs.submit(self, build, self.context.writes.start, partial(show_error, self))


def _most_runs(session: Session) -> int:
    is_recorded = session.snapshot and session.snapshot.companion
    return _MOST_RECORDED_LISTED if is_recorded else _MOST_RUNS_LISTED


def _read(session: Session, chosen: RunFilter, site: Site, _: object) -> list[HistoryRow]:
    history, entries = site.history(), site.run_history().latest(chosen, _most_runs(session))
    return [HistoryRow(session, entry, history) for entry in history.with_post_titles(entries)]


def _lateness(row: HistoryRow, rows: list[HistoryRow]) -> Lateness | None:
    if not (run := row.entry.run) or run.source is RunSource.RECORDED:
        return None
    runs = timed_runs((each.entry for each in rows), run.hook)[-MOST_RUNS:]
    gaps = [each.entry.source for each in rows if isinstance(each.entry.source, Gap)]
    return Lateness(run.hook, runs, gaps, row.session.zone) if runs else None


def _can_undo(rows: list[HistoryRow]) -> bool:
    source = rows[0].entry.source if len(rows) == 1 else None
    return isinstance(source, JournalEntry) and source.can_undo


def _can_restore(rows: list[HistoryRow]) -> bool:
    return any(isinstance(row.entry.source, Vanished) for row in rows[:100])
