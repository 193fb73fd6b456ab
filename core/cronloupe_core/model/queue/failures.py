"""Telling a wave of failures from the few that every shop has, and what they have in common."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

DAY, WEEK = 86400, 7 * 86400
# A hook is looked into from so many failures in a day, or in a week.
LEAST_IN_A_DAY, LEAST_IN_A_WEEK = 3, 50
NO_REASON = "no reason was logged"

_WAVE, _LARGE_WAVE = 10, 100
_SHARE, _LARGE_SHARE = 0.2, 0.02
_QUIET_SECONDS = 3600
_ROUTINE = re.compile(r"action (created|started|reset|retried|made due)|This action appears to be")
_LEAD = re.compile(r"action failed( via [^:]{1,40})?: ")
_VARYING = re.compile(r"\S+@\S+|\w*\d\w*")


@dataclass(frozen=True)
class FailingHook:
    hook: str
    failed: int
    first: float
    last: float
    completed: int  # Since the first failure. Counting stops once it is clear that most succeed.
    last_completed: float | None
    reasons: tuple[tuple[str, int], ...]  # Of the latest few, the most frequent first.

    def is_over(self, now: float) -> bool:
        return now - self.last > _QUIET_SECONDS and (self.last_completed or 0) > self.last


def enough_completed(failed: int) -> int:
    """So many successes make these failures no wave."""
    return round(failed / (_LARGE_SHARE if failed >= _LARGE_WAVE else _SHARE))


def waves(failing: Sequence[FailingHook]) -> list[FailingHook]:
    """A few failures on each of several hooks are a wave too, where one reason is behind them."""
    mostly = [
        each for each in failing if each.completed + each.failed <= enough_completed(each.failed)
    ]
    by_reason: Counter[str] = Counter()
    for each in mostly:
        by_reason[_kind(each)] += each.failed
    return [
        each
        for each in mostly
        if each.failed >= _WAVE
        or (_kind(each) != NO_REASON and by_reason[_kind(each)] >= 2 * _WAVE)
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
