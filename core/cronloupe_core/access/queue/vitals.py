"""Reads how a queue is doing. Every read follows an index and stops early."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

from cronloupe_core.access.database.columns import TableShape, numbering_sql
from cronloupe_core.access.queue.actions import ActionQueue
from cronloupe_core.access.queue.histories import HistoryReader
from cronloupe_core.access.queue.purge import orphans
from cronloupe_core.access.queue.schema import (
    COLUMNS,
    DATE,
    FIRST_DATE,
    POST_TYPE,
    TRIED,
    queue_table,
)
from cronloupe_core.access.tables.reads import (
    Condition,
    Read,
    among,
    ascending,
    at_least,
    at_most,
    count,
    descending,
    equals,
    highest,
    lowest,
)
from cronloupe_core.access.tables.tables import Tables
from cronloupe_core.base.errors import REPAIR_TABLE, DamagedTable, NotWordPress
from cronloupe_core.base.text import date_text, printable
from cronloupe_core.base.together import together
from cronloupe_core.model.queue.action import date_time
from cronloupe_core.model.queue.vitals import (
    LATE_SECONDS,
    MIGRATION_OPTION,
    MOST_COUNTED,
    MOST_LATE,
    OVERDUE_FOR_CLEANING,
    SCHEMA_OPTIONS,
    Backlog,
    PostActions,
    QueueVitals,
    TableFault,
)
from cronloupe_core.model.tables import AtLeast

_PRIORITY_SINCE = 7  # The version of the schema from which every claim sorts by that column.
_SAMPLE = 5000
_MOST_HOOKS = 20
_IS_PENDING = equals("status", "pending")
_HAS_STARTED = among("status", ("complete", "failed", "in-progress"))
_COMMONEST = (descending(count()), ascending("hook"))

T = TypeVar("T")


def read_vitals(tables: Tables, is_expected: bool) -> QueueVitals | None:
    """Returns None where nothing shows Action Scheduler. `is_expected` says that its code does."""
    if not (is_expected or any(queue_table(tables, name) for name in COLUMNS)):
        return None
    if all(queue_table(tables, name) for name in COLUMNS):
        with suppress(NotWordPress):  # One has been dropped since they were listed.
            return _read(tables)
    tables.options.database.forget_tables()
    return _read(tables)


def _read(tables: Tables) -> QueueVitals:
    now, damage = tables.options.database.now(), list[TableFault]()
    names = {short: name for short in COLUMNS if (name := queue_table(tables, short))}

    def unless_damaged(read: Callable[[], T]) -> T | None:
        try:
            return read()
        except DamagedTable as error:
            damage.append(TableFault(f"a table is damaged ({error.said})", REPAIR_TABLE))
            return None

    def read_figures() -> QueueVitals | NotWordPress | None:
        try:
            return _Figures(tables, now).read() if "actions" in names else None
        except NotWordPress as error:  # The shapes say whether a column is missing.
            return error

    stored, shapes, posts, figures = together(
        partial(tables.options.read, *SCHEMA_OPTIONS, MIGRATION_OPTION),
        lambda: unless_damaged(
            lambda: together(*(partial(tables.shape, name, True) for name in names.values()))
        ),
        lambda: unless_damaged(lambda: _post_actions(tables, now)),
        lambda: unless_damaged(read_figures),
    )
    options = {name: row.value for name, row in stored.items()}
    faults = (
        [] if shapes is None else [*_faults(tables, dict(zip(names, shapes, strict=True)), options)]
    )
    if any("no column" in fault.text for fault in faults):
        figures = None
    elif isinstance(figures, NotWordPress):
        raise figures
    vitals = replace(figures or QueueVitals(now, {}), options=options, posts=posts or PostActions())
    return replace(vitals, faults=(*faults, *damage[:1]))


def _faults(
    tables: Tables, shapes: dict[str, TableShape], options: dict[str, bytes]
) -> Iterator[TableFault]:
    if not (shapes or options.keys() & SCHEMA_OPTIONS):
        return  # A version that has no tables, or one that will create them when it next loads.
    version = options.get(SCHEMA_OPTIONS[0], b"").partition(b".")[0][:6]
    has_priority = version.isdigit() and int(version) >= _PRIORITY_SINCE
    for short, columns in COLUMNS.items():
        name, stops = (
            printable(f"{tables.options.install.prefix}actionscheduler_{short}"),
            short != "logs",
        )
        if short not in shapes:
            yield TableFault(f"{name} is missing", stops_queue=stops)
            continue
        shape, (key, *others) = shapes[short], columns.split()
        others += ["priority"] * (short == "actions" and has_priority)
        if lost := [each for each in (key, *others) if each not in shape.columns]:
            yield TableFault(f"{name} has no column {', '.join(lost)}", stops_queue=stops)
        elif key not in shape.numbered:
            yield TableFault(
                f"{name} has lost AUTO_INCREMENT, so new rows get the id 0",
                f"Back it up, then run: {numbering_sql(name, key, shape)}",
                stops,
            )


def _post_actions(tables: Tables, now: float) -> PostActions:
    if not (name := tables.own("posts")):
        return PostActions()
    every = [equals("post_type", POST_TYPE)]
    pending = [*every, equals("post_status", "pending")]
    late = [*pending, *_between("post_date_gmt", FIRST_DATE, date_text(now - LATE_SECONDS))]
    counting = (partial(tables.count, name, *w, cap=MOST_COUNTED) for w in (every, pending, late))
    sample, most = (
        Read(name, ["post_title"], late, limit=200),
        [descending(count()), ascending("post_title")],
    )
    commonest = Read(sample, ["post_title"], group=["post_title"], order=most, limit=_MOST_HOOKS)
    (total, waiting, overdue), titles = together(
        lambda: together(*counting), lambda: tables.read(commonest)
    )
    return PostActions(total, waiting, overdue, tuple(title for (title,) in titles))


class _Figures:
    """Dates are text, as the tables hold them."""

    def __init__(self, tables: Tables, now: float) -> None:
        self._tables, self._now, self._queue = tables, now, ActionQueue(tables)
        self._name = self._queue.schema.actions

    def read(self) -> QueueVitals:
        is_ended = among("status", ("complete", "canceled"))
        is_old = at_most(DATE, self._ago(OVERDUE_FOR_CLEANING))
        (failed, hooks), backlog, uncleaned, strays = together(
            HistoryReader(self._tables, self._queue, self._now).read,
            self._backlog,
            lambda: self._count(is_ended, is_old),
            self._orphans,
        )
        return QueueVitals(
            self._now, {}, (), True, backlog, failed, tuple(hooks), uncleaned, strays
        )

    def _ago(self, seconds: float) -> str:
        return date_text(self._now - seconds)

    def _count(self, *where: Condition) -> int:
        return self._tables.count(self._name, *where, cap=MOST_COUNTED)

    def _orphans(self) -> tuple[tuple[str, int], ...]:
        kinds = orphans(self._queue.schema)
        counts = together(*(partial(rows.count_at_ends, _SAMPLE) for rows in kinds.values()))
        return tuple(zip(kinds, counts, strict=True))

    def _backlog(self) -> Backlog:
        name, late_by, newest = self._name, self._ago(LATE_SECONDS), [descending(TRIED)]
        # Old versions give an action that is to run at once no date, which says nothing of age.
        is_due = [_IS_PENDING, *_between(DATE, FIRST_DATE, self._ago(0))]
        is_late = [_IS_PENDING, *_between(DATE, FIRST_DATE, late_by)]
        oldest = Read(name, ["hook", DATE], is_due, order=[ascending(DATE)], limit=_SAMPLE)
        latest = Read(name, ["status", TRIED, DATE], order=newest, limit=_SAMPLE)
        # A sample that stops early begins later too, so the pace within it is still true.
        last_hour = latest._replace(where=[at_least(TRIED, self._ago(3600))], limit=MOST_COUNTED)
        reads = (
            Read(oldest, ["hook", count(), lowest(DATE)], group=["hook"], order=_COMMONEST),
            Read(latest, [highest(TRIED)], [_HAS_STARTED]),
            Read(last_hour, [lowest(TRIED), count()], [_HAS_STARTED, at_most(DATE, late_by)]),
        )
        due, late, (hooks, [(last,)], [(since, started)]) = together(
            lambda: self._count(_IS_PENDING, at_most(DATE, self._ago(0))),
            lambda: self._tables.count(name, *is_late, cap=MOST_LATE),
            lambda: self._tables.read_all(reads),
        )
        if not due:
            return Backlog(last_started=date_time(last))
        return Backlog(
            AtLeast(late) if late > due else due,
            late,
            min((date_time(first) or self._now for _, _, first in hooks), default=self._now),
            tuple((hook, int(number)) for hook, number, _ in hooks[:_MOST_HOOKS]),
            date_time(last),
            int(started) * 3600 / max(self._now - (date_time(since) or 0), 300),
        )


def _between(column: str, since: str, until: str) -> list[Condition]:
    return [at_least(column, since), at_most(column, until)]
