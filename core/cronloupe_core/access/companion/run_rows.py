"""Turns the rows of the companion's two tables into values. Any cell may hold anything."""

from collections.abc import Sequence
from functools import lru_cache
from urllib.parse import quote, unquote

from cronloupe_core.base.text import to_bytes
from cronloupe_core.model.history.days import JobDay
from cronloupe_core.model.history.run import Run, RunResult
from cronloupe_core.model.history.run_details import stored_details

RUN_COLUMNS = (
    *("id", "result", "process_lock", "kind", "hook", "sig", "plugin", "started_by", "due"),
    *("started", "seconds", "peak_memory", "queries", "query_seconds", "requests"),
    *("request_seconds", "warnings", "cron_lock", "details"),
)
STORED_RESULTS = {
    "ok": RunResult.RAN,
    "exception": RunResult.EXCEPTION,
    "fatal": RunResult.FATAL,
    "memory": RunResult.MEMORY,
    "timeout": RunResult.TIMEOUT,
    "exit": RunResult.EXIT,
    "died": RunResult.DIED,
    "killed": RunResult.NEVER_FINISHED,
    "redirect": RunResult.REDIRECT,
    "reschedule": RunResult.NOT_RESCHEDULED,
    "unschedule": RunResult.NOT_UNSCHEDULED,
}
_UNESCAPED = "".join(chr(code) for code in range(32, 127) if chr(code) not in "%'\\")
_LATEST_TIME = 2**35
Row = Sequence[str | None]


def run_of(row: Row) -> Run:
    """A row that has no result yet gives `NO_END_YET`. Its lock may tell more."""
    number, stored, _, kind, hook, sig, plugin, trigger, due, started, *figures = row[:-2]
    seconds, memory, queries, query_seconds, requests, request_seconds, warnings = figures
    details = row[-1] or ""
    result = STORED_RESULTS.get(stored, RunResult.UNKNOWN) if stored else RunResult.NO_END_YET
    # Companion 1.0.0 stored a wp_die as an exit with a message.
    if stored == "exit" and (error := stored_details(details).error) and error.message:
        result = RunResult.DIED
    return Run(
        hook=unescaped(hook),
        sig=unescaped(sig),
        due=int(time_of(due)) or None,
        started=time_of(started),
        result=result,
        seconds=number_of(seconds),
        id=int(number or 0),
        kind=unescaped(kind),
        plugin=unescaped(plugin),
        trigger=unescaped(trigger),
        peak_memory=_whole(memory),
        queries=_whole(queries),
        query_seconds=number_of(query_seconds),
        requests=_whole(requests),
        request_seconds=number_of(request_seconds),
        warning_count=_whole(warnings),
        cron_lock=row[-2] or "",
        stored=details,
    )


def day_of(row: Row) -> JobDay:
    """The columns are named and ordered as the fields are."""
    kind, hook, plugin, day, *figures, last_run, last_success = row
    numbers = [number_of(cell) or 0 for cell in figures]
    return JobDay._make(
        [
            *(unescaped(kind), unescaped(hook), unescaped(plugin), int(time_of(day))),
            *(int(number) if number % 1 == 0 else number for number in numbers),
            *(time_of(last_run), time_of(last_success)),
        ]
    )


@lru_cache(maxsize=2048)
def number_of(cell: str | None) -> float | None:
    try:
        number = float(cell or "")
    except ValueError:
        return None
    return max(number, 0.0) if abs(number) < 2**63 else None


def time_of(cell: str | None) -> float:
    return min(number_of(cell) or 0.0, _LATEST_TIME)


@lru_cache(maxsize=2048)
def _whole(cell: str | None) -> int | None:
    return None if (number := number_of(cell)) is None else int(number)


@lru_cache(maxsize=2048)
def unescaped(stored: str | None) -> str:
    return unquote(stored or "", errors="surrogateescape")


def escaped(value: str) -> str:
    """Returns the text as the companion stores it."""
    return quote(to_bytes(value), safe=_UNESCAPED)[:255]
