"""Reads how a queue is doing. Each way in supplies the figures."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from cronloupe_core.access.queue.actions import FIRST_DATE
from cronloupe_core.access.queue.queue import ActionQueue
from cronloupe_core.access.queue.schema import queue_table
from cronloupe_core.access.site_access import Once, SiteAccess
from cronloupe_core.access.table_shape import TableShape
from cronloupe_core.base.errors import REPAIR_TABLE, DamagedTable, NotWordPress
from cronloupe_core.base.text import date_text, printable
from cronloupe_core.model.cron.masking import masked_text
from cronloupe_core.model.queue import failures
from cronloupe_core.model.queue.action import Action, ActionStatus, date_time
from cronloupe_core.model.queue.vitals import (
    LATE_SECONDS,
    MIGRATION_OPTION,
    MOST_FAILURES,
    OVERDUE_FOR_CLEANING,
    SCHEMA_OPTIONS,
    Backlog,
    PostActions,
    QueueVitals,
    TableFault,
)

# What every version since 3.0 uses. The first column is the key.
_COLUMNS = {
    "actions": "action_id hook status scheduled_date_gmt args schedule group_id attempts "
    "last_attempt_gmt claim_id",
    "claims": "claim_id date_created_gmt",
    "groups": "group_id slug",
    "logs": "log_id action_id message log_date_gmt",
}
_PRIORITY_SINCE = 7  # The version of the schema from which every claim sorts by that column.
SAMPLE = 5000
MOST_HOOKS = 20
LOGS_OF_EACH = 50
STARTED = [str(s) for s in (ActionStatus.COMPLETE, ActionStatus.FAILED, ActionStatus.RUNNING)]


class FailureSpan(NamedTuple):
    failed: int
    first_tried: str
    first_due: str | None


class Failures(NamedTuple):
    hook: str
    last_tried: str
    day: FailureSpan
    week: FailureSpan


def read_vitals(
    access: SiteAccess, kind: "type[QueueFigures]", is_expected: bool
) -> QueueVitals | None:
    """None, and no query, where there are no tables and no other sign of Action Scheduler."""
    if not (is_expected or any(queue_table(access, name) for name in _COLUMNS)):
        return None
    if all(queue_table(access, name) for name in _COLUMNS):
        with suppress(NotWordPress):  # One has been dropped since they were listed.
            return _read(access, kind)
    access.database.forget_tables()
    return _read(access, kind)


def _read(access: SiteAccess, kind: "type[QueueFigures]") -> QueueVitals:
    now, stored = access.database.now(), access.options.read(*SCHEMA_OPTIONS, MIGRATION_OPTION)
    vitals = QueueVitals(now, {name: row.value for name, row in stored.items()})
    faults: list[TableFault] = []
    figures = kind(access, now)
    try:
        faults += _faults(access, figures, vitals.options)
        vitals = replace(vitals, posts=figures.post_actions())
        if queue_table(access, "actions") and not any("no column" in f.text for f in faults):
            vitals = figures.added_to(vitals)
    except DamagedTable as error:
        faults.append(TableFault(f"a table is damaged ({error.said})", REPAIR_TABLE))
    return replace(vitals, faults=tuple(faults))


def _faults(
    access: SiteAccess, figures: "QueueFigures", options: dict[str, bytes]
) -> Iterator[TableFault]:
    if not (options.keys() & SCHEMA_OPTIONS or any(queue_table(access, n) for n in _COLUMNS)):
        return  # A version that has no tables, or one that will create them when it next loads.
    version = options.get(SCHEMA_OPTIONS[0], b"").partition(b".")[0][:6]
    has_priority = version.isdigit() and int(version) >= _PRIORITY_SINCE
    tables = [name for short in _COLUMNS if (name := queue_table(access, short))]
    shapes = dict(zip(tables, figures.shapes(tables), strict=True))
    for short, columns in _COLUMNS.items():
        name, stops = printable(f"{access.install.prefix}actionscheduler_{short}"), short != "logs"
        if not (found := queue_table(access, short)):
            yield TableFault(f"{name} is missing", stops_queue=stops)
            continue
        shape, (key, *others) = shapes[found], columns.split()
        others += ["priority"] * (short == "actions" and has_priority)
        if lost := [each for each in (key, *others) if each not in shape.columns]:
            yield TableFault(f"{name} has no column {', '.join(lost)}", stops_queue=stops)
        elif key not in shape.numbered:
            keyed = "" if key in shape.unique else " PRIMARY KEY"
            yield TableFault(
                f"{name} has lost AUTO_INCREMENT, so new rows get the id 0",
                f"Back it up, then run: ALTER TABLE {name} MODIFY {key} bigint unsigned NOT NULL "
                f"AUTO_INCREMENT{keyed};",
                stops,
            )


class QueueFigures(ABC):
    """Dates are text, as the tables hold them."""

    def __init__(self, access: SiteAccess, now: float) -> None:
        self.access, self._now = access, now

    @Once
    def queue(self) -> ActionQueue:
        return self.access.queue()

    def added_to(self, vitals: QueueVitals) -> QueueVitals:
        by_hook, old = self._failures_by_hook(), self._ago(OVERDUE_FOR_CLEANING)
        ended = (ActionStatus.COMPLETE, ActionStatus.CANCELED)
        return replace(
            vitals,
            is_readable=True,
            backlog=self._backlog(),
            failed_today=sum(each.day.failed for each in by_hook),
            has_more_failures=sum(each.week.failed for each in by_hook) >= MOST_FAILURES,
            failing=tuple(self._failing(by_hook)),
            uncleaned=sum(self._count(status, old) for status in ended),
            orphans=self._orphans(),
        )

    def _ago(self, seconds: float) -> str:
        return date_text(self._now - seconds)

    def _backlog(self) -> Backlog:
        last, since, number = self._starts()
        if not (due := self._count(ActionStatus.PENDING, self._ago(0))):
            return Backlog(last_started=date_time(last))
        hooks = self._oldest_hooks()
        return Backlog(
            due,
            # Old versions give an action that is to run at once no date, which says nothing of age.
            self._count(ActionStatus.PENDING, self._ago(LATE_SECONDS), FIRST_DATE),
            min((date_time(row[2]) or self._now for row in hooks), default=self._now),
            tuple((hook, count) for hook, count, _ in hooks[:MOST_HOOKS]),
            date_time(last),
            number * 3600 / max(self._now - (date_time(since) or 0), 300),
        )

    def _failing(self, by_hook: Sequence[Failures]) -> Iterator[failures.FailingHook]:
        budget = MOST_FAILURES
        suspects = [
            each
            for each in by_hook
            if each.day.failed >= failures.LEAST_IN_A_DAY
            or each.week.failed >= failures.LEAST_IN_A_WEEK
        ]
        for hook, last, day, week in suspects[:MOST_HOOKS]:
            is_long = week.failed >= failures.WAVE_OF_A_WEEK or day.failed < failures.LEAST_IN_A_DAY
            failed, first, first_due = week if is_long else day
            enough = failures.enough_completed(failed)
            # The date has an index, but a burst is scheduled long before it is worked off.
            earliest = date_time(min(first, first_due or first)) or 0
            due_since = date_text(max(earliest - LATE_SECONDS, 0))
            most = min(enough, max(budget, SAMPLE))
            completed, last_done = self._completed(hook, due_since, first, most)
            budget -= completed
            if completed + failed > enough:
                continue
            actions = self.queue.by_id(self._latest_failed(hook, min(failed, LOGS_OF_EACH)))
            yield failures.FailingHook(
                hook,
                failed,
                date_time(first) or 0,
                date_time(last) or 0,
                completed,
                date_time(last_done),
                self._reasons(actions),
                all(action.recurrence for action in actions.values()),
            )

    def _reasons(self, actions: dict[int, Action]) -> tuple[tuple[str, int], ...]:
        if not self.queue.schema.logs:
            return ()
        lines: dict[int, list[str]] = defaultdict(list)
        for number, message in reversed(self._log_lines(self.queue.schema.logs, actions)):
            lines[number].append(message)
        return failures.grouped(
            masked_text(failures.reason_in(lines[number]), action.serialized_args)
            for number, action in actions.items()
        )

    @abstractmethod
    def shapes(self, names: Sequence[str]) -> list[TableShape]: ...

    @abstractmethod
    def post_actions(self) -> PostActions: ...

    @abstractmethod
    def _count(self, status: ActionStatus, until: str, since: str = "") -> int:
        """By scheduled date, up to `MOST_COUNTED`."""

    @abstractmethod
    def _oldest_hooks(self) -> Sequence[tuple[str, int, str]]:
        """Among the oldest that are due: each hook's count and first date, the commonest first."""

    @abstractmethod
    def _starts(self) -> tuple[str | None, str | None, int]:
        """When an action last began. Of late ones begun in the last hour: the first, and all."""

    @abstractmethod
    def _failures_by_hook(self) -> list[Failures]:
        """Those with the most today first."""

    @abstractmethod
    def _completed(
        self, hook: str, due_since: str, since: str, most: int
    ) -> tuple[int, str | None]:
        """How many, and the last."""

    @abstractmethod
    def _latest_failed(self, hook: str, most: int) -> list[int]: ...

    @abstractmethod
    def _log_lines(self, logs: str, ids: Iterable[int]) -> Sequence[tuple[int, str]]:
        """Newest first."""

    @abstractmethod
    def _orphans(self) -> tuple[tuple[str, int], ...]: ...
