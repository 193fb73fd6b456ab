"""All sites, which of them are selected, and when each is read again."""

import time
from collections.abc import Callable, Iterable, Sequence
from itertools import count, islice

from PySide6.QtCore import QObject, Signal

from cronloupe_core.base.errors import Unreachable
from cronloupe_core.base.profile import Profile, Secrets
from cronloupe_core.fleet.backoff import gentle, is_refusal, next_delay
from cronloupe_core.fleet.fleet import Fleet
from cronloupe_core.store.profiles import ProfileStore
from cronloupe_core.store.secrets import SiteSecrets
from cronloupe_gui.kit.jobs import JobQueue, every
from cronloupe_gui.kit.settings import recall_number, remember
from cronloupe_gui.shell.member_checks import MemberChecks
from cronloupe_gui.shell.networks import Networks
from cronloupe_gui.shell.session import Session

_SELECTED_SECONDS = 5
_BACKGROUND_SECONDS = 120
# More sites of a network than this are read in one batch, and checked in turn.
_MOST_READ_SINGLY = 20
_TICK_MS, _BUSY_TICK_MS = 1000, 10
# Threads that work at once take turns with the one that paints, so only a few start together. A
# read that has taken this long is waiting for its site, and no longer counts.
_FIRST_READS_AT_ONCE, _CHECKS_AT_ONCE, _WORKING_SECONDS = 32, 8, 0.35
_STARTS_PER_TICK = 4
_PAINT_SECONDS = 0.04
_QUIT_SECONDS = 3


class Workspace(QObject):
    listed = Signal()  # Sites were added, removed or edited.
    removed = Signal()  # Whoever holds a session that is closed should now let go of it.
    selection_changed = Signal()
    opened = Signal()  # The selected sites are to be shown, even if they were selected before.
    updated = Signal(Session)
    load_failed = Signal(Exception)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.sessions: list[Session] = []  # Each network is followed by its other sites.
        self.selected: list[Session] = []
        self.loaded = False
        self.selected_seconds = recall_number("refresh/selected", _SELECTED_SECONDS)
        self.background_seconds = recall_number("refresh/background", _BACKGROUND_SECONDS)
        self._is_closed = False
        self.store_jobs = JobQueue()  # For the saved sites and the keyring.
        self.secrets_for: Callable[[Profile], Secrets] = lambda profile: SiteSecrets(
            profile, saved=not profile.demo
        )
        self.fleet = Fleet()
        self.networks = Networks(self)
        self.member_checks = MemberChecks(self)
        self._roots: list[Session] = []
        self._asked: dict[Session, None] = {}  # To be read as soon as can be, in this order.
        self._reads_in_progress: dict[Session, float] = {}  # With the time that each began.
        self._timer = every(self, _TICK_MS, self._refresh_due)
        self.networks.listed.connect(self._list)

    @property
    def saved(self) -> list[Session]:
        return [session for session in self._roots if not session.profile.demo]

    @property
    def is_starting(self) -> bool:
        """Whether refreshes that were asked for are yet to begin."""
        return bool(self._asked)

    def choose_pace(self, selected_seconds: int, background_seconds: int) -> None:
        self.selected_seconds, self.background_seconds = selected_seconds, background_seconds
        remember("refresh/selected", selected_seconds)
        remember("refresh/background", background_seconds)

    def load_saved(self, then: Callable[[], object] = lambda: None) -> None:
        """Read the saved sites again. Call it after changing them through a ProfileStore."""

        def show(saved: list[Profile]) -> None:
            self.set_profiles([*saved, *(s.profile for s in self._roots if s.profile.demo)])
            then()

        self.store_jobs.submit(self, lambda _: ProfileStore().load(), show, self._load_failed)

    def load_demo(self, then: Callable[[], object] = lambda: None) -> None:
        def build(_: object) -> list[Profile]:
            from cronloupe_core.fleet.demo import demo_profiles

            return demo_profiles()

        def show(demo: list[Profile]) -> None:
            self.set_profiles([*(session.profile for session in self.saved), *demo])
            self.select([session for session in self._roots if session.profile.demo][:1])
            then()

        self.store_jobs.submit(self, build, show, self._load_failed)

    def set_profiles(self, profiles: Sequence[Profile]) -> None:
        """A site whose profile is unchanged keeps its connection and its snapshot."""
        if self._is_closed:  # A load that was under way must open no connection now.
            return
        old = {session.profile.id: session for session in self._roots}
        roots = []
        for profile in profiles:
            session = old.pop(profile.id, None)
            if session is None:
                session = Session(self._changed, self.fleet, profile, self.secrets_for(profile))
            elif session.profile != profile:
                self.networks.drop(session)
                session.reconnect(profile, self.secrets_for(profile))
            roots.append(session)
        for session in old.values():
            self.networks.drop(session)
            session.close()
        self._roots, self.loaded = roots, True
        self._list()

    def reconnect(self, session: Session) -> None:
        """Connects again, with the passwords as they are now."""
        session.reconnect(session.profile, self.secrets_for(session.profile))
        self.networks.tried_at.pop(session, None)

    def find(self, name_or_id: str) -> Session | None:
        wanted = name_or_id.casefold()
        return next(
            (s for s in self.sessions if wanted in (s.profile.id, s.profile.name.casefold())), None
        )

    def free_name(self, name: str) -> str:
        taken = {session.profile.name.casefold() for session in self.saved}
        numbered = (f"{name} {number}" if number > 1 else name for number in count(1))
        return next(each for each in numbered if each.casefold() not in taken)

    def select(self, sessions: Sequence[Session]) -> None:
        self.mark(sessions)
        self.opened.emit()

    def mark(self, sessions: Sequence[Session]) -> None:
        """Selects sites without leaving the list of all sites."""
        if list(sessions) != self.selected:
            before, self.selected = set(self.selected), list(sessions)
            self.refresh(s for s in sessions if s not in before and _may_retry(s))
            self.selection_changed.emit()

    def refresh(self, sessions: Iterable[Session]) -> None:
        singly = self._read_singly()
        in_front = self.selected if len(self.selected) <= _CHECKS_AT_ONCE else []
        for session in sessions:
            if session.network and session not in singly:
                self.networks.refresh(session.network, singly)
            elif session in in_front:
                self._asked.pop(session, None)
                session.refresh()
            else:
                self._asked[session] = None
        self._set_pace()

    def close(self) -> None:
        """Give cancelled writes a moment to release their lock, but never wait for a dead site."""
        self._timer.stop()
        self._is_closed = True
        self._asked.clear()
        self.member_checks.stop()
        deadline = time.monotonic() + _QUIT_SECONDS
        # A network's sites first: they need its connection to finish.
        for sessions in ([s for s in self.sessions if s.network], self._roots):
            for session in sessions:
                session.close()
            for session in sessions:
                if session.snapshot:
                    session.jobs.wait(deadline)
        self.store_jobs.wait(deadline)
        self.fleet.budget.close()

    def _list(self) -> None:
        known = set(self.sessions)
        self.sessions = [each for root in self._roots for each in (root, *root.members)]
        listed = set(self.sessions)
        self._asked = {session: None for session in self._asked if session in listed}
        self.mark([session for session in self.selected if session in listed])
        self.listed.emit()
        if known - listed:
            self.removed.emit()
        self.refresh(root for root in self._roots if root not in known)

    def _changed(self, session: Session) -> None:
        if _has_members(session) and session not in self.networks.tried_at:
            self.networks.refresh(session, self._read_singly())
        is_unchecked = session.snapshot and not (session.report or session.error)
        is_in_batch = session.network and not self._is_read_singly(session)
        if is_unchecked and not is_in_batch and self._timer.isActive():
            if self.selected == [session]:  # The check would slow the first paint down.
                session.jobs.submit(self, lambda progress: progress.pause(_PAINT_SECONDS))
            self.refresh([session])
        self.updated.emit(session)

    def _load_failed(self, error: Exception) -> None:
        self.loaded = True
        self.listed.emit()
        self.load_failed.emit(error)

    def _is_read_singly(self, member: Session) -> bool:
        return len(self.selected) <= _MOST_READ_SINGLY and member in self.selected

    def _read_singly(self) -> set[Session]:
        """The sites of networks that are in view, or have a fresh change to watch."""
        singly = {s for s in self.selected if s.network and self._is_read_singly(s)}
        return singly | {s for root in self._roots for s in root.members if _has_fresh_changes(s)}

    def _refresh_due(self) -> None:
        if not self._asked:
            now, selected, singly = time.monotonic(), set(self.selected), self._read_singly()
            pace = min(max(self.selected_seconds, len(selected)), self.background_seconds)
            for session in (*self._roots, *singly):
                is_watched = session in selected or _has_fresh_changes(session)
                usual = gentle(pace if is_watched else self.background_seconds, session.profile)
                wait = next_delay(usual, session.error, session.failures)
                is_due = session.tried_at is None or now - session.tried_at >= wait
                if is_due and not session.refreshing and _may_retry(session):
                    self._asked[session] = None
            for root, tried_at in list(self.networks.tried_at.items()):
                is_back = not root.error and root.read_at > tried_at and _has_lost_members(root)
                is_due = is_back or now - tried_at >= self.background_seconds
                if is_due and root in self._roots and _may_retry(root):
                    self.networks.refresh(root, singly)
            self.member_checks.start_due(filter(_has_members, self._roots), singly)
        self._start_asked()

    def _start_asked(self) -> None:
        now = time.monotonic()
        self._reads_in_progress = {
            session: began
            for session, began in self._reads_in_progress.items()
            if session.refreshing and now - began < _WORKING_SECONDS
        }
        for session in list(islice(self._asked, _STARTS_PER_TICK)):
            most = _CHECKS_AT_ONCE if session.snapshot else _FIRST_READS_AT_ONCE
            if len(self._reads_in_progress) >= most:
                break
            del self._asked[session]
            self._reads_in_progress[session] = now
            session.refresh()
        self._set_pace()

    def _set_pace(self) -> None:
        if self._timer.interval() != (interval := _BUSY_TICK_MS if self._asked else _TICK_MS):
            self._timer.setInterval(interval)


def _may_retry(session: Session) -> bool:
    """After a refused login only the user tries again, since that may bring up a prompt."""
    return not is_refusal(session.error)


def _has_fresh_changes(session: Session) -> bool:
    return bool(session.snapshot and session.snapshot.has_fresh_changes)


def _has_lost_members(root: Session) -> bool:
    return any(isinstance(member.error, Unreachable) for member in root.members)


def _has_members(session: Session) -> bool:
    return bool(session.reading and session.reading.is_network and not session.error)
