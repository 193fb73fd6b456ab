import threading
import time
import weakref

import pytest
import shiboken6
from PySide6.QtCore import QObject

from cronloupe_core.base.errors import Cancelled
from cronloupe_gui.kit import jobs
from cronloupe_gui.kit.jobs import JobQueue, Latest, ask_ui


def test_a_lane_keeps_order_and_a_stuck_one_holds_up_no_other(qtbot):
    owner, gate, done = QObject(), threading.Event(), []
    stuck = JobQueue()
    stuck.submit(owner, lambda _: gate.wait() and "first", done.append)
    stuck.submit(owner, lambda _: "second", done.append)
    for number in range(200):
        JobQueue().submit(owner, lambda _, number=number: number, done.append)
    qtbot.waitUntil(lambda: len(done) == 200, timeout=60_000)
    gate.set()
    qtbot.waitUntil(lambda: done[200:] == ["first", "second"], timeout=60_000)


def test_cancel_reaches_running_and_queued_jobs(qtbot):
    owner, jobs, steps, errors, ran = QObject(), JobQueue(), [], [], []

    def wait(progress):
        progress.step("Waiting")
        progress.pause(60)
        progress.check()

    jobs.submit(owner, wait, failed=errors.append, step=steps.append)
    jobs.submit(owner, ran.append, failed=errors.append)
    qtbot.waitUntil(lambda: steps == ["Waiting"], timeout=60_000)
    jobs.cancel()
    qtbot.waitUntil(lambda: len(errors) == 2, timeout=60_000)
    assert [type(error) for error in errors] == [Cancelled, Cancelled]
    assert ran == []


def test_an_owner_that_is_gone_hears_nothing(qtbot):
    gone, alive, jobs, done = QObject(), QObject(), JobQueue(), []
    jobs.submit(gone, lambda _: "gone", done.append)
    jobs.submit(alive, lambda _: ask_ui(threading.current_thread), done.append)
    shiboken6.delete(gone)
    qtbot.waitUntil(lambda: bool(done), timeout=60_000)
    assert done == [threading.main_thread()]


def test_only_the_newest_question_is_answered(qtbot):
    latest, done = Latest(QObject()), []
    for number in range(50):
        latest.submit(lambda number=number: number, done.append)
    qtbot.waitUntil(lambda: not latest.pending, timeout=60_000)
    assert done == [49]


def test_a_fault_is_raised_and_leaves_nothing_pending(qtbot):
    latest = Latest(QObject())
    with qtbot.captureExceptions() as raised:
        latest.submit(lambda: 1 / 0, print)
        qtbot.waitUntil(lambda: not latest.pending, timeout=60_000)
    assert [kind for kind, *_ in raised] == [ZeroDivisionError]


def test_a_failed_job_lets_go_of_its_data_without_the_collector(qtbot):
    class Rows:
        def fail(self, _):
            raise Cancelled

    rows, owner, failures = Rows(), QObject(), []
    alive = weakref.ref(rows)
    JobQueue().submit(owner, rows.fail, failed=lambda error: failures.append(type(error)))
    del rows
    qtbot.waitUntil(lambda: failures == [Cancelled] and alive() is None, timeout=30_000)


@pytest.mark.parametrize("ending", ["result", "error", "owner gone"])
def test_only_the_ui_thread_frees_what_a_job_held(qtbot, monkeypatch, ending):
    freed_by, all_freed, announce = [], threading.Event(), jobs._announce_call

    class Form:
        def __call__(self, argument):
            if ending == "error" and not isinstance(argument, Exception):
                raise Cancelled(Form())
            return Form() if threading.current_thread() is not threading.main_thread() else None

        def __del__(self):
            freed_by.append(threading.current_thread())
            if len(freed_by) == 5:
                all_freed.set()

    def announce_and_lag():
        announce()
        all_freed.wait(60)

    monkeypatch.setattr(jobs, "_announce_call", announce_and_lag)
    owner = QObject()
    JobQueue().submit(owner, Form(), Form(), Form(), Form())
    if ending == "owner gone":
        shiboken6.delete(owner)
    qtbot.waitUntil(all_freed.is_set, timeout=30_000)
    assert freed_by == [threading.main_thread()] * 5


def test_a_queue_is_idle_only_once_its_job_is_reported(qtbot):
    owner, queue, done = QObject(), JobQueue(), []
    queue.submit(owner, lambda _: "result", done.append)
    queue.wait(time.monotonic() + 60)
    assert (queue.idle, done) == (False, [])
    qtbot.waitUntil(lambda: queue.idle, timeout=60_000)
    assert done == ["result"]
