"""Asks a site one kind of question again and again, without keeping a large table busy."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtCore import QObject

from cronloupe_core.base.errors import CronloupeError
from cronloupe_core.base.progress import Progress
from cronloupe_core.model.queue.action import QueueQueries
from cronloupe_gui.kit.jobs import expected
from cronloupe_gui.shell.session import Session

if TYPE_CHECKING:
    from cronloupe_core.site import Site

T = TypeVar("T")
# A question is repeated only after this many times as long as it took to answer.
_REST = 50
_MAX_REST = 60


class Fetcher:
    """Only the newest question is answered."""

    def __init__(self, owner: QObject) -> None:
        self._owner = owner
        self._asking: Progress | None = None
        self._rested_at = 0.0

    @property
    def pending(self) -> bool:
        return self._asking is not None

    @property
    def is_rested(self) -> bool:
        return not self.pending and time.monotonic() >= self._rested_at

    def cancel(self) -> None:
        if self._asking:
            self._asking.cancel()
        self._asking = None

    def ask(
        self,
        session: Session,
        question: Callable[[QueueQueries], T],
        done: Callable[[T], object],
        failed: Callable[[CronloupeError], object],
    ) -> None:
        def work(site: Site, _: Progress) -> tuple[T, float]:

            started = time.monotonic()
            return question(site.queue()), time.monotonic() - started

        def answered(result: tuple[T, float]) -> None:
            if self._asking is asking:
                self._asking = None
                self._rested_at = time.monotonic() + min(_REST * result[1], _MAX_REST)
                done(result[0])

        def refused(error: Exception) -> None:
            if self._asking is asking:
                self._asking = None
                failed(expected(error))

        self.cancel()
        self._asking = asking = session.run(self._owner, work, answered, refused)
