"""The tracks, with an axis above them. Only what is in sight is painted."""

from PySide6.QtCore import QEvent, QPoint, Qt, Signal
from PySide6.QtGui import QHelpEvent, QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import QAbstractScrollArea, QFrame, QToolTip

from cronloupe_core.base.text import count, duration
from cronloupe_core.model.health.finding import named
from cronloupe_gui.kit.clock import format_time
from cronloupe_gui.kit.widgets import tooltip
from cronloupe_gui.timeline.painting import Layout, paint_picture
from cronloupe_gui.timeline.picture import Picture, Track

# In place of a slot: the column of overdue events, and a track as a whole.
OVERDUE, WHOLE = -1, -2
_REACH = 6  # Pixels by which a click may miss a mark.


class Canvas(QAbstractScrollArea):
    chosen = Signal(Track, int)

    def __init__(self) -> None:
        super().__init__()
        self.picture: Picture | None = None
        self.current = -1
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName("Timeline")
        self.viewport().setMouseTracking(True)

    def show_picture(self, picture: Picture) -> None:
        self.picture = picture
        self.current = min(self.current, len(picture.tracks) - 1)
        self._fit_scroll_bar()
        self.viewport().update()

    def places(self, picture: Picture) -> Layout:
        area, line = self.viewport().size(), self.fontMetrics().height()
        scrolled = self.verticalScrollBar().value()
        return Layout(picture.timeline.window, area.width(), area.height(), line, scrolled)

    def paintEvent(self, event: object) -> None:
        if self.picture:
            with QPainter(self.viewport()) as painter:
                paint_picture(painter, self.picture, self.places(self.picture), self.current)

    def resizeEvent(self, event: object) -> None:
        self._fit_scroll_bar()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        hit = self._hit(event.position().toPoint())
        self._make_current(hit[0] if hit else -1)
        shape = Qt.CursorShape.PointingHandCursor if hit else Qt.CursorShape.ArrowCursor
        self.viewport().setCursor(shape)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        hit = self._hit(event.position().toPoint())
        if self.picture and hit and event.button() == Qt.MouseButton.LeftButton:
            self.chosen.emit(self.picture.tracks[hit[0]], hit[1])

    def keyPressEvent(self, event: QKeyEvent) -> None:
        tracks = self.picture.tracks if self.picture else ()
        step = {Qt.Key.Key_Up: -1, Qt.Key.Key_Down: 1}.get(Qt.Key(event.key()))
        if self.picture and tracks and step:
            self._make_current(min(max(self.current + step, 0), len(tracks) - 1))
            places, bar = self.places(self.picture), self.verticalScrollBar()
            top = self.current * places.lane_height
            bar.setValue(min(max(bar.value(), top + places.lane_height - bar.pageStep()), top))
            self.setAccessibleDescription(_track_text(tracks[self.current]))
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.current >= 0:
            self.chosen.emit(tracks[self.current], WHOLE)
        else:
            super().keyPressEvent(event)

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            QToolTip.showText(event.globalPos(), tooltip(self.text_at(event.pos())), self)
            return True
        return super().viewportEvent(event)

    def text_at(self, point: QPoint) -> str:
        if not (picture := self.picture):
            return ""
        timeline, places = picture.timeline, self.places(picture)
        if hit := self._hit(point):
            track, slot = picture.tracks[hit[0]], hit[1]
            if slot == WHOLE:
                return _track_text(track)
            if slot == OVERDUE:
                return _overdue_text(track, timeline.window.now)
            hooks = named((each.hook for each in track.marked_in(slot)), 8)
            return f"{hooks}\n{_slot_text(picture, slot, track.marks[slot])}"
        if point.y() < places.top:
            for slot in places.slots_near(point.x(), _REACH):
                if runs := timeline.totals.get(slot):
                    pile = "A pile-up: " if any(slot in each for each in timeline.pile_ups) else ""
                    return pile + _slot_text(picture, slot, runs)
        return ""

    def _hit(self, point: QPoint) -> tuple[int, int] | None:
        """A track's index, and a slot in it."""
        if not self.picture:
            return None
        places, tracks = self.places(self.picture), self.picture.tracks
        index = places.lane_at(point.y())
        if point.y() < places.top or index >= len(tracks):
            return None
        if places.labels <= point.x() < places.left and tracks[index].overdue:
            return index, OVERDUE
        counts = tracks[index].marks
        return index, next((s for s in places.slots_near(point.x(), _REACH) if s in counts), WHOLE)

    def _make_current(self, index: int) -> None:
        if index != self.current:
            self.current = index
            self.viewport().update()

    def _fit_scroll_bar(self) -> None:
        if self.picture:
            places, bar = self.places(self.picture), self.verticalScrollBar()
            room = places.height - places.top
            bar.setRange(0, max(len(self.picture.tracks) * places.lane_height - room, 0))
            bar.setPageStep(room)
            bar.setSingleStep(places.lane_height)


def _track_text(track: Track) -> str:
    runs = count(sum(sum(lane.counts().values()) for lane in track.lanes), "coming run")
    events = count(sum(len(lane.events) for lane in track.lanes), "event")
    dotted = named(lane.hook for lane in track.frequent) if len(track.lanes) > 1 else ""
    return f"{track.name}\n{runs} of {events}" + f"\nDotted: {dotted}" * bool(dotted)


def _overdue_text(track: Track, now: int) -> str:
    oldest = track.most_overdue
    state = f"overdue, by up to {duration(now - oldest.time)}" if oldest else "due"
    return f"{track.name}\n{len(track.overdue):,} {state}"


def _slot_text(picture: Picture, slot: int, runs: int) -> str:
    window = picture.timeline.window
    start = format_time(window.time_of(slot), picture.zone, "%a %H:%M")
    end = format_time(window.time_of(slot + 1), picture.zone, "%H:%M %Z")
    return f"{count(runs, 'run')} from {start} to {end}"
