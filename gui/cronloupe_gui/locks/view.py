"""The locks of the selected sites."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from weakref import WeakKeyDictionary

from cronloupe_core.base.text import count, printable
from cronloupe_core.model.locks.heartbeat import Heartbeats
from cronloupe_core.model.locks.lock import Lock, LockState
from cronloupe_core.operations.locks.release import ReleaseLocks
from cronloupe_core.store.lock_patterns import load_catalogue
from cronloupe_gui.kit.dialogs import Question
from cronloupe_gui.kit.inspector import Part
from cronloupe_gui.kit.jobs import Latest
from cronloupe_gui.kit.messages import Empty, Note
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.locks.holds import HoldDialog, HoldKeeper
from cronloupe_gui.locks.patterns import PatternsDialog
from cronloupe_gui.locks.table import SPEC, LockRow, lock_parts
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import sites_named
from cronloupe_gui.shell.table_view import TableView, ViewAction, by_site
from cronloupe_gui.shell.view import ViewContext
from cronloupe_gui.shell.write import SiteResults, Write


class LocksView(TableView[LockRow]):
    title = "Locks"

    def __init__(self, context: ViewContext) -> None:
        super().__init__(context, SPEC)
        self.holds = HoldKeeper(self, context)
        self._heartbeats = WeakKeyDictionary[Session, Heartbeats]()
        self._noting = Latest(self)
        actions: list[ViewAction[LockRow]] = [
            ViewAction("Release Lock…", self.release, "unlock", ["Del", "Backspace"]),
            ViewAction(
                "Release All Stale…",
                lambda _: self.release(self._stale()),
                "bolt",
                enabled=lambda _: bool(self._stale()),
            ),
            ViewAction(
                "Hold Cron or a Job for a While…",
                self._hold,
                "pause",
                enabled=lambda rows: len(rows) == 1 or len(self.sessions) == 1,
                button="Hold",
            ),
            ViewAction("Patterns…", self._patterns, "edit", enabled=lambda _: True, writes=False),
        ]
        for action in actions:
            self.add_action(action)

    def reveal(self, wanted: Callable[[Session, Lock], object]) -> None:
        self.table.reveal(lambda row: wanted(row.session, row.lock))

    def show_rows(self) -> None:
        rows = []
        blind: dict[str, list[Session]] = defaultdict(list)
        for session in self.sessions:
            if snapshot := session.snapshot:
                beats = self._heartbeats.setdefault(session, Heartbeats())
                beats.observe(snapshot.locks, snapshot.taken)
                rows += [LockRow(session, lock, beats.last_beat(lock)) for lock in snapshot.locks]
                if snapshot.cache.unseen_locks:
                    blind[snapshot.cache.unseen_locks].append(session)
        gaps = [f"{sites_named(sessions)}: {text}" for text, sessions in blind.items()][:3]
        if silent := [session for session in self.sessions if not session.snapshot]:
            gaps.append(f"No answer yet from {sites_named(silent)}.")
        empty = Empty(
            "No locks", "Nothing holds a lock now. One that is taken shows here.", "unlock"
        )
        if gaps:
            empty = Empty("Cannot see every lock", "\n\n".join(gaps), "unknown", Tone.WARNING)
        self.table.set_rows(rows, empty)
        self._noting.submit(partial(_notes, gaps if rows else []), self.table.notices.show_notes)

    def describe(self, row: LockRow) -> Sequence[Part]:
        return lock_parts(row)

    def release(self, rows: list[LockRow]) -> None:
        known = [row for row in rows if row.lock.state is not LockState.UNKNOWN]
        chosen = rows if len(rows) == 1 else known
        rule = "A lock in an unknown state is released only by itself."
        if not chosen:
            Question(self, "Select one lock at a time", rule, tone=Tone.INFO).open()
            return
        force = any(row.lock.state is not LockState.STALE for row in chosen)
        left_out = f" {len(rows) - len(chosen):,} left out: {rule}" if chosen != rows else ""
        by_session = by_site((row.session, row.lock) for row in chosen)
        one = printable(chosen[0].lock.name)

        def done(results: SiteResults) -> None:
            for session, result in results:
                for item in result.items:
                    if not item.error:
                        self.holds.drop(session, item.name)

        self.context.writes.start(
            Write(
                "Force Release" if force else "Release",
                f"“{one}”" if len(chosen) == 1 else count(len(chosen), "lock"),
                {session: ReleaseLocks(locks, force) for session, locks in by_session.items()},
                dangerous=True,
                explanation=f"A lock that has changed since it was shown is left alone.{left_out}",
                done=done,
            )
        )

    def _stale(self) -> list[LockRow]:
        return [row for row in self.table.all_rows if row.lock.state is LockState.STALE]

    def _hold(self, rows: list[LockRow]) -> None:
        session = rows[0].session if rows else self.sessions[0]
        chosen = rows[0].lock if len(rows) == 1 and rows[0].lock.can_hold else None
        HoldDialog(self, self.context.writes, self.holds, session, chosen).open()

    def _patterns(self, rows: list[LockRow]) -> None:
        unknown = (row.lock.name for row in rows if row.lock.state is LockState.UNKNOWN)
        dialog = PatternsDialog(self, next(unknown, ""))
        dialog.accepted.connect(self._refresh)
        dialog.open()

    def _refresh(self) -> None:
        for session in self.sessions:
            session.refresh(again=True)


def _notes(gaps: list[str]) -> list[Note]:
    """Runs on a worker thread, since it reads the user's patterns from their file."""
    return [Note(text, Tone.WARNING) for text in (*gaps, load_catalogue().problem) if text]
