"""What a view is given, and what the window asks of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QStackedWidget, QWidget

from cronloupe_gui.kit.messages import Activities, Empty, Offer, Toast, error_title
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import sites_named
from cronloupe_gui.shell.workspace import Workspace
from cronloupe_gui.shell.writes import Writes

ALL_SITES = "All sites"  # The title of the view that the top of the sidebar opens.


@dataclass(frozen=True)
class ViewContext:
    workspace: Workspace
    writes: Writes
    toast: Toast
    activities: Activities
    open_view: Callable[[str], "View"]  # By title; brings it to the front.
    # Ways out of a site's error besides Try Again, such as editing its profile.
    remedies: list[Callable[[Session], Sequence[Offer]]]

    def ways_out(self, session: Session) -> tuple[Offer, ...]:
        offers = (offer for remedy in self.remedies for offer in remedy(session))
        return (*offers, Offer("Try Again", session.refresh))


class View(QWidget):
    """A page of the window. It is built when first opened; list it in views.py."""

    title: ClassVar[str]
    way_to_view: ClassVar[str] = ""  # The view whose tab it shares, if it has none of its own.
    summary_changed = Signal(str)  # For the window's footer, as in "12 events, 2 selected".

    def __init__(self, context: ViewContext) -> None:
        super().__init__()
        self.context = context
        # Not a focus proxy, with which Tab would pass over every widget that comes before it.
        self.first_focus: QWidget = self
        self.menu_actions: list[QAction] = []  # The window's Actions menu while this is in front.

    @property
    def sessions(self) -> list[Session]:
        return self.context.workspace.selected

    def follows(self, session: Session) -> bool:
        """Whether news from that site calls for `show_sessions`."""
        return session in self.sessions

    def show_sessions(self) -> None:
        """Called while in front: on opening, on another selection, and after each refresh."""
        raise NotImplementedError

    def take_focus(self) -> None:
        first = self.first_focus
        (first.currentWidget() if isinstance(first, QStackedWidget) else first).setFocus()

    def focus_search(self) -> None:
        """For Find."""

    def reveal(self, wanted: Callable[[Session, Any], object]) -> None:
        """For a link from another view: select the events or locks that are wanted."""

    def select_first(self) -> None:
        """For a screenshot."""

    def show_inspector(self, shown: bool) -> None:
        """For View > Inspector."""

    def list_columns(self, menu: QMenu) -> None:
        """For View > Columns."""

    @property
    def can_export(self) -> bool:
        return False

    def export_list(self) -> None:
        """For File > Export List."""

    def waiting_state(self) -> Empty | None:
        """What to show while no selected site has answered; None once one has."""
        sessions = self.sessions
        if not sessions:
            return Empty("No site selected", "Choose one or more sites in the sidebar.", "site")
        if any(session.snapshot for session in sessions):
            return None
        error = sessions[0].error
        if error is None or not all(session.error for session in sessions):
            return Empty(f"Connecting to {sites_named(sessions)}…", busy=True)
        text = f"{sessions[0].name}: {error}"
        return Empty(
            error_title(error), text, "error", Tone.BAD, self.context.ways_out(sessions[0])
        )
