"""Many sites before they are saved: choose which, and enter what their source left out."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem, QWidget

from cronloupe_core.base.profile import Profile, address
from cronloupe_core.base.text import count, printable
from cronloupe_core.fleet.importing.draft import Import, SiteDraft
from cronloupe_core.fleet.importing.saving import Saved, SavedSites, save_many, why_unsavable
from cronloupe_gui.kit.dialogs import Dialog, Question
from cronloupe_gui.kit.messages import Note, Notices, Offer
from cronloupe_gui.kit.theme import Tone, colour
from cronloupe_gui.kit.widgets import caption, column, heading, link_button, row, tooltip
from cronloupe_gui.shell.workspace import Workspace
from cronloupe_gui.sites.drafts import draft_notes, missing_keys
from cronloupe_gui.sites.fields import SOURCE_NAMES
from cronloupe_gui.sites.form import ProfileForm

_CHECKED, _UNCHECKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked
_SHARED_FIELDS = ("group", "colour", "environment", "read_only")


class ImportPreview(Dialog):
    def __init__(
        self, parent: QWidget, workspace: Workspace, found: Import, saved: Callable[[Saved], object]
    ) -> None:
        super().__init__(parent, "Add Sites")
        self._workspace, self._saved = workspace, saved
        self.drafts = list(found.drafts)
        self._places = _places_of_namesakes([draft.profile for draft in self.drafts])
        self._known = SavedSites(session.profile for session in workspace.saved)
        self.form = ProfileForm(session.profile.group for session in workspace.saved)
        self.form.setFixedWidth(480)
        self.list = QTreeWidget()
        self.list.setAccessibleName("Sites found")
        self.list.setHeaderLabels(["Site", "State"])
        self.list.setRootIsDecorated(False)
        self.list.setUniformRowHeights(True)
        self.list.header().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self._items = [QTreeWidgetItem(self.list) for _ in self.drafts]
        for at, draft in enumerate(self.drafts):
            self._describe(at)
            self._items[at].setSizeHint(0, QSize(0, self.fontMetrics().height() + 10))
            is_wanted = not why_unsavable(draft) and not self._known.name_of(draft.profile)
            self._items[at].setCheckState(0, _CHECKED if is_wanted else _UNCHECKED)

        self.notices, self.overall = Notices(), Notices()
        self.overall.show_notes(self._source_notes(found))
        self._add = self.add_cancel_and("", self._save)
        share = link_button("Use This Group, Colour and Environment for All", self._share)
        body = row(self.list, column(self.form, self.notices), spacing=18)
        body.setStretchFactor(self.list, 1)
        title = heading(f"Found {count(len(self.drafts), 'site')}")
        self.lay_out(title, self.overall, body, row(share, self.buttons))
        self.resize(940, 580)

        self.list.currentItemChanged.connect(self._show_current)
        self.list.itemChanged.connect(self._count)
        self.form.edited.connect(self._edited)
        needy = (at for at, draft in enumerate(self.drafts) if draft.missing)
        self.list.setCurrentItem(self._items[next(needy, 0)])
        self._count()

    @property
    def _at(self) -> int:
        return self.list.currentIndex().row()

    def _chosen(self) -> list[int]:
        return [at for at, item in enumerate(self._items) if item.checkState(0) == _CHECKED]

    def _source_notes(self, found: Import) -> list[Note]:
        notes = [Note(" ".join(found.notes))] if found.notes else []
        if problems := found.problems:
            more = Offer("Show All", lambda: Question(self, "Left out", lines=problems).open())
            text = f"{len(problems):,} left out. {problems[0]}"
            notes.append(Note(text, Tone.WARNING, (more,) if len(problems) > 1 else ()))
        return notes

    def _describe(self, at: int) -> None:
        draft, item = self.drafts[at], self._items[at]
        if draft.missing:
            state, tone = f"Needs {', '.join(draft.missing)}", Tone.WARNING
        elif fault := why_unsavable(draft):
            state, tone = str(fault), Tone.BAD
        else:
            state = "Already saved" if self._known.name_of(draft.profile) else "Ready"
            tone = Tone.MUTED
        place = f" ({self._places[at]})" if at in self._places else ""
        item.setText(0, printable(draft.profile.name + place))
        item.setToolTip(0, tooltip(item.text(0)))
        item.setText(1, printable(state))
        item.setForeground(1, colour(tone))

    def _count(self, *_: object) -> None:
        number = len(self._chosen())
        self._add.setText(caption(f"Add {count(number, 'Site')}"))
        self._add.setEnabled(number > 0)

    def _show_current(self, item: QTreeWidgetItem, *_: object) -> None:
        draft = self.drafts[self.list.indexOfTopLevelItem(item)]
        had_focus = self.list.hasFocus()
        self.form.load(draft.profile, draft.secrets)
        self.form.mark(missing_keys(draft))
        self.notices.show_notes(draft_notes(draft))
        if had_focus:
            self.list.setFocus()

    def _edited(self, key: str) -> None:
        at, before = self._at, self.drafts[self._at]
        missing = tuple(name for name in before.missing if SOURCE_NAMES.get(name, name) != key)
        draft = SiteDraft(self.form.profile, self.form.secrets, missing, before.notes)
        self.drafts[at] = draft
        if why_unsavable(before) and not why_unsavable(draft):
            self._items[at].setCheckState(0, _CHECKED)
        self._describe(at)
        self.notices.show_notes(draft_notes(draft))

    def _share(self) -> None:
        shared = {name: getattr(self.form.profile, name) for name in _SHARED_FIELDS}
        self.drafts = [replace(d, profile=replace(d.profile, **shared)) for d in self.drafts]
        self.notices.show_notes([Note(f"Applied to {count(len(self.drafts), 'site')}.", Tone.GOOD)])

    def _save(self) -> None:
        for at in self._chosen():
            if fault := why_unsavable(self.drafts[at]):
                self.list.setCurrentItem(self._items[at])
                self.form.mark([fault.field])
                self._show_error(fault)
                return
        drafts = [self.drafts[at] for at in self._chosen()]

        def done(saved: Saved) -> None:
            self.accept()
            self._saved(saved)

        self.setEnabled(False)
        self._workspace.store_jobs.submit(self, lambda _: save_many(drafts), done, self._show_error)

    def _show_error(self, error: Exception) -> None:
        self.setEnabled(True)
        self.notices.show_error(error)


def _places_of_namesakes(profiles: Sequence[Profile]) -> dict[int, str]:
    """Returns the folder or database of each site whose name another has too, by its position."""
    by_name: dict[str, dict[int, str]] = defaultdict(dict)
    for at, profile in enumerate(profiles):
        place = profile.path or profile.sqlite_file or f"{profile.database} {address(profile)}"
        by_name[profile.name.casefold()][at] = place.replace("\\", "/").strip()
    shown: dict[int, str] = {}
    for places in by_name.values():
        if len(set(places.values())) > 1:
            # The folders that they share would push the difference out of sight.
            shared = posixpath.commonprefix(list(places.values())).rfind("/") + 1
            shown |= {at: place[shared:] for at, place in places.items()}
    return shown
