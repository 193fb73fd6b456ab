"""Line icons from resources/icons, tinted to the theme and sharp at any scale."""

from functools import cache
from weakref import WeakKeyDictionary

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QAction, QColor, QIcon, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QAbstractButton, QWidget
from shiboken6 import isValid

from cronloupe_gui.kit.theme import ICONS, Tone, colour, theme


@cache
def _pixmap(name: str, tint: str, pixels: int) -> QPixmap:
    pixmap = QPixmap(pixels, pixels)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        QSvgRenderer((ICONS / f"{name}.svg").read_bytes()).render(painter, QRectF(pixmap.rect()))
        if tint:
            painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_SourceIn)
            painter.fillRect(pixmap.rect(), QColor(tint))
    return pixmap


def paint_icon(
    painter: QPainter, left: int, top: int, size: int, name: str, tone: Tone | None
) -> None:
    """With no tone, the drawing keeps its own colours."""
    pixels = round(size * painter.device().devicePixelRatioF())
    tint = colour(tone).name() if tone else ""
    painter.drawPixmap(left, top, size, size, _pixmap(name, tint, pixels))


def icon(name: str, tone: Tone = Tone.TEXT) -> QIcon:
    """In the present theme's colours. For a widget that stays, use `set_icon`."""
    result = QIcon()
    for pixels in (16, 24, 32, 48):
        result.addPixmap(_pixmap(name, colour(tone).name(), pixels))
        result.addPixmap(_pixmap(name, theme.colours.faint, pixels), QIcon.Mode.Disabled)
    return result


def app_icon() -> QIcon:
    return QIcon(str(ICONS / "app.svg"))


def set_icon(target: QAbstractButton | QAction, name: str, tone: Tone = Tone.TEXT) -> None:
    """Give a button or action an icon that follows the theme."""
    _themed[target] = name, tone
    target.setIcon(icon(name, tone))


def _tint_again() -> None:
    for target, (name, tone) in list(_themed.items()):
        if isValid(target):
            target.setIcon(icon(name, tone))


_themed = WeakKeyDictionary[QAbstractButton | QAction, tuple[str, Tone]]()
theme.changed.connect(_tint_again)


class IconLabel(QWidget):
    def __init__(self, name: str, tone: Tone | None, size: int = 16) -> None:
        super().__init__()
        self.setFixedSize(size, size)
        self.show_icon(name, tone)

    def show_icon(self, name: str, tone: Tone | None) -> None:
        self._name, self._tone = name, tone
        self.update()

    def paintEvent(self, event: object) -> None:
        with QPainter(self) as painter:
            paint_icon(painter, 0, 0, self.width(), self._name, self._tone)
