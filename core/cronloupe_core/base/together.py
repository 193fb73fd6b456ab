"""Runs independent pieces of work so that their reads share requests.

Each piece is an ordinary function. The pieces take turns on the calling thread: one runs until it
asks the site something, and when all are waiting, their questions are sent at once.
"""

from collections.abc import Callable, Sequence
from contextvars import copy_context
from typing import Any, TypeVar, overload

from greenlet import getcurrent, greenlet

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
D = TypeVar("D")
# Gives one answer for each question, in order.
Send = Callable[[Sequence[Any]], Sequence[Any]]
_Asked = dict[Send, Sequence[Any]]


class _Task(greenlet):  # type: ignore[misc]
    def __init__(self, work: Callable[[], object]) -> None:
        super().__init__()
        self.gr_context = copy_context()
        self._work = work
        self.value: object = None
        self.error: Exception | None = None

    def run(self) -> None:
        try:
            self.value = self._work()
        except Exception as error:
            self.error = error


def ask(send: Callable[[Sequence[A]], Sequence[B]], questions: Sequence[A]) -> Sequence[B]:
    """Returns `send(questions)`. Inside `together`, the other pieces' questions travel along."""
    if not questions:
        return []
    answers: Sequence[B] | Exception = _ask_each({send: questions})[send]
    if isinstance(answers, Exception):
        raise answers
    return answers


@overload
def together(a: Callable[[], A], b: Callable[[], B], /) -> tuple[A, B]: ...
@overload
def together(a: Callable[[], A], b: Callable[[], B], c: Callable[[], C], /) -> tuple[A, B, C]: ...
@overload
def together(
    a: Callable[[], A], b: Callable[[], B], c: Callable[[], C], d: Callable[[], D], /
) -> tuple[A, B, C, D]: ...
@overload
def together(*pieces: Callable[[], A]) -> tuple[A, ...]: ...
def together(*pieces: Callable[[], Any]) -> tuple[Any, ...]:
    """Returns each piece's result. If any fail, all still finish, and the first error is raised."""
    tasks = [_Task(piece) for piece in pieces]
    try:
        waiting = {task: asked for task in tasks if (asked := task.switch())}
        while waiting:
            answered = zip(waiting, _ask_for_all(list(waiting.values())), strict=True)
            waiting = {task: asked for task, answers in answered if (asked := task.switch(answers))}
    finally:
        for task in filter(None, tasks):  # An interrupt has left it waiting.
            task.throw()
    for task in tasks:
        if task.error:
            raise task.error
    return tuple(task.value for task in tasks)


def _ask_for_all(waiting: Sequence[_Asked]) -> list[dict[Send, Any]]:
    """Joins the questions that go the same way, and gives each piece its own answers."""
    joined: dict[Send, list[Any]] = {}
    for asked in waiting:
        for send, questions in asked.items():
            joined.setdefault(send, []).extend(questions)
    answers = _ask_each(dict(joined))

    def take(send: Send, number: int) -> Any:
        if isinstance(found := answers[send], Exception):
            return found
        answers[send] = found[number:]
        return found[:number]

    return [{send: take(send, len(each)) for send, each in asked.items()} for asked in waiting]


def _ask_each(asked: _Asked) -> dict[Send, Any]:
    """Returns the answers from each sender, or the error that it raised."""
    if isinstance(task := getcurrent(), _Task) and task.parent is not None:
        return dict(task.parent.switch(asked))
    answers: dict[Send, Any] = {}
    for send, questions in asked.items():
        try:
            answers[send] = send(questions)
        except Exception as error:
            answers[send] = error
    return answers
