"""Fires events through the bridge, and tells what became of each."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum

from cronloupe_core.access.bridge.frames import Frame
from cronloupe_core.access.bridge.script import Bridge, Conversation, Load
from cronloupe_core.base.debug_log import cron_log
from cronloupe_core.base.errors import CronloupeError
from cronloupe_core.base.progress import Progress
from cronloupe_core.base.text import printable
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.masking import masked_text
from cronloupe_core.model.history.evidence import Evidence, evidence_of
from cronloupe_core.model.history.run_details import PhpError, details_of


class Ending(Enum):
    RETURNED = "returned"
    EXITED = "exited"  # The job ended PHP itself, with exit or die.
    FAILED = "failed"  # A fatal error, an uncaught exception, wp_die or a crash.
    STOPPED = "stopped"  # We ended it, and saw it go.
    LOST = "lost"  # We lost sight of it. It may still be running.
    MISSING = "missing"  # It was no longer scheduled, so nothing was fired.


@dataclass(frozen=True)
class JobResult:
    ending: Ending
    seconds: float | None = None
    peak_memory: int | None = None
    output: str = ""
    warnings: tuple[PhpError, ...] = ()
    cause: PhpError | None = None
    has_callback: bool = True
    evidence: Sequence[Evidence] = ()
    request_failure: str = ""  # Says how its outside requests failed, if all of them did.


@dataclass(frozen=True)
class Job:
    event: Event
    advance: bool  # Move its schedule on first, as wp-cron.php does.


def run_events(
    bridge: Bridge, jobs: Sequence[Job], lock: str | None, progress: Progress
) -> Iterator[JobResult]:
    """One result for each job, in order. A job that ends PHP does not stop the next.

    The results end early on a cancel, or when `doing_cron` is no longer `lock` (None: unchecked).
    """
    done = 0

    def announce(index: int) -> None:
        position = f" ({done + index + 1} of {len(jobs)})" if len(jobs) > 1 else ""
        event = jobs[done + index].event
        progress.step(f"Running {printable(event.hook)}{position}")
        cron_log.debug("Beginning execution of cron event '%s'.", event.hook)

    while done < len(jobs) and not progress.cancelled:
        events = [
            {"time": event.when, "hook": event.hook, "sig": event.sig, "advance": job.advance}
            for job in jobs[done:]
            for event in [job.event]
        ]
        batch = _Batch(bridge, progress, announce, [job.event.args for job in jobs[done:]])
        results = batch.run("run", {"events": events, "lock": lock})
        yield from results
        done += len(results)
        if not results or results[-1].ending is Ending.LOST:
            return


def run_command(
    bridge: Bridge,
    command: str,
    data: object,
    progress: Progress,
    args: Sequence[bytes],
    on_start: Callable[[int], None],
) -> list[JobResult]:
    """For a PHP file that calls `Cronloupe_Job::run` for each of `args`, or for the first few."""
    batch = _Batch(bridge, progress, on_start, args)
    if not (results := batch.run(command, data)):
        raise bridge.failure(batch.talk)
    return results


class _Batch:
    """The jobs of one PHP process."""

    def __init__(
        self,
        bridge: Bridge,
        progress: Progress,
        on_start: Callable[[int], None],
        args: Sequence[bytes],
    ) -> None:
        self.talk = Conversation()
        self._bridge = bridge
        self._progress = progress
        self._on_start = on_start
        self._args = args
        self._results: list[JobResult] = []
        self._warnings: list[PhpError] = []
        self._began: float | None = None

    def run(self, command: str, data: object) -> list[JobResult]:
        talk, progress = self.talk, self._progress
        progress.step("Loading WordPress")
        try:
            self._bridge.converse(
                talk, ["jobs", command], data, Load.WRITABLE, progress, self._receive
            )
        except CronloupeError as error:
            if self._began is None and not self._results:
                raise
            self._cut_short(PhpError("Error", str(error)))
        else:
            self._cut_short(None)
        if not (self._results or "answer" in talk.frames or progress.cancelled):
            raise self._bridge.failure(talk)
        return self._results

    @property
    def _current_args(self) -> bytes:
        return self._args[min(len(self._results), len(self._args) - 1)]

    def _receive(self, frame: Frame) -> None:
        match frame["type"]:
            case "started":
                self.talk.output.take()  # Printed while loading, so not by this job.
                self._began = time.monotonic()
                self._on_start(len(self._results))
            case "warning":
                self._warnings.append(PhpError.of(frame, self._current_args))
            case "skipped":
                self._results.append(JobResult(Ending.MISSING))
            case "ended":
                args = self._current_args
                cause = PhpError.of(frame["cause"], args) if frame["cause"] else None
                self._end(Ending(frame["ending"]), frame["seconds"], frame["peak_memory"], cause)
                details = details_of(frame.get("details") or {}, args)
                self._results[-1] = replace(
                    self._results[-1],
                    evidence=evidence_of(details, map(str, frame.get("log") or ()), args),
                    request_failure=details.request_failure,
                )

    def _cut_short(self, cause: PhpError | None) -> None:
        """Account for a job that began and never reported its end."""
        if self._began is None:
            return
        talk = self.talk
        ending = Ending.STOPPED if talk.gone else Ending.LOST
        if talk.finished and (status := talk.finished.status) is not None:
            how = f"was ended by signal {-status}" if status < 0 else f"ended with status {status}"
            said = " ".join(masked_text(talk.errors.take(), self._current_args).split())[-400:]
            ending, cause = Ending.FAILED, PhpError("Crash", f"PHP {how}. {said}".strip())
        self._end(ending, time.monotonic() - self._began, None, cause)

    def _end(
        self, ending: Ending, seconds: float, peak: int | None, cause: PhpError | None
    ) -> None:
        output = self.talk.output.take()
        warnings, is_idle = tuple(self._warnings), self.talk.frames.pop("no_callback", None)
        self._results.append(JobResult(ending, seconds, peak, output, warnings, cause, not is_idle))
        self._warnings, self._began = [], None
