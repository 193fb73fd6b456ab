"""How long work tells a front what it is doing, and learns that it should stop."""

import threading
from collections.abc import Callable

from cronloupe_core.base.errors import Cancelled


class Progress:
    def __init__(self, on_step: Callable[[str], None] | None = None) -> None:
        self._on_step = on_step
        self._step = ""
        self._cancelled = threading.Event()

    def step(self, text: str) -> None:
        if self._on_step and text != self._step:
            self._step = text
            self._on_step(text)

    def cancel(self) -> None:
        """Safe to call from any thread."""
        self._cancelled.set()

    @property
    def cancelled(self) -> bool:
        return self._cancelled.is_set()

    def pause(self, seconds: float) -> bool:
        """Sleep, and return False as soon as the work is cancelled."""
        return not self._cancelled.wait(seconds)

    def check(self) -> None:
        if self.cancelled:
            raise Cancelled("Cancelled. Nothing was changed.")
