"""The main window: it lays out the parts, and keeps the view in front up to date."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QByteArray, QEvent, QSignalBlocker, QSize
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QApplication, QMainWindow, QStackedWidget

from cronloupe_gui.kit.dialogs import Question
from cronloupe_gui.kit.jobs import one_shot
from cronloupe_gui.kit.messages import Activities, Empty, Notices, Offer, Placeholder, Toast
from cronloupe_gui.kit.settings import recall, recall_number, remember
from cronloupe_gui.kit.widgets import column, frame, split
from cronloupe_gui.shell.footer import Footer
from cronloupe_gui.shell.header import Header
from cronloupe_gui.shell.menus import Menus
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.sidebar import Sidebar
from cronloupe_gui.shell.site_notes import site_notes
from cronloupe_gui.shell.site_words import sites_named
from cronloupe_gui.shell.view import ALL_SITES, View, ViewContext
from cronloupe_gui.shell.workspace import Workspace
from cronloupe_gui.shell.writes import Writes


class MainWindow(QMainWindow):
    def __init__(self, view_types: Sequence[type[View]]) -> None:
        super().__init__()
        self.view_types = view_types
        self.workspace = Workspace(self)
        self._views: dict[str, View] = {}
        self._closing = False

        self._stack = QStackedWidget()
        self._tabs = [view.title for view in view_types if not view.way_to_view]
        self.header = Header(self._tabs)
        self.header.tabs.setTabVisible(self._tabs.index(ALL_SITES), False)
        self._site_view = next(title for title in self._tabs if title != ALL_SITES)
        self.notices = Notices(margins=8)
        activities = Activities()
        parts = column(self.header, self.notices, self._stack, activities, spacing=0)
        parts.setStretchFactor(self._stack, 1)
        page = frame("page", parts)
        toast = Toast(page)
        writes = Writes(self, self.workspace, activities, toast)
        self.context = ViewContext(self.workspace, writes, toast, activities, self.open_view, [])
        self.menus = Menus(self)
        self.sidebar = Sidebar(self.workspace, self.menus.site)
        self.footer = Footer(self.menus.times, self.refresh)
        parts.addWidget(self.footer)

        self._splitter = split(
            self.sidebar, page, [recall_number("sidebar/width", 220), 800], stretch=1
        )
        self.welcome = Placeholder()
        self._root = QStackedWidget()
        self._root.addWidget(self._splitter)
        self._root.addWidget(self.welcome)
        self.setCentralWidget(self._root)
        if not self.restoreGeometry(QByteArray.fromBase64(recall("geometry").encode())):
            title_bar = QSize(0, 40)
            self.resize((self.screen().availableSize() - title_bar).boundedTo(QSize(1360, 820)))

        # Many sites answer at once; the view is told once for each batch.
        self._news = one_shot(self, self._show_sessions)
        self.header.tabs.currentChanged.connect(lambda at: self.open_view(self._tabs[at]))
        self.footer.way_chosen.connect(self.open_view)
        self.sidebar.all_sites_chosen.connect(partial(self.open_view, ALL_SITES))
        self.workspace.opened.connect(self._leave_all_sites)
        self.workspace.listed.connect(self._show_sites)
        self.workspace.selection_changed.connect(self._show_sessions)
        self.workspace.removed.connect(self._drop_removed_sites)
        self.workspace.updated.connect(self._site_updated)
        writes.changed.connect(self._show_writes)
        self.open_view(self._site_view)
        self._show_writes()

    @property
    def has_news(self) -> bool:
        """Whether a site has answered and the view is yet to be told."""
        return self._news.isActive()

    def open_view(self, title: str) -> View:
        if title not in self._views:
            kind = next(each for each in self.view_types if each.title == title)
            self._views[title] = kind(self.context)
            self._views[title].summary_changed.connect(partial(self._show_summary, title))
            self._stack.addWidget(self._views[title])
        view = self.view = self._views[title]
        self._stack.setCurrentWidget(view)
        if title == ALL_SITES:
            self.workspace.mark([])
        else:
            self._site_view = title
            self.workspace.mark(self.workspace.selected or self.workspace.sessions)
        tab = view.way_to_view or title
        with QSignalBlocker(self.header.tabs):
            self.header.tabs.setCurrentIndex(self._tabs.index(tab))
        ways = [each.title for each in self.view_types if tab in (each.title, each.way_to_view)]
        self.footer.show_view(title, ways)
        self.sidebar.show_all_sites(title == ALL_SITES)
        self.menus.show_actions(view.menu_actions)
        view.show_inspector(self.menus.inspector.isChecked())
        self._show_sessions()
        if self.focusWidget() not in (self.header.tabs, self.sidebar.tree):
            view.take_focus()
        return view

    def offer_first_steps(self, *offers: Offer) -> None:
        """On the page that stands in for the window while there are no sites."""
        text = (
            "See what your WordPress sites have scheduled, why a job did not run, and which "
            "locks are stuck. Nothing is installed on a site unasked."
        )
        offers = (*offers, Offer("Explore the Demo", self.open_demo))
        self.welcome.show_state(Empty("Welcome to Cronloupe", text, "app", offers=offers))

    def open_demo(self) -> None:
        self.workspace.load_demo(partial(self.open_view, ALL_SITES))

    def focusNextPrevChild(self, forward: bool) -> bool:
        """Qt moves on from a button that goes away, and would end up in the sidebar's search."""
        focus = self.focusWidget()
        if focus and self.isVisible() and not (focus.isVisible() and focus.isEnabled()):
            self.view.take_focus()
            return True
        return super().focusNextPrevChild(forward)

    def event(self, event: QEvent) -> bool:
        """The same holds for a button that went away while a dialog was in front."""
        if event.type() == QEvent.Type.WindowActivate:
            focus = self.focusWidget()
            if self.view.isVisible() and not (focus and focus.isVisible()):
                self.view.take_focus()
        return super().event(event)

    def refresh(self) -> None:
        self.workspace.refresh(filter(self.view.follows, self.workspace.sessions))

    def select_all_sites(self) -> None:
        self.workspace.select(self.workspace.sessions)

    def quit(self) -> None:
        if self.close():
            QApplication.quit()

    def loss_on_quitting(self) -> tuple[str, str] | None:
        """What quitting now would lose, as the title and text of a question."""
        if self.context.writes.busy:
            text = "Quitting cancels what can still be cancelled. History shows how the rest ended."
            return "A change is still under way", text
        held = [session for session in self.workspace.sessions if session.renews_a_hold]
        text = "The app renews it. If you quit, it ends within ten minutes, and jobs run again."
        return (f"Quitting ends the hold on {sites_named(held)}", text) if held else None

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._closing and (loss := self.loss_on_quitting()):
            event.ignore()
            Question(self, *loss, offer=Offer("Quit Anyway", self._quit_anyway)).open()
            return
        remember("geometry", self.saveGeometry().toBase64().toStdString())
        remember("sidebar/width", self._splitter.sizes()[0] or 220)
        event.accept()

    def _quit_anyway(self) -> None:
        self._closing = True
        self.quit()

    def _show_sites(self) -> None:
        workspace = self.workspace
        if len(workspace.sessions) == 1:
            workspace.select(workspace.sessions)
        elif not workspace.selected and self.view.title != ALL_SITES:
            workspace.select(workspace.sessions[:1])
        self._root.setCurrentWidget(self._splitter if workspace.sessions else self.welcome)
        self._show_sessions()

    def _leave_all_sites(self) -> None:
        if self.view.title == ALL_SITES:
            self.open_view(self._site_view)

    def _drop_removed_sites(self) -> None:
        """The views that are not in front still list what they last showed."""
        for view in self._views.values():
            view.show_sessions()

    def _site_updated(self, session: Session) -> None:
        if self.has_news:
            return
        if self.view.follows(session):
            self._news.start(0 if self.workspace.selected == [session] else 100)
        else:
            self._show_writes()

    def _show_sessions(self) -> None:
        selected = self.view.sessions
        self.view.show_sessions()
        self.setWindowTitle(f"{sites_named(selected)} — Cronloupe" if selected else "Cronloupe")
        self.header.show_sessions(selected, self.view.title == ALL_SITES)
        self.footer.show_sessions(selected)
        self._show_writes()

    def _show_writes(self) -> None:
        self.menus.show_undo(self.context.writes.next_undo)
        self.notices.show_notes(site_notes(self.context, self.view.title == ALL_SITES))

    def _show_summary(self, title: str, text: str) -> None:
        if title == self.view.title:
            self.footer.summary.setText(text)
