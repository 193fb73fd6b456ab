"""Where each part of the timeline stands, and how it is drawn."""

from collections.abc import Iterator, Mapping

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QFont, QPainter, QPen

from cronloupe_core.base.text import duration, printable
from cronloupe_core.model.cron.status import Status, status
from cronloupe_core.model.cron.timeline import PILE_UP, Lane, Window
from cronloupe_gui.kit.theme import Tone, colour, ink, scaled_font, theme
from cronloupe_gui.timeline.picture import Picture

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
    colours, lanes = theme.colours, picture.timeline.lanes
    painter.fillRect(0, 0, places.width, places.height, ink(colours.base))
    shown = range(places.lane_at(places.top), min(places.lane_at(places.height) + 1, len(lanes)))
    for index in shown:
        ground = colours.selection if index == current else colours.stripe if index % 2 else ""
        if ground:
            area = (0, places.y_of(index), places.width, places.lane_height)
            painter.fillRect(*area, ink(ground))
    _paint_grid(painter, picture, places, places.top, places.height)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for index in shown:
        _paint_lane(painter, picture, places, lanes[index], places.y_of(index))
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


def _width(places: Layout) -> float:
    return max(places.slot_width - 2, _MARK_WIDTH)


def _paint_lane(painter: QPainter, picture: Picture, places: Layout, lane: Lane, y: int) -> None:
    height = places.lane_height
    site = f"{picture.site_names[lane.site]}: " if picture.site_names else ""
    painter.setFont(scaled_font())
    painter.setPen(colour(Tone.TEXT))
    name = painter.fontMetrics().elidedText(
        site + printable(lane.hook[:200]), Qt.TextElideMode.ElideRight, places.labels - 20
    )
    painter.drawText(QRectF(12, y, places.labels - 16, height), Align.AlignVCenter, name)
    painter.setPen(Qt.PenStyle.NoPen)
    for first, last, level in _marks(lane.counts(), places.slot_width < _MARK_WIDTH + 2):
        mark = 10 + 2 * level
        left = places.left + first * places.slot_width + 1
        width = (last - first) * places.slot_width + _width(places)
        painter.setBrush(colour(Tone.INFO, 175 + 40 * level))
        painter.drawRoundedRect(QRectF(left, y + (height - mark) / 2, width, mark), 1.5, 1.5)
    if lane.overdue:
        oldest = lane.most_overdue or lane.overdue[0]
        state = status(
            oldest, places.window.now, picture.cron_disabled[lane.site], picture.silenced[lane.site]
        )
        tone = _OVERDUE_TONES.get(state, Tone.INFO)
        badge = QRectF(places.labels + 7, y + 4, places.left - places.labels - 14, height - 8)
        painter.setBrush(colour(tone, 40))
        painter.drawRoundedRect(badge, badge.height() / 2, badge.height() / 2)
        painter.setFont(scaled_font(0.85, QFont.Weight.Medium))
        painter.setPen(colour(tone))
        text = f"{len(lane.overdue):,}" if len(lane.overdue) > 1 else state.value
        painter.drawText(badge, Align.AlignCenter, text)


def _marks(counts: Mapping[int, int], join: bool) -> Iterator[tuple[int, int, int]]:
    """First slot, last slot and how crowded, from 0 to 2. Narrow neighbours become one bar."""
    mark: tuple[int, int, int] | None = None
    for slot in sorted(counts):
        level = (counts[slot] > 1) + (counts[slot] >= PILE_UP)
        if mark and join and mark[1:] == (slot - 1, level):
            mark = (mark[0], slot, level)
            continue
        if mark:
            yield mark
        mark = (slot, slot, level)
    if mark:
        yield mark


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
