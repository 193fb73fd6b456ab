"""The one way to choose among runs, for the window and the command line."""

from dataclasses import dataclass

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.model.history.run import TRIGGER_LABELS, RowKind, Run, RunResult, Trigger

# As a result in a filter: a run that ended well, though every outside request failed.
REQUESTS_FAILED = "requests failed"


@dataclass(frozen=True)
class RunFilter:
    """Empty fields choose everything."""

    result: str = ""  # A `RunResult`. "failed" chooses every kind of failure.
    hook: str = ""
    plugin: str = ""
    trigger: str = ""
    search: str = ""  # Each word must be in the hook, plugin, trigger, result, error or requests.
    starts: bool = False  # Starts of cron instead of jobs. A failed start is listed either way.

    def __post_init__(self) -> None:
        if self.trigger and self.trigger not in TRIGGER_LABELS:
            raise InvalidInput(f"The triggers are {', '.join(Trigger)}.")

    @property
    def wants_failures(self) -> bool:
        return self.result == RunResult.FAILED

    @property
    def wants_failed_requests(self) -> bool:
        return self.result == REQUESTS_FAILED

    @property
    def results(self) -> list[RunResult]:
        if self.wants_failures:
            return [result for result in RunResult if result.is_failure]
        return [result for result in RunResult if self.result in ("", result)]

    @property
    def words(self) -> list[str]:
        return self.search.lower().split()[:10]

    def matches(self, run: Run) -> bool:
        is_start = run.kind == RowKind.START
        if is_start != self.starts and not (is_start and run.has_failed):
            return False
        if self.result and not self._has_result(run):
            return False
        pairs = ((self.hook, run.hook), (self.plugin, run.plugin), (self.trigger, run.trigger))
        if any(wanted and wanted != value for wanted, value in pairs):
            return False
        if not self.search:
            return True
        text = f"{run.hook} {run.plugin} {run.trigger_label} {run.result} {run.error}"
        requests = (f"{each.host} {each.error}" for each in run.details.outside_requests)
        text = " ".join((text, *requests)).lower()
        return all(word in text for word in self.words)

    def _has_result(self, run: Run) -> bool:
        if self.wants_failed_requests:
            return run.details.all_requests_failed
        return run.has_failed if self.wants_failures else run.result == self.result
