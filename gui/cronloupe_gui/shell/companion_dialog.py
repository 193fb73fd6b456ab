"""The companion on the selected sites: what it does, where it is, and what can be done about it."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from cronloupe_core.operations.companion import (
    HOW_TO_UPLOAD,
    ZIP_NAME,
    InstallCompanion,
    RemoveCompanion,
    companion_state,
    latest_version,
    save_zip,
)
from cronloupe_gui.kit.dialogs import Question, Role, show_error
from cronloupe_gui.kit.files import choose_file
from cronloupe_gui.kit.jobs import JobQueue, expected
from cronloupe_gui.kit.messages import Note, Offer
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.kit.widgets import button
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.write import SiteResults, Write
from cronloupe_gui.shell.writes import Writes

_ABOUT = (
    "A small, optional plugin that records every cron run, also while Cronloupe is closed: when "
    "it ran, what it cost and how it ended. The site can then alert you by itself. It adds no "
    "query to a page view, and stores no arguments or output."
)
_NO_FOLDER = (
    "A site without its WordPress folder in the profile gets the plugin as a zip. Upload, update "
    "and delete that in wp-admin."
)
_REMOVAL = "Its record of runs and its schedules are deleted too. This cannot be undone."


class CompanionDialog(Question):
    def __init__(
        self,
        parent: QWidget,
        writes: Writes,
        sessions: Sequence[Session],
        why: str = "",
        then: Callable[[], object] = lambda: None,
    ) -> None:
        """`then` goes on with the job that needed the companion, once it is installed."""
        answered = [(each, each.snapshot) for each in sessions if each.snapshot]
        states = {session: companion_state(snapshot) for session, snapshot in answered}
        lines = [
            f"{session.name}:  {states[session]}"
            + (f" ({found.version}, {found.kind})" if (found := snapshot.companion) else "")
            for session, snapshot in answered
        ]
        notes = [Note(why)] if why else []
        if any(not (each.profile.path or each.profile.demo) for each in states):
            notes.append(Note(_NO_FOLDER, Tone.MUTED))
        title = f"Cronloupe Companion {latest_version()}"
        super().__init__(parent, title, _ABOUT, tone=Tone.INFO, notes=notes, lines=lines)
        self.setMinimumWidth(580)
        self._writes, self._then = writes, then
        # A site that is reached over HTTPS would be cut off by a zip without the routes.
        self._needs_routes = any(each.profile.wordpress_user for each in sessions)
        reachable = [each for each in states if each.profile.path and each.writable]
        installed = [each for each in reachable if each.snapshot and each.snapshot.companion]
        self.add_button(button("Save Zip…", self._choose_file), Role.ResetRole)
        if installed:
            self.add_button(button("Remove…", partial(self._remove, installed)), Role.ResetRole)
        if wanted := [each for each in reachable if states[each] != "up to date"]:
            is_update = all(states[each] == "update available" for each in wanted)
            verb = "Update" if is_update else "Install"
            install = button(verb, partial(self._install, verb, wanted), "primary")
            self.add_button(install, Role.ActionRole)

    def _install(self, verb: str, sessions: Sequence[Session]) -> None:
        self.accept()
        operations = dict.fromkeys(_one_of_each_network(sessions), InstallCompanion())
        done = partial(_once_read, self.parentWidget(), self._then)
        self._writes.start(Write(verb, "the companion", operations, offers_undo=False, done=done))

    def _remove(self, sessions: Sequence[Session]) -> None:
        self.accept()
        operations = dict.fromkeys(_one_of_each_network(sessions), RemoveCompanion())
        self._writes.start(
            Write("Remove", "the companion", operations, True, _REMOVAL, offers_undo=False)
        )

    def _choose_file(self) -> None:
        choose_file(self, "Save the Companion", ["Zip (*.zip)"], self._save, ZIP_NAME)

    def _save(self, path: Path) -> None:
        def saved(_: object) -> None:
            Question(
                self.parentWidget(), f"Saved {path.name}", HOW_TO_UPLOAD, tone=Tone.GOOD
            ).open()
            self.accept()

        JobQueue().submit(
            self, lambda _: save_zip(path, self._needs_routes), saved, partial(show_error, self)
        )


def companion_offer(parent: QWidget, writes: Writes, sessions: Sequence[Session]) -> Offer:
    return Offer("Companion…", lambda: CompanionDialog(parent, writes, sessions).open())


def _once_read(owner: QWidget, then: Callable[[], object], results: SiteResults) -> None:
    """A site's jobs run in order, so an empty one ends after the refresh that follows a write."""
    if results:
        rest = results[1:]
        results[0][0].run(owner, lambda *_: None, lambda _: _once_read(owner, then, rest), expected)
    else:
        then()


def _one_of_each_network(sessions: Sequence[Session]) -> list[Session]:
    """Keeps the first site of each network, since a network's sites share their plugins."""
    return list({each.saved_id: each for each in reversed(sessions)}.values())[::-1]
