"""Running actions: at once through the PHP bridge, and otherwise only by making them due."""

from collections.abc import Sequence
from dataclasses import dataclass

from cronloupe_core.access.bridge.jobs import Ending, JobResult, run_command
from cronloupe_core.access.bridge.script import Bridge
from cronloupe_core.base.errors import CronloupeError, Refused
from cronloupe_core.base.progress import Progress
from cronloupe_core.base.text import count, printable
from cronloupe_core.model.history.journal_entry import EntryState, Watch
from cronloupe_core.model.queue.action import ActionStatus
from cronloupe_core.model.queue.blockage import NAME_PREFIX, queue_blockage
from cronloupe_core.model.runs import RunState
from cronloupe_core.model.tables import TableChanges
from cronloupe_core.operations.queue.changes import QueueWriter
from cronloupe_core.reading.queue.actions import ActionReader
from cronloupe_core.site import Site
from cronloupe_core.store.journal import FOR_A_RUN

# The kind of warning by which queued_action.php says why it did not start.
_REFUSAL = "Not run"


@dataclass(frozen=True)
class ActionRun:
    id: int
    hook: str
    state: RunState
    detail: str = ""
    job: JobResult | None = None

    @property
    def warnings(self) -> list[str]:
        return [str(w) for w in self.job.warnings if w.kind != _REFUSAL] if self.job else []

    @property
    def message(self) -> str:
        seconds = self.job and self.job.seconds
        took = f" in {seconds:.3f} s" if seconds and self.state is RunState.RAN else ""
        return printable(
            f"Action {self.id} ({self.hook}): {self.state}{took}. {self.detail}"
        ).strip()


@dataclass(frozen=True)
class ActionRuns:
    message: str
    runs: tuple[ActionRun, ...] = ()  # Empty where they were only made due.
    entry_id: int | None = None  # Set where that can be undone.

    @property
    def all_ran(self) -> bool:
        return all(run.state is RunState.RAN for run in self.runs)


def run_actions(
    site: Site, ids: Sequence[int], progress: Progress, dry_run: bool = False
) -> ActionRuns:
    writer, bridge = QueueWriter(site, dry_run), site.access.bridge
    if bridge is None:
        result = writer.make_due(ids)
        blockage = queue_blockage(site.snapshot().locks)
        note = f" {blockage.message}" if blockage else ""
        return ActionRuns(result.message + note, entry_id=result.entry_id)
    rows = writer.rows(ids, [ActionStatus.PENDING], "run")
    if claimed := next((row for row in rows if row["claim_id"] != "0"), None):
        raise Refused(
            f"A queue runner has claimed action {claimed['action_id']}, so it could run twice. If "
            f"that runner has died, release the lock {NAME_PREFIX}{claimed['claim_id']} first."
        )
    if dry_run:
        return ActionRuns(f"Would run {count(len(rows), 'action')} at once.")
    runs: list[ActionRun] = []
    for row in rows:
        number, hook = int(row["action_id"] or 0), str(row["hook"])
        try:
            if progress.cancelled:
                runs.append(ActionRun(number, hook, RunState.NOT_RUN, "Cancelled."))
            else:
                runs.append(_run(site, bridge, number, hook, progress))
        except CronloupeError as error:
            if not runs:
                raise
            runs.append(ActionRun(number, hook, RunState.NOT_RUN, str(error)))
    ran = sum(run.state is RunState.RAN for run in runs)
    message = runs[0].message if len(runs) == 1 else f"Ran {ran:,} of {count(len(runs), 'action')}."
    return ActionRuns(message, tuple(runs))


def _run(site: Site, bridge: Bridge, number: int, hook: str, progress: Progress) -> ActionRun:
    reader = ActionReader(site.access)
    args = reader.args_of(number)
    journal, watch = site.reader.journal, Watch(since=site.database.now())
    entry = journal.begin(f"Run action {number} ({hook})", TableChanges(()), watch, FOR_A_RUN)
    try:
        job = run_command(bridge, "queued_action", {"id": number}, progress, args)
    except CronloupeError:
        journal.discard(entry)
        raise
    # Action Scheduler catches what a job throws, so its tables tell how the job ended.
    action = reader.by_id([number]).get(number)
    status, cause = action and action.status, str(job.cause or "")
    if refusal := next((w for w in job.warnings if w.kind == _REFUSAL), None):
        state, detail = RunState.NOT_RUN, refusal.message
    elif status == ActionStatus.PENDING:
        state, detail = RunState.NOT_RUN, cause or "It is still pending."
    elif status == ActionStatus.COMPLETE or (action is None and job.ending is Ending.RETURNED):
        state, detail = RunState.RAN, cause
    elif job.ending is Ending.LOST:
        state, detail = RunState.RUNNING, cause
    elif status == ActionStatus.RUNNING:
        state, detail = RunState.FAILED, cause or "PHP ended before the action was finished."
    else:
        log = reader.log(number)
        state, detail = RunState.FAILED, cause or (log[-1].message if log else "")
    journal.settle(
        entry, EntryState.NOT_APPLIED if state is RunState.NOT_RUN else EntryState.CONFIRMED
    )
    return ActionRun(number, hook, state, detail, job)
