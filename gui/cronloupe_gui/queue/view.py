"""One site's Action Scheduler queue, a page at a time."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QBoxLayout

from cronloupe_core.base.errors import CronloupeError
from cronloupe_core.model.queue.action import (
    PAGE_SIZE,
    ActionFilter,
    ActionStatus,
    LogLine,
    NoQueue,
    Overview,
    QueueQueries,
)
from cronloupe_core.operations import Operation
from cronloupe_core.operations.queue.changes import CancelActions, DeleteActions, RetryActions
from cronloupe_core.operations.queue.running import RunActions
from cronloupe_gui.kit.inspector import Part
from cronloupe_gui.kit.messages import Empty, Note, Offer
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.queue.fetcher import Fetcher
from cronloupe_gui.queue.filter_bar import FilterBar
from cronloupe_gui.queue.table import SCHEDULED, SPEC, QueueRow, action_parts, overview_parts
from cronloupe_gui.queue.writes import PurgeDialog, action_write
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.table_view import TableView, ViewAction
from cronloupe_gui.shell.view import ViewContext
from cronloupe_gui.shell.write import Write

_SEARCH_DELAY = 350


def _all_are(*statuses: ActionStatus) -> Callable[[list[QueueRow]], bool]:
    return lambda rows: bool(rows) and all(row.action.status in statuses for row in rows)


class QueueView(TableView[QueueRow]):
    title = "Queue"

    def __init__(self, context: ViewContext) -> None:
        super().__init__(context, SPEC)
        self.filters = FilterBar()
        self.overview: Overview | None = None
        self._session: Session | None = None
        self._offset = 0
        self._position = (0, 0, False)
        self._log: tuple[QueueRow, Sequence[LogLine] | str] | None = None
        self._revealed: QueueRow | None = None
        self._pages, self._overviews, self._logs = Fetcher(self), Fetcher(self), Fetcher(self)
        layout = self.table.layout()
        assert isinstance(layout, QBoxLayout)
        layout.insertWidget(1, self.filters)

        self._typing = QTimer(self)
        self._typing.setSingleShot(True)
        self._typing.timeout.connect(self._query_changed)
        self.table.search_box.textChanged.connect(lambda: self._typing.start(_SEARCH_DELAY))
        self.table.grid.horizontalHeader().sortIndicatorChanged.connect(self._sort_changed)
        self.table.selection_changed.connect(self._read_log)
        self.filters.changed.connect(self._query_changed)
        self.filters.turned.connect(self._turn)
        context.writes.changed.connect(self._after_write)
        self._add_actions()

    @property
    def settled(self) -> bool:
        asking = (self._pages.pending, self._overviews.pending, self._typing.isActive())
        return self.table.settled and not any(asking)

    def _add_actions(self) -> None:
        def change(
            verb: str, kind: Callable[[list[int]], Operation], dangerous: bool = False
        ) -> Callable[..., None]:
            return lambda rows: self._start(action_write(verb, kind, rows, dangerous))

        pending = _all_are(ActionStatus.PENDING)
        ended = _all_are(ActionStatus.FAILED, ActionStatus.CANCELED)
        for action in (
            ViewAction[QueueRow](
                "Run Action", change("Run", RunActions), "run", ["Ctrl+Return"], pending
            ),
            ViewAction[QueueRow](
                "Retry Action", change("Retry", RetryActions), "repeat", (), ended
            ),
            ViewAction[QueueRow](
                "Cancel Action…",
                change("Call Off", CancelActions, True),
                "close",
                (),
                pending,
            ),
            ViewAction[QueueRow](
                "Delete Action…",
                change("Delete", DeleteActions, True),
                "delete",
                ["Del", "Backspace"],
            ),
            ViewAction[QueueRow](
                "Purge…", self._purge, "history", enabled=lambda _: bool(self.overview)
            ),
            ViewAction[QueueRow](
                "Show Only This Hook",
                lambda rows: self.filters.choose_hook(rows[0].action.hook),
                enabled=lambda rows: len(rows) == 1,
                writes=False,
            ),
        ):
            self.add_action(action)

    def show_sessions(self) -> None:
        sessions = self.sessions
        session = sessions[0] if len(sessions) == 1 and sessions[0].snapshot else None
        if session is not self._session:
            self._session, self._offset = session, 0
            self._pages.cancel()
            self._show_nothing(Empty("Reading the queue…", busy=True))
            self.filters.forget_site()
            self._reload()
        if session is None:
            self.filters.hide()
        super().show_sessions()

    def show_rows(self) -> None:
        from cronloupe_core.model.queue.blockage import queue_blockage

        if not (self._session and self._session.snapshot):
            self._show_nothing(Empty("Select one site", "A queue is shown for one site.", "queue"))
            return
        blockage = queue_blockage(self._session.snapshot.locks)
        offer = Offer("Show Locks", lambda: self.context.open_view("Locks"))
        self.table.notices.show_notes(
            [Note(blockage.message, Tone.BAD, (offer,))] if blockage else []
        )
        if self._pages.is_rested:
            self._read_page()
        if self._overviews.is_rested:
            self._read_overview()

    def describe(self, row: QueueRow) -> Sequence[Part]:
        log, revealed = self._log, self._revealed == row
        parts = action_parts(row, log[1] if log and log[0] == row else "Reading…", revealed)
        if row.action.has_secrets and not revealed:
            offer = Offer("Reveal", lambda: self._reveal(row))
            parts.insert(-1, Note("Secrets are hidden.", Tone.MUTED, (offer,)))
        return parts

    def describe_many(self, rows: list[QueueRow]) -> Sequence[Part]:
        overview = self.overview
        return overview_parts(overview) if overview and not rows else super().describe_many(rows)

    def summary(self) -> str:
        offset, _, has_more = self._position
        return "This page: " * bool(offset or has_more) + self.table.summary

    def _reveal(self, row: QueueRow) -> None:
        self._revealed = row
        self._inspect()

    def _wanted(self) -> ActionFilter:
        snapshot = self._session and self._session.snapshot
        return self.filters.wanted(
            self.table.search_box.text().strip(), snapshot.now() if snapshot else 0
        )

    def _reload(self) -> None:
        self._read_page()
        self._read_overview()

    def _read_page(self) -> None:
        if (session := self._session) is None:
            return
        wanted, offset = self._wanted(), self._offset
        order = self.table.grid.horizontalHeader().sortIndicatorOrder()

        def read(reader: QueueQueries) -> list[QueueRow]:
            actions = reader.page(
                wanted, offset, PAGE_SIZE + 1, order == Qt.SortOrder.DescendingOrder
            )
            return [QueueRow(session, action, action.args_summary()) for action in actions]

        self._pages.ask(session, read, self._show_page, self._show_error)

    def _show_page(self, rows: list[QueueRow]) -> None:
        if not rows and self._offset:
            self._query_changed()
            return
        empty = Empty("The queue is empty", "Actions show here as plugins schedule them.", "queue")
        if self._wanted() != ActionFilter():
            offers = (Offer("Show All", self._clear_query),)
            empty = Empty("No matching actions", "Try another filter.", "search", offers=offers)
        page = rows[:PAGE_SIZE]
        # The search has been done in SQL.
        self.table.set_rows(page, empty, lambda _: range(len(page)))
        self._position = (self._offset, len(page), len(rows) > PAGE_SIZE)
        self._show_position()
        self.filters.show()

    def _read_overview(self) -> None:
        def show(overview: Overview) -> None:
            self.overview = overview
            self.filters.show_overview(overview)
            self._show_position()
            self._selection_changed()

        if self._session:
            self._overviews.ask(self._session, lambda r: r.overview(), show, self._show_error)

    def _show_position(self) -> None:
        total = self.overview.count(self._wanted()) if self.overview else None
        self.filters.show_position(*self._position, total)

    def _read_log(self) -> None:
        rows = self.table.selected
        if len(rows) != 1 or (self._log and self._log[0] == rows[0]):
            return
        row = rows[0]

        def show(log: Sequence[LogLine] | CronloupeError) -> None:
            self._log = (row, str(log) if isinstance(log, CronloupeError) else log)
            self._inspect()

        self._logs.ask(row.session, lambda reader: reader.log(row.action.id), show, show)

    def _show_error(self, error: CronloupeError) -> None:
        if isinstance(error, NoQueue):
            self._show_nothing(Empty(error.title, str(error), "queue"))
            self.filters.hide()
        else:
            offers = (Offer("Try Again", self._reload),)
            self._show_nothing(Empty(error.title, str(error), "error", Tone.BAD, offers))

    def _show_nothing(self, empty: Empty) -> None:
        self._overviews.cancel()
        self.overview, self._position = None, (0, 0, False)
        self._show_position()
        self.table.notices.show_notes([])
        self.table.set_rows([], empty)

    def _clear_query(self) -> None:
        self.table.search_box.clear()
        self.filters.clear()

    def _query_changed(self) -> None:
        self._offset = 0
        self._turn(0)

    def _turn(self, pages: int) -> None:
        self._offset = max(self._offset + pages * PAGE_SIZE, 0)
        self.table.grid.scrollToTop()
        self._read_page()

    def _sort_changed(self, section: int, _: Qt.SortOrder) -> None:
        """Only the date has an index to page by; any other order would be true of one page only."""
        by_date = list(SPEC.columns).index(SCHEDULED)
        if section == by_date:
            self._query_changed()
        else:
            header = self.table.grid.horizontalHeader()
            header.setSortIndicator(by_date, Qt.SortOrder.DescendingOrder)

    def _after_write(self) -> None:
        if self.isVisible() and not self.context.writes.busy:
            self._log = None
            self._reload()
            self._read_log()

    def _start(self, write: Write) -> None:
        self.context.writes.start(write)

    def _purge(self, _: list[QueueRow]) -> None:
        if self._session:
            PurgeDialog(self, self._session, self._start).open()
