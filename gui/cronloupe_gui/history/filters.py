"""Menus that narrow the recorded runs. They describe a query, which covers the whole record."""

from collections.abc import Iterable

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QComboBox, QWidget

from cronloupe_core.base.text import printable
from cronloupe_core.model.history.run import TRIGGER_LABELS, RunResult
from cronloupe_core.model.history.run_filter import REQUESTS_FAILED, RunFilter
from cronloupe_gui.kit.inputs import narrow_choice_box
from cronloupe_gui.kit.widgets import STRETCH, row

_STARTS = "starts"
_RESULTS: dict[str, str] = {
    RunResult.FAILED: "Any failure",
    **{r: r.capitalize() for r in RunResult if r not in (RunResult.FAILED, RunResult.UNKNOWN)},
    REQUESTS_FAILED: "Requests failed",
    _STARTS: "Starts of cron",
}


class RunMenus(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.result = self._menu("Result", "All results", _RESULTS)
        self.hook = self._menu("Hook", "All hooks", {})
        self.plugin = self._menu("Plugin", "All plugins", {})
        self.trigger = self._menu("Trigger", "All triggers", TRIGGER_LABELS)
        self._menus = self.result, self.hook, self.plugin, self.trigger
        self.setLayout(row(*self._menus, STRETCH, spacing=6, margins=(10, 7, 10, 7)))

    def chosen(self, search: str) -> RunFilter:
        result, hook, plugin, trigger = (menu.currentData() or "" for menu in self._menus)
        is_starts = result == _STARTS
        return RunFilter("" if is_starts else result, hook, plugin, trigger, search, is_starts)

    def offer(self, hooks: Iterable[str], plugins: Iterable[str]) -> None:
        for menu, values in ((self.hook, hooks), (self.plugin, plugins)):
            current = menu.currentData()
            wanted = sorted(filter(None, {*values, current}), key=str.casefold)
            is_same = wanted == [menu.itemData(at) for at in range(1, menu.count())]
            if not is_same and not menu.view().isVisible():
                with QSignalBlocker(menu):
                    menu.model().removeRows(1, menu.count() - 1)
                    for value in wanted:
                        menu.addItem(printable(value), value)
                    menu.setCurrentIndex(menu.findData(current) if current else 0)
                menu.view().setMinimumWidth(min(menu.view().sizeHintForColumn(0) + 30, 520))

    def clear(self) -> None:
        for menu in self._menus:
            menu.setCurrentIndex(0)

    def _menu(self, name: str, everything: str, choices: dict[str, str]) -> QComboBox:
        menu = narrow_choice_box(11)
        menu.setAccessibleName(name)
        menu.addItem(everything)
        for value, label in choices.items():
            menu.addItem(label, str(value))
        menu.view().setMinimumWidth(menu.view().sizeHintForColumn(0) + 30)
        menu.currentIndexChanged.connect(lambda: self.changed.emit())
        return menu
