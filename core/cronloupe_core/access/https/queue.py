"""Action Scheduler's queue, through the companion. The server filters, sorts and counts."""

from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from cronloupe_core.access.https.calls import Call
from cronloupe_core.access.https.tables import Condition, Field, among, compared, equals, rows
from cronloupe_core.access.queue.actions import FIRST_DATE
from cronloupe_core.access.queue.purge import PURGE_BATCH
from cronloupe_core.access.queue.queue import (
    FAILING_HOOKS,
    MAX_GROUPS,
    MAX_HOOKS,
    MAX_LOG_LINES,
    ActionQueue,
    Purge,
    action_of,
)
from cronloupe_core.access.queue.schema import queue_table, require_schema
from cronloupe_core.access.table_rows import batches
from cronloupe_core.base.text import date_text, to_bytes
from cronloupe_core.model.queue.action import (
    PAGE_SIZE,
    PAST_DUE,
    Action,
    ActionFilter,
    ActionOrder,
    ActionStatus,
    Overview,
)

if TYPE_CHECKING:
    from cronloupe_core.access.https.access import HttpsAccess

DATE, TRIED, COUNT = "scheduled_date_gmt", "last_attempt_gmt", ("count", "action_id")
_FIELDS = ("action_id", "status", "hook", "group_id", "args", "schedule", DATE, TRIED, "attempts")
_IDS_AT_ONCE = 50_000


class RouteQueue(ActionQueue):
    def __init__(self, access: "HttpsAccess") -> None:
        self.schema = require_schema(access)
        self._access, self._calls, self._table = access, access.calls, self.schema.actions
        self._columns = access.tables.columns(self._table)
        self._fields = [*_FIELDS, "claim_id"]
        self._fields += [name for name in ("extended_args", "priority") if name in self._columns]

    def page(
        self,
        wanted: ActionFilter,
        offset: int = 0,
        size: int = PAGE_SIZE,
        descending: bool = True,
        order: ActionOrder = ActionOrder.DATE,
    ) -> list[Action]:
        leading = {
            ActionOrder.HOOK: "hook",
            ActionOrder.STATUS: "status",
            ActionOrder.GROUP: "group_id",
        }
        keys = [
            *filter(None, [leading.get(order)]),
            *[DATE] * (order is not ActionOrder.ID),
            "action_id",
        ]
        listing = self._listing_groups() if order is ActionOrder.GROUP else []
        groups = sorted(
            self._calls.read(listing[0]) if listing else [], key=lambda g: g[1].casefold()
        )
        call = rows(
            self._table,
            self._fields,
            *self._where(wanted),
            order=keys,
            descending=keys if descending else (),
            ranks={"group_id": [number for number, _ in groups]},
            offset=offset,
            limit=size,
        )
        return self._actions([call])

    def ids(self, wanted: ActionFilter, statuses: Sequence[str]) -> list[int]:
        where, order = (
            [*self._where(wanted), among("status", map(str, statuses))],
            (DATE, "action_id"),
        )
        found: list[Any] = []
        while len(found) % _IDS_AT_ONCE == 0:
            call = rows(
                self._table,
                ["action_id"],
                *where,
                order=order,
                offset=len(found),
                limit=_IDS_AT_ONCE,
            )
            if not (part := self._calls.read(call)):
                break
            found += part
        return list(dict.fromkeys(int(row[0]) for row in found))

    def by_id(self, ids: Sequence[int]) -> dict[int, Action]:
        calls = [
            rows(self._table, self._fields, among("action_id", batch)) for batch in batches(ids)
        ]
        return {action.id: action for action in self._actions(calls)} if calls else {}

    def count(self, wanted: ActionFilter) -> int:
        return int(self._calls.read(rows(self._table, [COUNT], *self._where(wanted)))[0][0])

    def hooks(self) -> list[str]:
        return [
            row[0]
            for row in self._calls.read(
                rows(self._table, ["hook"], group=["hook"], limit=MAX_HOOKS)
            )
        ]

    def overview(self) -> Overview:
        failed = equals("status", ActionStatus.FAILED.value)
        order: list[Field] = [COUNT, "hook"]
        counts, past_due, failing, *groups = self._calls.read_all(
            [
                rows(self._table, ["status", COUNT], group=["status"]),
                rows(self._table, [COUNT], *self._where(ActionFilter(PAST_DUE))),
                rows(
                    self._table,
                    ["hook", COUNT],
                    failed,
                    group=["hook"],
                    order=order,
                    descending=[COUNT],
                    limit=FAILING_HOOKS,
                ),
                *self._listing_groups(),
            ]
        )
        slugs = sorted({slug for found in groups for _, slug in found if slug}, key=str.casefold)
        return Overview(
            dict.fromkeys(map(str, ActionStatus), 0) | {status: int(n) for status, n in counts},
            int(past_due[0][0]),
            tuple((hook, int(number)) for hook, number in failing),
            tuple(slugs[:MAX_GROUPS]),
        )

    def _log_lines(self, logs: str, action_id: int) -> Sequence[tuple[str, str]]:
        fields, own, key = ("log_date_gmt", "message"), equals("action_id", action_id), ["log_id"]
        call = rows(logs, fields, own, order=key, descending=key, limit=MAX_LOG_LINES)
        return [(date, text or "") for date, text in self._calls.read(call)]

    def old_actions(self, statuses: Collection[str], before: float, hook: str = "") -> Purge:
        cutoff = date_text(max(before, 0))
        where = [[*equals(date, None), *compared(date, "until", cutoff)] for date in (TRIED, DATE)]
        own = [equals("hook", hook)] if hook else []
        return _OldActions(
            self._access, self._table, [among("status", map(str, statuses)), *where, *own]
        )

    def orphans(self) -> list[Purge]:
        return list(RouteOrphans.of(self._access).values())

    def _listing_groups(self) -> list[Call]:
        return [rows(self.schema.groups, ("group_id", "slug"))] if self.schema.groups else []

    def _actions(self, calls: Sequence[Call]) -> list[Action]:
        answers = self._calls.read_all([*calls, *self._listing_groups()])
        slugs = dict(answers.pop()) if self.schema.groups else {}
        return [
            _action(dict(zip(self._fields, row, strict=True)), slugs)
            for found in answers
            for row in found
        ]

    def _where(self, wanted: ActionFilter) -> list[Condition]:
        where: list[Condition] = []
        if wanted.status == PAST_DUE:
            now = date_text(self._access.database.now())
            where += [equals("status", "pending"), compared(DATE, "until", now)]
        elif wanted.status:
            where.append(equals("status", str(wanted.status)))
        if wanted.ids:
            where.append(among("action_id", wanted.ids))
        where += [
            among("hook", hooks)
            for hooks in ([wanted.hook] * bool(wanted.hook), wanted.hooks)
            if hooks
        ]
        if wanted.plugin:
            where.append(among("hook", wanted.plugin_hooks))
        if wanted.tried_since is not None:
            where += tried_since(date_text(wanted.tried_since))
        if wanted.group:
            groups = self.schema.groups
            named = (
                self._calls.read(rows(groups, ["group_id"], equals("slug", wanted.group)))
                if groups
                else []
            )
            where.append(among("group_id", (row[0] for row in named)))
        for how, bound in (("from", wanted.since), ("until", wanted.until)):
            if bound is not None:
                where.append(compared(DATE, how, date_text(bound)))
        if words := wanted.search.strip():
            texts = (name for name in ("hook", "args", "extended_args") if name in self._columns)
            is_id = words.isdecimal() and len(words) < 19
            matches = [(name, "contains", words) for name in texts]
            where.append(
                [
                    *matches,
                    *among("hook", wanted.search_hooks),
                    *among("action_id", [int(words)] if is_id else []),
                ]
            )
        return where


def tried_since(date: str) -> list[Condition]:
    """An action that failed before it could start has only its scheduled date."""
    recent = compared(TRIED, "from", date)
    return [
        [*recent, *compared(DATE, "from", date)],
        [*recent, *equals(TRIED, None), *compared(TRIED, "until", FIRST_DATE)],
    ]


def _action(cells: dict[str, Any], slugs: dict[str, str]) -> Action:
    # Past 191 bytes, `args` holds only an md5.
    args = cells.get("extended_args") or cells["args"]
    texts = (cells["hook"], slugs.get(cells["group_id"]), args, cells["schedule"])
    numbers = (cells["attempts"], cells["claim_id"], cells.get("priority"))
    return action_of(
        (
            *(int(cells["action_id"]), cells["status"]),
            *(to_bytes(text or "") for text in texts),
            *(cells[DATE], cells[TRIED]),
            *(None if number is None else int(number) for number in numbers),
        )
    )


class _OldActions:
    def __init__(self, access: "HttpsAccess", table: str, where: list[Condition]) -> None:
        self._calls, self._table, self._where = access.calls, table, where

    def count(self) -> int:
        return int(self._calls.read(rows(self._table, [COUNT], *self._where))[0][0])

    def purge(self) -> Iterator[int]:
        key, first = ["action_id"], 0
        while found := self._calls.read(
            rows(
                self._table,
                key,
                *self._where,
                compared("action_id", "from", first),
                order=key,
                limit=PURGE_BATCH,
            )
        ):
            ids = [int(row[0]) for row in found]
            yield self._calls.write(Call("purge", (self._where, ids)))
            first = ids[-1] + 1


class RouteOrphans:
    def __init__(self, access: "HttpsAccess", kind: str) -> None:
        self._calls, self._kind = access.calls, kind

    @classmethod
    def of(cls, access: "HttpsAccess") -> "dict[str, RouteOrphans]":
        """By what their rows are called."""
        kinds = {"log line": "logs", "claim": "claims"}
        return {
            name: cls(access, kind) for name, kind in kinds.items() if queue_table(access, kind)
        }

    def count(self, among_first: int | None = None) -> int:
        return int(self._calls.read(Call("count_orphans", (self._kind, among_first))))

    def purge(self) -> Iterator[int]:
        last = -1
        while done := self._calls.write(Call("purge_orphans", (self._kind, last))):
            deleted, last = done
            yield deleted
