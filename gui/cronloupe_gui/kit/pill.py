"""A status as an icon and a word, so that colour is never the only sign."""

from dataclasses import dataclass
from functools import cache, lru_cache

from PySide6.QtCore import Qt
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
    Tone.PRODUCTION: "site",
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
def _size(word: str) -> tuple[int, int]:
    metrics = QFontMetrics(_font())
    return metrics.horizontalAdvance(word) + 30, metrics.height() + 4


def paint_pill(painter: QPainter, left: int, middle: int, room: int, pill: Pill) -> None:
    """A muted pill has no fill, which keeps a healthy table calm."""
    painter.save()
    painter.setFont(_font())
    width, height = _size(pill.word)
    width, top = min(width, room), middle - height // 2
    if pill.tone is not Tone.MUTED:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(bright(pill.tone, 38))
        painter.drawRoundedRect(left, top, width, height, height / 2, height / 2)
    icon = pill.icon or TONE_ICONS[pill.tone]
    paint_icon(painter, left + 5, top + (height - 13) // 2, 13, icon, pill.tone)
    painter.setPen(colour(pill.tone))
    painter.drawText(left + 22, top, width - 22, height, Qt.AlignmentFlag.AlignVCenter, pill.word)
    painter.restore()


class PillLabel(QWidget):
    def __init__(self, pill: Pill) -> None:
        super().__init__()
        self._pill = pill
        self.setAccessibleName(pill.word)
        self.setFixedSize(_size(pill.word)[0], self.fontMetrics().height() + 6)

    def paintEvent(self, event: object) -> None:
        with QPainter(self) as painter:
            paint_pill(painter, 0, self.height() // 2, self.width(), self._pill)
