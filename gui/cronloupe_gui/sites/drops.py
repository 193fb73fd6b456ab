"""Files and text that are dropped on a window."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QWidget

from cronloupe_gui.kit.jobs import post


class DropTarget(QObject):
    """Makes a widget take drops. It lives as long as that widget."""

    def __init__(
        self, widget: QWidget, files: Callable[[list[str]], object], text: Callable[[str], object]
    ) -> None:
        super().__init__(widget)
        self._files, self._text = files, text
        widget.setAcceptDrops(True)
        widget.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QDropEvent) or event.source() is not None:
            return False
        data = event.mimeData()
        paths = [url.toLocalFile() for url in data.urls() if url.isLocalFile()]
        if not paths and not data.hasText():
            return False
        # Taking it as a move would let the file manager delete the original.
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        if event.type() == QEvent.Type.Drop:
            text = data.text()
            post(self, lambda: self._files(paths) if paths else self._text(text))
        return True
