"""Questions and reports. They open without a nested event loop and answer through callbacks."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeySequence, QResizeEvent, QShortcut, QShowEvent
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QLayout,
    QListWidget,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from cronloupe_core.base.text import printable
from cronloupe_gui.kit.checklist import Checklist
from cronloupe_gui.kit.icons import IconLabel
from cronloupe_gui.kit.jobs import expected
from cronloupe_gui.kit.messages import Note, Notice, Offer
from cronloupe_gui.kit.pill import TONE_ICONS
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.kit.widgets import STRETCH, Label, button, column, heading, row

Role = QDialogButtonBox.ButtonRole
_MOST_ROWS = 11
_OTHER_CHOICE = 2  # A dialog's result that is neither accepted nor rejected.


class Dialog(QDialog):
    """Show it with `open()`; it deletes itself when closed."""

    def __init__(self, parent: QWidget | None, title: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        # A button becomes the default only if it is inside its dialog by then.
        self.buttons = QDialogButtonBox(self)
        self.cancels: list[Callable[[], object]] = []  # One for each write that it is showing.

    def reject(self) -> None:
        """A dialog that is saving stays open for the outcome. Cancel stops its writes instead."""
        if self.isEnabled() and not self.cancels:
            super().reject()
        for cancel in self.cancels:
            cancel()

    def add_button(self, widget: QPushButton, role: Role, *, default: bool = False) -> QPushButton:
        self.buttons.addButton(widget, role)
        widget.setDefault(default)
        return widget

    def add_cancel_and(self, text: str, clicked: Callable[[], object]) -> QPushButton:
        """Returns the primary button, which is the default."""
        self.add_button(button("Cancel", self.reject), Role.RejectRole)
        return self.add_button(button(text, clicked, "primary"), Role.AcceptRole, default=True)

    def add_close(self) -> None:
        self.add_button(button("Close", self.reject), Role.RejectRole, default=True)

    def lay_out(self, *parts: QWidget | QLayout | None, spacing: int = 12) -> QVBoxLayout:
        self.setLayout(layout := column(*parts, spacing=spacing, margins=20))
        return layout

    def fit_height(self) -> None:
        """Qt would keep the height that the text needs in a narrower dialog."""
        self.ensurePolished()
        width = max(self.minimumWidth(), self.minimumSizeHint().width())
        self.setMinimumWidth(width)
        self.resize(width, self.heightForWidth(width))

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        # Qt would have Tab go to the button that was added first, wherever that stands.
        self.buttons.setFocusProxy(None)  # type: ignore[arg-type]
        self.buttons.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for first, second in pairwise(sorted(self.buttons.buttons(), key=QWidget.x)):
            self.setTabOrder(first, second)

    def event(self, event: QEvent) -> bool:
        """A dialog grows by its notes, which know their height only once they are laid out."""
        is_handled = super().event(event)
        if event.type() == QEvent.Type.LayoutRequest and (layout := self.layout()):
            self.resize(
                self.width(), max(self.height(), layout.minimumHeightForWidth(self.width()))
            )
        return is_handled

    def resizeEvent(self, event: QResizeEvent) -> None:
        """A dialog that grows by a message keeps its buttons on the screen."""
        super().resizeEvent(event)
        screen, frame = self.screen().availableGeometry(), self.frameGeometry()
        if self.isVisible() and frame.bottom() > screen.bottom():
            self.move(self.x(), max(screen.top(), screen.bottom() - frame.height()))

    def accept_on_ctrl_return(self, widget: QPushButton) -> None:
        """For a form with a text box, where Return starts a new line."""
        QShortcut(QKeySequence("Ctrl+Return"), self).activated.connect(widget.click)


class Question(Dialog):
    """With an offer, Cancel is the default. With none, it is a message to close."""

    def __init__(
        self,
        parent: QWidget | None,
        title: str,
        text: str = "",
        *,
        offer: Offer | None = None,
        tone: Tone = Tone.WARNING,
        notes: Sequence[Note] = (),
        lines: Sequence[str] = (),
        table: Checklist | None = None,
        others: Sequence[Offer] = (),  # Next steps that carry no more weight than closing.
        declined: Callable[[], object] = lambda: None,
    ) -> None:
        super().__init__(parent, "Cronloupe")
        self.title, self.text, self.notes = title, text, notes
        self.lines = [*lines, *map(str, table.items if table else ())]
        self._heading = heading(title)
        body = column(self._heading, spacing=10)
        if text:
            label = Label(text, wrap=True)
            label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            body.addWidget(label)
        for note in notes:
            body.addWidget(Notice(note))
        if lines:
            body.addWidget(_Listing(lines))
        if table:
            body.addWidget(table)
        self.setAccessibleDescription("\n".join(map(printable, self.lines[:_MOST_ROWS])))
        self.content = body
        icon = IconLabel(TONE_ICONS[tone], tone, 28)
        top = row(column(icon, STRETCH), body, spacing=14)
        top.setStretchFactor(body, 1)
        self.lay_out(top, self.buttons, spacing=18)
        self.setMinimumWidth(480)

        close = button("Cancel" if offer else "Close", self.reject)
        self.add_button(close, Role.RejectRole, default=True)
        self.rejected.connect(declined)
        if offer:
            self.go = button(
                offer.text, self.accept, "grave" if tone is Tone.WARNING else "primary"
            )
            self.add_button(self.go, Role.AcceptRole)
            self.accepted.connect(offer.take)
        for other in others:
            self.add_button(button(other.text, partial(self._take, other)), Role.ActionRole)
        close.setFocus()

    def set_title(self, title: str) -> None:
        self.title = title
        self._heading.setText(heading(title).text())

    def _take(self, offer: Offer) -> None:
        self.done(_OTHER_CHOICE)
        offer.take()

    def open(self) -> None:
        self.fit_height()
        super().open()


class _Listing(QListWidget):
    """As wide as its lines, up to a width at which they wrap."""

    def __init__(self, lines: Sequence[str]) -> None:
        super().__init__()
        shown = [printable(line[:500]) for line in lines]
        self.setAccessibleName("Details")
        self.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setWordWrap(True)
        self.addItems(shown)
        metrics = self.fontMetrics()
        widths = [metrics.horizontalAdvance(line) for line in shown[:_MOST_ROWS]]
        width = min(max(*widths, 400), metrics.averageCharWidth() * 105)
        rows = sum(each // (width + 1) + 1 for each in widths)
        self.setMinimumWidth(width + 44)
        self.setFixedHeight(min(rows, _MOST_ROWS) * (metrics.height() + 6) + 12)
        if len(shown) <= _MOST_ROWS and rows == len(shown):
            self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # There is nothing to scroll to.


def show_error(parent: QWidget | None, error: Exception) -> None:
    Question(parent, expected(error).title, str(error), tone=Tone.BAD).open()
