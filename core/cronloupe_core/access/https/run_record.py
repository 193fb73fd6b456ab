"""The companion's record of runs, through the companion itself."""

from collections.abc import Collection, Sequence
from typing import Any

from cronloupe_core.access.companion.run_table import (
    COLUMNS,
    MOST_EVENTS,
    MOST_HOOKS,
    cost_of,
    escaped,
    run_of,
    stored_results,
    triggers_called,
)
from cronloupe_core.access.https.calls import Call, SiteCalls
from cronloupe_core.access.https.tables import Condition, Field, among, compared, equals, rows
from cronloupe_core.model.companion.costs import Cost
from cronloupe_core.model.companion.record import EARLIEST, LATEST
from cronloupe_core.model.companion.runs import (
    RecordedRun,
    RowKind,
    RunFilter,
    RunResult,
    Trigger,
)
from cronloupe_core.model.cron.event import Family

_WHOLE = ("id", "due", "peak_memory", "queries", "requests", "warnings")
_DECIMAL = ("started", "seconds", "query_seconds", "request_seconds")
_AT_ONCE = 10_000
_IS_START = equals("kind", RowKind.START.value)


class RouteRunRecord:
    def __init__(self, calls: SiteCalls, table: str) -> None:
        self._calls, self._table = calls, table

    def newest(self, chosen: RunFilter, limit: int | None) -> list[RecordedRun]:
        where = _conditions(chosen)
        runs: list[RecordedRun] = []
        while limit is None or len(runs) < limit:
            most = _AT_ONCE if limit is None else min(limit - len(runs), _AT_ONCE)
            older = [compared("id", "until", runs[-1].id - 1)] if runs else []
            runs += (
                part := self._runs(self._calls.read(self._listing(*where, *older, limit=most)))
            )
            if len(part) < most:
                break
        return runs

    def with_id(self, number: int) -> RecordedRun | None:
        return next(iter(self._runs(self._calls.read(self._listing(equals("id", number))))), None)

    def after(self, last_id: int, again: Collection[int], limit: int) -> list[RecordedRun]:
        wanted = [*compared("id", "from", last_id + 1), *among("id", sorted(again))]
        return self._runs(self._calls.read(self._listing(wanted, limit=limit), is_routine=True))

    def recent(self, recurring: Sequence[Family]) -> list[RecordedRun]:
        last: list[Field] = [("max", "id")]
        hooks = self._calls.read(
            rows(
                self._table, ["hook"], group=["hook"], order=last, descending=last, limit=MOST_HOOKS
            )
        )
        if not hooks:
            return []
        calls = [self._listing(_IS_START, equals("started_by", each.value)) for each in Trigger]
        calls += [self._listing(equals("hook", hook)) for (hook,) in hooks]
        for hook, sig in recurring[:MOST_EVENTS]:
            event = equals("sig", escaped(sig)), equals("hook", escaped(hook))
            calls += [self._listing(*event), self._listing(*event, limit=EARLIEST, oldest=True)]
        found = {row[0]: row for part in self._calls.read_all(calls) for row in part}
        return self._runs(list(found.values()))

    def first_time(self) -> float | None:
        found = self._calls.read(rows(self._table, ["started"], order=["id"], limit=1))
        return float(found[0][0]) if found else None

    def costs(self, since: float) -> list[Cost]:
        where = equals("kind", RowKind.JOB.value), compared("started", "from", since)
        group, runs = ["plugin", "hook"], ("count", "id")
        usage = [("sum", "seconds"), ("max", "seconds"), ("sum", "queries"), ("sum", "requests")]
        totals, failures = self._calls.read_all(
            [
                rows(
                    self._table, [*group, runs, *usage, ("max", "peak_memory")], *where, group=group
                ),
                rows(
                    self._table,
                    [*group, runs],
                    *where,
                    compared("result", "not", "ok"),
                    group=group,
                ),
            ]
        )
        failed = {(plugin, hook): int(number) for plugin, hook, number in failures}
        costs = []
        for plugin, hook, *cells in totals:
            runs_in_all, *used = (float(cell or 0) for cell in cells)
            costs.append(cost_of(plugin, hook, (runs_in_all, failed.get((plugin, hook), 0), *used)))
        return costs

    def _listing(self, *where: Condition, limit: int = LATEST, oldest: bool = False) -> Call:
        fields, newest = (*COLUMNS, "process_lock"), [] if oldest else ["id"]
        return rows(self._table, fields, *where, order=["id"], descending=newest, limit=limit)

    def _runs(self, found: Sequence[Sequence[Any]]) -> list[RecordedRun]:
        result, alive = COLUMNS.index("result"), set()
        if watched := {row[0]: row[-1] for row in found if row[result] is None and row[-1]}:
            # In this order: a job may end between the look at its lock and the reading of its row.
            locks = Call("used_locks", (sorted(set(watched.values())),))
            again = self._listing(among("id", watched), limit=len(watched))
            used, reread = self._calls.read_all([locks, again])
            alive, settled = set(used), {row[0]: row for row in reread}
            found = [settled.get(row[0], row) for row in found]
        now = self._calls.session.now()
        return [
            run_of([*map(_typed, COLUMNS, row), row[-1] in alive if row[-1] else None], now)
            for row in found
        ]


def _typed(name: str, cell: str | None) -> object:
    if cell is None or name not in (*_WHOLE, *_DECIMAL):
        return cell
    return int(float(cell)) if name in _WHOLE else float(cell)


def _conditions(chosen: RunFilter) -> list[Condition]:
    is_news = [*compared("kind", "not", RowKind.START.value), *compared("result", "not", "ok")]
    found = [_IS_START if chosen.starts else is_news]
    if chosen.result:
        found.append(_has_result(chosen.results))
    equal = {"hook": chosen.hook, "plugin": chosen.plugin, "started_by": chosen.trigger}
    found += [equals(name, escaped(value)) for name, value in equal.items() if value]
    for word in filter(str.isascii, chosen.words):
        texts = [
            (name, "mentions", escaped(word).lower()) for name in ("hook", "plugin", "details")
        ]
        results = _has_result([result for result in RunResult if word in result])
        found.append([*texts, *among("started_by", triggers_called(word)), *results])
    return found


def _has_result(results: Collection[RunResult]) -> Condition:
    stored, has_no_end = stored_results(results)
    return among("result", [*stored, *[None] * has_no_end])
