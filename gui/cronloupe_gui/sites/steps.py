"""What Test found, step by step."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QFrame, QScrollArea, QWidget

from cronloupe_gui.kit.icons import IconLabel
from cronloupe_gui.kit.pill import TONE_ICONS
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.kit.widgets import STRETCH, Label, Paragraph, column, discard, row

if TYPE_CHECKING:
    from cronloupe_core.fleet.diagnosis import Step

_LINES = 6


class Steps(QScrollArea):
    """Takes no room until there is a step, and then a fixed amount: the buttons stay in place."""

    def __init__(self) -> None:
        super().__init__()
        self.steps: list[Step] = []
        self._rows: list[QWidget] = []
        self._box = column(STRETCH, spacing=4, margins=(10, 8, 10, 8))
        content = QFrame()
        content.setObjectName("notice")
        content.setLayout(self._box)
        self.setWidget(content)
        self.setWidgetResizable(True)
        self.setAccessibleName("Test results")
        self.setFixedHeight(_LINES * (self.fontMetrics().height() + 4) + 14)
        self.verticalScrollBar().rangeChanged.connect(self._show_last)
        self.hide()

    def clear(self) -> None:
        for widget in self._rows:
            discard(widget)
        self.steps, self._rows = [], []

    def add(self, step: Step) -> None:
        tone = Tone.GOOD if step.ok else Tone.BAD if step.required else Tone.WARNING
        name = Label(step.name)
        name.setFixedWidth(name.fontMetrics().horizontalAdvance("Object cache") + 8)
        detail = Paragraph(step.detail, Tone.MUTED if step.ok else Tone.TEXT)
        line = row(column(IconLabel(TONE_ICONS[tone], tone), STRETCH), column(name, STRETCH))
        line.addLayout(column(detail, STRETCH), 1)
        widget = QWidget()
        widget.setLayout(line)
        widget.setAccessibleName(f"{step.name} {'passed' if step.ok else 'failed'}. {step.detail}")
        self._box.insertWidget(self._box.count() - 1, widget)
        self.steps.append(step)
        self._rows.append(widget)
        self.show()

    def _show_last(self, _least: int, most: int) -> None:
        self.verticalScrollBar().setValue(most)
