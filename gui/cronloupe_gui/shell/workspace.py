"""All sites, which of them are selected, and when each is read again."""

import time
from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QObject, Signal

from cronloupe_core.errors import Unreachable
from cronloupe_core.profile import Profile, Secrets
from cronloupe_core.store.profiles import ProfileStore
from cronloupe_core.store.secrets import SiteSecrets
from cronloupe_gui.kit.jobs import Lane, every
from cronloupe_gui.shell.session import Session

_SELECTED_SECONDS = 5
_BACKGROUND_SECONDS = 120
_STARTS_PER_TICK = 8
_QUIT_SECONDS = 3


class Workspace(QObject):
    listed = Signal()  # Sites were added, removed or edited.
    selection_changed = Signal()
    updated = Signal(Session)
    load_failed = Signal(Exception)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.sessions: list[Session] = []
        self.selected: list[Session] = []
        self.loaded = False
        self.store_lane = Lane()  # For the saved sites and the keyring.
        self.secrets_for: Callable[[Profile], Secrets] = lambda profile: SiteSecrets(
            profile, saved=not profile.demo
        )
        self._timer = every(self, 500, self._refresh_due)

    def load_saved(self, then: Callable[[], object] = lambda: None) -> None:
        """Read the saved sites again. Call it after changing them through a ProfileStore."""

        def show(saved: list[Profile]) -> None:
            self.set_profiles([*saved, *(s.profile for s in self.sessions if s.profile.demo)])
            then()

        self.store_lane.submit(self, lambda _: ProfileStore().load(), show, self._load_failed)

    def load_demo(self, then: Callable[[], object] = lambda: None) -> None:
        def build(_: object) -> list[Profile]:
            from cronloupe_core.demo import demo_profiles

            return demo_profiles()

        def show(demo: list[Profile]) -> None:
            self.set_profiles([*(s.profile for s in self.sessions if not s.profile.demo), *demo])
            self.select([session for session in self.sessions if session.profile.demo][:1])
            then()

        self.store_lane.submit(self, build, show, self._load_failed)

    def set_profiles(self, profiles: Sequence[Profile]) -> None:
        """A site whose profile is unchanged keeps its connection and its snapshot."""
        old = {session.profile.id: session for session in self.sessions}
        sessions = []
        for profile in profiles:
            session = old.pop(profile.id, None)
            if session is None:
                session = Session(self, profile, self.secrets_for(profile))
                session.changed.connect(partial(self.updated.emit, session))
            elif session.profile != profile:
                session.reconnect(profile, self.secrets_for(profile))
            sessions.append(session)
        for session in old.values():
            session.close()
        self.sessions, self.loaded = sessions, True
        self.select([session for session in self.selected if session in sessions])
        self.listed.emit()

    def find(self, name_or_id: str) -> Session | None:
        wanted = name_or_id.casefold()
        return next(
            (s for s in self.sessions if wanted in (s.profile.id, s.profile.name.casefold())), None
        )

    def select(self, sessions: Sequence[Session]) -> None:
        if list(sessions) != self.selected:
            added = [session for session in sessions if session not in self.selected]
            self.selected = list(sessions)
            for session in added:
                if session.error is None or isinstance(session.error, Unreachable):
                    session.refresh()
            self.selection_changed.emit()

    def close(self) -> None:
        """Give cancelled writes a moment to release their lock, but never wait for a dead site."""
        self._timer.stop()
        for session in self.sessions:
            session.close()
        deadline = time.monotonic() + _QUIT_SECONDS
        for lane in (self.store_lane, *(s.lane for s in self.sessions if s.snapshot)):
            lane.wait(deadline)

    def _load_failed(self, error: Exception) -> None:
        self.loaded = True
        self.listed.emit()
        self.load_failed.emit(error)

    def _refresh_due(self) -> None:
        now, selected = time.monotonic(), set(self.selected)
        pace = min(max(_SELECTED_SECONDS, len(selected)), _BACKGROUND_SECONDS)
        starts = 0
        for session in self.sessions:
            # Repeating a refused login gets an address banned.
            if session.refreshing or not isinstance(session.error, Unreachable | None):
                continue
            watched = session in selected or (session.snapshot and session.snapshot.unconfirmed)
            wait = pace if watched else _BACKGROUND_SECONDS
            if session.tried_at is None or now - session.tried_at >= wait:
                session.refresh()
                starts += 1
                if starts == _STARTS_PER_TICK:
                    return
