"""The coming runs of the selected sites. A click selects the event in Events."""

from datetime import UTC
from functools import partial

from PySide6.QtWidgets import QStackedWidget, QTabBar

from cronloupe_core.base.text import count
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.timeline import TimelineSpan
from cronloupe_core.model.snapshot import Snapshot
from cronloupe_gui.kit.clock import clock, format_time
from cronloupe_gui.kit.jobs import Latest
from cronloupe_gui.kit.messages import Empty, Placeholder
from cronloupe_gui.kit.settings import recall_number, remember
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.kit.widgets import STRETCH, column, frame, row, search_box
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import name_order
from cronloupe_gui.shell.view import View, ViewContext
from cronloupe_gui.timeline.canvas import OVERDUE, WHOLE, Canvas
from cronloupe_gui.timeline.picture import Picture, Track, make_picture

_SPANS = list(TimelineSpan)
_REDRAW_SECONDS = 30


class TimelineView(View):
    title = "Timeline"
    way_to_view = "Events"

    def __init__(self, context: ViewContext) -> None:
        super().__init__(context)
        self.canvas = Canvas()
        self.placeholder = Placeholder()
        self.search_box = search_box("Search hooks")
        self.search_box.setMaximumWidth(300)
        self.spans = QTabBar()
        self.spans.setAccessibleName("How far ahead")
        for span in _SPANS:
            self.spans.addTab(span.name.title())
        self.spans.setCurrentIndex(recall_number("timeline/span", 1))
        self._pages = QStackedWidget()
        self._pages.addWidget(self.placeholder)
        self._pages.addWidget(self.canvas)
        tools = row(self.search_box, STRETCH, self.spans, margins=(10, 9, 10, 7))
        tools.setStretchFactor(self.search_box, 3)
        self.setLayout(column(frame("bar", tools), self._pages, spacing=0))
        self.first_focus = self._pages

        self._drawing, self._finding = Latest(self), Latest(self)
        self._pictured: list[Session] = []
        self._snapshots: list[Snapshot] = []
        self._basis: object = None
        self._summary = ""
        self.search_box.textChanged.connect(lambda: self.show_sessions())
        self.spans.currentChanged.connect(self._span_chosen)
        self.canvas.chosen.connect(self._select)
        clock.changed.connect(self.show_sessions)

    def focus_search(self) -> None:
        self.search_box.setFocus()
        self.search_box.selectAll()

    def show_sessions(self) -> None:
        if waiting := self.waiting_state():
            self._basis = None
            self._drawing.submit(lambda: waiting, self._show_empty)
            return
        ordered = sorted(self.sessions, key=lambda session: name_order(session.name))
        found = {session: session.snapshot for session in ordered if session.snapshot}
        sessions, snapshots = list(found), list(found.values())
        # Sites in several zones have no one site time.
        zones = {snapshot.zone for snapshot in snapshots}
        zone = clock.zone(zones.pop() if len(zones) == 1 else UTC)
        span, search = _SPANS[self.spans.currentIndex()], self.search_box.text()
        rows = [(id(snapshot.events), snapshot.schedules) for snapshot in snapshots]
        basis = (sessions, rows, span, zone, search, snapshots[0].now() // _REDRAW_SECONDS)
        self.summary_changed.emit(self._summary)
        if basis != self._basis:
            self._basis, self._snapshots = basis, snapshots  # Kept alive, or an id could be reused.
            names = [session.name for session in sessions]
            work = partial(make_picture, snapshots, names, span, zone, search)
            self._drawing.submit(work, partial(self._show, sessions))

    def _show(self, sessions: list[Session], picture: Picture) -> None:
        timeline = picture.timeline
        self._pictured = sessions
        self.canvas.show_picture(picture)
        if not timeline.lanes:
            self._show_empty(self._nothing(timeline.window.span))
            return
        self._pages.setCurrentWidget(self.canvas)
        runs = count(sum(timeline.totals.values()), "run")
        piles = f", {count(len(timeline.pile_ups), 'pile-up')}" if timeline.pile_ups else ""
        zone = format_time(timeline.window.now, picture.zone, "%Z")
        zone = f"; times in {zone}" if len(sessions) > 1 else ""
        self._summary = f"{runs} of {count(len(timeline.lanes), 'hook')}{piles}{zone}"
        self.summary_changed.emit(self._summary)

    def _nothing(self, span: TimelineSpan) -> Empty:
        unknown = (s.row_error or s.scheduler_note for s in self._snapshots if not s.knows_events)
        if error := next(unknown, None):
            return Empty("The events cannot be read", error, "warning", Tone.BAD)
        if self.search_box.text().strip():
            return Empty("No matching hooks", "Try fewer words, or a longer time.", "search")
        return Empty(f"Nothing runs in the coming {span.name.lower()}", icon="timeline")

    def _show_empty(self, state: Empty) -> None:
        self.placeholder.show_state(state)
        self._pages.setCurrentWidget(self.placeholder)
        self._summary = ""
        self.summary_changed.emit("")

    def _span_chosen(self, index: int) -> None:
        remember("timeline/span", index)
        self.show_sessions()

    def _select(self, track: Track, slot: int) -> None:
        session = self._pictured[track.site]
        if slot == WHOLE and len(self._pictured) > 1:
            self.context.workspace.select([session])  # Its own timeline has a line for each hook.
            return

        def find() -> set[Event]:
            if slot in (OVERDUE, WHOLE):
                return set(track.overdue if slot == OVERDUE else track.lanes[0].events)
            return {event for lane in track.marked_in(slot) for event in lane.events_in(slot)}

        def reveal(chosen: set[Event]) -> None:
            events = self.context.open_view("Events")
            events.reveal(lambda of, event: of is session and event in chosen)

        self._finding.submit(find, reveal)
