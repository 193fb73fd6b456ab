"""The queue's changes, as writes that the window carries out."""

from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QCheckBox, QWidget

from cronloupe_core.base.text import count, printable
from cronloupe_core.model.queue.action import (
    FINISHED,
    RETENTION_DAYS,
    ActionFilter,
    ActionStatus,
    Selection,
)
from cronloupe_core.operations import Operation
from cronloupe_core.operations.queue.purge import PurgeActions, PurgeOrphans
from cronloupe_gui.kit.dialogs import Dialog
from cronloupe_gui.kit.inputs import narrow_choice_box, number_box
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.kit.widgets import STRETCH, Label, form_layout, heading, row
from cronloupe_gui.queue.table import PILLS, QueueRow
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import sites_named
from cronloupe_gui.shell.table_view import by_site
from cronloupe_gui.shell.write import Write

Kind = Callable[[Selection], Operation]


def action_write(verb: str, kind: Kind, rows: Sequence[QueueRow], dangerous: bool) -> Write:
    ids = by_site((row.session, row.action.id) for row in rows)
    operations = {session: kind(chosen) for session, chosen in ids.items()}
    return Write(verb, count(len(rows), "action"), operations, dangerous)


def matching_write(
    verb: str, what: str, kind: Kind, wanted: ActionFilter, sessions: Sequence[Session]
) -> Write:
    about = "This takes them from every page, in batches. You can cancel on the way."
    return Write(verb, what, dict.fromkeys(sessions, kind(wanted)), True, about)


class PurgeDialog(Dialog):
    def __init__(
        self,
        parent: QWidget,
        sessions: Sequence[Session],
        hook: str,
        start: Callable[[Write], object],
    ) -> None:
        """`hook` is offered, where the view has one selected."""
        super().__init__(parent, "Purge Old Actions")
        self._sessions, self._start = sessions, start
        self.what = narrow_choice_box()
        self.what.addItem("Finished actions of all hooks", "")
        if hook:
            self.what.addItem(f"Finished actions of {printable(hook)}", hook)
        self.what.addItem("Logs and claims that belong to no action", None)
        self.statuses = {status: QCheckBox(PILLS[status].word) for status in FINISHED}
        self.days = number_box(0, 3650, RETENTION_DAYS, " days")
        statuses = row(*self.statuses.values(), STRETCH, spacing=14)
        form = form_layout(("&Purge", self.what), ("Status", statuses), ("&Older than", self.days))
        about = "Finished actions and their logs are deleted in batches. You see the count first."
        top = heading(f"Purge old actions on {sites_named(sessions)}")
        self.lay_out(top, Label(about, Tone.MUTED, wrap=True), form, self.buttons)
        self.setMinimumWidth(440)
        self.go = self.add_cancel_and("Continue", self._go)
        for status, box in self.statuses.items():
            box.setChecked(status is not ActionStatus.FAILED)
            box.toggled.connect(self._show_choice)
        self.what.currentIndexChanged.connect(self._show_choice)

    def _show_choice(self) -> None:
        of_actions = self.what.currentData() is not None
        for field in (*self.statuses.values(), self.days):
            field.setEnabled(of_actions)
        self.go.setEnabled(not of_actions or bool(self._chosen()))

    def _chosen(self) -> list[ActionStatus]:
        return [status for status, box in self.statuses.items() if box.isChecked()]

    def _go(self) -> None:
        hook, age = self.what.currentData(), self.days.value() * 86400
        purge = PurgeOrphans() if hook is None else PurgeActions(self._chosen(), age, hook)
        what = "orphan rows" if hook is None else "old actions"
        operations = dict.fromkeys(self._sessions, purge)
        self.accept()
        warning = "A purge cannot be undone."
        self._start(Write("Purge", what, operations, dangerous=True, explanation=warning))
