"""How the sidebar draws a group and a site."""

from typing import Any

from PySide6.QtCore import QEvent, QModelIndex, QPersistentModelIndex, QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QFont, QMouseEvent, QPainter
from PySide6.QtWidgets import QStyle, QStyledItemDelegate

from cronloupe_gui.kit.icons import paint_icon
from cronloupe_gui.kit.pill import Pill
from cronloupe_gui.kit.theme import NO_SITE_COLOUR, Tone, bright, colour, ink, scaled_font, theme
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import network_state, short_name, site_state

SESSION_ROLE = Qt.ItemDataRole.UserRole
_INDENT, _ARROW_WIDTH = 14, 18
_MIDDLE = Qt.AlignmentFlag.AlignVCenter


def _site_colour(session: Session) -> QColor:
    chosen = QColor(session.profile.colour)
    return chosen if chosen.isValid() else QColor(NO_SITE_COLOUR)


class SiteRow(QStyledItemDelegate):
    fold_wanted = Signal(QModelIndex)

    def editorEvent(
        self, event: QEvent, model: Any, option: Any, index: QModelIndex | QPersistentModelIndex
    ) -> bool:
        """A group folds on a click anywhere, a network on a click on its arrow."""
        presses = (QEvent.Type.MouseButtonPress, QEvent.Type.MouseButtonDblClick)
        if not isinstance(event, QMouseEvent) or event.type() not in presses:
            return False
        session = index.data(SESSION_ROLE)
        on_arrow = event.position().x() > option.rect.right() - _ARROW_WIDTH - 14
        if session and not (session.members and on_arrow and model.parent(index).isValid()):
            return False
        self.fold_wanted.emit(index)
        return True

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
            _fill(painter, area, ink(theme.colours.selection), 7)
        if option.state & QStyle.StateFlag.State_HasFocus:
            painter.setPen(colour(Tone.INFO, 110))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRoundedRect(area.toRectF().adjusted(0.5, 0.5, -0.5, -0.5), 7, 7)
        if session := index.data(SESSION_ROLE):
            if in_tree := index.parent().isValid():
                area.setLeft(area.left() + _INDENT * bool(session.network))
                if session.members:
                    _paint_arrow(painter, area, option)
                    area.setRight(area.right() - _ARROW_WIDTH)
            is_folded = in_tree and not option.state & QStyle.StateFlag.State_Open
            state = network_state(session) if session.members and is_folded else site_state(session)
            name = short_name(session) if in_tree else session.name
            _paint_site(painter, area, session, name, state)
        else:
            area.adjust(6, 6, 0, 0)
            _paint_arrow(painter, area, option)
            font = scaled_font(0.88, QFont.Weight.DemiBold)
            _write(painter, area.adjusted(0, 0, -20, 0), index.data(), font, Tone.MUTED)
        painter.restore()


def _paint_arrow(painter: QPainter, area: QRect, option: Any) -> None:
    opened = option.state & QStyle.StateFlag.State_Open
    left, top = area.right() - _ARROW_WIDTH, area.center().y() - 5
    paint_icon(painter, left, top, 12, "chevron-down" if opened else "chevron-right", Tone.MUTED)


def _paint_site(painter: QPainter, area: QRect, session: Session, name: str, state: Pill) -> None:
    tile = QRect(area.left() + 7, area.center().y() - 12, 26, 26)
    ground = _site_colour(session)
    _fill(painter, tile, ground, 7)
    painter.setFont(scaled_font(1, QFont.Weight.Bold))
    painter.setPen(ink("black" if ground.lightnessF() > 0.7 else "white"))
    painter.drawText(tile, Qt.AlignmentFlag.AlignCenter, _initial(session))

    line = area.height() // 2 - 4
    top = QRect(tile.right() + 10, area.top() + 4, area.right() - tile.right() - 16, line)
    bottom = top.translated(0, line)
    if session.production:
        painter.setFont(scaled_font(0.72, QFont.Weight.Bold))
        width = painter.fontMetrics().horizontalAdvance("PROD") + 8
        height = painter.fontMetrics().height() + 2
        badge = QRect(top.right() - width, top.top() + (line - height) // 2, width, height)
        _fill(painter, badge, ink(theme.colours.danger), 3)
        painter.setPen(ink("white"))
        painter.drawText(badge, Qt.AlignmentFlag.AlignCenter, "PROD")
        top.setRight(badge.left() - 4)
    if session.profile.read_only:
        paint_icon(painter, bottom.right() - 13, bottom.top() + 2, 13, "lock", Tone.MUTED)
        bottom.setRight(bottom.right() - 16)
    _write(painter, top, name, scaled_font(1, QFont.Weight.Medium), Tone.TEXT)
    _fill(painter, QRect(bottom.left(), bottom.center().y() - 2, 7, 7), bright(state.tone), 3.5)
    _write(painter, bottom.adjusted(12, 0, 0, 0), state.word, scaled_font(0.88), Tone.MUTED)


def _initial(session: Session) -> str:
    return short_name(session).lstrip("/")[:1].upper()


def _fill(painter: QPainter, area: QRect, ground: QColor, radius: float) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(ground)
    painter.drawRoundedRect(area, radius, radius)


def _write(painter: QPainter, area: QRect, text: str, font: QFont, tone: Tone) -> None:
    painter.setFont(font)
    painter.setPen(colour(tone))
    shown = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, area.width())
    painter.drawText(area, _MIDDLE, shown)
