"""Telling a wave of failures from the few that every shop has, and what they have in common."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

DAY, WEEK = 86400, 7 * 86400
# A hook is looked into from so many failures in a day, or in a week.
LEAST_IN_A_DAY = 3
# So many failures in a row make Action Scheduler end a recurring action's series.
LEAST_IN_A_WEEK = 5
WAVE_OF_A_WEEK = 50
NO_REASON = "no reason was logged"

_WAVE, _LARGE_WAVE = 10, 100
_SHARE, _LARGE_SHARE = 0.2, 0.02
_QUIET_SECONDS = 3600
_ROUTINE = re.compile(r"action (created|started|reset|retried|made due)|This action appears to be")
_LEAD = re.compile(r"action failed( via [^:]{1,40})?: ")
_VARYING = re.compile(r"\S+@\S+|\w*\d\w*")


@dataclass(frozen=True)
class FailingHook:
    """One whose failures are more than a small share of its runs."""

    hook: str
    failed: int
    first: float
    last: float
    completed: int  # Since the first failure. Counting stops once it is clear that most succeed.
    last_completed: float | None
    reasons: tuple[tuple[str, int], ...]  # Of the latest few, the most frequent first.
    recurs: bool

    def always_fails(self, now: float) -> bool:
        is_unbroken = self.failed >= LEAST_IN_A_WEEK and not self.completed
        return self.recurs and is_unbroken and now - self.last < 2 * DAY

    def is_over(self, now: float) -> bool:
        return now - self.last > _QUIET_SECONDS and (self.last_completed or 0) > self.last


def enough_completed(failed: int) -> int:
    """So many successes make these failures no wave."""
    return round(failed / (_LARGE_SHARE if failed >= _LARGE_WAVE else _SHARE))


def waves(failing: Sequence[FailingHook], now: float) -> list[FailingHook]:
    """A few failures on each of several hooks are a wave too, where one reason is behind them."""
    dense = [each for each in failing if each.first >= now - DAY or each.failed >= WAVE_OF_A_WEEK]
    by_reason: Counter[str] = Counter()
    for each in dense:
        by_reason[_kind(each)] += each.failed * (_kind(each) != NO_REASON)
    return [
        each
        for each in failing
        if each.always_fails(now)
        or (each in dense and (each.failed >= _WAVE or by_reason[_kind(each)] >= 2 * _WAVE))
    ]


def reason_in(log: Sequence[str]) -> str:
    """`log` is one failed action's, the oldest line first."""
    line = next((line for line in reversed(log) if not _ROUTINE.match(line)), "")
    return _LEAD.sub("", line, count=1).strip().partition("\n")[0] or NO_REASON


def grouped(reasons: Iterable[str]) -> tuple[tuple[str, int], ...]:
    """Those that differ only in numbers and addresses are one, in the words of the first."""
    wording: dict[str, str] = {}
    return tuple(
        Counter(wording.setdefault(_VARYING.sub("#", each), each) for each in reasons).most_common()
    )


def _kind(failing: FailingHook) -> str:
    return _VARYING.sub("#", failing.reasons[0][0]) if failing.reasons else NO_REASON
