"""The list of sites: grouped, searchable, and with any number selected."""

from PySide6.QtCore import QItemSelection, QItemSelectionModel, QPoint, Qt, Signal
from PySide6.QtGui import QShortcut
from PySide6.QtWidgets import QFrame, QMenu, QTreeWidget, QTreeWidgetItem

from cronloupe_core.base.profile import address
from cronloupe_core.base.text import printable
from cronloupe_gui.kit.jobs import one_shot
from cronloupe_gui.kit.widgets import column, row, search_box, tooltip
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_row import FLEET_ROLE, SESSION_ROLE, SiteRow
from cronloupe_gui.shell.site_words import fleet_state, name_order, site_state
from cronloupe_gui.shell.view import ALL_SITES
from cronloupe_gui.shell.workspace import Workspace

_MOST_UNFOLDED = 12  # A larger network starts folded.


class Sidebar(QFrame):
    all_sites_chosen = Signal()

    def __init__(self, workspace: Workspace, context_menu: QMenu) -> None:
        super().__init__()
        self.setObjectName("sidebar")
        self.setMinimumWidth(210)
        self._workspace = workspace
        self._context_menu = context_menu
        self._items: dict[Session, QTreeWidgetItem] = {}
        self._folders: dict[Session | str, QTreeWidgetItem] = {}  # Groups and networks.
        self._following = self._shows_all_sites = False
        self._all_sites = QTreeWidgetItem()
        self._summing_up = one_shot(self, self._describe_fleet)

        self.search_box = search_box("Search sites")
        self.tools = row(self.search_box, spacing=4, margins=(10, 10, 10, 0))
        self.tree = QTreeWidget()
        self.tree.setAccessibleName("Sites")
        self.tree.setHeaderHidden(True)
        self.tree.setIndentation(0)
        self.tree.setExpandsOnDoubleClick(False)
        delegate = SiteRow(self)
        self.tree.setItemDelegate(delegate)
        self.tree.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.tree.setVerticalScrollMode(QTreeWidget.ScrollMode.ScrollPerPixel)
        self.tree.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.setLayout(column(self.tools, self.tree, spacing=4))

        self.search_box.textChanged.connect(self._filter)
        self.search_box.returnPressed.connect(self._select_best_match)
        self.search_box.returnPressed.connect(self.search_box.clear)
        down = QShortcut(Qt.Key.Key_Down, self.search_box, self._select_best_match)
        down.setContext(Qt.ShortcutContext.WidgetShortcut)
        self.tree.itemSelectionChanged.connect(self._choose)
        delegate.fold_wanted.connect(
            lambda at: self.tree.setExpanded(at, not self.tree.isExpanded(at))
        )
        self.tree.customContextMenuRequested.connect(self._show_menu)
        workspace.listed.connect(self._rebuild)
        workspace.selection_changed.connect(self._follow_selection)
        workspace.updated.connect(self._describe)

    def focus_search(self) -> None:
        self.search_box.setFocus()
        self.search_box.selectAll()

    def show_all_sites(self, shown: bool) -> None:
        self._shows_all_sites = shown
        self._follow_selection()

    def _rebuild(self) -> None:
        unfolded = {key: item.isExpanded() for key, item in self._folders.items()}
        scrolled = self.tree.verticalScrollBar().value()
        self._following = True
        self._items, self._folders = {}, {}
        self.tree.clear()
        self._all_sites = QTreeWidgetItem(self.tree, [ALL_SITES])
        self._all_sites.setHidden(len(self._workspace.sessions) < 2)
        self._describe_fleet()
        for root in sorted((s for s in self._workspace.sessions if not s.network), key=_order):
            name = _group_name(root)
            if name not in self._folders:
                self._folders[name] = QTreeWidgetItem(self.tree, [name])
                self._folders[name].setFlags(Qt.ItemFlag.ItemIsEnabled)
            item = self._item(root)
            item.addChildren([self._item(member) for member in sorted(root.members, key=_order)])
            self._folders[name].addChild(item)
            if root.members:
                self._folders[root] = item
        for key, item in self._folders.items():
            by_default = isinstance(key, str) or item.childCount() <= _MOST_UNFOLDED
            item.setExpanded(unfolded.get(key, by_default))
        self._filter()
        self._follow_selection()
        self.tree.doItemsLayout()
        self.tree.verticalScrollBar().setValue(scrolled)

    def _item(self, session: Session) -> QTreeWidgetItem:
        item = self._items[session] = QTreeWidgetItem([session.name])
        item.setData(0, SESSION_ROLE, session)
        self._describe(session)
        return item

    def _describe_fleet(self) -> None:
        state = fleet_state(self._workspace.sessions)
        self._all_sites.setData(0, FLEET_ROLE, state)
        self._all_sites.setData(0, Qt.ItemDataRole.AccessibleTextRole, f"{ALL_SITES}, {state}")

    def _describe(self, session: Session) -> None:
        if not self._summing_up.isActive():  # Many sites answer at once.
            self._summing_up.start(100)
        if item := self._items.get(session):
            profile = session.profile
            marks = [profile.environment, "read-only" * profile.read_only, site_state(session).word]
            text = ", ".join(filter(None, [session.name, *marks]))
            item.setData(0, Qt.ItemDataRole.AccessibleTextRole, text)
            item.setToolTip(0, tooltip(f"{text}\n{address(profile)}"))

    def _filter(self) -> None:
        search = self.search_box.text()
        found = {session for session in self._items if session.matches(search)}
        networks = {session.network for session in found if session.network}
        shown = found | networks
        groups = {_group_name(session) for session in shown}
        for session, item in self._items.items():
            if item.isHidden() == (session in shown):
                item.setHidden(session not in shown)
        for key, item in self._folders.items():
            if isinstance(key, str):
                item.setHidden(key not in groups)
            if search.strip() and (key in groups or key in networks - found):
                item.setExpanded(True)

    def _select_best_match(self) -> None:
        typed = self.search_box.text().strip().casefold()
        if found := [session for session in self._items if session.matches(typed)]:
            by_name = (session for session in found if session.name.casefold().startswith(typed))
            self._workspace.select([next(by_name, found[0])])
            self.tree.setFocus()

    def _choose(self) -> None:
        if self._following:
            return
        picked = {item.data(0, SESSION_ROLE) for item in self.tree.selectedItems()}
        chosen = [s for s, item in self._items.items() if s in picked and not item.isHidden()]
        if chosen:
            self._workspace.select(chosen)
        elif self._all_sites.isSelected():
            self.all_sites_chosen.emit()
        # Passing over a group's heading leaves the sites in view as they are.
        self._follow_selection()

    def _follow_selection(self) -> None:
        selected = [self._items[s] for s in self._workspace.selected if s in self._items]
        if self._shows_all_sites:
            selected = [self._all_sites]
        self._following = True
        if set(selected) != set(self.tree.selectedItems()):
            selection = QItemSelection()
            for index in map(self.tree.indexFromItem, selected):
                selection.select(index, index)
            flags = QItemSelectionModel.SelectionFlag.ClearAndSelect
            self.tree.selectionModel().select(selection, flags)
        if len(selected) == 1 and not self._on_heading():
            self.tree.setCurrentItem(selected[0], 0, QItemSelectionModel.SelectionFlag.NoUpdate)
        self._following = False

    def _on_heading(self) -> bool:
        item = self.tree.currentItem()
        return self.tree.hasFocus() and item in self._folders.values() and not item.parent()

    def _show_menu(self, point: QPoint) -> None:
        if self._workspace.selected:
            self._context_menu.popup(self.tree.viewport().mapToGlobal(point))


def _group_name(session: Session) -> str:
    return printable(session.profile.group) or "Sites"


def _order(session: Session) -> tuple[str, str]:
    return session.profile.group.casefold(), name_order(session.name)
