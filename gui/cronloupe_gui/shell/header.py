"""The strip above the views: which sites are in view, and the tabs."""

from collections.abc import Sequence

from PySide6.QtGui import QFont
from PySide6.QtWidgets import QFrame, QTabBar

from cronloupe_core.base.text import printable
from cronloupe_core.model.locks.cron_lock import HOLD_TOKEN
from cronloupe_core.model.locks.cron_lock import NAME as CRON_LOCK_NAME
from cronloupe_core.model.locks.lock import LockState
from cronloupe_gui.kit.clock import clock
from cronloupe_gui.kit.theme import Tone, scaled_font
from cronloupe_gui.kit.widgets import STRETCH, ElidedLabel, Label, column, restyle, row
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import sites_named

_SILENCED, _LAPSED = "SILENCED", "HOLD LAPSED"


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
        self.hold = _badge("")
        restyle(self.hold, held=True)
        self._detail = ElidedLabel(tone=Tone.MUTED)
        self._detail.setFont(scaled_font(0.9))
        names = row(self.name, self.environment, self.read_only, self.hold, STRETCH)
        about = column(STRETCH, names, self._detail, STRETCH, spacing=1)
        box = row(about, self.tabs, spacing=16, margins=(14, 0, 10, 0))
        box.setStretchFactor(about, 1)
        self.setLayout(box)
        self.setFixedHeight(self.fontMetrics().height() * 2 + 22)

    def show_sessions(self, sessions: Sequence[Session], is_overview: bool) -> None:
        # Nothing is changed from the overview, so it raises no alarm.
        production = 0 if is_overview else sum(session.production for session in sessions)
        name = sites_named(sessions) if sessions else "Cronloupe"
        self.name.setText("All sites" if is_overview else name)
        if is_overview:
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
        holds = [text for session in sessions if (text := _hold_on_cron(session))]
        word = _SILENCED if set(holds) == {_SILENCED} else "HELD"
        if _LAPSED in holds:
            holds, word = [text for text in holds if text == _LAPSED], _LAPSED
        self.hold.setText(f"{len(holds)} {word}" if len(sessions) > 1 else "".join(holds))
        self.hold.setVisible(bool(holds))
        for widget in (self, self.environment):
            restyle(widget, production=production > 0)


def _hold_on_cron(session: Session) -> str:
    if session.snapshot and session.snapshot.is_silenced:
        return _SILENCED
    if (own := session.holds.get(CRON_LOCK_NAME)) and own.is_lapsed:
        return _LAPSED
    locks = session.snapshot.locks if session.snapshot else ()
    lock = next((k for k in locks if k.token == HOLD_TOKEN and k.state is LockState.HELD), None)
    if not (lock and lock.expires):
        return ""
    # Whoever holds it from elsewhere may go on renewing it.
    hold = session.hold_behind(lock)
    end = hold.until if hold else lock.expires
    if end < session.now():
        return ""
    form = "%H:%M" if end - session.now() < 12 * 3600 else "%b %d, %H:%M"
    when = clock.labelled(end, session.zone, form).upper()
    return f"CRON HELD UNTIL {when}" if hold else f"CRON HELD UNTIL {when} OR LATER"


def _badge(text: str) -> Label:
    label = Label(text)
    label.setObjectName("badge")
    label.setFont(scaled_font(0.76, QFont.Weight.Bold))
    label.setFixedHeight(label.fontMetrics().height() + 4)
    return label
