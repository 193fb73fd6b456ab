"""What Action Scheduler's tables still tell of a period, for the report."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from cronloupe_core.access.queue.actions import tried_since
from cronloupe_core.access.queue.schema import DATE, TRIED, Schema, find_schema
from cronloupe_core.access.tables.reads import (
    Read,
    among,
    ascending,
    at_least,
    at_most,
    contains,
    count,
    descending,
    either,
    equals,
    excerpt,
    lookup,
    lowest,
)
from cronloupe_core.access.tables.tables import Tables, batches
from cronloupe_core.base.text import date_text, printable
from cronloupe_core.model.cron.masking import masked_text
from cronloupe_core.model.history.days import LATE_SECONDS
from cronloupe_core.model.history.run import NOTE_CHARS, RowKind, Run, RunResult, RunSource
from cronloupe_core.model.queue.action import ActionStatus, date_time
from cronloupe_core.model.report.period import MOST_ACTIONS, QueuePeriod

_RETRIED = "action retried via Cronloupe"
_COMPLETE, _FAILED = ActionStatus.COMPLETE.value, ActionStatus.FAILED.value


def queue_period(tables: Tables, since: float) -> QueuePeriod:
    if not (schema := find_schema(tables)):
        return QueuePeriod()
    now = tables.options.database.now()
    actions, in_period = schema.actions, tried_since(date_text(since))
    fields, newest = ["action_id", "hook", "status", "attempts", DATE, TRIED], [descending(DATE)]
    is_failed = equals("status", _FAILED)
    is_one_off = either(
        contains("schedule", "SimpleSchedule"), contains("schedule", "NullSchedule")
    )
    is_overdue = [equals("status", "pending"), at_most(DATE, date_text(now - LATE_SECONDS))]
    failed, complete, waiting, abandoned = tables.read_all(
        [
            Read(actions, fields, [is_failed, *in_period], order=newest, limit=MOST_ACTIONS),
            Read(
                actions,
                fields,
                [equals("status", _COMPLETE), *in_period],
                (),
                newest,
                0,
                MOST_ACTIONS,
            ),
            Read(actions, ["hook", count(), lowest(DATE)], is_overdue, ["hook"]),
            Read(actions, ["hook", count()], [is_failed, is_one_off, *in_period], ["hook"]),
        ]
    )
    retried = [row[0] for row in (*failed, *complete) if int(row[3] or 0) > 1]
    runs = [*map(_last_attempt, (*failed, *complete))]
    earlier = [run for run in _earlier_failures(schema, retried, since) if run.started >= since]
    ended = {run.id for run in runs}
    undone = Counter({hook or "": int(number) for hook, number in abandoned})
    undone.update({run.id: run.hook for run in earlier if run.id not in ended}.values())
    return QueuePeriod(
        sorted((*earlier, *runs), key=lambda run: run.started),
        {hook or "": (int(number), date_time(first) or since) for hook, number, first in waiting},
        undone,
        is_cut=MOST_ACTIONS in (len(failed), len(complete)),
    )


def _last_attempt(row: Sequence[Any]) -> Run:
    number, hook, status, _, scheduled, tried = row
    due = date_time(scheduled)
    result = RunResult.RAN if status == _COMPLETE else RunResult.FAILED
    return _run(int(number), hook, date_time(tried) or due or 0, result, int(due) if due else None)


def _earlier_failures(schema: Schema, retried: Sequence[str], since: float) -> Iterator[Run]:
    """A retry makes a failed action pending again, and only its log still tells of the failure.

    The log is in the site's language. But Cronloupe notes its own retries there, and an action
    that was started more than once was retried by someone else.
    """
    if not (logs := schema.logs):
        return
    is_retry = [at_least("log_date_gmt", date_text(since)), equals("message", _RETRIED)]
    ours = schema.tables.read(Read(logs, ["action_id"], is_retry, limit=MOST_ACTIONS))
    hook = lookup("action_id", schema.actions, "action_id", "hook")
    fields = ("action_id", hook, "log_date_gmt", excerpt("message", 2 * NOTE_CHARS))
    ids = sorted({int(number) for number in (*retried, *(row[0] for row in ours))})
    reads = (
        Read(logs, fields, [among("action_id", part)], order=[ascending("log_id")])
        for part in batches(ids)
    )
    by_action: dict[str, list[Sequence[Any]]] = defaultdict(list)
    for line in (line for part in schema.tables.read_all(reads) for line in part):
        by_action[line[0]].append(line)
    for number, lines in by_action.items():
        pairs = [(before, retry) for before, retry in pairwise(lines) if retry[3] == _RETRIED]
        # After "created" and "started", the third line tells how the first attempt ended.
        for failure, retry in pairs or [(line, line) for line in lines[2:3]]:
            # A line without a hook belongs to an action that has been deleted.
            if "cancel" in (message := failure[3] or "")[:20] or not failure[1]:
                continue
            is_logged = not message.startswith("action created")
            run = _run(
                int(number), failure[1], date_time((failure if is_logged else retry)[2]) or 0
            )
            yield run._replace(note=printable(masked_text(message)[:NOTE_CHARS]) * is_logged)


def _run(
    number: int,
    hook: str | None,
    time: float,
    result: RunResult = RunResult.FAILED,
    due: int | None = None,
) -> Run:
    return Run(hook or "", "", due, time, result, RunSource.LOGGED, id=number, kind=RowKind.ACTION)
