"""One row of the companion's record, and ways to choose among them."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple
from urllib.parse import unquote

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.text import byte_size, count, printable
from cronloupe_core.model.companion.status import json_object
from cronloupe_core.model.cron.event import Family
from cronloupe_core.model.cron.masking import masked_text

FAILED = "failed"  # In a filter: any result that is a failure.


class RowKind(StrEnum):
    JOB = "job"
    START = "start"  # Of cron, whether or not anything was due.
    ERROR = "error"  # WordPress could not move an event on.


class RunResult(StrEnum):
    RAN = "ran"
    RUNNING = "running"
    NO_END_YET = "no end yet"  # On a server that cannot tell whether its process is alive.
    EXCEPTION = "exception"
    FATAL = "fatal error"
    MEMORY = "out of memory"
    TIMEOUT = "time limit"
    EXIT = "exit"
    NEVER_FINISHED = "never finished"
    NOT_RESCHEDULED = "not rescheduled"
    NOT_UNSCHEDULED = "not unscheduled"
    UNKNOWN = "unknown"  # From a newer companion.

    @property
    def is_open(self) -> bool:
        return self in (RunResult.RUNNING, RunResult.NO_END_YET)

    @property
    def is_failure(self) -> bool:
        return not self.is_open and self not in (RunResult.RAN, RunResult.UNKNOWN)


class Trigger(StrEnum):
    VISIT = "visit"
    SYSTEM_CRON = "system-cron"
    WP_CLI = "wp-cli"
    ALTERNATE = "alternate"
    CAVALCADE = "cavalcade"
    CRONLOUPE = "cronloupe"
    SCRIPT = "script"
    OTHER = "other"


TRIGGER_LABELS: dict[str, str] = {
    Trigger.VISIT: "A visit",
    Trigger.SYSTEM_CRON: "System cron",
    Trigger.WP_CLI: "WP-CLI",
    Trigger.ALTERNATE: "ALTERNATE_WP_CRON",
    Trigger.CAVALCADE: "Cavalcade",
    Trigger.CRONLOUPE: "Cronloupe",
    Trigger.SCRIPT: "A script",
    Trigger.OTHER: "A plugin",
}
_MEANINGS = {
    RunResult.EXIT: "The job ended PHP with exit or die.",
    RunResult.NEVER_FINISHED: "Its process was killed, or crashed, before the job ended.",
    RunResult.NO_END_YET: "It is still running, or it was killed.",
}


class RecordedRun(NamedTuple):
    id: int
    kind: str
    hook: str
    sig: str
    plugin: str
    trigger: str
    due: int | None  # None: it was run ahead of its time.
    started: float
    result: RunResult
    seconds: float | None = None
    peak_memory: int | None = None
    queries: int | None = None
    query_seconds: float | None = None
    requests: int | None = None
    request_seconds: float | None = None
    warning_count: int | None = None
    cron_lock: str = ""  # The value of doing_cron that its process held.
    stored_details: str = ""  # Decoded only when asked for.

    @property
    def family(self) -> Family:
        return self.hook, self.sig

    @property
    def lateness(self) -> float | None:
        return None if self.due is None else max(self.started - self.due, 0)

    @property
    def trigger_label(self) -> str:
        return TRIGGER_LABELS.get(self.trigger) or printable(self.trigger)

    @property
    def title(self) -> str:
        if self.kind != RowKind.START:
            return printable(self.hook)
        jobs = self._details.get("jobs")
        return "Cron started" + (f": {count(jobs, 'job')}" if isinstance(jobs, int) else "")

    @property
    def error(self) -> str:
        return _problem_text(self._details.get("error"))

    @property
    def error_code(self) -> str:
        """WordPress's own, where it could not move an event on."""
        error = self._details.get("error")
        return str(error.get("kind", "")) if isinstance(error, dict) else ""

    @property
    def explanation(self) -> str:
        return self.error or _MEANINGS.get(self.result, "")

    @property
    def warnings(self) -> list[str]:
        """The first few."""
        found = self._details.get("warnings")
        return [*filter(None, map(_problem_text, found))] if isinstance(found, list) else []

    @property
    def hosts(self) -> list[str]:
        """The slowest first."""
        found = self._details.get("hosts")
        return [printable(host) for host in found] if isinstance(found, dict) else []

    @property
    def usage(self) -> list[tuple[str, str]]:
        """What it took, as far as that is known."""
        pairs = [
            ("Took", "" if self.seconds is None else seconds_text(self.seconds)),
            ("Memory", byte_size(self.peak_memory) if self.peak_memory else ""),
            ("Queries", _counted(self.queries, self.query_seconds)),
            ("Requests", _counted(self.requests, self.request_seconds)),
            ("Hosts", ", ".join(self.hosts)),
            ("Warnings", f"{self.warning_count:,}" if self.warning_count else ""),
        ]
        return [pair for pair in pairs if pair[1]]

    @property
    def _details(self) -> dict[str, Any]:
        return json_object(unquote(self.stored_details)) if self.stored_details else {}


@dataclass(frozen=True)
class RunFilter:
    """Empty fields choose everything."""

    result: str = ""  # A `RunResult`, or `FAILED`.
    hook: str = ""
    plugin: str = ""
    trigger: str = ""
    search: str = ""  # Each word must be in the hook, plugin, trigger, result or error.
    starts: bool = False  # In place of jobs. A start that failed is listed either way.

    def __post_init__(self) -> None:
        if self.trigger and self.trigger not in TRIGGER_LABELS:
            raise InvalidInput(f"The triggers are {', '.join(Trigger)}.")

    @property
    def results(self) -> list[RunResult]:
        return [r for r in RunResult if self.result in ("", r, FAILED if r.is_failure else "")]

    @property
    def words(self) -> list[str]:
        return self.search.lower().split()[:10]

    def matches(self, run: RecordedRun) -> bool:
        is_start = run.kind == RowKind.START
        if is_start != self.starts and not (is_start and run.error):
            return False
        if self.result and run.result not in self.results:
            return False
        pairs = ((self.hook, run.hook), (self.plugin, run.plugin), (self.trigger, run.trigger))
        if any(wanted and wanted != value for wanted, value in pairs):
            return False
        if not self.search:
            return True
        text = f"{run.hook} {run.plugin} {run.trigger_label} {run.result} {run.error}".lower()
        return all(word in text for word in self.words)


def seconds_text(seconds: float) -> str:
    if seconds < 0.1:
        return f"{1000 * seconds:.0f} ms" if seconds >= 0.001 else "<1 ms"
    if seconds < 60:
        return f"{seconds:.2f} s"
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60:,} h {minutes % 60} min"


def _counted(number: int | None, seconds: float | None) -> str:
    if not number:
        return "" if number is None else "0"
    return f"{number:,}" + ("" if seconds is None else f" in {seconds_text(seconds)}")


def _problem_text(problem: object) -> str:
    if not isinstance(problem, dict):
        return ""
    file, message = problem.get("file"), masked_text(str(problem.get("message", ""))[:2000])
    return printable(message + (f" in {file} on line {problem.get('line')}" if file else ""))
