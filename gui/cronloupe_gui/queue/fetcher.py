"""Asks sites one kind of question again and again, without keeping a large table busy."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtCore import QObject

from cronloupe_core.base.errors import CronloupeError
from cronloupe_core.base.progress import Progress
from cronloupe_gui.kit.jobs import expected
from cronloupe_gui.shell.session import Session

if TYPE_CHECKING:
    from cronloupe_core.site import Site

T = TypeVar("T")
Errors = dict[Session, CronloupeError]
# A question is repeated only after this many times as long as it took to answer.
_REST = 50
_MAX_REST = 60


class Fetcher:
    """Only the newest question is answered."""

    def __init__(self, owner: QObject) -> None:
        self._owner = owner
        self._asking: list[Progress] | None = None
        self._rested_at = 0.0

    @property
    def pending(self) -> bool:
        return self._asking is not None

    @property
    def is_rested(self) -> bool:
        return not self.pending and time.monotonic() >= self._rested_at

    def cancel(self) -> None:
        for each in self._asking or ():
            each.cancel()
        self._asking = None

    def ask(
        self,
        sessions: Sequence[Session],
        question: Callable[[Session, Site], T],
        done: Callable[[dict[Session, T], Errors], object],
    ) -> None:
        """`done` is called once, when every site has answered or failed."""
        answers: dict[Session, T] = {}
        errors: Errors = {}
        seconds = [0.0]

        def work(session: Session, site: Site, _: Progress) -> T:
            started = time.monotonic()
            try:
                return question(session, site)
            finally:
                seconds.append(time.monotonic() - started)

        def answered(session: Session, answer: T | Exception) -> None:
            if self._asking is not asking:
                return
            if isinstance(answer, Exception):
                errors[session] = expected(answer)
            else:
                answers[session] = answer
            if len(answers) + len(errors) == len(sessions):
                self._asking = None
                self._rested_at = time.monotonic() + min(_REST * max(seconds), _MAX_REST)
                done({each: answers[each] for each in sessions if each in answers}, errors)

        self.cancel()
        asking = [
            each.run(self._owner, partial(work, each), settle, settle)
            for each in sessions
            for settle in [partial(answered, each)]
        ]
        self._asking = asking or None
