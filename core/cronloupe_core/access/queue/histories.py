"""Finds the queue's hooks that may be in trouble, and then reads the latest actions of each.

Both steps take one batch of bounded reads, however many actions the queue holds.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from cronloupe_core.access.queue.actions import ActionQueue, tried_since
from cronloupe_core.access.queue.schema import DATE
from cronloupe_core.access.tables.reads import (
    Condition,
    Field,
    Read,
    among,
    ascending,
    at_least,
    contains,
    count,
    descending,
    equals,
    excerpt,
    highest,
    lowest,
)
from cronloupe_core.access.tables.tables import Tables
from cronloupe_core.base.text import date_text
from cronloupe_core.base.together import together
from cronloupe_core.model.queue import history
from cronloupe_core.model.queue.action import ActionStatus, date_time
from cronloupe_core.model.queue.history import DAY, LATEST, WEEK, ActionHistory, Copies, Wave
from cronloupe_core.model.queue.vitals import LATE_SECONDS, MOST_COUNTED, MOST_FAILURES
from cronloupe_core.model.tables import AtLeast

_SAMPLE = 2000
_MOST_HOOKS = 20
_ENDED_SECONDS = 60 * DAY  # A series that ended before that is no longer missed.
_PENDING, _FAILED = equals("status", "pending"), equals("status", "failed")
_COMPLETE, _CANCELED = equals("status", "complete"), equals("status", "canceled")
_RECURS = contains("schedule", "recurrence")
_NEWEST = (descending(DATE), descending("action_id"))


class Failures(NamedTuple):
    number: int
    first_due: float
    since: str
    today: int
    last_due: str


def _is_rare(failed: Failures, working: tuple[str, float] | None) -> bool:
    """A busy hook that has completed an action since its few failures needs no closer look."""
    last, per_day = working or ("", 0)
    is_few = (
        failed.number < history.LARGE_WAVE
        and 10 * max(failed.today, failed.number / 7, 1) < per_day
    )
    return is_few and last > failed.last_due


class HistoryReader:
    def __init__(self, tables: Tables, queue: ActionQueue, now: float) -> None:
        self._tables, self._queue, self._now = tables, queue, now
        self._name = queue.schema.actions

    def read(self) -> tuple[int, list[ActionHistory]]:
        """Returns how many actions failed in the past day, and the histories."""
        (today, failures), working, doubtful, copies = together(
            self._failures, self._working, self._doubtful, self._copies
        )
        suspects = [
            hook for hook, failed in failures.items() if not _is_rare(failed, working.get(hook))
        ]
        hooks = [*dict.fromkeys([*copies, *suspects[:_MOST_HOOKS], *doubtful[:_MOST_HOOKS]])]
        reads = (partial(self._history, h, failures.get(h), copies.get(h)) for h in hooks)
        return today, list(together(*reads))

    def _working(self) -> dict[str, tuple[str, float]]:
        """For each hook among the latest completed actions: its last date, and its pace a day."""
        latest = Read(
            self._name, ["hook", DATE], [_COMPLETE], order=[descending(DATE)], limit=_SAMPLE
        )
        rows = self._tables.read(
            Read(latest, ["hook", count(), highest(DATE), lowest(DATE)], (), ["hook"])
        )
        began = min((date_time(first) or 0 for *_, first in rows), default=0)
        share = DAY / max(
            self._now - began, DAY if sum(int(row[1]) for row in rows) < _SAMPLE else 1
        )
        return {hook: (last or "", int(number) * share) for hook, number, last, _ in rows}

    def _ago(self, seconds: float) -> str:
        return date_text(self._now - seconds)

    def _latest(self, fields: Sequence[str], most: int, *where: Condition) -> Read:
        return Read(self._name, fields, where, order=_NEWEST, limit=most)

    def _failures(self) -> tuple[int, dict[str, Failures]]:
        """The hooks that failed in the past week, those with the most failures today first."""
        day, week = self._ago(DAY), self._ago(WEEK)
        latest = self._latest(["hook", DATE, "last_attempt_gmt"], MOST_FAILURES, _FAILED)
        totals = [count(*tried_since(day)), lowest(DATE, *tried_since(day)), count(), lowest(DATE)]
        rows = self._tables.read(
            Read(latest, ["hook", *totals, highest(DATE)], tried_since(week), ["hook"])
        )
        rows = sorted(rows, key=lambda row: (-int(row[1]), -int(row[3]), row[0]))
        found = {}
        for hook, today, first_today, in_week, first, last in rows:
            is_long = int(in_week) >= history.WAVE_OF_A_WEEK
            number, due, since = (in_week, first, week) if is_long else (today, first_today, day)
            capped = AtLeast(number) if int(number) >= MOST_FAILURES else int(number)
            found[hook] = Failures(capped, date_time(due) or 0, since, int(today), last or "")
        total = sum(int(row[1]) for row in rows)
        return AtLeast(total) if total >= MOST_FAILURES else total, found

    def _doubtful(self) -> list[str]:
        """The hooks whose recurring action may have ended, or may be put off again and again."""
        fields = ["hook", "status", "schedule"]
        failed = self._latest(fields, _SAMPLE, _FAILED, at_least(DATE, self._ago(_ENDED_SECONDS)))
        newest = Read(self._name, fields, order=[descending("action_id")], limit=_SAMPLE)
        totals: list[Field] = ["hook", count(_COMPLETE), count(_CANCELED), count(_PENDING)]
        with_failures, recent = self._tables.read_all(
            [Read(failed, ["hook"], [_RECURS], ["hook"]), Read(newest, totals, [_RECURS], ["hook"])]
        )
        return [hook for (hook,) in with_failures] + [
            hook
            for hook, completed, canceled, pending in recent
            if int(canceled) >= LATEST // 2 or (int(completed) >= 3 and not int(pending))
        ]

    def _copies(self) -> dict[str, Copies]:
        """A flood stands at the front of the queue or at its end, and recurring actions do too."""
        fields, same = (
            ["hook", "args", "group_id", "action_id", "schedule"],
            ["hook", "args", "group_id"],
        )
        totals: list[Field] = ["hook", count(), count(_RECURS), lowest("action_id"), *same[1:]]
        ends = (
            Read(self._name, fields, [_PENDING], order=[order(DATE)], limit=_SAMPLE)
            for order in (descending, ascending)
        )
        reads = [Read(end, totals, (), same, [descending(count())], limit=10) for end in ends]
        return {
            hook: Copies(int(number), int(first), int(number) >= history.FLOOD, args, group)
            for rows in self._tables.read_all(reads)
            for hook, number, recurring, first, args, group in reversed(rows)
            if int(number) >= history.FLOOD or int(recurring) >= history.RECURRING_COPIES
        }

    def _history(self, hook: str, failed: Failures | None, copies: Copies | None) -> ActionHistory:
        own = equals("hook", hook)
        latest = [self._latest((), LATEST, own, equals("status", str(s))) for s in ActionStatus]
        actions, logs, wave, copies = together(
            lambda: together(*(partial(self._queue.actions, read) for read in latest)),
            lambda: self._logs(self._latest(["action_id"], LATEST, own, _FAILED)),
            lambda: self._wave(own, failed) if failed else None,
            lambda: copies and copies._replace(number=self._count_copies(own, copies)),
        )
        found = history.action_history(hook, [a for part in actions for a in part], logs, self._now)
        return replace(found, wave=wave, copies=copies)

    def _wave(self, own: Condition, failed: Failures) -> Wave | None:
        if failed.number < history.WAVE_OF_A_DAY:
            return None
        # The date has an index, but a burst is scheduled long before it is worked off.
        is_recent = at_least(DATE, date_text(max(failed.first_due - LATE_SECONDS, 0)))
        enough = history.enough_completed(failed.number)
        where = (_COMPLETE, own, is_recent, *tried_since(failed.since))
        completed = self._tables.count(self._name, *where, cap=min(enough, MOST_COUNTED))
        if isinstance(completed, AtLeast) or completed + failed.number > enough:
            return None
        return Wave(failed.number, completed, max(failed.first_due, date_time(failed.since) or 0))

    def _count_copies(self, own: Condition, copies: Copies) -> int:
        same = equals("args", copies.args), equals("group_id", copies.group_id)
        return self._tables.count(self._name, _PENDING, own, *same, cap=MOST_COUNTED)

    def _logs(self, ids: Read) -> dict[int, list[str]]:
        """The messages of each action, the oldest first."""
        lines = defaultdict[int, list[str]](list)
        if logs := self._queue.schema.logs:
            fields, own = ("action_id", excerpt("message", 2000)), [among("action_id", ids)]
            latest = Read(logs, fields, own, order=[descending("log_id")], limit=10 * LATEST)
            for number, message in reversed(self._tables.read(latest)):
                lines[int(number)].append(message or "")
        return lines
