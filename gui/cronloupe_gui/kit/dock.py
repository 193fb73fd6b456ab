"""On macOS, a click on the Dock icon brings back a window that was closed."""

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QApplication, QWidget

from cronloupe_gui.kit.widgets import bring_forward


class DockClick(QObject):
    """Qt reports the click as the app becoming active, even if it was active already."""

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._window = window
        app = QApplication.instance()
        assert isinstance(app, QApplication)
        app.applicationStateChanged.connect(self._state_changed)

    def _state_changed(self, state: Qt.ApplicationState) -> None:
        # macOS itself restores a window that is minimised.
        if state == Qt.ApplicationState.ApplicationActive and not self._window.isVisible():
            bring_forward(self._window)
