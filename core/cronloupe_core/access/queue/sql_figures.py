"""A queue's figures through the database. Every query follows an index and stops early."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Select, case, column, func, literal_column, select, table

from cronloupe_core.access.queue.actions import FIRST_DATE, last_tried
from cronloupe_core.access.queue.purge import find_orphans
from cronloupe_core.access.queue.schema import POST_TYPE
from cronloupe_core.access.queue.vitals import (
    LOGS_OF_EACH,
    MOST_HOOKS,
    SAMPLE,
    STARTED,
    Failures,
    FailureSpan,
    QueueFigures,
)
from cronloupe_core.access.site_access import Once
from cronloupe_core.access.sql_access import SqlAccess
from cronloupe_core.access.table_rows import as_text, find_table
from cronloupe_core.access.table_shape import TableShape, table_shape
from cronloupe_core.base.text import to_text
from cronloupe_core.model.queue import failures
from cronloupe_core.model.queue.action import ActionStatus
from cronloupe_core.model.queue.vitals import LATE_SECONDS, MOST_COUNTED, MOST_FAILURES, PostActions


class SqlFigures(QueueFigures):
    access: SqlAccess

    def shapes(self, names: Sequence[str]) -> list[TableShape]:
        return [table_shape(self.access.database, name, fresh=True) for name in names]

    def post_actions(self) -> PostActions:
        access = self.access
        if not (name := find_table(access.database, f"{access.install.prefix}posts")):
            return PostActions()
        posts = table(
            name, *map(column, ("post_type", "post_status", "post_date_gmt", "post_title"))
        ).c
        every: Select[Any] = select(literal_column("1")).where(posts.post_type == POST_TYPE)
        if not (total := self._counted(every)):
            return PostActions()
        pending = every.where(posts.post_status == "pending")
        late = pending.where(posts.post_date_gmt.between(FIRST_DATE, self._ago(LATE_SECONDS)))
        titles = late.with_only_columns(access.options.charset.read(posts.post_title)).limit(200)
        hooks = Counter(to_text(row[0] or b"") for row in access.database.rows(titles))
        return PostActions(
            total,
            self._counted(pending),
            self._counted(late),
            tuple(hook for hook, _ in hooks.most_common(MOST_HOOKS)),
        )

    @Once
    def _fields(self) -> Any:
        return self.access.queue().actions.c

    def _rows(self, query: Any) -> Sequence[Any]:
        return self.access.database.rows(query)

    def _bytes(self, value: Any) -> Any:
        return self.access.options.charset.read(value)

    def _counted(self, query: Select[Any]) -> int:
        return int(
            self._rows(select(func.count()).select_from(query.limit(MOST_COUNTED).subquery()))[0][0]
        )

    def _having(self, status: ActionStatus, *columns: Any) -> Select[Any]:
        return select(*columns or [self._fields.action_id]).where(
            self._fields.status == str(status)
        )

    def _count(self, status: ActionStatus, until: str, since: str = "") -> int:
        date = self._fields.scheduled_date_gmt
        return self._counted(
            self._having(status).where(date.between(since, until) if since else date <= until)
        )

    def _oldest_hooks(self) -> Sequence[tuple[str, int, str]]:
        date = self._fields.scheduled_date_gmt
        due = self._having(ActionStatus.PENDING, self._fields.hook, date)
        first = (
            due.where(date.between(FIRST_DATE, self._ago(0)))
            .order_by(date)
            .limit(SAMPLE)
            .subquery()
            .c
        )
        hooks = self._rows(
            select(self._bytes(func.min(first.hook)), func.count(), as_text(func.min(first[1])))
            .group_by(first.hook)
            .order_by(func.count().desc(), first.hook)
        )
        return [(to_text(hook or b""), number, oldest) for hook, number, oldest in hooks]

    def _starts(self) -> tuple[str | None, str | None, int]:
        attempt, date = self._fields.last_attempt_gmt, self._fields.scheduled_date_gmt
        latest = select(self._fields.status, attempt.label("tried"), date.label("due"))
        seen = latest.order_by(attempt.desc()).limit(SAMPLE).subquery().c
        late = case(
            ((seen.tried >= self._ago(3600)) & (seen.due <= self._ago(LATE_SECONDS)), seen.tried)
        )
        query = select(as_text(func.max(seen.tried)), as_text(func.min(late)), func.count(late))
        last, since, number = self._rows(query.where(seen.status.in_(STARTED)))[0]
        return last, since, number

    def _failures_by_hook(self) -> list[Failures]:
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
        return [
            Failures(to_text(r[0] or b""), r[1], FailureSpan(*r[2:5]), FailureSpan(*r[5:]))
            for r in rows
        ]

    def _completed(
        self, hook: str, due_since: str, since: str, most: int
    ) -> tuple[int, str | None]:
        fields = self._fields
        done = self._having(ActionStatus.COMPLETE, fields.last_attempt_gmt).where(
            fields.hook == hook, fields.scheduled_date_gmt >= due_since, last_tried(fields) >= since
        )
        sample = done.limit(most).subquery().c
        number, last = self._rows(select(func.count(), as_text(func.max(sample[0]))))[0]
        return number, last

    def _latest_failed(self, hook: str, most: int) -> list[int]:
        latest = self._having(ActionStatus.FAILED).where(self._fields.hook == hook)
        order = self._fields.scheduled_date_gmt.desc()
        return [row[0] for row in self._rows(latest.order_by(order).limit(most))]

    def _log_lines(self, logs: str, ids: Iterable[int]) -> Sequence[tuple[int, str]]:
        line = table(logs, *map(column, ("log_id", "action_id", "message"))).c
        query = select(line.action_id, self._bytes(func.substr(line.message, 1, 2000)))
        query = query.where(line.action_id.in_(ids)).order_by(line.log_id.desc())
        found = self._rows(query.limit(10 * LOGS_OF_EACH))
        return [(number, to_text(message or b"")) for number, message in found]

    def _orphans(self) -> tuple[tuple[str, int], ...]:
        strays = find_orphans(self.access, self.queue.schema)
        return tuple((name, rows.count(among_first=SAMPLE)) for name, rows in strays.items())
