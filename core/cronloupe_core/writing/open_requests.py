"""Waiting for the PHP processes that may still hold an old copy of the cron row."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from cronloupe_core.access.tables.process_list import Connections, ProcessList
from cronloupe_core.base.progress import Progress
from cronloupe_core.base.text import count

# Where they cannot be told or seen, about as long as a page request takes.
_WATCH_SECONDS = 0.5
# After a shorter wait, a connection that is still open may be an ordinary request.
_LINGER_SECONDS = 5
_UNSEEN = "WordPress's connections cannot be seen from here."


@dataclass(frozen=True)
class OpenRequests:
    """What is left after the wait."""

    still_open: int = 0  # Connections that were open at the start, and may hold the old row.
    unseen: str = ""  # Why there may be others that the list does not show.

    @property
    def risk(self) -> str:
        if not self.still_open:
            return ""
        others = count(self.still_open, "other connection")
        return f"{others} to the database stayed open, and may still overwrite it."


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
    visible, is_complete = connections.others, connections.is_complete
    while visible or not is_complete:
        waited = time.monotonic() - started
        if waited >= seconds:
            if waited >= _LINGER_SECONDS:
                process_list.remember_lingering(visible | connections.lingering)
            break
        if waited >= _WATCH_SECONDS and visible <= connections.lingering:
            break
        progress.step("Saved. Waiting for running requests to end")
        if not progress.pause(process_list.poll_seconds):
            break
        while_waiting()
        connections = process_list.read()
        visible &= connections.others
        is_complete &= connections.is_complete
        has_ended = is_complete and not visible
        if has_ended and process_list.has_restarted_within(time.monotonic() - started):
            return OpenRequests(unseen="The database was restarted, which ends no request.")
    return OpenRequests(len(visible), "" if is_complete else _UNSEEN + process_list.advice)
