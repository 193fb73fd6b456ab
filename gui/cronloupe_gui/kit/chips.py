"""A row of filter chips with counts, of which one is on. Those without room are in a menu."""

from collections.abc import Collection, Sequence

from PySide6.QtCore import Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QButtonGroup, QMenu, QSizePolicy, QWidget

from cronloupe_gui.kit.widgets import STRETCH, ToolButton, caption, row

_SPACING = 2


class Chips(QWidget):
    changed = Signal()

    def __init__(self, labels: Sequence[str]) -> None:
        super().__init__()
        self._labels = list(labels)
        self.counts: list[int] = []
        self._incomplete: Collection[str] = ()
        self._group = QButtonGroup(self)
        self.buttons = [ToolButton() for _ in labels]
        self._offered = self.buttons[:1]
        self.more = ToolButton()
        self.more.setText("More…")
        self.more.setProperty("kind", "chip")
        self.more.setPopupMode(ToolButton.ToolButtonPopupMode.InstantPopup)
        self.more.setMenu(QMenu(self.more))
        self.more.menu().aboutToShow.connect(self._fill_menu)
        self.more.hide()
        self.setLayout(row(*self.buttons, self.more, STRETCH, spacing=_SPACING))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        for at, chip in enumerate(self.buttons):
            chip.setProperty("kind", "chip")
            chip.setCheckable(True)
            chip.setChecked(at == 0)
            chip.setText(caption(labels[at]))
            chip.setVisible(at == 0)
            self._group.addButton(chip, at)
        self._group.idToggled.connect(self._toggled)

    @property
    def chosen(self) -> int:
        return self._group.checkedId()

    @property
    def chosen_label(self) -> str:
        return self._labels[self.chosen]

    def mark_incomplete(self, labels: Collection[str]) -> None:
        """More rows may match these filters than are counted."""
        self._incomplete = labels
        if self.counts:
            self.show_counts(self.counts)

    def choose(self, label: str) -> None:
        self.buttons[self._labels.index(label)].setChecked(True)

    def show_counts(self, counts: list[int]) -> None:
        self.counts, self._offered = counts, []
        for at, (chip, number) in enumerate(zip(self.buttons, counts, strict=True)):
            figure, is_incomplete = f"{number:,}", self._labels[at] in self._incomplete
            if is_incomplete:
                figure = f"{figure}+" if number else "?"
            chip.setText(caption(self._labels[at]) + (f"  {figure}" if any(counts) else ""))
            if number or (is_incomplete and any(counts)) or at == 0:
                self._offered.append(chip)
        self._fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _fit(self) -> None:
        """Squeezed instead, a chip would lose the middle of its label or its count."""
        kept = self.buttons[0], self.buttons[self.chosen]
        shown = [chip for chip in self.buttons if chip in self._offered or chip in kept]
        if _width(shown) > self.width():
            for chip in shown[::-1]:
                if chip not in kept and _width([*shown, self.more]) > self.width():
                    shown.remove(chip)
        for chip in self.buttons:
            chip.setVisible(chip in shown)
        self.more.setVisible(not set(self._offered) <= set(shown))

    def _fill_menu(self) -> None:
        menu = self.more.menu()
        menu.clear()
        for chip in filter(QWidget.isHidden, self._offered):
            menu.addAction(chip.text(), chip.click)

    def _toggled(self, _at: int, on: bool) -> None:
        if on:
            self._fit()
            self.changed.emit()


def _width(buttons: Sequence[QWidget]) -> int:
    return sum(button.sizeHint().width() + _SPACING for button in buttons) - _SPACING
