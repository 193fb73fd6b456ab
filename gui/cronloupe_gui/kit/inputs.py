"""Boxes in which to type or choose a value."""

from collections.abc import Iterable

from PySide6.QtWidgets import QComboBox, QLineEdit, QSpinBox


def line_edit(placeholder: str, text: str = "") -> QLineEdit:
    line = QLineEdit(text)
    line.setPlaceholderText(placeholder)
    return line


def choice_box(choices: Iterable[str], chosen: str = "", *, editable: bool = False) -> QComboBox:
    box = QComboBox()
    box.setEditable(editable)
    box.addItems(list(choices))
    if chosen:
        box.setCurrentText(chosen)
    return box


def narrow_choice_box(least_letters: int = 0) -> QComboBox:
    """A long choice, such as a hook's name, does not widen it."""
    box = QComboBox()
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.setMinimumContentsLength(least_letters)
    return box


def number_box(least: int, most: int, value: int, unit: str) -> QSpinBox:
    box = QSpinBox()
    box.setRange(least, most)
    box.setValue(value)
    box.setSuffix(unit)
    return box
