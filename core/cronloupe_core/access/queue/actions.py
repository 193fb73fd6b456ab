"""Counts, pages and logs. Filtering and paging happen in SQL: shops have millions of actions."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

from sqlalchemy import Select, case, column, func, null, or_, select, table
from sqlalchemy.sql import TableClause

from cronloupe_core.access.queue.purge import OldActions, find_orphans
from cronloupe_core.access.queue.queue import (
    FAILING_HOOKS,
    MAX_GROUPS,
    MAX_HOOKS,
    MAX_LOG_LINES,
    ActionQueue,
    Purge,
    action_of,
)
from cronloupe_core.access.queue.schema import require_schema
from cronloupe_core.access.sql_access import SqlAccess
from cronloupe_core.access.table_rows import as_text, batches, column_names
from cronloupe_core.access.table_shape import table_shape
from cronloupe_core.base.text import date_text, to_text
from cronloupe_core.model.queue.action import (
    PAGE_SIZE,
    PAST_DUE,
    Action,
    ActionFilter,
    ActionOrder,
    ActionStatus,
    Overview,
)

# Earlier dates, such as one of all zeros, stand for "not set".
FIRST_DATE = "1971-01-01 00:00:00"


class ActionReader(ActionQueue):
    def __init__(self, access: SqlAccess) -> None:
        self._access = access
        self._database = access.database
        self.schema = schema = require_schema(access)
        self._groups = table(schema.groups or "", column("group_id"), column("slug"))

    @cached_property
    def actions(self) -> TableClause:
        """With the columns that this version has."""
        name = self.schema.actions
        return table(name, *map(column, column_names(self._database, name)))

    def page(
        self,
        wanted: ActionFilter,
        offset: int = 0,
        size: int = PAGE_SIZE,
        descending: bool = True,
        order: ActionOrder = ActionOrder.DATE,
    ) -> list[Action]:
        """Among equals, by scheduled date."""
        fields = self.actions.c
        leading: list[Any] = {
            ActionOrder.HOOK: [fields.hook],
            ActionOrder.STATUS: [fields.status],
            ActionOrder.GROUP: [self._group()] if self.schema.groups else [],
        }.get(order, [])
        dated = [] if order is ActionOrder.ID else [fields.scheduled_date_gmt]
        keys = [*leading, *dated, fields.action_id]
        # Ids first: an index holds them, so the rows that are skipped or sorted are never read.
        has_key = "action_id" in table_shape(self._database, self.schema.actions).unique
        query = (
            (select(fields.action_id) if has_key else self._select())
            .where(*self._where(wanted))
            .order_by(*(key.desc() if descending else key for key in keys))
        )
        rows = self._database.rows(query.offset(offset).limit(size))
        if not has_key:
            return [action_of(row) for row in rows]
        ids = [row[0] for row in rows]
        found = self.by_id(ids)
        return [found[number] for number in ids if number in found]

    def ids(self, wanted: ActionFilter, statuses: Sequence[str]) -> list[int]:
        fields = self.actions.c
        query = (
            select(fields.action_id)
            .where(*self._where(wanted), fields.status.in_([str(each) for each in statuses]))
            .order_by(fields.scheduled_date_gmt, fields.action_id)
        )
        return list(dict.fromkeys(row[0] for row in self._database.rows(query)))

    def by_id(self, ids: Sequence[int]) -> dict[int, Action]:
        number = self.actions.c.action_id
        return {
            row[0]: action_of(row)
            for batch in batches(ids)
            for row in self._database.rows(self._select().where(number.in_(batch)))
        }

    def count(self, wanted: ActionFilter) -> int:
        query = select(func.count()).select_from(self.actions).where(*self._where(wanted))
        return int(self._database.rows(query)[0][0])

    def hooks(self) -> list[str]:
        """Found in the index first, since converting each row's would read them all."""
        found = select(self.actions.c.hook).distinct().limit(MAX_HOOKS).subquery()
        return [
            to_text(row[0] or b"") for row in self._database.rows(select(self._bytes(found.c.hook)))
        ]

    def overview(self) -> Overview:
        fields, rows = self.actions.c, self._database.rows
        counts = rows(select(fields.status, func.count()).group_by(fields.status))
        failing = (
            select(self._bytes(func.min(fields.hook)), func.count())
            .where(fields.status == ActionStatus.FAILED.value)
            .group_by(fields.hook)
            .order_by(func.count().desc(), fields.hook)
            .limit(FAILING_HOOKS)
        )
        slug = self._groups.c.slug
        slugs = select(self._bytes(slug)).where(slug != "").order_by(slug).limit(MAX_GROUPS)
        return Overview(
            dict.fromkeys(map(str, ActionStatus), 0) | dict(counts),
            self.count(ActionFilter(PAST_DUE)),
            tuple((to_text(hook), number) for hook, number in rows(failing)),
            tuple(dict.fromkeys(to_text(r[0]) for r in rows(slugs))) if self.schema.groups else (),
        )

    def _log_lines(self, logs: str, action_id: int) -> Sequence[tuple[str, str]]:
        query = (
            select(as_text(column("log_date_gmt")), self._bytes(column("message")))
            .select_from(table(logs))
            .where(column("action_id") == action_id)
            .order_by(column("log_id").desc())
            .limit(MAX_LOG_LINES)
        )
        return [(date, to_text(text or b"")) for date, text in self._database.rows(query)]

    def old_actions(self, statuses: Collection[str], before: float, hook: str = "") -> Purge:
        return OldActions(self._database, self.schema, self.actions, statuses, before, hook)

    def orphans(self) -> list[Purge]:
        return list(find_orphans(self._access, self.schema).values())

    def _bytes(self, value: Any) -> Any:
        return self._access.options.charset.read(value)

    def _group(self) -> Any:
        groups = self._groups.c
        slugs = select(groups.slug).where(groups.group_id == self.actions.c.group_id)
        return slugs.limit(1).scalar_subquery()

    def _select(self) -> Select[Any]:
        fields, group = self.actions.c, self._group()
        # Past 191 bytes, `args` holds only an md5.
        args = func.coalesce(func.nullif(fields.get("extended_args", null()), ""), fields.args)
        return select(
            fields.action_id,
            fields.status,
            *map(self._bytes, (fields.hook, group if self.schema.groups else null(), args)),
            self._bytes(fields.schedule),
            as_text(fields.scheduled_date_gmt),
            as_text(fields.last_attempt_gmt),
            fields.attempts,
            fields.claim_id,
            fields.get("priority", null()),
        )

    def _where(self, wanted: ActionFilter) -> list[Any]:
        fields, groups = self.actions.c, self._groups.c
        date = fields.scheduled_date_gmt
        where: list[Any] = []
        if wanted.status == PAST_DUE:
            where += [fields.status == "pending", date <= date_text(self._database.now())]
        elif wanted.status:
            where.append(fields.status == str(wanted.status))
        if wanted.ids:
            where.append(fields.action_id.in_(wanted.ids))
        if wanted.hook:
            where.append(fields.hook == wanted.hook)
        if wanted.hooks:
            where.append(fields.hook.in_(wanted.hooks))
        if wanted.plugin:
            where.append(fields.hook.in_(wanted.plugin_hooks))
        if wanted.tried_since is not None:
            where.append(last_tried(fields) >= date_text(wanted.tried_since))
        if wanted.group:
            # Looked up first, so that the server can judge how many actions the group has.
            named = select(groups.group_id).where(groups.slug == wanted.group)
            ids = self._database.rows(named) if self.schema.groups else ()
            where.append(fields.group_id.in_([row[0] for row in ids]))
        if wanted.since is not None:
            where.append(date >= date_text(wanted.since))
        if wanted.until is not None:
            where.append(date <= date_text(wanted.until))
        if words := wanted.search.strip():
            texts = [fields[name] for name in ("hook", "args", "extended_args") if name in fields]
            matches = [text.contains(words, autoescape=True) for text in texts]
            if wanted.search_hooks:
                matches.append(fields.hook.in_(wanted.search_hooks))
            if words.isdecimal() and len(words) < 19:
                matches.append(fields.action_id == int(words))
            where.append(or_(*matches))
        return where


def last_tried(fields: Any) -> Any:
    """An action that failed before it could start has only its scheduled date."""
    attempt = fields.last_attempt_gmt
    return case((attempt > FIRST_DATE, attempt), else_=fields.scheduled_date_gmt)
