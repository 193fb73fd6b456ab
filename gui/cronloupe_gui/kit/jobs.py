"""All background work. Jobs in one queue run in order; queues never wait for each other."""

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from functools import cache, partial
from queue import SimpleQueue
from typing import TypeVar

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from shiboken6 import isValid

from cronloupe_core.base.errors import Cancelled, CronloupeError
from cronloupe_core.base.progress import Progress

T = TypeVar("T")

# For long computations that nobody is waiting for: each one at work slows the painting down.
one_at_a_time = threading.Lock()


class _Courier(QObject):
    """Carries calls to the UI thread, which is the one that imports this module."""

    posted = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def _deliver(self, call: Callable[[], object]) -> None:
        call()


_courier = _Courier()


def post(owner: QObject, call: Callable[[], object]) -> None:
    """From any thread: make the call on the UI thread, unless `owner` is gone by then."""
    if isValid(_courier):  # A job on a dead site can outlive the app.
        _courier.posted.emit(lambda: call() if isValid(owner) else None)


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


class JobQueue:
    """A serial queue. Its thread lives only while there is work, and never delays quitting."""

    def __init__(self) -> None:
        self._jobs: deque[tuple[Progress, Callable[[], None]]] = deque()
        self._guard = threading.Condition()

    def submit(
        self,
        owner: QObject,
        work: Callable[[Progress], T],
        done: Callable[[T], object] = lambda _: None,
        failed: Callable[[Exception], object] = _raise,
        step: Callable[[str], object] = lambda _: None,
    ) -> Progress:
        """Queue `work`; cancel it through the result.

        Exactly one of `done` and `failed` is called, on the UI thread, if `owner` still exists.
        """
        progress = Progress(lambda text: post(owner, lambda: step(text)))

        def job() -> None:
            try:
                progress.check()
                result = work(progress)
            except Exception as error:
                # Not kept in a variable: with its traceback, that is a cycle around the job's data.
                post(owner, partial(failed, error))
            else:
                post(owner, lambda: done(result))

        with self._guard:
            self._jobs.append((progress, job))
            if len(self._jobs) == 1:
                _starter().put(threading.Thread(target=self._drain, daemon=True))
        return progress

    @property
    def idle(self) -> bool:
        return not self._jobs

    def cancel(self) -> None:
        with self._guard:
            for progress, _ in self._jobs:
                progress.cancel()

    def wait(self, deadline: float) -> None:
        """Block until the queue is empty, or until that `time.monotonic()`."""
        with self._guard:
            self._guard.wait_for(lambda: self.idle, deadline - time.monotonic())

    def _drain(self) -> None:
        while True:
            self._jobs[0][1]()
            with self._guard:
                self._jobs.popleft()
                if self.idle:
                    self._guard.notify_all()
                    return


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
