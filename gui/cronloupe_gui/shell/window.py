"""The main window: it lays out the parts, and keeps the view in front up to date."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QByteArray, QSignalBlocker, QSize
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
from cronloupe_gui.shell.view import View, ViewContext
from cronloupe_gui.shell.workspace import Workspace
from cronloupe_gui.shell.writes import Writes


class MainWindow(QMainWindow):
    def __init__(self, view_types: Sequence[type[View]]) -> None:
        super().__init__()
        self.view_types = view_types
        self.workspace = Workspace(self)
        self.first_steps = [Offer("Explore the Demo", self.workspace.load_demo)]
        self._views: dict[str, View] = {}
        self._closing = False

        self._stack = QStackedWidget()
        titles = [view.title for view in view_types]
        self.header = Header(titles)
        self.notices = Notices(margins=8)
        activities = Activities()
        parts = column(self.header, self.notices, self._stack, activities, spacing=0)
        parts.setStretchFactor(self._stack, 1)
        page = frame("page", parts)
        toast = Toast(page)
        writes = Writes(self, self.workspace, activities, toast)
        self.context = ViewContext(
            self.workspace, writes, toast, activities, titles, self.open_view, []
        )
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
        self.header.tabs.currentChanged.connect(lambda at: self.open_view(titles[at]))
        self.workspace.listed.connect(self._show_sites)
        self.workspace.selection_changed.connect(self._show_sessions)
        self.workspace.updated.connect(self._site_updated)
        writes.changed.connect(self._show_writes)
        self.open_view(view_types[0].title)
        self._show_writes()

    @property
    def has_news(self) -> bool:
        """Whether a site has answered and the view is yet to be told."""
        return self._news.isActive()

    def open_view(self, title: str) -> View:
        at = self.context.view_titles.index(title)
        if title not in self._views:
            self._views[title] = self.view_types[at](self.context)
            self._views[title].summary_changed.connect(partial(self._show_summary, title))
            self._stack.addWidget(self._views[title])
        view = self.view = self._views[title]
        self._stack.setCurrentWidget(view)
        with QSignalBlocker(self.header.tabs):
            self.header.tabs.setCurrentIndex(at)
        self.menus.show_actions(view.menu_actions)
        self.footer.summary.clear()
        view.show_inspector(self.menus.inspector.isChecked())
        self._show_sessions()
        if not self.header.tabs.hasFocus():
            view.first_focus.setFocus()
        return view

    def refresh(self) -> None:
        self.workspace.refresh(filter(self.view.follows, self.workspace.sessions))

    def focus_sites(self) -> None:
        self.sidebar.search_box.setFocus()
        self.sidebar.search_box.selectAll()

    def select_all_sites(self) -> None:
        self.workspace.select(self.workspace.sessions)

    def quit(self) -> None:
        if self.close():
            QApplication.quit()

    def loss_on_quitting(self) -> tuple[str, str] | None:
        """As a question's title and text."""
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
        if self.workspace.selected and not self.workspace.selected[0].profile.demo:
            remember("site", self.workspace.selected[0].saved_id)
        event.accept()

    def _quit_anyway(self) -> None:
        self._closing = True
        self.quit()

    def _show_sites(self) -> None:
        workspace = self.workspace
        if not workspace.sessions:
            text = (
                "See what your WordPress sites have scheduled, why a job did not run, and which "
                "locks are stuck. Nothing is installed on a site unasked."
            )
            offers = tuple(self.first_steps)
            self.welcome.show_state(Empty("Welcome to Cronloupe", text, "app", offers=offers))
        elif not workspace.selected:
            workspace.select([workspace.find(recall("site")) or workspace.sessions[0]])
        self._root.setCurrentWidget(self._splitter if workspace.sessions else self.welcome)
        self._show_sessions()

    def _site_updated(self, session: Session) -> None:
        if self.view.follows(session) and not self._news.isActive():
            self._news.start(0 if self.workspace.selected == [session] else 100)
        elif not self._news.isActive():
            self._show_writes()

    def _show_sessions(self) -> None:
        selected = self.view.sessions
        self.view.show_sessions()
        self.setWindowTitle(f"{sites_named(selected)} — Cronloupe" if selected else "Cronloupe")
        self.header.show_sessions(selected, self.view.shows_all_sites)
        self.footer.show_sessions(selected)
        self._show_writes()

    def _show_writes(self) -> None:
        self.menus.show_undo(self.context.writes.next_undo)
        self.notices.show_notes(site_notes(self.context, self.view.shows_all_sites))

    def _show_summary(self, title: str, text: str) -> None:
        if title == self.view.title:
            self.footer.summary.setText(text)
