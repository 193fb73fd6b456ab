"""Jump to a site by typing part of its name."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication, QListWidget, QListWidgetItem, QWidget

from cronloupe_gui.kit.dialogs import Dialog
from cronloupe_gui.kit.widgets import column, search_box
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_row import SESSION_ROLE, SiteRow
from cronloupe_gui.shell.site_words import name_order
from cronloupe_gui.shell.workspace import Workspace

_MOST_SHOWN = 100
_MOVES = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)


class QuickOpen(Dialog):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        super().__init__(parent, "Go to Site")
        self._workspace = workspace
        self.matches: list[Session] = []
        self.search_box = search_box("Name, group, address or database")
        self.list = QListWidget()
        self.list.setAccessibleName("Matching sites")
        self.list.setItemDelegate(SiteRow(self))
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setLayout(column(self.search_box, self.list, margins=12))
        self.resize(460, 400)
        self.search_box.installEventFilter(self)
        self.search_box.textChanged.connect(self._search)
        self.search_box.returnPressed.connect(self._open)
        self.list.itemClicked.connect(self._open)
        self._search("")

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.key() in _MOVES:
            return QApplication.sendEvent(self.list, event)
        return False

    def _search(self, text: str) -> None:
        typed = text.strip().casefold()

        def rank(session: Session) -> tuple[bool, bool, bool, str]:
            name = session.name.casefold()
            return (
                not name.startswith(typed),
                typed not in name,
                bool(session.network),
                name_order(name),
            )

        found = (session for session in self._workspace.sessions if session.matches(text))
        self.matches = sorted(found, key=rank)[:_MOST_SHOWN]
        self.list.clear()
        for session in self.matches:
            QListWidgetItem(session.name, self.list).setData(SESSION_ROLE, session)
        self.list.setCurrentRow(0)

    def _open(self, *_: object) -> None:
        if self.matches:
            self._workspace.select([self.matches[self.list.currentRow()]])
            self.accept()
