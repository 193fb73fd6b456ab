"""The filters and the pager above the queue's table. They describe a query; SQL answers it."""

from collections.abc import Sequence

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QComboBox, QFrame, QMenu, QToolButton

from cronloupe_core.base.text import printable
from cronloupe_core.model.queue.action import PAST_DUE, ActionFilter, Overview
from cronloupe_gui.kit.chips import Chips
from cronloupe_gui.kit.inputs import narrow_choice_box
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.kit.widgets import STRETCH, Label, column, icon_button, row
from cronloupe_gui.queue.table import PAST_DUE_PILL, PILLS

_STATUSES = {"": "All", PAST_DUE: PAST_DUE_PILL.word, **{s: p.word for s, p in PILLS.items()}}
_DAY = 86400
# Seconds from now.
_PERIODS: dict[str, tuple[int | None, int | None]] = {
    "Any date": (None, None),
    "Last hour": (-3600, 0),
    "Last 24 hours": (-_DAY, 0),
    "Last 7 days": (-7 * _DAY, 0),
    "Last 30 days": (-30 * _DAY, 0),
    "Over 30 days ago": (None, -30 * _DAY),
    "Still to come": (0, None),
}


class FilterBar(QFrame):
    changed = Signal()
    turned = Signal(int)  # By so many pages.

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("bar")
        self.chips = Chips(list(_STATUSES.values()))
        self.hook = self._menu("Hook", ["All hooks"])
        self.group = self._menu("Group", ["All groups"])
        self.period = self._menu("Scheduled date", list(_PERIODS))
        self.position = Label("", Tone.MUTED)
        self.previous = icon_button("chevron-left", "Previous Page", lambda: self.turned.emit(-1))
        self.next = icon_button("chevron-right", "Next Page", lambda: self.turned.emit(1))
        self.for_all = QToolButton()
        self.for_all.setText("All Matching…")
        self.for_all.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.for_all.setMenu(QMenu(self.for_all))
        self.for_all.setEnabled(False)
        pager = row(self.position, self.previous, self.next, spacing=2)
        menus = row(self.hook, self.group, self.period, STRETCH, pager, spacing=6)
        chips = row(self.chips, self.for_all, spacing=6)
        chips.setStretchFactor(self.chips, 1)
        self.setLayout(column(chips, menus, spacing=7, margins=(10, 7, 10, 7)))
        self.chips.changed.connect(self.changed)

    def offer_for_all(self, actions: Sequence[QAction]) -> None:
        self.for_all.menu().addActions(actions)
        for action in actions:
            action.enabledChanged.connect(
                lambda: self.for_all.setEnabled(any(each.isEnabled() for each in actions))
            )

    def wanted(self, search: str, now: float) -> ActionFilter:
        bounds = _PERIODS[self.period.currentText()]
        since, until = (None if bound is None else now + bound for bound in bounds)
        hook, group = (menu.currentData() or "" for menu in (self.hook, self.group))
        return ActionFilter(list(_STATUSES)[self.chips.chosen], hook, group, since, until, search)

    def show_overview(self, overview: Overview) -> None:
        self.chips.show_counts([overview.count(ActionFilter(status)) or 0 for status in _STATUSES])
        _offer(self.hook, [hook for hook, _ in overview.failing_hooks])
        _offer(self.group, overview.groups)

    def show_position(self, offset: int, shown: int, has_more: bool, total: int | None) -> None:
        of_total = f" of {total:,}" if total and total >= offset + shown else ""
        self.position.setText(f"{offset + 1:,}–{offset + shown:,}{of_total}" if shown else "")
        self.previous.setEnabled(offset > 0)
        self.next.setEnabled(has_more)

    def choose_hook(self, hook: str) -> None:
        _offer(self.hook, [hook])
        self.hook.setCurrentIndex(self.hook.findData(hook))

    def clear(self) -> None:
        self.chips.choose(_STATUSES[""])
        for menu in (self.hook, self.group, self.period):
            menu.setCurrentIndex(0)

    def forget_site(self) -> None:
        with QSignalBlocker(self):
            for menu in (self.hook, self.group):
                menu.setCurrentIndex(0)
                menu.model().removeRows(1, menu.count() - 1)
        self.chips.show_counts([0] * len(_STATUSES))

    def _menu(self, name: str, items: list[str]) -> QComboBox:
        menu = narrow_choice_box(12)
        menu.setAccessibleName(name)
        menu.addItems(items)
        menu.currentIndexChanged.connect(lambda: self.changed.emit())
        return menu


def _offer(menu: QComboBox, values: Sequence[str]) -> None:
    for value in values:
        if menu.findData(value) < 0:
            menu.addItem(printable(value), value)
            menu.view().setMinimumWidth(min(menu.view().sizeHintForColumn(0) + 30, 520))
