"""The strip below the views: the way to view, a count, the data's age, and the time zone."""

import time
from collections.abc import Callable, Sequence

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QFrame, QMenu, QTabBar, QToolButton

from cronloupe_core.base.text import duration
from cronloupe_gui.kit.clock import TimeDisplay, calm, clock, format_time
from cronloupe_gui.kit.jobs import every
from cronloupe_gui.kit.theme import Tone, scaled_font
from cronloupe_gui.kit.widgets import STRETCH, Label, caption, icon_button, row
from cronloupe_gui.shell.session import Session


class Footer(QFrame):
    way_chosen = Signal(str)  # With the title of a view.

    def __init__(self, times: QMenu, refresh: Callable[[], object]) -> None:
        super().__init__()
        self.setObjectName("footer")
        self._sessions: Sequence[Session] = []
        self.summary, self._age = Label(tone=Tone.MUTED), Label(tone=Tone.MUTED)
        self.ways = QTabBar()
        self.ways.setAccessibleName("Way to view")
        self.ways.addTab("List")
        self.ways.addTab("")
        self._way_titles: Sequence[str] = ()
        self.ways.currentChanged.connect(lambda at: self.way_chosen.emit(self._way_titles[at]))
        self._zone = QToolButton()
        self._zone.setProperty("tone", Tone.MUTED.value)
        self._zone.setAccessibleName("Time zone of the times shown")
        self._zone.setMenu(times)
        self._zone.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        for widget in (self.ways, self.summary, self._age, self._zone):
            widget.setFont(scaled_font(0.9))
        again = icon_button("refresh", "Refresh", refresh)
        for shortcut in (self.ways, self._zone, again):
            # All are in the menus, and would stand between the tabs and the view.
            shortcut.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        parts = (self.ways, self.summary, STRETCH, self._age, self._zone, again)
        self.setLayout(row(*parts, spacing=10, margins=(10, 2, 6, 2)))
        clock.changed.connect(self._tick)
        every(self, 1000, self._tick)

    def show_view(self, title: str, ways: Sequence[str]) -> None:
        """`ways` are the titles of the views that share its tab, with the list first."""
        self.summary.clear()
        self._way_titles = ways
        self.ways.setVisible(len(ways) > 1)
        with QSignalBlocker(self.ways):
            self.ways.setTabText(1, ways[-1])
            self.ways.setCurrentIndex(ways.index(title))

    def show_sessions(self, sessions: Sequence[Session]) -> None:
        self._sessions = sessions
        self._tick()

    def _tick(self) -> None:
        read = [session for session in self._sessions if session.snapshot]
        age = max((time.monotonic() - session.read_at for session in read), default=0)
        when = "just now" if age < 10 else f"{calm(duration(age))} ago"
        self._age.setText(f"Updated {when}" if read else "")
        text: str = clock.display
        if len(read) == 1 and (snapshot := read[0].snapshot) and text != TimeDisplay.UTC:
            text += format_time(snapshot.now(), clock.zone(snapshot.zone), " (%Z)")
        self._zone.setText(caption(text))
