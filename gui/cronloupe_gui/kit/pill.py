"""A status as an icon and a word, so that colour is never the only sign."""

from dataclasses import dataclass
from functools import cache, lru_cache

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QFont, QFontMetrics, QPainter
from PySide6.QtWidgets import QWidget

from cronloupe_gui.kit.icons import paint_icon
from cronloupe_gui.kit.theme import Tone, bright, colour, scaled_font

TONE_ICONS = {
    Tone.TEXT: "info",
    Tone.MUTED: "clock",
    Tone.INFO: "info",
    Tone.GOOD: "ok",
    Tone.WARNING: "warning",
    Tone.BAD: "error",
}


@dataclass(frozen=True)
class Pill:
    word: str
    tone: Tone
    icon: str = ""  # Empty: the tone's own.

    def __str__(self) -> str:
        return self.word


@cache
def _font() -> QFont:
    return scaled_font(0.92, QFont.Weight.Medium)


@lru_cache(maxsize=256)
def _width(pill: Pill) -> int:
    return QFontMetrics(_font()).horizontalAdvance(pill.word) + 30


def paint_pill(painter: QPainter, area: QRect, pill: Pill) -> None:
    """At the left of `area`. A muted pill has no fill, which keeps a healthy table calm."""
    painter.save()
    painter.setFont(_font())
    height = painter.fontMetrics().height() + 4
    top = area.top() + (area.height() - height) // 2
    shape = QRect(area.left(), top, min(_width(pill), area.width()), height)
    if pill.tone is not Tone.MUTED:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(bright(pill.tone, 38))
        painter.drawRoundedRect(shape, height / 2, height / 2)
    square = QRect(shape.left() + 5, top + (height - 13) // 2, 13, 13)
    paint_icon(painter, square, pill.icon or TONE_ICONS[pill.tone], pill.tone)
    painter.setPen(colour(pill.tone))
    painter.drawText(shape.adjusted(22, 0, 0, 0), Qt.AlignmentFlag.AlignVCenter, pill.word)
    painter.restore()


class PillLabel(QWidget):
    def __init__(self, pill: Pill) -> None:
        super().__init__()
        self._pill = pill
        self.setAccessibleName(pill.word)
        self.setFixedSize(_width(pill), self.fontMetrics().height() + 6)

    def paintEvent(self, event: object) -> None:
        with QPainter(self) as painter:
            paint_pill(painter, self.rect(), self._pill)
