"""The widget for each kind of field. To the form, every value is text."""

from collections.abc import Sequence

from PySide6.QtCore import QObject, QRegularExpression, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QColor, QIcon, QPainter, QPixmap, QRegularExpressionValidator
from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit, QWidget

from cronloupe_gui.kit.files import choose_files
from cronloupe_gui.kit.icons import icon
from cronloupe_gui.kit.inputs import line_edit
from cronloupe_gui.kit.theme import NO_SITE_COLOUR, Tone
from cronloupe_gui.sites.fields import Field


class Input(QObject):
    changed = Signal()

    def __init__(self, parent: QWidget, field: Field) -> None:
        super().__init__(parent)
        self.field = field
        self.widget: QLineEdit | QComboBox | QCheckBox
        if field.kind == "check":
            self.widget = QCheckBox(field.label)
            self.widget.toggled.connect(self.changed)
        elif field.kind in ("choice", "colour", "suggest"):
            self.widget = _combo(field)
            self.widget.currentTextChanged.connect(self.changed)
        else:
            self.widget = _line(field)
            self.widget.textChanged.connect(self.changed)
        self.widget.setAccessibleName(field.label)

    @property
    def text(self) -> str:
        widget = self.widget
        if isinstance(widget, QCheckBox):
            return "yes" * widget.isChecked()
        if isinstance(widget, QComboBox):
            return widget.currentText() if widget.isEditable() else str(widget.currentData())
        return widget.text()

    @text.setter
    def text(self, text: str) -> None:
        widget = self.widget
        if isinstance(widget, QCheckBox):
            widget.setChecked(bool(text))
        elif isinstance(widget, QLineEdit):
            widget.setText(text)
            widget.setCursorPosition(0)
        elif widget.isEditable():
            widget.setEditText(text)
        else:
            if widget.findData(text) < 0:  # A value that was set in the file.
                widget.addItem(_swatch(self.field, text), text, text)
            widget.setCurrentIndex(widget.findData(text))

    def suggest(self, choices: Sequence[str]) -> None:
        assert isinstance(self.widget, QComboBox)
        text = self.text
        with QSignalBlocker(self.widget):
            self.widget.clear()
            self.widget.addItems(list(choices))
            self.widget.setCurrentIndex(-1)
            self.text = text


def _line(field: Field) -> QLineEdit:
    line = line_edit(field.placeholder)
    if field.kind == "secret":
        line.setEchoMode(QLineEdit.EchoMode.Password)
    elif field.kind == "number":
        line.setValidator(QRegularExpressionValidator(QRegularExpression("[0-9]{0,5}"), line))
        line.setFixedWidth(line.fontMetrics().horizontalAdvance("0") * 5 + 28)
    elif field.kind == "file":
        browse = line.addAction(icon("folder", Tone.MUTED), line.ActionPosition.TrailingPosition)
        browse.setText("Choose…")
        browse.triggered.connect(
            lambda: choose_files(line, field.label, lambda paths: line.setText(paths[0]))
        )
    return line


def _combo(field: Field) -> QComboBox:
    combo = QComboBox()
    for value, label in field.choices.items():
        combo.addItem(_swatch(field, value), label, value)
    if field.kind == "suggest":
        line = line_edit(field.placeholder)
        combo.setLineEdit(line)
        combo.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        if completer := combo.completer():
            # Completing in place would turn a typed "wp_" into "wp_old_".
            completer.setCompletionMode(completer.CompletionMode.PopupCompletion)
    return combo


def _swatch(field: Field, name: str) -> QIcon:
    if field.kind != "colour":
        return QIcon()
    picture = QPixmap(48, 48)
    picture.fill(Qt.GlobalColor.transparent)
    with QPainter(picture) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(name) if QColor.isValidColorName(name) else QColor(NO_SITE_COLOUR))
        painter.drawRoundedRect(4, 4, 40, 40, 12, 12)
    return QIcon(picture)
