"""What the window is made of. A view's place in the list is its Ctrl/Cmd+digit."""

import sys

from cronloupe_gui.costs.view import CostsView
from cronloupe_gui.events.view import EventsView
from cronloupe_gui.health.tray import Tray
from cronloupe_gui.health.view import HealthView
from cronloupe_gui.history.view import HistoryView
from cronloupe_gui.kit.dock import DockClick
from cronloupe_gui.locks.view import LocksView
from cronloupe_gui.overview.view import OverviewView
from cronloupe_gui.queue.view import QueueView
from cronloupe_gui.schedules.view import SchedulesView
from cronloupe_gui.shell.view import View
from cronloupe_gui.shell.window import MainWindow
from cronloupe_gui.sites.manager import SiteManager
from cronloupe_gui.sites.site_jobs import SiteJobs
from cronloupe_gui.timeline.view import TimelineView

VIEWS: list[type[View]] = [
    OverviewView,
    HealthView,
    EventsView,
    SchedulesView,
    LocksView,
    QueueView,
    HistoryView,
    TimelineView,
    CostsView,
]


def build_window() -> MainWindow:
    """With no sites yet: load them through its workspace."""
    window = MainWindow(VIEWS)
    SiteJobs(window)
    SiteManager(window)
    Tray(window)
    if sys.platform == "darwin":
        DockClick(window)
    return window
