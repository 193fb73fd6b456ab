"""Events to a file, from a file, and from one site to others."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from cronloupe_core.base.text import count, printable
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.transfer.export import exportable
from cronloupe_core.model.transfer.reading import file_text
from cronloupe_core.operations.events import AddMissingEvents
from cronloupe_core.store.exports import save_events
from cronloupe_gui.kit.dialogs import Dialog
from cronloupe_gui.kit.files import CSV_KIND
from cronloupe_gui.kit.widgets import heading, link_button, row, search_box
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import name_order
from cronloupe_gui.shell.write import Write

FILE_KINDS = ["JSON (*.json)", CSV_KIND]


def export_events(events: Sequence[Event], site_url: str, path: Path) -> str:
    """Returns what to tell the user."""
    kept = exportable(events)
    save_events(path, kept, site_url)
    left_out = _damaged(events, kept)
    return f"Exported {count(len(kept), 'event')} to {printable(path.name)}.{left_out}"


def _damaged(events: Sequence[Event], kept: Sequence[Event]) -> str:
    number = len(events) - len(kept)
    return f" Left out as damaged: {number:,}." if number else ""


def import_write(path: Path, sessions: Sequence[Session]) -> Write:
    text = file_text(path)
    operations = {session: AddMissingEvents(text) for session in sessions}
    explanation = "Events are only added. What the site has already is left as it is."
    return Write("Import", printable(path.name), operations, ask=True, explanation=explanation)


def copy_write(events: Sequence[Event], sessions: Sequence[Session]) -> Write:
    kept = exportable(events)
    operations = {session: AddMissingEvents(kept) for session in sessions}
    explanation = f"What a site has already is left as it is.{_damaged(events, kept)}"
    return Write("Add", count(len(kept), "event"), operations, ask=True, explanation=explanation)


class SiteChooser(Dialog):
    def __init__(
        self,
        parent: QWidget,
        sessions: Sequence[Session],
        chosen: Callable[[list[Session]], object],
    ) -> None:
        super().__init__(parent, "Copy Events")
        self._items: dict[Session, QListWidgetItem] = {}
        self._chosen = chosen
        self.sites = QListWidget()
        self.sites.setAccessibleName("Sites")
        for session in sorted(sessions, key=lambda each: name_order(each.name)):
            mark = "  (production)" if session.production else ""
            item = self._items[session] = QListWidgetItem(session.name + mark, self.sites)
            item.setCheckState(Qt.CheckState.Unchecked)
            item.setSizeHint(QSize(0, self.fontMetrics().height() + 10))
        search = search_box("Search sites")
        self._go = self.add_cancel_and("Continue", self._finish)
        self._go.setEnabled(False)
        title = heading("Copy the selected events to")
        foot = row(link_button("Tick All Listed", self._tick_listed), self.buttons)
        self.lay_out(title, search, self.sites, foot)
        search.setFocus()
        self.resize(420, 420)
        search.textChanged.connect(self._filter)
        self.sites.itemChanged.connect(lambda: self._go.setEnabled(bool(self._ticked())))

    def _filter(self, text: str) -> None:
        for session, item in self._items.items():
            item.setHidden(text.casefold() not in session.name.casefold())

    def _tick_listed(self) -> None:
        for item in self._items.values():
            if not item.isHidden():
                item.setCheckState(Qt.CheckState.Checked)

    def _ticked(self) -> list[Session]:
        return [s for s, item in self._items.items() if item.checkState() == Qt.CheckState.Checked]

    def _finish(self) -> None:
        ticked = self._ticked()
        self.accept()
        self._chosen(ticked)
