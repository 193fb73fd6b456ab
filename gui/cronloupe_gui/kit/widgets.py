"""Small widgets and layouts. All text is plain: what a site stores never renders as markup."""

import html
import re
from collections.abc import Callable
from typing import Literal, TypeVar

from PySide6.QtCore import QMimeData, QSize, QSizeF, Qt
from PySide6.QtGui import QAction, QFont, QKeyEvent, QPainter, QTextOption
from PySide6.QtWidgets import (
    QAbstractButton,
    QBoxLayout,
    QFormLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QLineEdit,
    QPlainTextEdit,
    QPushButton,
    QSizePolicy,
    QSplitter,
    QTextEdit,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from cronloupe_gui.kit.icons import set_icon
from cronloupe_gui.kit.theme import Tone, code_font, scaled_font

STRETCH = None  # In `row` and `column`: the gap that takes up spare room.
Margins = int | tuple[int, int, int, int]
Box = TypeVar("Box", bound=QBoxLayout)
# A long hook name wraps after an underscore.
_LONG_WORD, _BREAK = re.compile(r"\S{28,}"), "\u200b"


def row(*items: QWidget | QLayout | None, spacing: int = 8, margins: Margins = 0) -> QHBoxLayout:
    return _fill(QHBoxLayout(), items, spacing, margins)


def column(*items: QWidget | QLayout | None, spacing: int = 8, margins: Margins = 0) -> QVBoxLayout:
    return _fill(QVBoxLayout(), items, spacing, margins)


def _fill(
    box: Box, items: tuple[QWidget | QLayout | None, ...], spacing: int, margins: Margins
) -> Box:
    box.setSpacing(spacing)
    box.setContentsMargins(*((margins,) * 4 if isinstance(margins, int) else margins))
    for item in items:
        if item is None:
            box.addStretch(1)
        elif isinstance(item, QWidget):
            box.addWidget(item)
        else:
            box.addLayout(item)
    return box


def form_layout(*rows: tuple[str, QWidget | QLayout]) -> QFormLayout:
    """Labels to the right and fields at full width, whatever the platform's habit."""
    form = QFormLayout()
    form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    form.setLabelAlignment(Qt.AlignmentFlag.AlignRight)
    for label, field in rows:
        form.addRow(label, field)
    return form


def wrapped(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def frame(name: str, layout: QLayout) -> QFrame:
    """A panel that window.qss styles by its name."""
    widget = QFrame()
    widget.setObjectName(name)
    widget.setLayout(layout)
    return widget


def split(left: QWidget, right: QWidget, widths: list[int], *, stretch: int) -> QSplitter:
    """Side by side. The one at `stretch` takes up changes in width."""
    splitter = QSplitter()
    splitter.setHandleWidth(1)
    splitter.setChildrenCollapsible(False)
    splitter.addWidget(left)
    splitter.addWidget(right)
    splitter.setStretchFactor(stretch, 1)
    splitter.setSizes(widths)
    return splitter


def restyle(widget: QWidget, **properties: str | bool) -> None:
    """Set properties that window.qss selects on."""
    for name, value in properties.items():
        if widget.property(name) != value:
            widget.setProperty(name, value)
            widget.style().unpolish(widget)
            widget.style().polish(widget)


def bring_forward(window: QWidget) -> None:
    """One that was maximised comes back so."""
    window.setWindowState(window.windowState() & ~Qt.WindowState.WindowMinimized)
    window.show()
    window.raise_()
    window.activateWindow()


def discard(widget: QWidget) -> None:
    widget.hide()
    widget.deleteLater()


def tooltip(text: str) -> str:
    """Qt guesses whether a tooltip is markup, so pass every one through this."""
    return f'<p style="white-space: pre-wrap">{html.escape(text[:2000])}</p>' if text else ""


def caption(text: str) -> str:
    """Text for a button, menu item or tab, where a lone & would mark a shortcut."""
    return text.replace("&", "&&")


class Label(QLabel):
    def __init__(self, text: str = "", tone: Tone = Tone.TEXT, *, wrap: bool = False) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setText(text)
        self.setWordWrap(wrap)
        self.setProperty("tone", tone.value)


def heading(text: str, scale: float = 1.15) -> Label:
    # A label wraps only between words, and a hook's name can be wider than the screen.
    label = Label(re.sub(r"(\S{50})(?=\S)", rf"\1{_BREAK}", text), wrap=True)
    label.setFont(scaled_font(scale, QFont.Weight.DemiBold))
    return label


class ElidedLabel(Label):
    """One line that gives way, with an ellipsis, when there is no room."""

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def paintEvent(self, event: object) -> None:
        text = self.fontMetrics().elidedText(
            self.text(), Qt.TextElideMode.ElideRight, self.width() + 1
        )
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment() | Qt.TextFlag.TextSingleLine, text)


class Paragraph(QTextEdit):
    """Selectable text that wraps even inside a long hook name or path, and is as tall as that."""

    def __init__(self, text: str = "", tone: Tone = Tone.TEXT) -> None:
        super().__init__()
        self.setObjectName("paragraph")
        self.setProperty("tone", tone.value)
        self.setReadOnly(True)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setFixedHeight(self.fontMetrics().height())
        self.document().setDocumentMargin(0)
        self.document().documentLayout().documentSizeChanged.connect(self._fit)
        self.setText(text)

    def setText(self, text: str) -> None:
        shown = text if len(text) <= 4000 else f"{text[:4000]}…"
        shown = _LONG_WORD.sub(lambda word: word[0].replace("_", f"_{_BREAK}"), shown)
        if shown != self.toPlainText():
            self.setPlainText(shown)

    def createMimeDataFromSelection(self) -> QMimeData:
        data = QMimeData()
        text = self.textCursor().selectedText()
        data.setText(text.replace(f"_{_BREAK}", "_").replace("\u2029", "\n"))
        return data

    def _fit(self, size: QSizeF) -> None:
        self.setFixedHeight(max(round(size.height()), self.fontMetrics().height()))


def _click_on_return(widget: QAbstractButton, event: QKeyEvent) -> bool:
    """Qt would do nothing, or press the dialog's default button instead of the focused one."""
    is_return = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
    if is_return and not event.isAutoRepeat():
        widget.click()
    return is_return


class _PushButton(QPushButton):
    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not _click_on_return(self, event):
            super().keyPressEvent(event)


class ToolButton(QToolButton):
    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not _click_on_return(self, event):
            super().keyPressEvent(event)


def action_button(action: QAction) -> QToolButton:
    widget = ToolButton()
    widget.setDefaultAction(action)
    widget.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    return widget


def button(
    text: str, clicked: Callable[[], object], kind: Literal["", "primary", "grave"] = ""
) -> QPushButton:
    widget = _PushButton(caption(text))
    widget.setProperty("kind", kind)
    widget.setAutoDefault(False)  # Return in a field presses only the button that is the default.
    widget.clicked.connect(lambda: clicked())
    return widget


def link_button(text: str, clicked: Callable[[], object]) -> QToolButton:
    widget = ToolButton()
    widget.setText(caption(text))
    widget.setProperty("kind", "link")
    widget.clicked.connect(lambda: clicked())
    return widget


def icon_button(icon: str, name: str, clicked: Callable[[], object]) -> QToolButton:
    widget = ToolButton()
    set_icon(widget, icon, Tone.MUTED)
    widget.setAccessibleName(name)
    widget.setToolTip(tooltip(name))
    widget.clicked.connect(lambda: clicked())
    return widget


def search_box(name: str) -> QLineEdit:
    box = QLineEdit()
    box.setPlaceholderText(name)
    box.setAccessibleName(name)
    box.setClearButtonEnabled(True)
    if isinstance(clear := box.findChild(QToolButton), QToolButton):
        clear.setAccessibleName("Clear the search")
    glass = QAction("Search", box)
    set_icon(glass, "search", Tone.MUTED)
    box.addAction(glass, QLineEdit.ActionPosition.LeadingPosition)
    return box


def code_editor(text: str, lines: int) -> QPlainTextEdit:
    editor = QPlainTextEdit(text)
    editor.setFont(code_font())
    editor.setTabChangesFocus(True)
    editor.setFixedHeight(editor.fontMetrics().lineSpacing() * lines + 18)
    return editor


def typed_text(editor: QPlainTextEdit) -> str:
    """`toPlainText` would turn a no-break space into a plain one."""
    return editor.document().toRawText().replace("\u2029", "\n")
