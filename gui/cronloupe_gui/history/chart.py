"""How late one hook's runs were, with the times when nobody watched."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo
from statistics import median

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QBrush, QFont, QPainter
from PySide6.QtWidgets import QWidget

from cronloupe_core.base.text import count, duration, printable
from cronloupe_core.model.history.observation import Gap
from cronloupe_core.model.history.run import Run
from cronloupe_gui.kit.clock import clock
from cronloupe_gui.kit.theme import Tone, colour, ink, scaled_font, theme

MOST_RUNS = 200
Align = Qt.AlignmentFlag


@dataclass(frozen=True)
class Lateness:
    hook: str
    runs: Sequence[Run]  # Oldest first, each with a lateness.
    gaps: Sequence[Gap]
    zone: tzinfo

    @property
    def bounds(self) -> list[tuple[float, float]]:
        return [(run.lateness or 0, run.most_lateness or 0) for run in self.runs]

    @property
    def summary(self) -> str:
        usual = duration(median(most for _, most in self.bounds))
        return f"{count(len(self.runs), 'run')}, typically at most {usual} late"


class LatenessChart(QWidget):
    """A bar is solid up to what is certain, and pale up to what is possible."""

    def __init__(self) -> None:
        super().__init__()
        self.lateness: Lateness | None = None
        self.setFixedHeight(self.fontMetrics().height() * 9)
        self.hide()

    def show_lateness(self, lateness: Lateness | None) -> None:
        self.lateness = lateness
        self.setVisible(lateness is not None)
        if lateness:
            self.setAccessibleName(f"Lateness of {printable(lateness.hook)}: {lateness.summary}")
        self.update()

    def paintEvent(self, event: object) -> None:
        if not (shown := self.lateness):
            return
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), ink(theme.colours.panel))
            painter.fillRect(0, 0, self.width(), 1, ink(theme.colours.border))
            line = painter.fontMetrics().height()
            top = QRectF(14, 8, self.width() - 28, line)
            painter.setPen(colour(Tone.MUTED))
            painter.drawText(top, Align.AlignRight, shown.summary)
            room = int(top.width()) - painter.fontMetrics().horizontalAdvance(shown.summary) - 16
            painter.setFont(scaled_font(1, QFont.Weight.DemiBold))
            painter.setPen(colour(Tone.TEXT))
            title = f"Lateness of {printable(shown.hook)}"
            painter.drawText(
                top, painter.fontMetrics().elidedText(title, Qt.TextElideMode.ElideRight, room)
            )
            painter.setFont(scaled_font(0.85))
            plot = QRectF(14, 2 * line + 12, self.width() - 28, self.height() - 3 * line - 20)
            _paint_plot(painter, plot, shown, line)


def _paint_plot(painter: QPainter, plot: QRectF, shown: Lateness, line: int) -> None:
    first, last = shown.runs[0].started, shown.runs[-1].started
    highest = max(10, *(most for _, most in shown.bounds))
    width = min(max(plot.width() / len(shown.runs) / 2, 2), 10)

    def x_of(time: float) -> float:
        part = (time - first) / (last - first) if last > first else 0.5
        return plot.left() + min(max(part, 0), 1) * (plot.width() - width)

    for gap in shown.gaps:
        area = QRectF(x_of(gap.since) + width, plot.top(), 0, plot.height())
        area.setRight(x_of(gap.time))
        if area.width() > 1:
            painter.fillRect(area, QBrush(colour(Tone.MUTED, 60), Qt.BrushStyle.BDiagPattern))
            painter.setPen(colour(Tone.MUTED))
            if area.width() > painter.fontMetrics().horizontalAdvance("Not watched") + 8:
                painter.drawText(area, Align.AlignCenter, "Not watched")
    for y in (plot.top(), plot.bottom()):
        painter.fillRect(QRectF(plot.left(), y, plot.width(), 1), ink(theme.colours.border))
    for run, (least, most) in zip(shown.runs, shown.bounds, strict=True):
        for seconds, alpha in ((most, 70), (least, 255)):
            height = max(seconds / highest * plot.height(), 2)
            bar = QRectF(x_of(run.started), plot.bottom() - height, width, height)
            painter.fillRect(bar, colour(Tone.INFO, alpha))
    painter.setPen(colour(Tone.MUTED))
    above = QRectF(plot.left(), plot.top() - line, plot.width(), line)
    painter.drawText(above, Align.AlignBottom, duration(highest))
    painter.drawText(above, Align.AlignBottom | Align.AlignRight, "Solid: at least. Pale: at most.")
    below = QRectF(plot.left(), plot.bottom() + 3, plot.width(), line)
    painter.drawText(below, Align.AlignLeft, clock.short(first, shown.zone, last))
    painter.drawText(below, Align.AlignRight, clock.short(last, shown.zone, last))
