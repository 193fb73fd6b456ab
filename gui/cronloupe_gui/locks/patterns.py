"""The user's own kinds of lock."""

from dataclasses import replace

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QComboBox, QListWidget, QWidget

from cronloupe_core.base.durations import parse_duration
from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.model.locks.catalogue import Catalogue, check_pattern
from cronloupe_core.model.locks.kind import LockKind
from cronloupe_core.store.lock_patterns import load_catalogue, save_patterns
from cronloupe_gui.kit.dialogs import Dialog
from cronloupe_gui.kit.inputs import line_edit
from cronloupe_gui.kit.jobs import JobQueue
from cronloupe_gui.kit.messages import Note, Notices
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.kit.widgets import (
    STRETCH,
    Label,
    column,
    form_layout,
    heading,
    icon_button,
    row,
    wrapped,
)

_VALUES = {
    "taken": "The time it was taken",
    "expiry": "The time it expires",
    "token": "A token with expires_at",
}
_RELEASES = {"delete": "Deleting the row", "set": "Setting it to its free value"}
_NEW = LockKind("", "", lifetime=3600)


def _choices(labels: dict[str, str]) -> QComboBox:
    box = QComboBox()
    for value, label in labels.items():
        box.addItem(label, value)
    return box


def _length_text(seconds: int) -> str:
    """Exact, so that opening and saving a pattern does not round it."""
    units = ((86400, "day"), (3600, "hour"), (60, "minute"), (1, "second"))
    size, name = next(unit for unit in units if seconds % unit[0] == 0)
    return f"{seconds // size} {name}{'s' * (seconds != size)}" if seconds else ""


def _free_values(old: LockKind, release: str, typed: str) -> tuple[str, ...]:
    """The form shows only the first. Others from the user's file stay unless that is edited."""
    if release == old.release and typed == "".join(old.free[:1]):
        return old.free
    return tuple(dict.fromkeys([typed, *_NEW.free])) if release == "set" else _NEW.free


class PatternsDialog(Dialog):
    """`suggested` starts a new pattern with that name."""

    def __init__(self, parent: QWidget, suggested: str = "") -> None:
        super().__init__(parent, "Lock Patterns")
        self.kinds: list[LockKind] = []
        self._suggested = suggested
        self._editing = -1
        self._jobs = JobQueue()
        self.list = QListWidget()
        self.list.setAccessibleName("Patterns")
        self.list.setFixedWidth(190)
        self.pattern = line_edit("myplugin_running_*")
        self.owner = line_edit("My Plugin")
        self.value, self.release = _choices(_VALUES), _choices(_RELEASES)
        self.lifetime = line_edit("1 hour")
        self.free = line_edit("Empty")
        self.problems = Notices()
        form = form_layout()
        self._form = wrapped(form)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow("&Name", self.pattern)
        form.addRow("&Owner", self.owner)
        form.addRow("Its value &holds", self.value)
        form.addRow("Stale &after", self.lifetime)
        form.addRow("&Released by", self.release)
        form.addRow("&Free value", self.free)
        about = Label(
            "Describe a lock that is not known yet. A * in the name stands for any text; options "
            "and transients both match. Patterns apply to every site and to the lock monitor.",
            Tone.MUTED,
            wrap=True,
        )
        add = icon_button("add", "Add Pattern", lambda: self.add(""))
        remove = icon_button("delete", "Remove Pattern", self.remove)
        side = column(self.list, row(add, remove, STRETCH, spacing=2), spacing=4)
        middle = row(side, column(self._form, STRETCH), spacing=16)
        middle.setStretch(1, 1)
        top = heading("Your lock patterns")
        self.lay_out(top, about, middle, self.problems, self.buttons)
        self.setMinimumWidth(620)
        self.save = self.add_cancel_and("Save", self._save)

        self.list.currentRowChanged.connect(self._choose)
        self.value.currentIndexChanged.connect(self._enable_fields)
        self.release.currentIndexChanged.connect(self._enable_fields)
        self.pattern.textChanged.connect(self._rename)
        self.setEnabled(False)
        self._jobs.submit(self, lambda _: load_catalogue(), self._loaded)

    def add(self, name: str) -> None:
        if self._keep():
            self.kinds.append(replace(_NEW, pattern=name))
            self.list.addItem(name or "New pattern")
            self.list.setCurrentRow(len(self.kinds) - 1)
            self.pattern.setFocus()

    def remove(self) -> None:
        if (at := self._editing) >= 0:
            del self.kinds[at]
            with QSignalBlocker(self.list):
                self.list.takeItem(at)
            self._show(self.list.currentRow())

    def _loaded(self, catalogue: Catalogue) -> None:
        self.setEnabled(True)
        self.kinds = list(catalogue.own)
        self.list.addItems([kind.pattern for kind in self.kinds])
        if self._suggested or not self.kinds:
            self.add(self._suggested)
        else:
            self.list.setCurrentRow(0)
        if catalogue.problem:
            self.problems.show_notes([Note(catalogue.problem, Tone.BAD)])

    def _choose(self, at: int) -> None:
        if at != self._editing and self._keep():
            self._show(at)
        else:
            self.list.setCurrentRow(self._editing)

    def _show(self, at: int) -> None:
        self._editing = at
        kind = self.kinds[at] if at >= 0 else _NEW
        self._form.setEnabled(at >= 0)
        self.problems.show_notes([])
        self.pattern.setText(kind.pattern)
        self.owner.setText(kind.owner)
        self.value.setCurrentIndex(self.value.findData(kind.value))
        self.lifetime.setText(_length_text(kind.lifetime))
        self.release.setCurrentIndex(self.release.findData(kind.release))
        self.free.setText(kind.free[0] if kind.free else "")
        self._enable_fields()

    def _enable_fields(self) -> None:
        self.lifetime.setEnabled(self.value.currentData() == "taken")
        self.free.setEnabled(self.release.currentData() == "set")

    def _rename(self, text: str) -> None:
        if self._editing >= 0:
            self.list.item(self._editing).setText(text or "New pattern")

    def _keep(self) -> bool:
        """Take the form into its pattern, or say why not."""
        if self._editing < 0:
            return True
        old, name = self.kinds[self._editing], self.pattern.text().strip()
        value, release = self.value.currentData(), self.release.currentData()
        try:
            kind = replace(
                old,
                pattern=name,
                owner=self.owner.text().strip() or "Your pattern",
                value=value,
                lifetime=round(parse_duration(self.lifetime.text())) if value == "taken" else 0,
                release=release,
                free=_free_values(old, release, self.free.text()),
            )
            if name or old.pattern or self.owner.text():  # One left blank is dropped on saving.
                check_pattern(kind)
                self.kinds[self._editing] = kind
        except InvalidInput as error:
            self.problems.show_error(error)
            return False
        return True

    def _save(self) -> None:
        if self._keep():
            kinds = [kind for kind in self.kinds if kind.pattern]
            self._jobs.submit(
                self,
                lambda _: save_patterns(kinds),
                lambda _: self.accept(),
                self.problems.show_error,
            )
