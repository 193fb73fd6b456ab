"""What the window is made of. A new view is one line here; its place gives its Ctrl/Cmd+digit."""

from cronloupe_gui.events.view import EventsView
from cronloupe_gui.locks.view import LocksView
from cronloupe_gui.queue.view import QueueView
from cronloupe_gui.schedules.view import SchedulesView
from cronloupe_gui.shell.view import View
from cronloupe_gui.shell.window import MainWindow

VIEWS: list[type[View]] = [
    EventsView,
    SchedulesView,
    LocksView,
    QueueView,
]


def build_window() -> MainWindow:
    """With no sites yet: load them through its workspace."""
    return MainWindow(VIEWS)
