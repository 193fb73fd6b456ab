"""Running events through wp-cron.php, and working out from the database what became of them.

The reply proves nothing: PHP-FPM answers before the jobs start, and they go on after a timeout.
But wp-cron.php removes each event from the row just before it fires it, and releases the lock
only when the last has returned.
"""

import time
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from enum import Enum, auto

from httpx import URL

from cronloupe_core.access.transport.http import CronRequest, Reply, cron_url
from cronloupe_core.access.transport.http_problems import shown
from cronloupe_core.base.errors import ChangedSince, CronBusy
from cronloupe_core.base.progress import Progress
from cronloupe_core.base.text import count, printable
from cronloupe_core.model.cron.change import Change, Lookup
from cronloupe_core.model.cron.edits import described
from cronloupe_core.model.cron.event import COPY_TIMES, Event
from cronloupe_core.model.cron.lock_value import DEFAULT_TIMEOUT, lock_time
from cronloupe_core.model.cron.make_due import MakeDue, ready
from cronloupe_core.model.cron.replay import Undo
from cronloupe_core.model.history.run import UNCLEAR_END
from cronloupe_core.model.result import ItemResult, ItemState
from cronloupe_core.operations.run.items import gone, run_item
from cronloupe_core.writing.cron_write import LockedRow
from cronloupe_core.writing.open_requests import wait_for_requests
from cronloupe_core.writing.writer import Writer

# How long WordPress may take to load, once the web server has answered.
_START_SECONDS = 5
_NEVER_STARTED = (
    "{url} answered, but no run began in this database. On a copy of a site, enter the copy's "
    "URL in the profile. Otherwise a page cache may answer for wp-cron.php, or an object cache "
    "hide the lock."
)
_VANISHED = (
    "It left the row before wp-cron.php was asked: another runner fired it, or it was overwritten. "
    "It was not queued again, so that it cannot fire twice."
)


class _End(Enum):
    FINISHED = auto()
    DIED = auto()
    NEVER_STARTED = auto()
    STILL_RUNNING = auto()


def run_over_http(writer: Writer, events: Sequence[Event], advance: bool) -> list[ItemResult]:
    # At another site's address nothing fires: the request's key is not that site's lock.
    access = writer.reader.access
    address = access.address.find(writer.progress)
    url, may_log_in = cron_url(address.url), address.is_confirmed or access.has_entered_address()
    with writer.cron_lock(is_for_run=True) as locked:
        if locked.lock.value is None:
            raise CronBusy("A cron run holds the lock, and wp-cron.php will not start beside it.")
        edit = MakeDue(events, advance)
        queued = locked.write_for_run(edit).change
        run = _Run(locked, queued, dict(edit.firing))
        if run.has_work:
            run.observe(url, may_log_in)
        return [run.outcome(event) for event in events]


class _Run:
    def __init__(self, locked: LockedRow, queued: Change, firing: dict[Event, Event]) -> None:
        self._locked = locked
        self._reader = locked.reader
        self._queued = queued
        self._firing = firing
        events = self._reader.row.parsed().events
        due, lookup = ready(events, self._reader.access.database.now()), Lookup(events)
        # Leaving the row is the only sign of firing, so these must not count as started later.
        self._vanished = {event for event in firing.values() if not lookup.at(event)}
        self._waiting = [
            event for event in dict.fromkeys([*due, *firing.values()]) if lookup.at(event)
        ]
        self.has_work = any(event not in self._vanished for event in firing.values())
        # In the order in which they left the row, each with the time at which that was seen.
        self._started: dict[Event, float] = {}
        self._moments: list[float] = []
        self._end = _End.NEVER_STARTED
        self._ended = 0.0
        self._damaged = sum(1 for event in events if event.problem)
        self._handed_over = False
        self._url = ""
        self._reply: Reply | None = None

    def observe(self, url: str, may_log_in: bool) -> None:
        locked, access, self._url = self._locked, self._reader.access, url
        try:
            locked.progress.check()
            locked.lock.keep_fresh()
            if lock := locked.lock.value:
                patience = max(locked.options.wait, _START_SECONDS)
                request = CronRequest(
                    url, lock, access.profile, access.secrets, patience + 5, may_log_in
                )
                self._end = _End.STILL_RUNNING
                self._end = self._watch(request, lock, patience)
        finally:
            self._ended = time.monotonic()
            self._handed_over = self._end is _End.STILL_RUNNING
            if self._handed_over:
                locked.lock.hand_over()
            else:
                self._clean_up()

    def _watch(self, request: CronRequest, lock: bytes, patience: float) -> _End:
        locked, access = self._locked, self._reader.access
        deadline = start_by = time.monotonic() + patience
        suspects: frozenset[int] | None = None
        taken_over = False
        while True:
            reply, had_started = request.reply, bool(self._started)
            if reply and not self._reply:
                self._reply = reply
                start_by = time.monotonic() + _START_SECONDS * reply.may_have_arrived
            # Who is connected, then the lock, then the row: each is at least as new as the last.
            connections = access.process_list.read()
            stored = locked.lock.read()
            self._note_started()
            # Once the lock has expired, another run may take it while ours goes on.
            is_expired = access.database.now() - (lock_time(lock) or 0) >= DEFAULT_TIMEOUT
            taken_over |= is_expired and stored not in (lock, None)
            if stored != lock and not taken_over:
                return _End.FINISHED if self._started else _End.NEVER_STARTED
            if had_started:
                # The run was connected when it began, so it is one of those that still are.
                suspects = connections.others if suspects is None else suspects & connections.others
                if reply and reply.status == 500:
                    return _End.DIED
                if not suspects and connections.covers(lock_time(lock) or 0):
                    return _End.STILL_RUNNING if taken_over else _End.DIED
            elif (
                not self._started
                and reply
                and (reply.status == 500 or time.monotonic() >= start_by)
            ):
                return _End.NEVER_STARTED
            locked.progress.step("Running" if self._started else "Waiting for wp-cron.php to start")
            if time.monotonic() >= deadline or not locked.progress.pause(
                access.process_list.poll_seconds
            ):
                return _End.STILL_RUNNING if self._started else _End.NEVER_STARTED

    def _note_started(self) -> None:
        if self._reader.row.reload():
            lookup = Lookup(self._reader.row.parsed().events)
            seen = time.monotonic()
            left = {event: seen for event in self._waiting if not lookup.at(event)}
            self._waiting = [event for event in self._waiting if event not in left]
            self._started |= left
            self._moments += [seen] if left else []

    def _clean_up(self) -> None:
        """Take back what was queued for events that did not fire."""
        locked = replace(self._locked, progress=Progress())  # A cancel must not stop this too.
        if self._end is _End.NEVER_STARTED and locked.lock.renew():
            # A request that arrives late now finds another lock. One that was just in time goes on.
            wait_for_requests(self._reader.access.process_list, _START_SECONDS, locked.progress)
            self._note_started()
            if self._started:
                self._end = _End.STILL_RUNNING  # With the lock changed, its end cannot be seen.
        unfired = {event.family for event in self._waiting}
        steps = [s for s in self._queued.steps if any(e and e.family in unfired for e in s)]
        if steps:
            summary = f"Run {described(list(self._firing))}, which did not start"
            locked.row.reload()
            with suppress(ChangedSince):
                locked.write_for_run(Undo(replace(self._queued, steps=steps, summary=summary)))

    def outcome(self, listed: Event) -> ItemResult:
        event = self._firing.get(listed)
        if event is None:
            return gone(listed)
        if event in self._vanished:
            was_copy = event.time in COPY_TIMES
            return run_item(listed, ItemState.NOT_RUN, _VANISHED) if was_copy else gone(listed)
        if event not in self._started:
            if self._handed_over:
                return run_item(
                    listed, ItemState.QUEUED, "It waits behind a job that is still running."
                )
            return run_item(listed, ItemState.NOT_RUN, self._why_not_run())
        began = self._started[event]
        later = bisect_right(self._moments, began)
        seconds = (self._moments[later] if later < len(self._moments) else self._ended) - began
        if self._end is _End.FINISHED or event != next(reversed(self._started)):
            return run_item(listed, ItemState.RAN, seconds=seconds)
        if self._end is _End.DIED:
            return run_item(listed, ItemState.FAILED, f"It started, and {self._death()}", seconds)
        return run_item(
            listed, ItemState.RUNNING, "It started, and was not seen to finish.", seconds
        )

    def _death(self) -> str:
        if self._reply and self._reply.status == 500:
            return "PHP ended before the run did (HTTP 500). The site's PHP log says why."
        return f"{UNCLEAR_END} The site's PHP log says which."

    def _why_not_run(self) -> str:
        if self._end is _End.DIED:
            last = printable(next(reversed(self._started)).hook)
            return f"The run got as far as {last}, and {self._death()}"
        damaged = count(self._damaged, "damaged event")
        hint = f" The row has {damaged}, which can stop every run." if self._damaged else ""
        if self._end is _End.FINISHED:
            return f"The run ended without firing it.{hint}"
        if self._reply is None:
            return f"wp-cron.php did not answer in time, and no run began.{hint}"
        return (self._reply.problem or _NEVER_STARTED.format(url=shown(URL(self._url)))) + hint
