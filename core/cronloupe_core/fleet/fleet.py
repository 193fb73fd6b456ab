"""One job on many sites at once."""

import queue
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

from cronloupe_core.base.errors import CronloupeError, ServerFull
from cronloupe_core.base.progress import Progress
from cronloupe_core.fleet.connections import JOBS_PER_CONNECTION, turn

if TYPE_CHECKING:
    from cronloupe_core.model.snapshot import Snapshot
    from cronloupe_core.site import Site

T = TypeVar("T")
_READ_ATTEMPTS = 4


@dataclass(frozen=True)
class Answer(Generic[T]):
    site: "Site"
    value: T | None = None
    error: CronloupeError | None = None


def on_each(
    sites: Sequence["Site"], job: Callable[["Site"], T], progress: Progress | None = None
) -> Iterator[Answer[T]]:
    """Do the job on all the sites at once, and give each one's answer as it arrives.

    After a cancel, the sites that had not begun answer with `Cancelled`.
    """

    def in_turn(site: "Site") -> T:
        with turn(site, progress):
            return job(site)

    return _at_once(sites, in_turn, progress or Progress())


def read_each(
    sites: Sequence["Site"], progress: Progress | None = None
) -> Iterator[Answer["Snapshot"]]:
    """What each site's database says, as it arrives."""
    return _at_once(sites, lambda site: read(site, True, progress), progress or Progress())


def read_with(site: "Site", job: Callable[["Site"], T], progress: Progress | None = None) -> T:
    """Do a job that changes nothing, in turn. A full server is asked again, with fewer at once."""
    for _ in range(_READ_ATTEMPTS - 1):
        with suppress(ServerFull), turn(site, progress):
            return job(site)
    with turn(site, progress):
        return job(site)


def read(site: "Site", database_only: bool = False, progress: Progress | None = None) -> "Snapshot":
    return read_with(site, lambda site: site.snapshot(database_only), progress)


def _at_once(
    sites: Sequence["Site"], job: Callable[["Site"], T], progress: Progress
) -> Iterator[Answer[T]]:
    answers: queue.SimpleQueue[Answer[T] | Exception] = queue.SimpleQueue()

    def work_off(waiting: deque["Site"]) -> None:
        while True:
            try:
                site = waiting.popleft()
            except IndexError:
                return
            try:
                progress.check()
                answers.put(Answer(site, job(site)))
            except CronloupeError as error:
                answers.put(Answer(site, error=error))
            except Exception as fault:
                answers.put(fault)

    by_connection: dict[object, deque[Site]] = defaultdict(deque)
    for site in sites:
        by_connection[site.database].append(site)
    for waiting in by_connection.values():
        for _ in range(min(len(waiting), JOBS_PER_CONNECTION)):
            # Not an executor: its threads would keep the program from quitting on a dead site.
            threading.Thread(target=work_off, args=(waiting,), daemon=True).start()
    try:
        for _ in sites:
            if isinstance(answer := answers.get(), Exception):
                raise answer
            yield answer
    finally:
        for waiting in by_connection.values():
            waiting.clear()
