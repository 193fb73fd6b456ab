"""How the sidebar draws a group and a site."""

from typing import Any

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRect, QSize, Qt
from PySide6.QtGui import QColor, QFont, QPainter
from PySide6.QtWidgets import QStyle, QStyledItemDelegate

from cronloupe_gui.kit.icons import paint_icon
from cronloupe_gui.kit.messages import error_title
from cronloupe_gui.kit.pill import Pill
from cronloupe_gui.kit.theme import Tone, bright, colour, scaled_font, theme
from cronloupe_gui.shell.session import Session

SESSION_ROLE = Qt.ItemDataRole.UserRole
_MIDDLE = Qt.AlignmentFlag.AlignVCenter


def site_state(session: Session) -> Pill:
    if session.error:
        return Pill(error_title(session.error), Tone.BAD)
    return session.condition or Pill("Connecting…", Tone.MUTED)


def site_colour(session: Session) -> QColor:
    chosen = QColor(session.profile.colour)
    return chosen if chosen.isValid() else QColor("#7b8494")


class SiteRow(QStyledItemDelegate):
    def sizeHint(self, option: Any, index: QModelIndex | QPersistentModelIndex) -> QSize:
        line = option.fontMetrics.height()
        return QSize(120, line * 2 + 12 if index.data(SESSION_ROLE) else line + 14)

    def paint(
        self, painter: QPainter, option: Any, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        area = option.rect.adjusted(8, 1, -8, -1)
        if option.state & QStyle.StateFlag.State_Selected:
            _fill(painter, area, QColor(theme.colours.selection), 7)
        if option.state & QStyle.StateFlag.State_HasFocus:
            painter.setPen(colour(Tone.INFO, 110))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRoundedRect(area.toRectF().adjusted(0.5, 0.5, -0.5, -0.5), 7, 7)
        if session := index.data(SESSION_ROLE):
            _paint_site(painter, area, session)
        else:
            area.adjust(6, 6, 0, 0)
            opened = option.state & QStyle.StateFlag.State_Open
            square = QRect(area.right() - 18, area.center().y() - 5, 12, 12)
            paint_icon(painter, square, "chevron-down" if opened else "chevron-right", Tone.MUTED)
            font = scaled_font(0.88, QFont.Weight.DemiBold)
            _write(painter, area.adjusted(0, 0, -20, 0), index.data(), font, Tone.MUTED)
        painter.restore()


def _paint_site(painter: QPainter, area: QRect, session: Session) -> None:
    tile = QRect(area.left() + 7, area.center().y() - 12, 26, 26)
    ground = site_colour(session)
    _fill(painter, tile, ground, 7)
    painter.setFont(scaled_font(1, QFont.Weight.Bold))
    painter.setPen(QColor("black" if ground.lightnessF() > 0.7 else "white"))
    painter.drawText(tile, Qt.AlignmentFlag.AlignCenter, session.name[:1].upper())

    line = area.height() // 2 - 4
    top = QRect(tile.right() + 10, area.top() + 4, area.right() - tile.right() - 16, line)
    bottom = top.translated(0, line)
    if session.production:
        painter.setFont(scaled_font(0.72, QFont.Weight.Bold))
        width = painter.fontMetrics().horizontalAdvance("PROD") + 8
        badge = QRect(top.right() - width, top.top() + 2, width, line - 3)
        _fill(painter, badge, QColor(theme.colours.danger), 3)
        painter.setPen(QColor("white"))
        painter.drawText(badge, Qt.AlignmentFlag.AlignCenter, "PROD")
        top.setRight(badge.left() - 4)
    if session.profile.read_only:
        paint_icon(
            painter, QRect(bottom.right() - 13, bottom.top() + 2, 13, 13), "lock", Tone.MUTED
        )
        bottom.setRight(bottom.right() - 16)
    _write(painter, top, session.name, scaled_font(1, QFont.Weight.Medium), Tone.TEXT)
    state = site_state(session)
    _fill(painter, QRect(bottom.left(), bottom.center().y() - 2, 7, 7), bright(state.tone), 3.5)
    _write(painter, bottom.adjusted(12, 0, 0, 0), state.word, scaled_font(0.88), Tone.MUTED)


def _fill(painter: QPainter, area: QRect, ground: QColor, radius: float) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(ground)
    painter.drawRoundedRect(area, radius, radius)


def _write(painter: QPainter, area: QRect, text: str, font: QFont, tone: Tone) -> None:
    painter.setFont(font)
    painter.setPen(colour(tone))
    shown = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, area.width())
    painter.drawText(area, _MIDDLE, shown)
