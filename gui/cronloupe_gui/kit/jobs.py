"""All background work. Jobs in one queue run in order; queues never wait for each other."""

import atexit
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cache, partial
from queue import SimpleQueue
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from shiboken6 import isValid

from cronloupe_core.base.errors import Cancelled, CronloupeError
from cronloupe_core.base.progress import Progress

T = TypeVar("T")

# For long computations that nobody is waiting for: each one at work slows the painting down.
one_at_a_time = threading.Lock()


class _Courier(QObject):
    """Carries calls to the UI thread, which is the one that imports this module."""

    arrived = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.calls: deque[Callable[[], object]] = deque()
        self.arrived.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def _deliver(self) -> None:
        self.calls.popleft()()


_courier = _Courier()
_gate = threading.Lock()
_is_quitting = False


@atexit.register
def _close_gate() -> None:
    """A job can outlive the app, and PySide crashes if it shuts down during a worker's `emit`."""
    global _is_quitting
    with _gate:
        _is_quitting = True


def _announce_call() -> None:
    with _gate:
        if not _is_quitting:
            _courier.arrived.emit()


def post(owner: object, call: Callable[[], object]) -> None:
    """From any thread: make the call on the UI thread, unless Qt has deleted `owner` by then."""
    _courier.calls.append(lambda: call() if isValid(owner) else None)
    _announce_call()


def ask_ui(question: Callable[[], T]) -> T:
    """From a job: call `question` on the UI thread and wait for its answer, as for a password."""
    answer: Future[T] = Future()

    def ask() -> None:
        try:
            answer.set_result(question())
        except Exception as error:
            answer.set_exception(error)

    post(_courier, ask)
    return answer.result()


def every(owner: QObject, milliseconds: int, call: Callable[[], object]) -> QTimer:
    timer = QTimer(owner)
    timer.timeout.connect(call)
    timer.start(milliseconds)
    return timer


def one_shot(owner: QObject, call: Callable[[], object]) -> QTimer:
    """A timer that calls once, after it was last started."""
    timer = QTimer(owner)
    timer.setSingleShot(True)
    timer.timeout.connect(call)
    return timer


def expected(error: Exception) -> CronloupeError:
    """Any other error is our bug, and goes on to the crash dialog."""
    if not isinstance(error, CronloupeError):
        raise error
    return error


def _raise(error: Exception) -> None:
    if not isinstance(error, Cancelled):
        raise error


@cache
def _starter() -> SimpleQueue[threading.Thread]:
    """`Thread.start` waits until the thread runs: under load, too long for the UI thread."""
    waiting: SimpleQueue[threading.Thread] = SimpleQueue()

    def start_each() -> None:
        while True:
            waiting.get().start()

    threading.Thread(target=start_each, daemon=True).start()
    return waiting


@dataclass(eq=False)
class _Job:
    """Its functions hold widgets, which only the UI thread may free. So it ends there."""

    owner: object
    work: Callable[[Progress], Any]
    done: Callable[[Any], object]
    failed: Callable[[Exception], object]
    step: Callable[[str], object]

    def __post_init__(self) -> None:
        self.progress = Progress(self._post_step)

    def run(self) -> None:
        try:
            self.progress.check()
            self._report = partial(self.done, self.work(self.progress))
        except Exception as error:
            self._report = partial(self.failed, error)

    def finish(self) -> None:
        owner, report = self.owner, self._report
        vars(self).clear()  # Its progress and an error's traceback point back at this job.
        if isValid(owner):
            report()

    def _post_step(self, text: str) -> None:
        post(self, lambda: vars(self) and isValid(self.owner) and self.step(text))


class JobQueue:
    """A serial queue. Its thread lives only while there is work, and never delays quitting."""

    def __init__(self) -> None:
        self._jobs: deque[_Job] = deque()
        self._guard = threading.Condition()
        self._unreported = 0

    def submit(
        self,
        owner: object,
        work: Callable[[Progress], T],
        done: Callable[[T], object] = lambda _: None,
        failed: Callable[[Exception], object] = _raise,
        step: Callable[[str], object] = lambda _: None,
    ) -> Progress:
        """Queue `work`; cancel it through the result.

        Exactly one of `done` and `failed` is called, on the UI thread, if `owner` still exists.
        """
        job = _Job(owner, work, done, failed, step)
        progress = job.progress
        with self._guard:
            self._jobs.append(job)
            self._unreported += 1
            if len(self._jobs) == 1:
                _starter().put(threading.Thread(target=self._drain, daemon=True))
        return progress

    @property
    def idle(self) -> bool:
        """Whether every job has ended, and the UI thread has been told how."""
        return not self._unreported

    def cancel(self) -> None:
        with self._guard:
            for job in self._jobs:
                job.progress.cancel()

    def wait(self, deadline: float) -> None:
        """Block until the queue is empty, or until that `time.monotonic()`."""
        with self._guard:
            self._guard.wait_for(lambda: not self._jobs, deadline - time.monotonic())

    def _drain(self) -> None:
        is_empty = False
        while not is_empty:
            # No variable here may hold the job, or this thread could be the last to let go of it.
            self._jobs[0].run()
            with self._guard:
                _courier.calls.append(partial(self._report, self._jobs.popleft()))
                is_empty = not self._jobs
                self._guard.notify_all()
            _announce_call()

    def _report(self, job: _Job) -> None:
        with self._guard:
            self._unreported -= 1
        job.finish()


class Latest:
    """A queue for questions of which only the newest matters, such as a search being typed."""

    def __init__(self, owner: QObject) -> None:
        self._owner = owner
        self._jobs = JobQueue()
        self._newest: object = None

    @property
    def pending(self) -> bool:
        return self._newest is not None

    def submit(self, work: Callable[[], T], done: Callable[[T], object]) -> None:
        self._newest = ticket = object()

        def deliver(result: T) -> None:
            if self._newest is ticket:
                self._newest = None
                done(result)

        def failed(error: Exception) -> None:
            if self._newest is ticket:
                self._newest = None
            _raise(error)

        self._jobs.cancel()
        self._jobs.submit(self._owner, lambda _: work(), deliver, failed)
