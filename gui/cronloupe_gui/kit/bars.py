"""A small chart of values in their order, for the inspector."""

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget

from cronloupe_gui.kit.theme import Tone, colour, ink, scaled_font, theme

_FEWEST_SLOTS = 12


@dataclass(frozen=True)
class Bars:
    heading: str
    bars: Sequence[tuple[float | None, Tone]]  # None: not known, and drawn as a pale full bar.
    caption: str  # Says the same in words.


class BarChart(QWidget):
    def __init__(self, shown: Bars) -> None:
        super().__init__()
        self._shown = shown
        self.setFont(scaled_font(0.88))
        self.setFixedHeight(self.fontMetrics().height() * 4 + 8)
        self.setAccessibleDescription(shown.caption)

    def paintEvent(self, event: object) -> None:
        bars, line = self._shown.bars, self.fontMetrics().height()
        floor = self.height() - line - 5
        slot = self.width() / max(len(bars), _FEWEST_SLOTS)
        highest = max((value for value, _ in bars if value), default=1)
        with QPainter(self) as painter:
            painter.fillRect(QRectF(0, floor, self.width(), 1), ink(theme.colours.border))
            for at, (value, tone) in enumerate(bars):
                height = floor if value is None else max(round(floor * value / highest), 2)
                bar = QRectF(round(at * slot), floor - height, max(int(slot) - 3, 1), height)
                painter.fillRect(bar, colour(tone, 70 if value is None else 220))
            painter.setPen(colour(Tone.MUTED))
            text = self.fontMetrics().elidedText(
                self._shown.caption, Qt.TextElideMode.ElideRight, self.width()
            )
            painter.drawText(QRectF(0, floor + 4, self.width(), line), text)
