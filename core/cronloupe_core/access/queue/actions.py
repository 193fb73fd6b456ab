"""Counts, pages and logs. The server filters and sorts: shops have millions of actions."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

from cronloupe_core.access.queue.purge import Purge, old_actions, orphans
from cronloupe_core.access.queue.schema import DATE, FIRST_DATE, TRIED, require_schema
from cronloupe_core.access.tables.reads import (
    Condition,
    Field,
    Read,
    among,
    ascending,
    at_least,
    at_most,
    contains,
    count,
    descending,
    differs,
    either,
    equals,
    lookup,
)
from cronloupe_core.access.tables.tables import Tables, batches
from cronloupe_core.base.text import date_text, to_bytes
from cronloupe_core.base.together import together
from cronloupe_core.model.cron.masking import masked_text
from cronloupe_core.model.queue.action import (
    PAGE_SIZE,
    PAST_DUE,
    Action,
    ActionFilter,
    ActionOrder,
    ActionStatus,
    LogLine,
    Overview,
    date_time,
)
from cronloupe_core.model.queue.schedule import recurrence

_FAILING_HOOKS = 5
_MAX_GROUPS = 500
_MAX_HOOKS = 5000
_MAX_LOG_LINES = 500
_COLUMNS = ("action_id", "status", "hook", "args", "schedule", DATE, TRIED, "attempts", "claim_id")
_NEWER_COLUMNS = ("extended_args", "priority")
# An action that failed before it could start has only its scheduled date.
NEVER_TRIED = either(equals(TRIED, None), at_most(TRIED, FIRST_DATE))


class ActionQueue:
    """Has the `QueueQueries` of the fronts, and what operations need besides."""

    def __init__(self, tables: Tables) -> None:
        self.schema = schema = require_schema(tables)
        self._tables, self._name = tables, schema.actions
        self._slug = (
            [lookup("group_id", schema.groups, "group_id", "slug")] if schema.groups else []
        )

    def page(
        self,
        wanted: ActionFilter,
        offset: int = 0,
        size: int = PAGE_SIZE,
        descending: bool = True,
        order: ActionOrder = ActionOrder.DATE,
    ) -> list[Action]:
        """Actions that are equal in the chosen order are sorted by their scheduled date."""
        leading: dict[ActionOrder, Sequence[Field]] = {
            ActionOrder.HOOK: ["hook", DATE],
            ActionOrder.STATUS: ["status", DATE],
            ActionOrder.GROUP: [*self._slug, DATE],
            ActionOrder.ID: [],
        }
        keys = [(key, descending) for key in (*leading.get(order, [DATE]), "action_id")]
        ids = Read(self._name, ["action_id"], self._where(wanted), (), keys, offset, size)
        if "action_id" not in self._tables.shape(self._name).unique:
            return self.actions(ids)
        # An index holds the ids, so the rows that are skipped or sorted are never read.
        chosen: Read | list[int] = ids
        if offset:  # Inside another read, MariaDB takes ten times as long to skip rows.
            chosen = [int(number) for (number,) in self._tables.read(ids)]
        return self.actions(Read(self._name, (), [among("action_id", chosen)], order=keys))

    def actions(self, read: Read) -> list[Action]:
        """The actions that a read finds, whatever its fields."""
        columns = [*_COLUMNS, *self._among_columns(_NEWER_COLUMNS)]
        found = self._tables.read(read._replace(fields=[*columns, *self._slug]))
        return [_action(dict(zip((*columns, "group"), row, strict=False))) for row in found]

    def ids(self, wanted: ActionFilter, statuses: Sequence[str]) -> list[int]:
        """The ids of all that match and have one of the statuses, the oldest first."""
        where = [*self._where(wanted), among("status", map(str, statuses))]
        order = [ascending(DATE), ascending("action_id")]
        found = self._tables.read(Read(self._name, ["action_id"], where, order=order))
        return list(dict.fromkeys(int(row[0]) for row in found))

    def by_id(self, ids: Sequence[int]) -> dict[int, Action]:
        reads = (Read(self._name, (), [among("action_id", batch)]) for batch in batches(ids))
        found = together(*(partial(self.actions, read) for read in reads))
        return {action.id: action for part in found for action in part}

    def count(self, wanted: ActionFilter) -> int:
        return self._tables.count(self._name, *self._where(wanted))

    def hooks(self) -> list[str]:
        found = self._tables.read(Read(self._name, ["hook"], group=["hook"], limit=_MAX_HOOKS))
        return [hook or "" for (hook,) in found]

    def overview(self) -> Overview:
        failed, most = equals("status", "failed"), [descending(count()), ascending("hook")]
        reads = [
            Read(self._name, ["status", count()], group=["status"]),
            Read(self._name, [count()], self._where(ActionFilter(PAST_DUE))),
            Read(self._name, ["hook", count()], [failed], ["hook"], most, limit=_FAILING_HOOKS),
        ]
        if groups := self.schema.groups:
            is_named, by_name = [differs("slug", "")], [ascending("slug")]
            reads.append(Read(groups, ["slug"], is_named, order=by_name, limit=_MAX_GROUPS))
        counts, [(past_due,)], failing, *slugs = self._tables.read_all(reads)
        return Overview(
            dict.fromkeys(map(str, ActionStatus), 0) | {status: int(n) for status, n in counts},
            int(past_due),
            tuple((hook, int(number)) for hook, number in failing),
            tuple(dict.fromkeys(slug for found in slugs for (slug,) in found)),
        )

    def log(self, action_id: int) -> list[LogLine]:
        """Oldest first, with secrets masked."""
        if not (logs := self.schema.logs):
            return []
        own, newest = [equals("action_id", action_id)], [descending("log_id")]
        latest = Read(logs, ["log_date_gmt", "message"], own, order=newest, limit=_MAX_LOG_LINES)
        lines, found = together(lambda: self._tables.read(latest), lambda: self.by_id([action_id]))
        args = found[action_id].serialized_args if found else b""
        return [LogLine(date_time(d), masked_text(text or "", args)) for d, text in reversed(lines)]

    def _same_as(self, action_id: int) -> list[Condition]:
        """Matches the actions that do the same work as this one, as long as it is pending."""
        one = [equals("action_id", action_id), equals("status", "pending")]
        return [among(name, Read(self._name, [name], one)) for name in ("hook", "args", "group_id")]

    def old_actions(self, statuses: Collection[str], before: float, hook: str = "") -> Purge:
        return old_actions(self.schema, statuses, before, hook)

    def orphans(self) -> list[Purge]:
        """The logs, and the claims, that belong to no action."""
        return list(orphans(self.schema).values())

    def _among_columns(self, names: Sequence[str]) -> list[str]:
        return [name for name in names if name in self._tables.shape(self._name).columns]

    def _where(self, wanted: ActionFilter) -> list[Condition]:
        where: list[Condition] = []
        if wanted.status == PAST_DUE:
            now = date_text(self._tables.options.database.now())
            where += [equals("status", "pending"), at_most(DATE, now)]
        elif wanted.status:
            where.append(equals("status", str(wanted.status)))
        if wanted.ids:
            where.append(among("action_id", wanted.ids))
        if wanted.hook:
            where.append(equals("hook", wanted.hook))
        if wanted.hooks:
            where.append(among("hook", wanted.hooks))
        if wanted.copies_of:
            where += [*self._same_as(wanted.copies_of), differs("action_id", wanted.copies_of)]
        if wanted.plugin:
            where.append(among("hook", wanted.plugin_hooks))
        if wanted.tried_since is not None:
            where += tried_since(date_text(wanted.tried_since))
        if wanted.group:
            where.append(among("group_id", self._group_ids(wanted.group)))
        if wanted.since is not None:
            where.append(at_least(DATE, date_text(wanted.since)))
        if wanted.until is not None:
            where.append(at_most(DATE, date_text(wanted.until)))
        if words := wanted.search.strip():
            texts = self._among_columns(("hook", "args", "extended_args"))
            matches = [contains(name, words) for name in texts]
            if words.isdecimal() and len(words) < 19:
                matches.append(equals("action_id", int(words)))
            where.append(either(*matches, among("hook", wanted.search_hooks)))
        return where

    def _group_ids(self, slug: str) -> list[int]:
        """Asked for first, so that the server can judge how many actions the group has."""
        if not (groups := self.schema.groups):
            return []
        named = Read(groups, ["group_id"], [equals("slug", slug)])
        return [int(row[0]) for row in self._tables.read(named)]


def tried_since(date: str) -> list[Condition]:
    """An action that was never tried counts from its scheduled date."""
    is_recent = at_least(TRIED, date)
    return [either(is_recent, at_least(DATE, date)), either(is_recent, NEVER_TRIED)]


def _action(cells: dict[str, Any]) -> Action:
    priority = cells.get("priority")
    return Action(
        id=int(cells["action_id"]),
        hook=cells["hook"] or "",
        status=cells["status"],
        group=cells.get("group") or "",
        # Past 191 bytes, `args` holds only an md5.
        args=cells.get("extended_args") or cells["args"] or "",
        scheduled=date_time(cells[DATE]),
        recurrence=recurrence(to_bytes(cells["schedule"] or "")),
        attempts=int(cells["attempts"] or 0),
        last_attempt=date_time(cells[TRIED]),
        claim_id=int(cells["claim_id"] or 0),
        priority=None if priority is None else int(priority),
    )
