"""The health checks of a network's sites that are not in view, one at a time for each network."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Iterable, Set
from functools import partial
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from PySide6.QtCore import QObject

from cronloupe_core.base.errors import Cancelled, Unreachable
from cronloupe_core.base.progress import Progress
from cronloupe_core.model.summary import summarize
from cronloupe_gui.kit.jobs import expected
from cronloupe_gui.shell.session import Reading, Session

if TYPE_CHECKING:
    from cronloupe_core.site import Site

# A check may cost the server a page load, so a large network's rounds are further apart.
_ROUND_SECONDS, _SECONDS_PER_SITE = 120, 2


class MemberChecks(QObject):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.rounds: dict[Session, deque[Session]] = {}  # For each network, the sites yet to check.
        self._checked_at = WeakKeyDictionary[Session, float]()

    def start_due(self, roots: Iterable[Session], passed_over: Set[Session]) -> None:
        now = time.monotonic()
        for root in roots:
            if root in self.rounds:
                continue
            wait = max(_ROUND_SECONDS, _SECONDS_PER_SITE * len(root.members))
            due = [
                member
                for member in root.members
                if not (member in passed_over or member.error or member.is_flagged)
                and (not member.report or now - self._checked_at.get(member, -wait) >= wait)
            ]
            self.rounds[root] = deque(sorted(due, key=_is_calm))
            self._check_next(root)

    def stop(self) -> None:
        self.rounds.clear()

    def _check_next(self, root: Session) -> None:
        waiting = self.rounds.get(root)
        while waiting and waiting[0] not in root.members:
            waiting.popleft()
        if not waiting:
            self.rounds.pop(root, None)
            return
        member = waiting.popleft()
        arrived = partial(self._arrived, root, member, member.opener)
        member.run(self, _check, arrived, arrived)

    def _arrived(
        self, root: Session, member: Session, opener: object, answer: Reading | Exception
    ) -> None:
        if isinstance(answer, Unreachable):  # The others share its connection.
            self.rounds.pop(root, None)
        if opener is member.opener and not isinstance(answer, Cancelled):
            self._checked_at[member] = time.monotonic()
            member.take(answer)
            member.announce()
        self._check_next(root)
        if isinstance(answer, Exception):
            expected(answer)


def _is_calm(member: Session) -> bool:
    summary = member.reading.summary if member.reading else None
    return not (summary and (summary.most_overdue or summary.stale_locks))


def _check(site: Site, _: Progress) -> Reading:
    with site:  # Or each of a thousand sites would keep a connection to the object cache.
        snapshot = site.snapshot()
        return Reading(snapshot, summarize(snapshot), site.check(snapshot))
