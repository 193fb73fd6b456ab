"""The Action Scheduler queues of the selected sites, a page at a time."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from operator import add
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QBoxLayout

from cronloupe_core.base.errors import CronloupeError
from cronloupe_core.base.text import count
from cronloupe_core.model.queue.action import (
    PAGE_SIZE,
    PAST_DUE,
    ActionFilter,
    ActionStatus,
    LogLine,
    NoQueue,
    Overview,
)
from cronloupe_core.model.queue.blockage import queue_blockage, silent_runners
from cronloupe_core.operations.queue.changes import CancelActions, DeleteActions, RetryActions
from cronloupe_core.operations.queue.running import WHOLE_BACKLOG, RunActions
from cronloupe_gui.kit.dialogs import show_error
from cronloupe_gui.kit.inspector import Part
from cronloupe_gui.kit.jobs import one_shot
from cronloupe_gui.kit.messages import Empty, Note, Offer
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.queue.fetcher import Errors, Fetcher
from cronloupe_gui.queue.filter_bar import FilterBar
from cronloupe_gui.queue.pages import PageQuery
from cronloupe_gui.queue.table import (
    ORDERS,
    SCHEDULED,
    SPEC,
    QueueRow,
    action_parts,
    overview_parts,
)
from cronloupe_gui.queue.writes import Kind, PurgeDialog, action_write, matching_write
from cronloupe_gui.shell.expect_form import open_expect_form
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.table_view import TableView, ViewAction
from cronloupe_gui.shell.view import ViewContext

_SEARCH_DELAY = 350
_MOST_NOTES = 3
_MOST_EXPORTED = 50_000


def _all_are(*statuses: ActionStatus) -> Callable[[list[QueueRow]], bool]:
    return lambda rows: bool(rows) and all(row.action.status in statuses for row in rows)


def _only_one(rows: list[QueueRow]) -> bool:
    return len(rows) == 1


class QueueView(TableView[QueueRow]):
    title = "Queue"

    def __init__(self, context: ViewContext) -> None:
        super().__init__(context, SPEC)
        self._start = context.writes.start
        self.filters = FilterBar()
        self.overview: Overview | None = None
        self._asked: list[Session] = []
        self._with_queue: list[Session] = []
        self._errors: Errors = {}
        self._offset = 0
        self._position = (0, 0, False)
        self._log: tuple[QueueRow, Sequence[LogLine] | str] | None = None
        self._revealed: QueueRow | None = None
        self._pages, self._overviews, self._logs = Fetcher(self), Fetcher(self), Fetcher(self)
        layout = self.table.layout()
        assert isinstance(layout, QBoxLayout)
        layout.insertWidget(1, self.filters)

        self._typing = one_shot(self, self._query_changed)
        self.table.search_box.textChanged.connect(lambda: self._typing.start(_SEARCH_DELAY))
        self.table.grid.horizontalHeader().sortIndicatorChanged.connect(self._sort_changed)
        self.table.selection_changed.connect(self._read_log)
        self.filters.changed.connect(self._query_changed)
        self.filters.turned.connect(self._turn_pages)
        context.writes.changed.connect(self._after_write)
        self._add_actions()

    @property
    def settled(self) -> bool:
        asking = (self._pages.pending, self._overviews.pending, self._typing.isActive())
        return self.table.settled and not any(asking)

    def _add_actions(self) -> None:
        def change(verb: str, kind: Kind, dangerous: bool = False) -> Callable[..., object]:
            return lambda rows: self._start(action_write(verb, kind, rows, dangerous))

        def on_matching(text: str, verb: str, kind: Kind, *taken: str) -> ViewAction[QueueRow]:
            def is_enabled(_: object) -> bool:
                wanted = self._wanted()
                is_narrowed = wanted != ActionFilter() and wanted.status in ("", *taken)
                return is_narrowed and bool(self.table.rows)

            def start(_: object) -> None:
                what = "all matching actions"
                self._start(matching_write(verb, what, kind, self._wanted(), self._with_queue))

            return ViewAction(f"{text} All Matching…", start, enabled=is_enabled)

        pending = _all_are(ActionStatus.PENDING)
        ended = _all_are(ActionStatus.FAILED, ActionStatus.CANCELED)
        call_off = change("Call Off", CancelActions, dangerous=True)
        delete = change("Delete", DeleteActions, dangerous=True)
        actions: list[ViewAction[QueueRow]] = [
            ViewAction("Run Action", change("Run", RunActions), "run", ["Ctrl+Return"], pending),
            ViewAction("Retry Action", change("Retry", RetryActions), "repeat", enabled=ended),
            ViewAction("Cancel Action…", call_off, "close", enabled=pending),
            ViewAction("Delete Action…", delete, "delete", ["Del", "Backspace"]),
            ViewAction("Run the Queue…", self._run_queue, "bolt", enabled=self._has_past_due),
            ViewAction("Purge…", self._purge, "history", enabled=lambda _: bool(self.overview)),
            ViewAction("Expect…", self._expect, enabled=_only_one, rare=True),
            ViewAction("Show Only This Hook", self._show_hook, enabled=_only_one, writes=False),
        ]
        for action in actions:
            self.add_action(action)
        self.add_separator()
        waiting = (ActionStatus.PENDING, PAST_DUE)
        in_bulk = (
            on_matching("Run", "Run", RunActions, *waiting),
            on_matching("Retry", "Retry", RetryActions, *RetryActions.allowed),
            on_matching("Cancel", "Call Off", CancelActions, *waiting),
            on_matching("Delete", "Delete", DeleteActions, PAST_DUE, *DeleteActions.allowed),
        )
        for action in in_bulk:
            self.add_action(action)
        self.filters.offer_for_all([self.actions_by_text[action.text] for action in in_bulk])

    def show_sessions(self) -> None:
        sessions = [session for session in self.sessions if session.snapshot]
        if sessions != self._asked:
            self._asked, self._with_queue, self._errors, self._offset = sessions, [], {}, 0
            self._pages.cancel()
            self._show_nothing(Empty("Reading the queue…", busy=True))
            self.filters.forget_site()
            self._reload()
        if not sessions:
            self.filters.hide()
        super().show_sessions()

    def reveal(self, wanted: Callable[[Session, str], object]) -> None:
        """Filters by a wanted hook among those that are in trouble."""
        for session in self.sessions:
            queue = session.report.queue if session.report else None
            for hook in queue.troubled_hooks if queue else ():
                if wanted(session, hook):
                    self._clear_query()
                    self.filters.choose_hook(hook)

    def show_rows(self) -> None:
        self._show_notes()
        if self._pages.is_rested:
            self._read_page()
        if self._overviews.is_rested:
            self._read_overview()

    def _show_notes(self) -> None:
        notes, offer = [], Offer("Show Locks", lambda: self.context.open_view("Locks"))
        for session in self.sessions:
            site = f"{session.name}: " * (len(self.sessions) > 1)
            error = self._errors.get(session)
            if not session.snapshot:
                notes.append(Note(f"{site}Left out, because it has not answered.", Tone.WARNING))
            elif error and self._with_queue and not isinstance(error, NoQueue):
                notes.append(Note(f"{site}Left out. {error}", Tone.WARNING))
            elif blockage := queue_blockage(session.snapshot.locks):
                notes.append(Note(site + blockage.message, Tone.BAD, (offer,)))
            elif waiting := silent_runners(session.snapshot.locks):
                notes.append(Note(f"{site}{waiting}.", Tone.WARNING, (offer,)))
        if (more := len(notes) - _MOST_NOTES) > 0:
            notes[_MOST_NOTES:] = [Note(f"The same for {count(more, 'more site')}.", Tone.MUTED)]
        self.table.notices.show_notes(notes)

    def describe(self, row: QueueRow) -> Sequence[Part]:
        log, revealed = self._log, self._revealed == row
        parts = action_parts(row, log[1] if log and log[0] == row else "Reading…", revealed)
        if row.action.has_secrets and not revealed:
            offer = Offer("Reveal", lambda: self._reveal(row))
            parts.insert(-1, Note("Secrets are hidden.", Tone.MUTED, (offer,)))
        return parts

    def describe_many(self, rows: list[QueueRow]) -> Sequence[Part]:
        overview = self.overview
        return overview_parts(overview) if overview and not rows else []

    def summary(self) -> str:
        offset, _, has_more = self._position
        return "This page: " * bool(offset or has_more) + self.table.summary

    def _reveal(self, row: QueueRow) -> None:
        self._revealed = row
        self._inspect()

    def _wanted(self) -> ActionFilter:
        now = self._asked[0].now() if self._asked else 0
        return self.filters.wanted(self.table.search_box.text().strip(), now)

    def _reload(self) -> None:
        self._read_page()
        self._read_overview()

    def export_to(self, path: Path) -> None:
        """All that match, on whichever page."""
        query = replace(self._query(), offset=0, size=_MOST_EXPORTED)

        def save(parts: dict[Session, list[QueueRow]], errors: Errors) -> None:
            if errors:
                show_error(self, next(iter(errors.values())))
                return
            rows = query.page(parts.values())
            rest = "More match: narrow the filter for the rest." * (len(rows) > query.size)
            self.save_rows(path, rows[: query.size], rest)

        Fetcher(self).ask(self._with_queue, query.read, save)

    def _query(self) -> PageQuery:
        header = self.table.grid.horizontalHeader()
        column = SPEC.columns[header.sortIndicatorSection()]
        return PageQuery(
            self._wanted(),
            self._offset,
            column if column.title in ORDERS else SCHEDULED,
            header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder,
            is_merged=len(self._asked) > 1,
        )

    def _read_page(self) -> None:
        query = self._query()

        def show(parts: dict[Session, list[QueueRow]], errors: Errors) -> None:
            self._with_queue, self._errors = list(parts), errors
            if parts:
                self._show_page(query.page(parts.values()))
                self._show_notes()
            else:
                self._show_error(min(errors.values(), key=lambda e: isinstance(e, NoQueue)))

        self._pages.ask(self._asked, query.read, show)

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
        def show(parts: dict[Session, Overview], _: object) -> None:
            if not parts:
                return
            self.overview = overview = reduce(add, parts.values())
            self.filters.show_overview(overview)
            self._show_position()
            self._selection_changed()

        self._overviews.ask(self._asked, lambda _, site: site.queue().overview(), show)

    def _show_position(self) -> None:
        total = self.overview.count(self._wanted()) if self.overview else None
        self.filters.show_position(*self._position, total)

    def _read_log(self) -> None:
        rows = self.table.selected
        if len(rows) != 1 or (self._log and self._log[0] == rows[0]):
            return
        row = rows[0]

        def show(logs: dict[Session, list[LogLine]], errors: Errors) -> None:
            self._log = (row, str(errors[row.session]) if errors else logs[row.session])
            self._inspect()

        self._logs.ask([row.session], lambda _, site: site.queue().log(row.action.id), show)

    def _show_error(self, error: CronloupeError) -> None:
        if isinstance(error, NoQueue):
            title = error.title if len(self._asked) == 1 else "No Action Scheduler on these sites"
            self._show_nothing(Empty(title, str(error), "queue"))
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
        self._turn_pages(0)

    def _turn_pages(self, pages: int) -> None:
        self._offset = max(self._offset + pages * PAGE_SIZE, 0)
        self.table.grid.scrollToTop()
        self._read_page()

    def _sort_changed(self, section: int, _: Qt.SortOrder) -> None:
        if SPEC.columns[section].title in ORDERS:
            self._query_changed()
        else:
            header = self.table.grid.horizontalHeader()
            header.setSortIndicator(SPEC.columns.index(SCHEDULED), Qt.SortOrder.DescendingOrder)

    def _after_write(self) -> None:
        if self.isVisible() and not self.context.writes.busy:
            self._log = None
            self._reload()
            self._read_log()

    def _expect(self, rows: list[QueueRow]) -> None:
        open_expect_form(self, self.context, [rows[0].session], rows[0].action.hook)

    def _show_hook(self, rows: list[QueueRow]) -> None:
        self.filters.choose_hook(rows[0].action.hook)

    def _has_past_due(self, _: list[QueueRow]) -> bool:
        return bool(self.overview and self.overview.past_due)

    def _run_queue(self, _: list[QueueRow]) -> None:
        what = "all due actions"
        self._start(matching_write("Run", what, RunActions, WHOLE_BACKLOG, self._with_queue))

    def _purge(self, rows: list[QueueRow]) -> None:
        hook = self._wanted().hook or (rows[0].action.hook if rows else "")
        PurgeDialog(self, self._with_queue, hook, self._start).open()
