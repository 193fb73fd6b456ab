"""Reads the companion's runs and daily summaries. Only the rows that are wanted travel."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from cronloupe_core.access.companion.run_rows import (
    RUN_COLUMNS,
    STORED_RESULTS,
    Row,
    day_of,
    escaped,
    run_of,
    time_of,
    unescaped,
)
from cronloupe_core.access.site_access import SiteAccess
from cronloupe_core.access.tables.reads import (
    Condition,
    Field,
    Read,
    among,
    ascending,
    at_least,
    at_most,
    count,
    descending,
    differs,
    either,
    equals,
    highest,
    mentions,
)
from cronloupe_core.base.together import together
from cronloupe_core.model.companion.record import GIVE_UP_SECONDS, LATEST, LATEST_STARTS
from cronloupe_core.model.cron.event import Family
from cronloupe_core.model.history.days import JobDay
from cronloupe_core.model.history.run import TRIGGER_LABELS, RowKind, Run, RunResult
from cronloupe_core.model.history.run_filter import RunFilter

_DAYS = "cronloupe_days"
_MOST_HOOKS = 300
_MOST_EVENTS = 120
_PAGE = 10_000
_KILLED = RunResult.NEVER_FINISHED
_IS_START = equals("kind", RowKind.START.value)
_IS_NO_START = differs("kind", RowKind.START.value)
_IS_WORK = among("kind", (RowKind.JOB.value, RowKind.ACTION.value))
_FAILURES = [name for name, result in STORED_RESULTS.items() if result.is_failure]
_HAS_FAILED = among("result", _FAILURES)


def survey(runs: str, days: str | None, blog_id: int) -> list[Read]:
    """The reads that show which jobs have runs, what has started cron, and which jobs have failed.

    None of them goes through the runs themselves, of which there may be 100,000.
    """
    is_ours, newest = equals("blog_id", blog_id), [descending(highest("id"))]
    is_job, has_failed = differs("hook", ""), at_least("failures", 1)
    return [
        Read(runs, ["hook", count()], [is_ours, is_job], ["hook"], newest, limit=_MOST_HOOKS),
        Read(runs, ["started_by"], [is_ours, _IS_START], ["started_by"], limit=20),
        *([Read(days, ["hook"], [is_ours, has_failed], ["hook"], limit=_PAGE)] if days else []),
    ]


class RunTable:
    def __init__(self, access: SiteAccess) -> None:
        self._access = access

    def newest(self, chosen: RunFilter, expected: int | None = None) -> Iterator[Run]:
        """Reads page by page, newest first. Some of the rows may not match, or not yet."""
        where = _conditions(chosen)
        older: list[Condition] = []
        page = min(expected or _PAGE, _PAGE)
        while True:
            yield from (runs := self._runs([self._listing(*where, *older, limit=page)]))
            if len(runs) < page:
                return
            older, page = [at_most("id", runs[-1].id - 1)], min(4 * page, _PAGE)

    def with_id(self, number: int) -> Run | None:
        return next(iter(self._runs([self._listing(equals("id", number))])), None)

    def after(self, last_id: int, again: Collection[int], limit: int) -> list[Run]:
        """Returns the rows after that one, and those with the ids `again`."""
        wanted = either(at_least("id", last_id + 1), among("id", sorted(again)))
        return self._runs([self._listing(wanted, limit=limit)._replace(is_routine=True)])

    def recent(self, recurring: Sequence[Family]) -> list[Run]:
        """Returns at least what `RecentRuns` keeps. Only a job with many runs costs a statement."""
        (name, blog_id), tables = self._place(), self._access.tables
        jobs, starts, *days = tables.read_all(survey(name, tables.shared(_DAYS), blog_id))
        busy = [hook for hook, number in jobs if int(number) > LATEST]
        failing = {hook for (hook,) in days[0]} if days else busy
        reads = [
            self._listing(_IS_START, equals("started_by", trigger), limit=LATEST_STARTS)
            for (trigger,) in starts
        ]
        if quiet := [hook for hook, number in jobs if int(number) <= LATEST]:
            reads.append(self._listing(among("hook", quiet), limit=None))
        for hook in busy:
            is_job = equals("hook", hook)
            reads.append(self._listing(is_job))
            reads.append(self._listing(is_job, limit=8)._replace(order=[ascending("id")]))
            if hook in failing:
                reads.append(self._listing(is_job, _HAS_FAILED))
                reads.append(self._listing(is_job, equals("result", "ok"), limit=1))
        # One event of a hook may run far less often than the hook's other events.
        events = Counter(hook for hook, _ in recurring)
        own = [(hook, sig) for hook, sig in recurring if escaped(hook) in busy and events[hook] > 1]
        for hook, sig in own[:_MOST_EVENTS]:
            reads.append(self._listing(equals("sig", escaped(sig)), equals("hook", escaped(hook))))
        return self._runs(reads)

    def first_and_last_time(self) -> tuple[float, float] | None:
        """Returns when the oldest row and the newest row began."""
        orders = (ascending("id"), descending("id"))
        ends = (self._read(["started"])._replace(order=[order], limit=1) for order in orders)
        first, last = self._access.tables.read_all(ends)
        return (time_of(first[0][0]), time_of(last[0][0])) if first and last else None

    def days(self, first_day: int) -> list[JobDay]:
        """Returns the summaries of jobs and actions from that day on."""
        found = self._summaries(JobDay._fields, _IS_WORK, at_least("day", first_day))
        return [day_of(row) for row in found]

    def recorded_days(self) -> list[int]:
        """Returns the days on which anything was recorded, if only a start of cron."""
        found = self._summaries(["day"], either(_IS_WORK, _IS_START), group="day")
        return sorted(int(time_of(day)) for (day,) in found)

    def last_successes(self) -> dict[str, float]:
        """Returns when each hook last succeeded, or 0, as far back as the summaries go."""
        found = self._summaries(["hook", highest("last_success")], _IS_WORK, group="hook")
        return {unescaped(hook): time_of(time) for hook, time in found}

    def _summaries(
        self, fields: Sequence[Field], *where: Condition, group: str = ""
    ) -> Sequence[Row]:
        """Companion 1.0.0 has no table of them."""
        if not (name := self._access.tables.shared(_DAYS)):
            return []
        return self._access.tables.read(
            self._read(fields, *where, group=group)._replace(source=name)
        )

    def _place(self) -> tuple[str, int]:
        install = self._access.install
        name = self._access.tables.shared("cronloupe_runs")
        return name or f"{install.base_prefix}cronloupe_runs", install.blog_id

    def _read(self, fields: Sequence[Field], *where: Condition, group: str = "") -> Read:
        name, blog_id = self._place()
        is_ours = equals("blog_id", blog_id)
        # All text in these tables is ASCII, so it needs no converting.
        return Read(name, fields, [is_ours, *where], [group] if group else (), as_stored=True)

    def _listing(self, *where: Condition, limit: int | None = LATEST) -> Read:
        return self._read(RUN_COLUMNS, *where)._replace(order=[descending("id")], limit=limit)

    def _runs(self, reads: Iterable[Read]) -> list[Run]:
        """Each open row is judged by the named lock that its process holds while it lives."""
        access = self._access
        rows = {row[0]: row for part in access.tables.read_all(reads) for row in part}
        used: Collection[str] | None = None
        if locks := {int(row[0]): row[2] for row in rows.values() if not row[1] and row[2]}:
            # The rows are read again after the locks, since a job may have ended in between.
            used, again = together(
                lambda: access.process_list.used_locks(sorted(set(locks.values()))),
                lambda: access.tables.read(self._listing(among("id", locks), limit=None)),
            )
            rows |= {row[0]: row for row in again}
        long_ago = access.database.now() - GIVE_UP_SECONDS

        def judged(run: Run) -> Run:
            if used is not None and run.id in locks:
                is_alive = locks[run.id] in used
                return run._replace(result=RunResult.RUNNING if is_alive else _KILLED)
            return run._replace(result=_KILLED) if run.started < long_ago else run

        runs = map(run_of, rows.values())
        return [judged(run) if run.result is RunResult.NO_END_YET else run for run in runs]


def _conditions(chosen: RunFilter) -> list[Condition]:
    """These let through every row that the filter matches, and few others."""
    found = [_IS_START if chosen.starts else either(_IS_NO_START, differs("result", "ok"))]
    if chosen.wants_failed_requests:
        found.append(mentions("details", "all_requests_failed"))
    elif chosen.result:
        found.append(_has_result(chosen.results))
    equal = {"hook": chosen.hook, "plugin": chosen.plugin, "started_by": chosen.trigger}
    found += [equals(name, escaped(value)) for name, value in equal.items() if value]
    # Letters beyond ASCII are stored as bytes, whose case SQL cannot fold.
    for word in filter(str.isascii, chosen.words):
        texts = (mentions(name, escaped(word)) for name in ("hook", "plugin", "details"))
        triggers = [str(key) for key, label in TRIGGER_LABELS.items() if word in label.lower()]
        results = _has_result([result for result in RunResult if word in result])
        found.append(either(*texts, among("started_by", triggers), results))
    return found


def _has_result(results: Collection[RunResult]) -> Condition:
    stored: list[str | None] = [name for name, each in STORED_RESULTS.items() if each in results]
    may_be_open = any(each.is_open or each is _KILLED for each in results)
    # An exit is a failure in a start, and may be a wp_die in a row of companion 1.0.0.
    return among("result", stored + [None] * may_be_open + ["exit"] * (RunResult.DIED in results))
