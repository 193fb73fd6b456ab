"""Where each part of the timeline stands, and how it is drawn."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QFont, QPainter, QPen

from cronloupe_core.base.text import count, duration
from cronloupe_core.model.cron.status import Status
from cronloupe_core.model.cron.timeline import PILE_UP, Window
from cronloupe_gui.kit.clock import how_often
from cronloupe_gui.kit.theme import Tone, colour, ink, scaled_font, theme
from cronloupe_gui.shell.badge import shown_status
from cronloupe_gui.timeline.picture import Picture, Track

Align = Qt.AlignmentFlag
_MARK_WIDTH = 3
_OVERDUE_TONES = {Status.MISSED: Tone.BAD, Status.LATE: Tone.WARNING}


class Layout:
    """From left to right: the hooks' names, what is overdue, and the time to come."""

    def __init__(self, window: Window, width: int, height: int, line: int, scrolled: int) -> None:
        self.window, self.width, self.height, self.scrolled = window, width, height, scrolled
        self.lane_height = line + 10
        self.axis = line + 12
        self.top = self.axis + 3 * line  # Below the axis and the row of all jobs.
        self.labels = min(max(width // 4, 120), 17 * line)
        self.left = self.labels + 4 * line + 4
        self.slot_width = max(width - self.left - 12, 1) / window.span.slots

    def x_of(self, time: float) -> float:
        return self.left + (time - self.window.start) / self.window.span.slot * self.slot_width

    def y_of(self, lane: int) -> int:
        return self.top + lane * self.lane_height - self.scrolled

    def lane_at(self, y: int) -> int:
        return (y - self.top + self.scrolled) // self.lane_height

    def slots_near(self, x: int, reach: int) -> list[int]:
        """The nearest first."""
        at = (x - self.left) / self.slot_width
        spread = reach / self.slot_width
        slots = range(max(int(at - spread), 0), min(int(at + spread) + 1, self.window.span.slots))
        return sorted(slots, key=lambda slot: abs(slot + 0.5 - at)) if at + spread >= 0 else []


def paint_picture(painter: QPainter, picture: Picture, places: Layout, current: int) -> None:
    colours, tracks = theme.colours, picture.tracks
    painter.fillRect(0, 0, places.width, places.height, ink(colours.base))
    shown = range(places.lane_at(places.top), min(places.lane_at(places.height) + 1, len(tracks)))
    for index in shown:
        ground = colours.selection if index == current else colours.stripe if index % 2 else ""
        if ground:
            area = (0, places.y_of(index), places.width, places.lane_height)
            painter.fillRect(*area, ink(ground))
    _paint_grid(painter, picture, places, places.top, places.height)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for index in shown:
        _paint_track(painter, picture, places, tracks[index], places.y_of(index))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    _paint_head(painter, picture, places)
    _paint_clock_changes(painter, picture, places)


def _paint_grid(painter: QPainter, picture: Picture, places: Layout, top: int, bottom: int) -> None:
    height = bottom - top
    for slots in picture.timeline.pile_ups:
        left, width = places.left + slots.start * places.slot_width, len(slots) * places.slot_width
        painter.fillRect(QRectF(left, top, width + 2, height), colour(Tone.WARNING, 26))
    for x in (places.labels, *(places.x_of(time) for time, _ in picture.ticks)):
        painter.fillRect(round(x), top, 1, height, ink(theme.colours.border))
    painter.fillRect(places.left - 1, top, 1, height, ink(theme.colours.outline))


def _paint_track(painter: QPainter, picture: Picture, places: Layout, track: Track, y: int) -> None:
    height = places.lane_height
    painter.setFont(scaled_font())
    painter.setPen(colour(Tone.TEXT))
    name = painter.fontMetrics().elidedText(
        track.name, Qt.TextElideMode.ElideRight, places.labels - 20
    )
    painter.drawText(QRectF(12, y, places.labels - 16, height), Align.AlignVCenter, name)
    if track.frequent:
        _paint_frequent(painter, places, track, y)
    painter.setPen(Qt.PenStyle.NoPen)
    width = min(max(places.slot_width - 2, _MARK_WIDTH), 2 * _MARK_WIDTH)
    for slot, runs in track.marks.items():
        level = (runs > 1) + (runs >= PILE_UP)
        mark, left = 10 + 4 * level, places.left + (slot + 0.5) * places.slot_width - width / 2 + 1
        painter.setBrush(colour(Tone.INFO, 185 + 35 * level))
        painter.drawRoundedRect(QRectF(left, y + (height - mark) / 2, width, mark), 1.5, 1.5)
    if track.overdue:
        state = shown_status(track.most_overdue or track.overdue[0], picture.snapshots[track.site])
        tone = _OVERDUE_TONES.get(state, Tone.INFO)
        badge = QRectF(places.labels + 7, y + 4, places.left - places.labels - 14, height - 8)
        painter.setBrush(colour(tone, 40))
        painter.drawRoundedRect(badge, badge.height() / 2, badge.height() / 2)
        painter.setFont(scaled_font(0.85, QFont.Weight.Medium))
        painter.setPen(colour(tone))
        text = f"{len(track.overdue):,}" if len(track.overdue) > 1 else state.value
        painter.drawText(badge, Align.AlignCenter, text)


def _paint_frequent(painter: QPainter, places: Layout, track: Track, y: int) -> None:
    """Frequent runs are a dotted line. Where nothing else is marked, it says how frequent."""
    left, middle = float(places.left + 6), y + places.lane_height / 2
    if not track.marks:
        runs = sum(sum(lane.counts().values()) for lane in track.frequent)
        pace = places.window.span.seconds / runs
        text = f"about {how_often(round(pace / 60) * 60)}" if pace > 45 else count(runs, "run")
        painter.setFont(scaled_font(0.88))
        painter.setPen(colour(Tone.MUTED))
        painter.drawText(
            QRectF(left, y, places.width, places.lane_height), Align.AlignVCenter, text
        )
        left += painter.fontMetrics().horizontalAdvance(text) + 8
    painter.setPen(QPen(colour(Tone.INFO, 130), 1.5, Qt.PenStyle.DotLine))
    painter.drawLine(QPointF(left, middle), QPointF(places.width - 12, middle))


def _paint_head(painter: QPainter, picture: Picture, places: Layout) -> None:
    timeline, axis, top = picture.timeline, places.axis, places.top
    painter.fillRect(0, 0, places.width, top, ink(theme.colours.panel))
    _paint_grid(painter, picture, places, axis, top)
    painter.fillRect(0, top - 1, places.width, 1, ink(theme.colours.outline))
    painter.setFont(scaled_font(0.88))
    painter.setPen(colour(Tone.MUTED))
    overdue = QRectF(places.labels, 0, places.left - places.labels, axis)
    painter.drawText(overdue, Align.AlignCenter, "Overdue")
    free = float(places.left + 4)
    for time, text in picture.ticks:
        width = painter.fontMetrics().horizontalAdvance(text)
        left = places.x_of(time) - width / 2
        if free <= left <= places.width - width:
            painter.drawText(QRectF(left, 0, width + 2, axis), Align.AlignVCenter, text)
            free = left + width + 8

    most, pile_ups = max(timeline.totals.values(), default=0), set().union(*timeline.pile_ups)
    slot_text = duration(timeline.window.span.slot)
    label = QRectF(12, axis, places.labels - 16, top - axis)
    painter.drawText(label, Align.AlignVCenter, f"All jobs, up to {most:,} in {slot_text}")
    if late := sum(len(lane.overdue) for lane in timeline.lanes[:1000]):
        more = "+" if len(timeline.lanes) > 1000 and timeline.lanes[1000].overdue else ""
        painter.drawText(overdue.translated(0, axis + 8), Align.AlignCenter, f"{late:,}{more}")
    gap = 2 if places.slot_width > 6 else 0
    tints = {False: colour(Tone.MUTED, 130), True: colour(Tone.WARNING)}
    for slot, runs in timeline.totals.items():
        height = max(runs / most * (top - axis - 6), 2)
        left = places.left + slot * places.slot_width + 1
        bar = QRectF(left, top - 1 - height, places.slot_width - gap, height)
        painter.fillRect(bar, tints[slot in pile_ups])


def _paint_clock_changes(painter: QPainter, picture: Picture, places: Layout) -> None:
    for time, text in picture.clock_changes:
        x = places.x_of(time)
        painter.setPen(QPen(colour(Tone.WARNING), 1, Qt.PenStyle.DashLine))
        painter.drawLine(QPointF(x, places.axis), QPointF(x, places.height))
        width = painter.fontMetrics().horizontalAdvance(text) + 12
        left = x + 1 if x + width < places.width else x - width
        area = QRectF(left, places.axis, width, painter.fontMetrics().height() + 4)
        painter.fillRect(area, ink(theme.colours.panel))
        painter.drawText(area, Align.AlignCenter, text)
