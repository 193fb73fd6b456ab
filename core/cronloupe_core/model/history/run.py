"""One run of a job, whichever source tells of it."""

from enum import StrEnum
from typing import NamedTuple

from cronloupe_core.base.durations import seconds_text
from cronloupe_core.base.text import byte_size, count, printable
from cronloupe_core.model.cron.event import Family
from cronloupe_core.model.history.run_details import RunDetails, stored_details

NOTE_CHARS = 500
# All that a request for wp-cron.php shows of a job that ends PHP, unless the reply is an error.
UNCLEAR_END = "PHP ended before the run did: a fatal error, a time limit or a call to exit."


class RunSource(StrEnum):
    """How a run is known. Only recorded runs are kept on the site."""

    RECORDED = "recorded"  # By the companion.
    HERE = "here"  # It was started from this computer.
    LOGGED = "logged"  # By Cavalcade, whose log has only the time at which it ended.
    OBSERVED = "observed"  # Its event moved on between two looks, so its result is unknown.


class RowKind(StrEnum):
    JOB = "job"
    ACTION = "action"  # One of Action Scheduler's, under its own hook and plugin.
    START = "start"  # A start of cron, whether or not anything was due.
    ERROR = "error"  # WordPress could not reschedule or unschedule an event.


class RunResult(StrEnum):
    RAN = "ran"
    RUNNING = "running"
    NO_END_YET = "no end yet"  # Whether its process is alive cannot be told.
    FAILED = "failed"  # The source does not say in what way.
    EXCEPTION = "exception"
    FATAL = "fatal error"
    MEMORY = "out of memory"
    TIMEOUT = "time limit"
    EXIT = "exit"  # Working plugins end PHP this way too.
    DIED = "died"  # It called wp_die with an error.
    REDIRECT = "redirect"  # A start of cron was sent elsewhere before it reached the jobs.
    NEVER_FINISHED = "never finished"
    NOT_RESCHEDULED = "not rescheduled"
    NOT_UNSCHEDULED = "not unscheduled"
    UNKNOWN = "unknown"  # It was only observed, or a newer companion recorded it.

    @property
    def is_open(self) -> bool:
        return self in (RunResult.RUNNING, RunResult.NO_END_YET)

    @property
    def is_failure(self) -> bool:
        return not self.is_open and self not in (RunResult.RAN, RunResult.EXIT, RunResult.UNKNOWN)


class Trigger(StrEnum):
    VISIT = "visit"
    SYSTEM_CRON = "system-cron"
    WP_CLI = "wp-cli"
    ALTERNATE = "alternate"
    CAVALCADE = "cavalcade"
    QUEUE = "queue"
    CRONLOUPE = "cronloupe"
    SCRIPT = "script"
    OTHER = "other"


TRIGGER_LABELS: dict[str, str] = {
    Trigger.VISIT: "A visit",
    Trigger.SYSTEM_CRON: "System cron",
    Trigger.WP_CLI: "WP-CLI",
    Trigger.ALTERNATE: "ALTERNATE_WP_CRON",
    Trigger.CAVALCADE: "Cavalcade",
    Trigger.QUEUE: "Action Scheduler",
    Trigger.CRONLOUPE: "Cronloupe",
    Trigger.SCRIPT: "A script",
    Trigger.OTHER: "A plugin",
}
_MEANINGS = {
    RunResult.EXIT: "It ended PHP with exit or die, without an error.",
    RunResult.NEVER_FINISHED: "Its process was killed, or crashed, before the job ended.",
    RunResult.NO_END_YET: "It is still running, or it was killed.",
}


class Run(NamedTuple):
    """A figure is None where the source does not know it."""

    hook: str
    sig: str
    due: int | None  # None if it was run ahead of its time.
    started: float  # For an observed run, the latest time at which it can have begun.
    result: RunResult
    source: RunSource = RunSource.RECORDED
    seconds: float | None = None
    not_before: float | None = None  # For an observed run, the earliest such time.
    note: str = ""  # What Cronloupe or Cavalcade said of it, with secrets masked.
    id: int = 0  # Its number in the companion's record.
    kind: str = RowKind.JOB
    plugin: str = ""
    trigger: str = ""
    peak_memory: int | None = None
    queries: int | None = None
    query_seconds: float | None = None
    requests: int | None = None
    request_seconds: float | None = None
    warning_count: int | None = None
    cron_lock: str = ""  # The value of doing_cron that its process held.
    stored: str = ""  # Its details as the record holds them, decoded only when asked for.

    @property
    def family(self) -> Family:
        return self.hook, self.sig

    @property
    def details(self) -> RunDetails:
        return stored_details(self.stored)

    @property
    def has_failed(self) -> bool:
        """A start has the result `exit` only if it never reached the jobs."""
        is_cut_short = self.result is RunResult.EXIT and self.kind == RowKind.START
        return self.result.is_failure or is_cut_short

    @property
    def has_succeeded(self) -> bool:
        """The daily summaries count successes by the same rule."""
        has_ended = self.result in (RunResult.RAN, RunResult.EXIT) and not self.has_failed
        return has_ended and not self.details.all_requests_failed

    @property
    def is_exact(self) -> bool:
        return self.source is not RunSource.OBSERVED

    @property
    def earliest(self) -> float:
        return self.started if self.not_before is None else self.not_before

    @property
    def lateness(self) -> float | None:
        """How late it certainly was."""
        return None if self.due is None else max(self.earliest - self.due, 0)

    @property
    def most_lateness(self) -> float | None:
        """How late it may have been. This exceeds `lateness` only for an observed run."""
        return None if self.due is None else max(self.started - self.due, 0)

    @property
    def trigger_label(self) -> str:
        return TRIGGER_LABELS.get(self.trigger) or printable(self.trigger)

    @property
    def title(self) -> str:
        if self.kind != RowKind.START:
            return printable(self.hook)
        jobs = self.details.jobs
        return "Cron started" + ("" if jobs is None else f": {count(jobs, 'job')}")

    @property
    def error(self) -> str:
        error = self.details.error
        return error.text if error else self.note * self.has_failed

    @property
    def error_code(self) -> str:
        """WordPress's error code, where it could not reschedule or unschedule an event."""
        return self.details.error.kind if self.details.error else ""

    @property
    def explanation(self) -> str:
        return self.error or self.note or _MEANINGS.get(self.result, "")

    @property
    def failure(self) -> str:
        """What went wrong, in a sentence or two. Empty if nothing did."""
        if self.has_failed:
            return f"{self.result.capitalize()}. {self.explanation}".strip()
        return self.details.request_failure

    @property
    def hosts(self) -> list[str]:
        """The hosts that it made requests to, the slowest first."""
        requests = sorted(self.details.outside_requests, key=lambda each: -each.seconds)
        return list(dict.fromkeys(request.host for request in requests))

    @property
    def usage(self) -> list[tuple[str, str]]:
        """Labels and values for the time and resources that it took, as far as they are known."""
        pairs = [
            ("Took", "" if self.seconds is None else seconds_text(self.seconds)),
            ("Memory", byte_size(self.peak_memory) if self.peak_memory else ""),
            ("Queries", _counted(self.queries, self.query_seconds)),
            ("Requests", _counted(self.requests, self.request_seconds)),
            ("Warnings", f"{self.warning_count:,}" if self.warning_count else ""),
        ]
        return [pair for pair in pairs if pair[1]]


def _counted(number: int | None, seconds: float | None) -> str:
    if not number:
        return "" if number is None else "0"
    return f"{number:,}" + ("" if seconds is None else f" in {seconds_text(seconds)}")
