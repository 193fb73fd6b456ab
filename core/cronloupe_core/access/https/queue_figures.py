"""A queue's figures through the companion, which sends the samples for us to add up."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from cronloupe_core.access.https.calls import Call
from cronloupe_core.access.https.queue import COUNT, DATE, TRIED, RouteOrphans, tried_since
from cronloupe_core.access.https.tables import Condition, among, compared, equals, rows
from cronloupe_core.access.queue.actions import FIRST_DATE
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
from cronloupe_core.access.table_shape import TableShape, shape_of
from cronloupe_core.model.queue import failures
from cronloupe_core.model.queue.action import ActionStatus
from cronloupe_core.model.queue.vitals import LATE_SECONDS, MOST_COUNTED, MOST_FAILURES, PostActions

if TYPE_CHECKING:
    from cronloupe_core.access.https.access import HttpsAccess


class RouteFigures(QueueFigures):
    access: "HttpsAccess"

    def shapes(self, names: Sequence[str]) -> list[TableShape]:
        calls = [Call("columns", (name,)) for name in names]
        return list(map(shape_of, self.access.calls.read_all(calls))) if calls else []

    def post_actions(self) -> PostActions:
        if not (name := self.access.tables.find(f"{self.access.install.prefix}posts")):
            return PostActions()
        every, count = [equals("post_type", POST_TYPE)], [("count", "ID")]
        pending = [*every, equals("post_status", "pending")]
        late = [*pending, *_between("post_date_gmt", FIRST_DATE, self._ago(LATE_SECONDS))]
        counting = [rows(name, count, *where) for where in (every, pending, late)]
        *counts, titles = self.access.calls.read_all(
            [*counting, rows(name, ["post_title"], *late, limit=200)]
        )
        total, waiting, overdue = (min(int(found[0][0]), MOST_COUNTED) for found in counts)
        hooks = Counter(row[0] for row in titles).most_common(MOST_HOOKS)
        return PostActions(total, waiting, overdue, tuple(hook for hook, _ in hooks))

    def _count(self, status: ActionStatus, until: str, since: str = "") -> int:
        found = self._rows([COUNT], _has(status), *_between(DATE, since, until))
        return min(int(found[0][0]), MOST_COUNTED)

    def _oldest_hooks(self) -> Sequence[tuple[str, int, str]]:
        due = _between(DATE, FIRST_DATE, self._ago(0))
        found = self._rows(
            ["hook", DATE], _has(ActionStatus.PENDING), *due, order=[DATE], limit=SAMPLE
        )
        first = dict(reversed(found))
        counts = Counter(hook for hook, _ in found)
        return [
            (hook, counts[hook], first[hook])
            for hook in sorted(counts, key=lambda h: (-counts[h], h))
        ]

    def _starts(self) -> tuple[str | None, str | None, int]:
        table, started = self.queue.schema.actions, among("status", STARTED)
        late = (
            compared(TRIED, "from", self._ago(3600)),
            compared(DATE, "until", self._ago(LATE_SECONDS)),
        )
        last, [(since, number)] = self.access.calls.read_all(
            [
                rows(table, [TRIED], started, order=[TRIED], descending=[TRIED], limit=1),
                rows(table, [("min", TRIED), COUNT], started, *late),
            ]
        )
        return last[0][0] if last else None, since, int(number)

    def _failures_by_hook(self) -> list[Failures]:
        where = _has(ActionStatus.FAILED), *tried_since(self._ago(failures.WEEK))
        found = self._rows(
            ["hook", TRIED, DATE], *where, order=[DATE], descending=[DATE], limit=MOST_FAILURES
        )
        by_hook: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for hook, attempt, due in found:
            by_hook[hook].append((attempt if (attempt or "") > FIRST_DATE else due, due))
        today = self._ago(failures.DAY)
        each = (
            Failures(
                hook,
                max(tried for tried, _ in week),
                _span([w for w in week if w[0] >= today]),
                _span(week),
            )
            for hook, week in by_hook.items()
        )
        return sorted(each, key=lambda one: (-one.day.failed, -one.week.failed, one.hook))

    def _completed(
        self, hook: str, due_since: str, since: str, most: int
    ) -> tuple[int, str | None]:
        where = equals("hook", hook), compared(DATE, "from", due_since), *tried_since(since)
        [(number, last)] = self._rows([COUNT, ("max", TRIED)], _has(ActionStatus.COMPLETE), *where)
        return min(int(number), most), last

    def _latest_failed(self, hook: str, most: int) -> list[int]:
        where = _has(ActionStatus.FAILED), equals("hook", hook)
        found = self._rows(["action_id"], *where, order=[DATE], descending=[DATE], limit=most)
        return [int(row[0]) for row in found]

    def _log_lines(self, logs: str, ids: Iterable[int]) -> Sequence[tuple[int, str]]:
        fields, own, key = ("action_id", "message"), among("action_id", ids), ["log_id"]
        call = rows(logs, fields, own, order=key, descending=key, limit=10 * LOGS_OF_EACH)
        return [(int(number), text[:2000]) for number, text in self.access.calls.read(call)]

    def _orphans(self) -> tuple[tuple[str, int], ...]:
        return tuple(
            (name, each.count(SAMPLE)) for name, each in RouteOrphans.of(self.access).items()
        )

    def _rows(self, fields: Sequence[Any], *where: Condition, **shape: Any) -> Any:
        return self.access.calls.read(rows(self.queue.schema.actions, fields, *where, **shape))


def _has(status: ActionStatus) -> Condition:
    return equals("status", status.value)


def _between(column: str, since: str, until: str) -> list[Condition]:
    return [
        compared(column, how, date) for how, date in (("from", since), ("until", until)) if date
    ]


def _span(found: Sequence[tuple[str, str]]) -> FailureSpan:
    first_due = min((due for _, due in found if due), default=None)
    return FailureSpan(len(found), min((tried for tried, _ in found), default=""), first_due)
