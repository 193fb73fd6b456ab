"""The list of sites: grouped, searchable, and with any number selected."""

from PySide6.QtCore import QItemSelectionModel, QPoint, Qt
from PySide6.QtWidgets import QFrame, QMenu, QTreeWidget, QTreeWidgetItem

from cronloupe_core.profile import address
from cronloupe_core.text import printable
from cronloupe_gui.kit.widgets import column, row, search_box, tooltip
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_row import SESSION_ROLE, SiteRow, site_state
from cronloupe_gui.shell.workspace import Workspace


class Sidebar(QFrame):
    def __init__(self, workspace: Workspace, context_menu: QMenu) -> None:
        super().__init__()
        self.setObjectName("sidebar")
        self.setMinimumWidth(180)
        self._workspace = workspace
        self._context_menu = context_menu
        self._items: dict[Session, QTreeWidgetItem] = {}
        self._following = False

        self.search_box = search_box("Search sites")
        self.tools = row(self.search_box, spacing=4, margins=(10, 10, 10, 0))
        self.tree = QTreeWidget()
        self.tree.setAccessibleName("Sites")
        self.tree.setHeaderHidden(True)
        self.tree.setIndentation(0)
        self.tree.setExpandsOnDoubleClick(False)
        self.tree.setItemDelegate(SiteRow(self))
        self.tree.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.tree.setVerticalScrollMode(QTreeWidget.ScrollMode.ScrollPerPixel)
        self.tree.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.setLayout(column(self.tools, self.tree, spacing=4))

        self.search_box.textChanged.connect(self._filter)
        self.search_box.returnPressed.connect(self._select_first_match)
        self.tree.itemSelectionChanged.connect(self._choose)
        self.tree.itemClicked.connect(self._fold)
        self.tree.customContextMenuRequested.connect(self._show_menu)
        workspace.listed.connect(self._rebuild)
        workspace.selection_changed.connect(self._follow_selection)
        workspace.updated.connect(self._describe)

    def _rebuild(self) -> None:
        self._following = True
        self.tree.clear()
        self._items = {}
        groups: dict[str, QTreeWidgetItem] = {}
        for session in sorted(self._workspace.sessions, key=_order):
            name = printable(session.profile.group) or "Sites"
            if name not in groups:
                groups[name] = QTreeWidgetItem(self.tree, [name])
                groups[name].setFlags(Qt.ItemFlag.ItemIsEnabled)
            self._items[session] = QTreeWidgetItem(groups[name], [session.name])
            self._items[session].setData(0, SESSION_ROLE, session)
            self._describe(session)
        self.tree.expandAll()
        self._filter()
        self._follow_selection()

    def _describe(self, session: Session) -> None:
        if item := self._items.get(session):
            profile = session.profile
            marks = [profile.environment, "read-only" * profile.read_only, site_state(session).word]
            text = ", ".join(filter(None, [session.name, *marks]))
            item.setData(0, Qt.ItemDataRole.AccessibleTextRole, text)
            item.setToolTip(0, tooltip(f"{text}\n{address(profile)}"))

    def _filter(self) -> None:
        words = self.search_box.text().casefold().split()
        groups_in_use = set()
        for session, item in self._items.items():
            p = session.profile
            text = f"{p.name} {p.group} {p.environment} {p.url} {p.host} {p.database}".casefold()
            item.setHidden(not all(word in text for word in words))
            if not item.isHidden():
                groups_in_use.add(item.parent())
        for group in {item.parent() for item in self._items.values()}:
            group.setHidden(group not in groups_in_use)

    def _select_first_match(self) -> None:
        matches = [session for session, item in self._items.items() if not item.isHidden()]
        if matches:
            self._workspace.select(matches[:1])
            self.tree.setFocus()

    def _choose(self) -> None:
        if self._following:
            return
        chosen = [s for s, item in self._items.items() if item.isSelected() and not item.isHidden()]
        # Passing over a group's heading leaves the sites in view as they are.
        self._workspace.select(chosen or self._workspace.selected)
        self._follow_selection()

    def _follow_selection(self) -> None:
        selected = self._workspace.selected
        self._following = True
        for session, item in self._items.items():
            if item.isSelected() != (session in selected):
                item.setSelected(session in selected)
        if len(selected) == 1 and selected[0] in self._items and not self._on_heading():
            flag = QItemSelectionModel.SelectionFlag.NoUpdate
            self.tree.setCurrentItem(self._items[selected[0]], 0, flag)
        self._following = False

    def _on_heading(self) -> bool:
        item = self.tree.currentItem()
        return self.tree.hasFocus() and item is not None and item.childCount() > 0

    def _fold(self, item: QTreeWidgetItem) -> None:
        item.setExpanded(not item.isExpanded())

    def _show_menu(self, point: QPoint) -> None:
        self._context_menu.popup(self.tree.viewport().mapToGlobal(point))


def _order(session: Session) -> tuple[str, str]:
    return session.profile.group.casefold(), session.name.casefold()
