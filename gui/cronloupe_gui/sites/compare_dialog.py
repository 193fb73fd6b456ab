"""Two sites side by side: what differs, and a copy of each difference to either."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from PySide6.QtWidgets import QComboBox, QWidget

from cronloupe_core.base.errors import CronloupeError
from cronloupe_core.base.text import printable
from cronloupe_core.fleet.importing.draft import environment, site_name
from cronloupe_core.model.differences import MISSING, SiteDifference, differences, remarks
from cronloupe_core.model.snapshot import Snapshot
from cronloupe_core.operations.copy_difference import CopyDifference
from cronloupe_gui.kit.columns import Column, TableSpec
from cronloupe_gui.kit.dialogs import Dialog
from cronloupe_gui.kit.jobs import Latest
from cronloupe_gui.kit.messages import Activities, Empty, Note, Notices, Offer
from cronloupe_gui.kit.table import Table
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.kit.widgets import Label, button, caption, row
from cronloupe_gui.shell.results import site_news
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import name_order
from cronloupe_gui.shell.view import ViewContext
from cronloupe_gui.shell.write import SiteResults, Write, undo_write

_SPEC: TableSpec[SiteDifference] = TableSpec(
    "difference",
    (
        Column("Kind", lambda each: each.kind.capitalize(), 100),
        Column("Name", lambda each: each.name, 240, grow=2),
        Column("Arguments", lambda each: each.args, 110, grow=1, tone=Tone.MUTED),
        Column("First site", lambda each: each.sides[0].text, 160, grow=1),
        Column("Second site", lambda each: each.sides[1].text, 160, grow=1),
    ),
    key=lambda each: (each.kind, each.name, each.args),
)
_SAME = "Both have the same recurring events, schedules and pauses. Next times are not compared."

Comparison = tuple[list[SiteDifference], list[Note]] | CronloupeError


class CompareDialog(Dialog):
    def __init__(self, parent: QWidget, context: ViewContext) -> None:
        super().__init__(parent, "Compare Sites")
        self._context, workspace = context, context.workspace
        self._sessions = sorted(workspace.sessions, key=lambda session: name_order(session.name))
        self._comparing = Latest(self)
        self._pair = _likely_pair(workspace.selected, self._sessions)
        self.table, self.notices, self._activities = Table(_SPEC), Notices(), Activities()
        self.choices = [QComboBox(), QComboBox()]
        self.copy_buttons = [button("", partial(self._copy, source)) for source in (1, 0)]
        top = row()
        places = [*map(self._sessions.index, self._pair), -1]
        for title, choice, at in zip(("First", "Second"), self.choices, places, strict=False):
            choice.setPlaceholderText("Choose a site")
            choice.addItems([s.name + "  (production)" * s.production for s in self._sessions])
            choice.setCurrentIndex(at)
            choice.setAccessibleName(f"{title} site")
            choice.setMinimumWidth(200)
            choice.currentIndexChanged.connect(self._choose)
            top.addWidget(Label(f"{title} site"))
            top.addWidget(choice, 1)
        for each in self.copy_buttons:
            self.table.tools.addWidget(each)
        self.table.tools.setSpacing(8)
        self.add_close()
        parts = self.lay_out(top, self.table, self.notices, self._activities, self.buttons)
        parts.setStretchFactor(self.table, 1)
        self.resize(900, 540)
        self.table.selection_changed.connect(self._show_buttons)
        workspace.updated.connect(self._site_updated)
        self._choose()

    def _choose(self) -> None:
        places = [choice.currentIndex() for choice in self.choices]
        self._pair = [self._sessions[at if at >= 0 else places[0]] for at in places]
        self.notices.show_notes([])
        self._show_nothing(Empty("Reading both sites…"))
        for session in self._pair:
            session.refresh()
        self._compare()

    def _site_updated(self, session: Session) -> None:
        if session in self._pair:
            self._compare()

    def _compare(self) -> None:
        first, second = self._pair
        if first is second:
            self._show_nothing(
                Empty("Choose a second site", "Such as the staging copy of the first.")
            )
        elif failed := next((session for session in self._pair if session.error), None):
            title = f"{failed.name} cannot be read"
            self._show_nothing(Empty(title, str(failed.error), "warning", Tone.BAD))
        elif first.snapshot and second.snapshot:
            work = partial(_compared, first.snapshot, second.snapshot)
            self._comparing.submit(work, partial(self._show, self._pair))

    def _show(self, pair: list[Session], found: Comparison) -> None:
        if pair is not self._pair:
            return
        if isinstance(found, CronloupeError):
            self._show_nothing(Empty(found.title, str(found), "warning", Tone.BAD))
        else:
            self.table.set_rows(found[0], Empty("Nothing differs", _SAME, "ok", Tone.GOOD))
            self.table.notices.show_notes(found[1])

    def _show_nothing(self, why: Empty) -> None:
        self.table.set_rows([], why)
        self.table.notices.show_notes([])
        self._show_buttons()

    def _show_buttons(self) -> None:
        chosen = self.table.selected if self.table.all_rows else []
        for target, (session, each) in enumerate(zip(self._pair, self.copy_buttons, strict=True)):
            each.setVisible(len(set(self._pair)) > 1)
            each.setText(caption(f"Copy to {session.name[:28]}…"))
            # Where it is there but cannot be copied, the refusal says why.
            can_copy = len(chosen) == 1 and chosen[0].sides[1 - target].text != MISSING
            each.setEnabled(can_copy and session.writable)

    def _copy(self, source: int) -> None:
        [difference], target = self.table.selected, self._pair[1 - source]
        what = f"the {difference.kind} {printable(difference.name[:80])}"
        operations = {target: CopyDifference(difference, source)}
        explanation = f"It becomes as on {self._pair[source].name}. You can undo this."
        options = self._over_dialog()
        write = Write("Copy", what, operations, False, explanation, True, **options)
        self._context.writes.start(write)

    def _over_dialog(self, can_undo: bool = True) -> dict[str, Any]:
        """The window's own Undo is behind this dialog."""

        def done(results: SiteResults) -> None:
            [(session, result)] = results
            undo = undo_write("the copy", {session: result.entry_ids}, **self._over_dialog(False))
            offers = (Offer("Undo", lambda: self._context.writes.start(undo)),)
            text = f"{session.name}: {site_news(result)}"
            is_undoable = can_undo and result.entry_ids
            self.notices.show_notes([Note(text, Tone.INFO, offers if is_undoable else ())])

        return {"done": done, "form": self, "activities": self._activities}


def _compared(first: Snapshot, second: Snapshot) -> Comparison:
    try:
        return differences(first, second), [Note(text) for text in remarks(first, second)]
    except CronloupeError as error:
        return error


def _likely_pair(selected: Sequence[Session], everyone: Sequence[Session]) -> list[Session]:
    """Unless two are selected, a second site is proposed only if it looks like a copy."""
    first = (selected or everyone)[0]
    copies = [each for each in everyone if each is not first and _marks(each) & _marks(first)]
    copies.sort(key=lambda each: not each.production)
    return [first, *(selected[1:] if len(selected) == 2 else copies)][:2]


def _marks(session: Session) -> set[str]:
    """Its name and its address without the words that mark a copy, as in staging.example.com."""
    texts = (session.name, site_name(session.snapshot.url if session.snapshot else ""))
    words = (re.findall(r"[^\W_]+", text.casefold()) for text in texts)
    kept = ([word for word in each if not environment(word.rstrip("0123456789"))] for each in words)
    return set(map(" ".join, kept)) - {""}
