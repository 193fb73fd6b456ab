"""Sites that were imported together get their title, prefix, address and charset as they answer."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer

from cronloupe_core.base.profile import Profile
from cronloupe_gui.kit.jobs import expected
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.workspace import Workspace

if TYPE_CHECKING:
    from cronloupe_core.fleet.importing.installs import FoundInstall
    from cronloupe_core.site import Site

_BATCH_MS = 300


class Completer(QObject):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self._waiting: set[str] = set()
        self._found: dict[Profile, FoundInstall] = {}
        workspace.updated.connect(self._ask)

    def expect(self, profiles: Iterable[Profile]) -> None:
        self._waiting.update(profile.id for profile in profiles)

    def _ask(self, session: Session) -> None:
        profile = session.profile
        if profile.id in self._waiting and session.snapshot and not session.error:
            self._waiting.discard(profile.id)
            # The site works without these fields, and its next refresh reports what is wrong.
            session.run(self, _find, partial(self._collect, profile), expected)

    def _collect(self, profile: Profile, found: Sequence[FoundInstall]) -> None:
        if len(found) == 1:
            if not self._found:
                QTimer.singleShot(_BATCH_MS, self, self._save)
            self._found[profile] = found[0]

    def _save(self) -> None:
        found, self._found = self._found, {}
        self._workspace.store_jobs.submit(self, lambda _: _store(found), self._show, expected)

    def _show(self, completed: dict[Profile, Profile]) -> None:
        for session in self._workspace.saved:
            # It describes the connection that is open, so there is no need for a new one.
            session.profile = completed.get(session.profile, session.profile)
        self._workspace.load_saved()


def _find(site: Site, _: object) -> Sequence[FoundInstall]:
    from cronloupe_core.fleet.importing.installs import find_installs

    return find_installs(site)


def _store(found: dict[Profile, FoundInstall]) -> dict[Profile, Profile]:
    from cronloupe_core.fleet.importing.installs import complete_saved

    return complete_saved(found)
