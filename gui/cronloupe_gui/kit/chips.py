"""A row of filter chips with counts, of which one is on."""

from collections.abc import Collection, Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QButtonGroup, QSizePolicy, QWidget

from cronloupe_gui.kit.widgets import STRETCH, ToolButton, caption, row


class Chips(QWidget):
    changed = Signal()

    def __init__(self, labels: Sequence[str]) -> None:
        super().__init__()
        self._labels = list(labels)
        self.counts: list[int] = []
        self._incomplete: Collection[str] = ()
        self._group = QButtonGroup(self)
        self.buttons = [ToolButton() for _ in labels]
        self.setLayout(row(*self.buttons, STRETCH, spacing=2))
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
        self.counts = counts
        for at, (chip, number) in enumerate(zip(self.buttons, counts, strict=True)):
            figure, is_incomplete = f"{number:,}", self._labels[at] in self._incomplete
            if is_incomplete:
                figure = f"{figure}+" if number else "?"
            chip.setText(caption(self._labels[at]) + (f"  {figure}" if counts[0] else ""))
            chip.setVisible(bool(number or (is_incomplete and counts[0])) or at in (0, self.chosen))

    def _toggled(self, _at: int, on: bool) -> None:
        if on:
            self.changed.emit()
