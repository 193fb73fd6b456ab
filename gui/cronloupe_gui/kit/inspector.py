"""The panel beside a table. A view describes the selection as data; this draws it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from PySide6.QtCore import Qt
from PySide6.QtGui import QFont
from PySide6.QtWidgets import (
    QGridLayout,
    QHeaderView,
    QPlainTextEdit,
    QScrollArea,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from cronloupe_core.base.text import printable
from cronloupe_gui.kit.bars import BarChart, Bars
from cronloupe_gui.kit.messages import Note, Notice, Offer
from cronloupe_gui.kit.pill import Pill, PillLabel
from cronloupe_gui.kit.theme import Tone, code_font, scaled_font
from cronloupe_gui.kit.widgets import (
    STRETCH,
    Label,
    Paragraph,
    button,
    column,
    discard,
    link_button,
    row,
    tooltip,
    wrapped,
)

_MOST_CHILDREN = 300
_MOST_CODE = 200_000


class Node(Protocol):
    @property
    def key(self) -> object: ...
    @property
    def type(self) -> str: ...
    @property
    def text(self) -> str: ...
    @property
    def children(self) -> Sequence["Node"]: ...


@dataclass(frozen=True)
class Title:
    text: str
    pills: Sequence[Pill] = ()


@dataclass(frozen=True)
class Details:
    heading: str
    pairs: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Prose:
    heading: str
    text: str
    tone: Tone = Tone.TEXT


@dataclass(frozen=True)
class Code:
    heading: str
    text: str


@dataclass(frozen=True)
class Tree:
    heading: str
    nodes: Sequence[Node]


@dataclass(frozen=True)
class Buttons:
    main: Offer | None
    links: Sequence[Offer]


Part = Buttons | Title | Note | Details | Prose | Code | Tree | Bars


class Inspector(QScrollArea):
    def __init__(self) -> None:
        super().__init__()
        self.parts: Sequence[Part] = []
        self._widgets: list[QWidget] = []
        self._box = column(STRETCH, spacing=16, margins=14)
        self.setWidget(wrapped(self._box))
        self.setWidgetResizable(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setAccessibleName("Inspector")
        self.setMinimumWidth(230)

    def show_parts(self, parts: Sequence[Part]) -> None:
        """Parts that have not changed keep their widgets, with any selected text or open branch."""
        for at, part in enumerate(parts):
            if at == len(self._widgets):
                self._widgets.append(_build(part))
                self._box.insertWidget(at, self._widgets[at])
            elif part != self.parts[at] and not _update(self._widgets[at], self.parts[at], part):
                discard(self._widgets[at])
                self._box.removeWidget(self._widgets[at])
                self._widgets[at] = _build(part)
                self._box.insertWidget(at, self._widgets[at])
        for widget in self._widgets[len(parts) :]:
            discard(widget)
            self._box.removeWidget(widget)
        del self._widgets[len(parts) :]
        self.parts = parts


def _update(widget: QWidget, old: Part, new: Part) -> bool:
    if not (isinstance(old, Details) and isinstance(new, Details)) or old.heading != new.heading:
        return False
    if _shape(old) != _shape(new):
        return False
    paragraphs: Iterable[Paragraph] = widget.findChildren(Paragraph)
    for paragraph, (_, value) in zip(paragraphs, new.pairs, strict=True):
        paragraph.setText(printable(value))
    return True


def _shape(part: Details) -> list[tuple[str, bool]]:
    """Each name, and whether its value is a hash or an address that needs the whole width."""
    return [(name, len(value) > 24 and " " not in value) for name, value in part.pairs]


def _build(part: Part) -> QWidget:
    match part:
        case Note():
            return Notice(part)
        case Title():
            title = Paragraph(printable(part.text))
            title.setFont(scaled_font(1.1, QFont.Weight.DemiBold))
            return wrapped(column(title, row(*map(PillLabel, part.pills), STRETCH, spacing=4)))
        case Buttons():
            main = [button(part.main.text, part.main.take, "primary")] if part.main else []
            links = [link_button(offer.text, offer.take) for offer in part.links]
            lines = (
                row(each, STRETCH, margins=(0, 0, 0, 4 * (each in main))) for each in main + links
            )
            return wrapped(column(*lines, spacing=1))
        case Details():
            body = _facts(part)
        case Prose():
            body = Paragraph(_printable_lines(part.text), part.tone)
        case Code():
            body = code_box(part.text)
        case Tree():
            body = _NodeTree(part.nodes)
        case Bars():
            body = BarChart(part)
    body.setAccessibleName(part.heading)
    if not part.heading:
        return body
    label = Label(part.heading, Tone.MUTED)
    label.setFont(scaled_font(0.88, QFont.Weight.DemiBold))
    return wrapped(column(label, body, spacing=7))


def _facts(part: Details) -> QWidget:
    grid = QGridLayout()
    grid.setContentsMargins(0, 0, 0, 0)
    grid.setVerticalSpacing(6)
    grid.setHorizontalSpacing(10)
    grid.setColumnMinimumWidth(0, 68)
    grid.setColumnStretch(1, 1)
    at, top = 0, Qt.AlignmentFlag.AlignTop
    for (name, is_wide), (_, value) in zip(_shape(part), part.pairs, strict=True):
        grid.addWidget(Label(name, Tone.MUTED), at, 0, top)
        text = Paragraph(printable(value))
        if is_wide:
            text.setFont(code_font())
            grid.addWidget(text, at + 1, 0, 1, 2, top)
        else:
            grid.addWidget(text, at, 1, top)
        at += 1 + is_wide
    return wrapped(grid)


def _printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.expandtabs(4).splitlines()))


def code_box(text: str, name: str = "Text to copy") -> QPlainTextEdit:
    cut = "\n…" if len(text) > _MOST_CODE else ""
    box = QPlainTextEdit(_printable_lines(text[:_MOST_CODE]) + cut)
    box.setAccessibleName(name)
    box.setReadOnly(True)
    box.setTabChangesFocus(True)
    box.setFont(code_font())
    lines = sum(len(line) // 26 + 1 for line in text[:1000].splitlines())
    box.setFixedHeight(min(max(lines, 1), 12) * box.fontMetrics().lineSpacing() + 22)
    return box


class _NodeTree(QTreeWidget):
    """A branch is filled when it opens, so a huge value costs nothing until it is looked at."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        super().__init__()
        self._closed: dict[QTreeWidgetItem, Sequence[Node]] = {}
        self.setHeaderLabels(["Key", "Value", "Type"])
        self.setIndentation(12)
        self.setUniformRowHeights(True)
        self.setRootIsDecorated(any(node.children for node in nodes[:_MOST_CHILDREN]))
        self.header().setFont(scaled_font(0.88))
        self.header().setStretchLastSection(False)
        self.header().setMaximumSectionSize(130)
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.header().setSectionResizeMode(1, QHeaderView.ResizeMode.Stretch)
        self.itemExpanded.connect(self._open)
        self._fill(self.invisibleRootItem(), nodes)
        lines = len(nodes)
        while self._closed and lines < 12:
            item, children = next(iter(self._closed.items()))
            lines += len(children)
            self._open(item)
            item.setExpanded(True)
        self.setFixedHeight(min(lines, 14) * (self.fontMetrics().height() + 6) + 38)

    def _open(self, item: QTreeWidgetItem) -> None:
        self._fill(item, self._closed.pop(item, ()))

    def _fill(self, parent: QTreeWidgetItem, nodes: Sequence[Node]) -> None:
        for node in nodes[:_MOST_CHILDREN]:
            cells = [printable(text[:2000]) for text in (str(node.key), node.text, node.type)]
            item = QTreeWidgetItem(parent, cells)
            for at, text in enumerate(cells):
                item.setToolTip(at, tooltip(text))
            if node.children:
                item.setChildIndicatorPolicy(QTreeWidgetItem.ChildIndicatorPolicy.ShowIndicator)
                self._closed[item] = node.children
        if len(nodes) > _MOST_CHILDREN:
            QTreeWidgetItem(parent, ["…", f"{len(nodes) - _MOST_CHILDREN:,} more"])
