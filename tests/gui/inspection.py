"""Faults that a widget can have wherever it stands. The tests and the monkey look for them."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractSpinBox,
    QComboBox,
    QLabel,
    QTabWidget,
    QWidget,
)
from shiboken6 import Shiboken

from cronloupe_gui.kit.widgets import Paragraph


def owned_twice(window):
    """Qt deletes these with their parent, and Python believes that it must delete them too."""
    # `findChildren` would hide the fault, since PySide hands whatever that finds over to Qt.
    return [
        each
        for each in Shiboken.getAllValidWrappers()
        if isinstance(each, QWidget) and Shiboken.ownedByPython(each)
        if each is not window and window.isAncestorOf(each)
    ]


def controls(window):
    """Whatever takes the focus or a click, without text to read and the parts of other controls."""
    return [
        each
        for each in window.findChildren(QWidget)
        if each.window() is window and not isinstance(each, Paragraph | QLabel | QTabWidget)
        if each.focusPolicy() != Qt.FocusPolicy.NoFocus or isinstance(each, QAbstractButton)
        if not (each.focusProxy() or each.objectName().startswith("qt_"))
        if each.isVisibleTo(window) and not isinstance(each.parent(), QComboBox | QAbstractSpinBox)
    ]


def unnamed(window):
    """A screen reader takes a control's accessible name, its own text, or that of its label."""
    labelled = [label.buddy() for label in window.findChildren(QLabel) if label.text()]
    return [
        each
        for each in controls(window)
        if not (each.accessibleName() or each in labelled)
        if not (isinstance(each, QAbstractButton) and each.text())
    ]


def widget_faults(window):
    place = type(window).__name__
    faults = {
        f"{place}: Python and Qt both own a {type(each).__name__}. Put its layout in `wrapped`."
        for each in owned_twice(window)
    }
    return faults | {
        f"{place}: no accessible name for a {type(each).__name__} in a {type(each.parent())}"
        for each in unnamed(window)
    }
