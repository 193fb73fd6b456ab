"""Waiting for the PHP processes that may still hold an old copy of the cron row."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from cronloupe_core.access.process_list import Connections, ProcessList
from cronloupe_core.base.progress import Progress
from cronloupe_core.base.text import count

# Where they cannot be told or seen, about as long as a page request takes.
_WATCH_SECONDS = 0.5
# After a shorter wait, a connection that is still open may be an ordinary request.
_LINGER_SECONDS = 5


@dataclass(frozen=True)
class OpenRequests:
    """What is left after the wait."""

    # Connections that were open at the start and still are. None: the list cannot tell.
    remaining: frozenset[int] | None
    # They are hidden from this user, but the watch ran its course and nothing gave cause for doubt.
    saw_no_risk: bool = False

    @property
    def doubt(self) -> str:
        if self.remaining is None:
            return (
                "WordPress's connections cannot be seen from here, so one may still overwrite it."
            )
        if self.remaining:
            others = count(len(self.remaining), "other connection")
            return f"{others} to the database stayed open, and may still overwrite it."
        return ""


def wait_for_requests(
    process_list: ProcessList,
    seconds: float,
    progress: Progress,
    while_waiting: Callable[[], None] = lambda: None,
    first: Connections | None = None,
) -> OpenRequests:
    """`first` is the list as it was just read."""
    started = time.monotonic()
    connections = first or process_list.read()
    remaining = connections.others if connections.is_complete else None
    visible = connections.others
    while remaining != frozenset():
        waited = time.monotonic() - started
        if waited >= seconds:
            if waited >= _LINGER_SECONDS:
                process_list.remember_lingering(visible | connections.lingering)
            break
        if waited >= _WATCH_SECONDS and visible <= connections.lingering:
            break
        progress.step("Saved. Waiting for running requests to end, to confirm it")
        if not progress.pause(process_list.poll_seconds):
            break
        while_waiting()
        connections = process_list.read()
        visible &= connections.others
        if connections.blind_spot:
            remaining = None
        elif remaining is not None or connections.is_complete:
            remaining = visible
    has_watched = time.monotonic() - started >= _WATCH_SECONDS
    saw_no_risk = remaining is None and has_watched and connections.have_ended(visible)
    return OpenRequests(remaining, saw_no_risk=saw_no_risk)
