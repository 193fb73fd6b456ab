"""How the sidebar draws a group and a site."""

from typing import Any

from PySide6.QtCore import QEvent, QModelIndex, QPersistentModelIndex, QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QFont, QMouseEvent, QPainter
from PySide6.QtWidgets import QStyle, QStyledItemDelegate

from cronloupe_core.base.profile import Environment
from cronloupe_gui.kit.icons import paint_icon
from cronloupe_gui.kit.pill import Pill
from cronloupe_gui.kit.theme import NO_SITE_COLOUR, Tone, bright, colour, ink, scaled_font, theme
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import network_state, short_name, site_state

SESSION_ROLE, FLEET_ROLE = Qt.ItemDataRole.UserRole, Qt.ItemDataRole.UserRole + 1
_TAGS = {
    Environment.PRODUCTION: "PROD",
    Environment.STAGING: "STAGING",
    Environment.DEVELOPMENT: "DEV",
}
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
        if (
            not isinstance(event, QMouseEvent)
            or event.type() not in presses
            or index.data(FLEET_ROLE)
        ):
            return False
        session = index.data(SESSION_ROLE)
        on_arrow = event.position().x() > option.rect.right() - _ARROW_WIDTH - 14
        if session and not (session.members and on_arrow):
            return False
        self.fold_wanted.emit(index)
        return True

    def sizeHint(self, option: Any, index: QModelIndex | QPersistentModelIndex) -> QSize:
        line = option.fontMetrics.height()
        is_heading = not (index.data(SESSION_ROLE) or index.data(FLEET_ROLE))
        return QSize(120, line + 14 if is_heading else line * 2 + 12)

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
            area.setLeft(area.left() + _INDENT * bool(session.network))
            if session.members:
                _paint_arrow(painter, area, option)
                area.setRight(area.right() - _ARROW_WIDTH)
            is_folded = not option.state & QStyle.StateFlag.State_Open
            state = network_state(session) if session.members and is_folded else site_state(session)
            _paint_site(painter, area, session, state)
        elif state := index.data(FLEET_ROLE):
            tile, top, bottom = _places(area)
            paint_icon(painter, tile.left() + 3, tile.top() + 3, 20, "site", Tone.INFO)
            _paint_words(painter, top, bottom, index.data(), state)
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


def _places(area: QRect) -> tuple[QRect, QRect, QRect]:
    """Returns where the tile, the name and the state go."""
    tile, line = QRect(area.left() + 7, area.center().y() - 12, 26, 26), area.height() // 2 - 4
    top = QRect(tile.right() + 10, area.top() + 4, area.right() - tile.right() - 16, line)
    return tile, top, top.translated(0, line)


def _paint_site(painter: QPainter, area: QRect, session: Session, state: Pill) -> None:
    tile, top, bottom = _places(area)
    ground = _site_colour(session)
    _fill(painter, tile, ground, 7)
    painter.setFont(scaled_font(1, QFont.Weight.Bold))
    painter.setPen(ink("black" if ground.lightnessF() > 0.7 else "white"))
    initial = short_name(session).lstrip("/")[:1].upper()
    painter.drawText(tile, Qt.AlignmentFlag.AlignCenter, initial)

    if tag := _TAGS.get(session.profile.environment):
        tone = Tone.PRODUCTION if session.production else Tone.MUTED
        painter.setFont(scaled_font(0.7, QFont.Weight.Bold))
        size = painter.fontMetrics().size(0, tag) + QSize(8, 2)
        badge = QRect(bottom.right() - size.width(), bottom.top() + 2, size.width(), size.height())
        _fill(painter, badge, colour(tone, 36), 3)
        painter.setPen(colour(tone))
        painter.drawText(badge, Qt.AlignmentFlag.AlignCenter, tag)
        bottom.setRight(badge.left() - 4)
    if session.profile.read_only:
        paint_icon(painter, top.right() - 13, top.top() + 2, 13, "lock", Tone.MUTED)
        top.setRight(top.right() - 16)
    _paint_words(painter, top, bottom, short_name(session), state)


def _paint_words(painter: QPainter, top: QRect, bottom: QRect, name: str, state: Pill) -> None:
    _write(painter, top, name, scaled_font(1, QFont.Weight.Medium), Tone.TEXT)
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
