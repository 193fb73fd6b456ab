"""Reads how a queue is doing. Every query follows an index and stops early."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from sqlalchemy import Select, case, column, func, literal_column, select, table

from cronloupe_core.access.queue.actions import FIRST_DATE, ActionReader, last_tried
from cronloupe_core.access.queue.purge import find_orphans
from cronloupe_core.access.queue.schema import POST_TYPE, queue_table
from cronloupe_core.access.sql_access import SqlAccess
from cronloupe_core.access.table_rows import as_text, find_table
from cronloupe_core.access.table_shape import table_shape
from cronloupe_core.base.errors import REPAIR_TABLE, DamagedTable, NotWordPress
from cronloupe_core.base.text import date_text, printable, to_text
from cronloupe_core.model.cron.masking import masked_text
from cronloupe_core.model.queue import failures
from cronloupe_core.model.queue.action import Action, ActionStatus, date_time
from cronloupe_core.model.queue.vitals import (
    LATE_SECONDS,
    MIGRATION_OPTION,
    MOST_COUNTED,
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
_SAMPLE = 5000
_MOST_HOOKS = 20
_LOGS_OF_EACH = 50
_STARTED = [str(s) for s in (ActionStatus.COMPLETE, ActionStatus.FAILED, ActionStatus.RUNNING)]


class _Span(NamedTuple):
    failed: int
    first_tried: str
    first_due: str | None


class _Failures(NamedTuple):
    hook: str
    last_tried: str
    day: _Span
    week: _Span


def read_vitals(access: SqlAccess, is_expected: bool) -> QueueVitals | None:
    """None, and no query, where there are no tables and no other sign of Action Scheduler."""
    if not (is_expected or any(queue_table(access, name) for name in _COLUMNS)):
        return None
    if all(queue_table(access, name) for name in _COLUMNS):
        with suppress(NotWordPress):  # One has been dropped since they were listed.
            return _read(access)
    access.database.forget_tables()
    return _read(access)


def _read(access: SqlAccess) -> QueueVitals:
    now, stored = access.database.now(), access.options.read(*SCHEMA_OPTIONS, MIGRATION_OPTION)
    vitals = QueueVitals(now, {name: row.value for name, row in stored.items()})
    faults: list[TableFault] = []
    try:
        faults += _faults(access, vitals.options)
        vitals = replace(vitals, posts=_post_actions(access, now))
        if queue_table(access, "actions") and not any("no column" in f.text for f in faults):
            vitals = _Figures(access, now).added_to(vitals)
    except DamagedTable as error:
        faults.append(TableFault(f"a table is damaged ({error.said})", REPAIR_TABLE))
    return replace(vitals, faults=tuple(faults))


def _faults(access: SqlAccess, options: dict[str, bytes]) -> Iterator[TableFault]:
    if not (options.keys() & SCHEMA_OPTIONS or any(queue_table(access, n) for n in _COLUMNS)):
        return  # A version that has no tables, or one that will create them when it next loads.
    version = options.get(SCHEMA_OPTIONS[0], b"").partition(b".")[0][:6]
    has_priority = version.isdigit() and int(version) >= _PRIORITY_SINCE
    for short, columns in _COLUMNS.items():
        name, stops = printable(f"{access.install.prefix}actionscheduler_{short}"), short != "logs"
        if not (found := queue_table(access, short)):
            yield TableFault(f"{name} is missing", stops_queue=stops)
            continue
        shape, (key, *others) = table_shape(access.database, found, fresh=True), columns.split()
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


def _count(access: SqlAccess, query: Select[Any], most: int = MOST_COUNTED) -> int:
    counted = select(func.count()).select_from(query.limit(most).subquery())
    return int(access.database.rows(counted)[0][0])


def _post_actions(access: SqlAccess, now: float) -> PostActions:
    if not (name := find_table(access.database, f"{access.install.prefix}posts")):
        return PostActions()
    posts = table(name, *map(column, ("post_type", "post_status", "post_date_gmt", "post_title"))).c
    every: Select[Any] = select(literal_column("1")).where(posts.post_type == POST_TYPE)
    if not (total := _count(access, every)):
        return PostActions()
    pending = every.where(posts.post_status == "pending")
    late = pending.where(posts.post_date_gmt.between(FIRST_DATE, date_text(now - LATE_SECONDS)))
    titles = late.with_only_columns(access.options.charset.read(posts.post_title)).limit(200)
    hooks = Counter(to_text(row[0] or b"") for row in access.database.rows(titles))
    return PostActions(
        total,
        _count(access, pending),
        _count(access, late),
        tuple(hook for hook, _ in hooks.most_common(_MOST_HOOKS)),
    )


class _Figures:
    def __init__(self, access: SqlAccess, now: float) -> None:
        self._access, self._now, self._rows = access, now, access.database.rows
        self._reader = ActionReader(access)
        self._fields = self._reader.actions.c
        self._bytes = access.options.charset.read

    def added_to(self, vitals: QueueVitals) -> QueueVitals:
        by_hook = self._failures_by_hook()
        old = self._fields.scheduled_date_gmt <= self._ago(OVERDUE_FOR_CLEANING)
        ended = (ActionStatus.COMPLETE, ActionStatus.CANCELED)
        strays = find_orphans(self._access, self._reader.schema)
        return replace(
            vitals,
            is_readable=True,
            backlog=self._backlog(),
            failed_today=sum(each.day.failed for each in by_hook),
            has_more_failures=sum(each.week.failed for each in by_hook) >= MOST_FAILURES,
            failing=tuple(self._failing(by_hook)),
            uncleaned=sum(_count(self._access, self._having(s).where(old)) for s in ended),
            orphans=tuple((name, rows.count(among_first=_SAMPLE)) for name, rows in strays.items()),
        )

    def _ago(self, seconds: float) -> str:
        return date_text(self._now - seconds)

    def _having(self, status: ActionStatus, *columns: Any) -> Select[Any]:
        return select(*columns or [self._fields.action_id]).where(
            self._fields.status == str(status)
        )

    def _backlog(self) -> Backlog:
        fields, date = self._fields, self._fields.scheduled_date_gmt
        pending = self._having(ActionStatus.PENDING)
        if not (due := _count(self._access, pending.where(date <= self._ago(0)))):
            return Backlog(last_started=self._pace()[0])
        # Old versions give an action that is to run at once no date, which says nothing of its age.
        late = pending.where(date.between(FIRST_DATE, self._ago(LATE_SECONDS)))
        dated = pending.where(date.between(FIRST_DATE, self._ago(0)))
        first = (
            dated.with_only_columns(fields.hook, date).order_by(date).limit(_SAMPLE).subquery().c
        )
        hooks = self._rows(
            select(self._bytes(func.min(first.hook)), func.count(), as_text(func.min(first[1])))
            .group_by(first.hook)
            .order_by(func.count().desc(), first.hook)
        )
        return Backlog(
            due,
            _count(self._access, late),
            min((date_time(row[2]) or self._now for row in hooks), default=self._now),
            tuple((to_text(hook or b""), number) for hook, number, _ in hooks[:_MOST_HOOKS]),
            *self._pace(),
        )

    def _pace(self) -> tuple[float | None, float]:
        """When an action last began, and how many late ones begin in an hour."""
        attempt, date = self._fields.last_attempt_gmt, self._fields.scheduled_date_gmt
        latest = select(self._fields.status, attempt.label("tried"), date.label("due"))
        seen = latest.order_by(attempt.desc()).limit(_SAMPLE).subquery().c
        late = case(
            ((seen.tried >= self._ago(3600)) & (seen.due <= self._ago(LATE_SECONDS)), seen.tried)
        )
        query = select(as_text(func.max(seen.tried)), as_text(func.min(late)), func.count(late))
        last, since, number = self._rows(query.where(seen.status.in_(_STARTED)))[0]
        return date_time(last), number * 3600 / max(self._now - (date_time(since) or 0), 300)

    def _failures_by_hook(self) -> list[_Failures]:
        fields, date = self._fields, self._fields.scheduled_date_gmt
        columns = (fields.hook, date.label("due"), last_tried(fields).label("tried"))
        latest = self._having(ActionStatus.FAILED, *columns).order_by(date.desc())
        seen = latest.limit(MOST_FAILURES).subquery().c
        is_today = seen.tried >= self._ago(failures.DAY)
        today = case((is_today, seen.tried)), case((is_today, seen.due))
        spans = (
            part
            for tried, due in (today, (seen.tried, seen.due))
            for part in (func.count(tried), as_text(func.min(tried)), as_text(func.min(due)))
        )
        rows = self._rows(
            select(self._bytes(func.min(seen.hook)), as_text(func.max(seen.tried)), *spans)
            .where(seen.tried >= self._ago(failures.WEEK))
            .group_by(seen.hook)
            .order_by(func.count(today[0]).desc(), func.count().desc(), seen.hook)
        )
        return [_Failures(to_text(r[0] or b""), r[1], _Span(*r[2:5]), _Span(*r[5:])) for r in rows]

    def _failing(self, by_hook: Sequence[_Failures]) -> Iterator[failures.FailingHook]:
        fields, date, budget = self._fields, self._fields.scheduled_date_gmt, MOST_FAILURES
        suspects = [
            each
            for each in by_hook
            if each.day.failed >= failures.LEAST_IN_A_DAY
            or each.week.failed >= failures.LEAST_IN_A_WEEK
        ]
        for hook, last, day, week in suspects[:_MOST_HOOKS]:
            is_long = week.failed >= failures.WAVE_OF_A_WEEK or day.failed < failures.LEAST_IN_A_DAY
            failed, first, first_due = week if is_long else day
            enough = failures.enough_completed(failed)
            # The date has an index, but a burst is scheduled long before it is worked off.
            earliest = date_time(min(first, first_due or first)) or 0
            done = self._having(ActionStatus.COMPLETE, fields.last_attempt_gmt).where(
                fields.hook == hook,
                date >= date_text(max(earliest - LATE_SECONDS, 0)),
                last_tried(fields) >= first,
            )
            sample = done.limit(min(enough, max(budget, _SAMPLE))).subquery().c
            completed, last_done = self._rows(select(func.count(), as_text(func.max(sample[0]))))[0]
            budget -= completed
            if completed + failed > enough:
                continue
            latest = self._having(ActionStatus.FAILED).where(fields.hook == hook)
            ids = self._rows(latest.order_by(date.desc()).limit(min(failed, _LOGS_OF_EACH)))
            actions = self._reader.by_id([row[0] for row in ids])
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
        if not self._reader.schema.logs:
            return ()
        logs = table(self._reader.schema.logs, *map(column, ("log_id", "action_id", "message"))).c
        query = select(logs.action_id, self._bytes(func.substr(logs.message, 1, 2000)))
        query = query.where(logs.action_id.in_(actions)).order_by(logs.log_id.desc())
        lines: dict[int, list[str]] = defaultdict(list)
        for number, message in reversed(self._rows(query.limit(10 * _LOGS_OF_EACH))):
            lines[number].append(to_text(message or b""))
        return failures.grouped(
            masked_text(failures.reason_in(lines[number]), action.serialized_args)
            for number, action in actions.items()
        )
