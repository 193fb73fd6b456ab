"""The strip above the views: which sites are in view, and the tabs."""

from collections.abc import Sequence

from PySide6.QtGui import QFont
from PySide6.QtWidgets import QFrame, QTabBar

from cronloupe_core.base.text import printable
from cronloupe_gui.kit.theme import Tone, scaled_font
from cronloupe_gui.kit.widgets import STRETCH, ElidedLabel, Label, column, restyle, row
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import sites_named


class Header(QFrame):
    def __init__(self, titles: Sequence[str]) -> None:
        super().__init__()
        self.setObjectName("header")
        self.tabs = QTabBar()
        self.tabs.setAccessibleName("Views")
        self.tabs.setUsesScrollButtons(False)
        for title in titles:
            self.tabs.addTab(title)
        self.name = ElidedLabel()
        self.name.setFont(scaled_font(1.12, QFont.Weight.DemiBold))
        self.environment, self.read_only = _badge(""), _badge("READ-ONLY")
        self._detail = ElidedLabel(tone=Tone.MUTED)
        self._detail.setFont(scaled_font(0.9))
        names = row(self.name, self.environment, self.read_only, STRETCH)
        about = column(STRETCH, names, self._detail, STRETCH, spacing=1)
        box = row(about, self.tabs, spacing=16, margins=(14, 0, 10, 0))
        box.setStretchFactor(about, 1)
        self.setLayout(box)
        self.setFixedHeight(self.fontMetrics().height() * 2 + 22)

    def show_sessions(self, sessions: Sequence[Session], is_overview: bool) -> None:
        # Nothing is changed from the overview, so it raises no alarm.
        production = 0 if is_overview else sum(session.production for session in sessions)
        self.name.setText(sites_named(sessions) if sessions else "Cronloupe")
        if is_overview:
            self.name.setText("All sites")
            self.environment.clear()
            self._detail.setText(sites_named(sessions))
        elif len(sessions) == 1:
            profile, snapshot = sessions[0].profile, sessions[0].snapshot
            self.environment.setText(profile.environment.upper())
            self._detail.setText(printable(snapshot.url if snapshot else profile.url))
        else:
            self.environment.setText(f"{production} IN PRODUCTION" if production else "")
            self._detail.setText(", ".join(session.name for session in sessions[:20]))
        self.environment.setVisible(bool(self.environment.text()))
        self.read_only.setVisible(bool(sessions) and all(s.profile.read_only for s in sessions))
        for widget in (self, self.environment):
            restyle(widget, production=production > 0)


def _badge(text: str) -> Label:
    label = Label(text)
    label.setObjectName("badge")
    label.setFont(scaled_font(0.76, QFont.Weight.Bold))
    label.setFixedHeight(label.fontMetrics().height() + 4)
    return label
