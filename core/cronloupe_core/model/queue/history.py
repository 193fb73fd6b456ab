"""What the queue's tables show of one hook: its latest runs, and whether its series goes on."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cronloupe_core.model.cron.masking import masked_text
from cronloupe_core.model.history.run import RowKind, Run, RunResult, RunSource
from cronloupe_core.model.queue.action import Action, ActionStatus

DAY, WEEK = 86400, 7 * 86400
LATEST = 20  # Actions of each status that are read for a hook.
WAVE_OF_A_DAY, WAVE_OF_A_WEEK = 10, 50
# So many pending actions with the same hook and arguments are too many.
RECURRING_COPIES, FLOOD = 3, 1000

_NO_REASON = "no reason was logged"
LARGE_WAVE = 100
_SHARE, _LARGE_SHARE = 0.2, 0.02
_QUIET_SECONDS = 3600
_RESCHEDULING_SECONDS = 60  # An action ends a moment before its successor is stored.
_ROUTINE = re.compile(r"action (created|started|reset|retried|made due)|This action appears to be")
_LEAD = re.compile(r"action failed( via [^:]{1,40})?: ")
_VARYING = re.compile(r"\S+@\S+|\w*\d\w*")


class Copies(NamedTuple):
    number: int
    first_id: int
    is_flood: bool  # If not, they are copies of a recurring action.
    args: str | None  # As the table holds them.
    group_id: str | None


class Wave(NamedTuple):
    """Failures that are more than a small share of a hook's runs."""

    failed: int
    completed: int  # Since the first failure.
    first: float


@dataclass(frozen=True)
class ActionHistory:
    hook: str
    runs: Sequence[Run] = ()  # The oldest first. The id of each is its action's.
    recurs: bool = False
    ended_with: Run | None = None  # The last run of a series that has no next action.
    promised: float = 0  # When it was to run, if it has only been canceled and added again since.
    wave: Wave | None = None
    copies: Copies | None = None

    @property
    def is_troubled(self) -> bool:
        has_failed = any(run.has_failed for run in self.runs[-3:])
        return bool(has_failed or self.ended_with or self.promised or self.wave or self.copies)

    @property
    def reasons(self) -> list[tuple[str, int]]:
        """Reasons that differ only in numbers and addresses are one. The commonest come first."""
        wording: dict[str, str] = {}
        notes = (run.note for run in self.runs if run.has_failed)
        return Counter(wording.setdefault(_VARYING.sub("#", n), n) for n in notes).most_common()

    def has_recovered(self, now: float) -> bool:
        last = max((run.started for run in self.runs if run.has_failed), default=0)
        return now - last > _QUIET_SECONDS and any(run.started > last for run in self.runs)


def enough_completed(failed: int) -> int:
    """Returns how many completed runs it takes for these failures not to count as a wave."""
    return round(failed / (_LARGE_SHARE if failed >= LARGE_WAVE else _SHARE))


def action_history(
    hook: str, actions: Sequence[Action], logs: Mapping[int, Sequence[str]], now: float
) -> ActionHistory:
    """`actions` are the latest of each status, and `logs` their messages, the oldest first."""
    ended = _having(actions, ActionStatus.COMPLETE, ActionStatus.FAILED)
    waiting = _having(actions, ActionStatus.PENDING, ActionStatus.RUNNING)
    canceled = _having(actions, ActionStatus.CANCELED)
    runs = {action: action_run(action, logs.get(action.id, ())) for action in ended}
    last_of_series = {action.args: action for action in ended if action.recurrence}.values()
    # A series that was canceled was meant to end.
    unfollowed = [
        last
        for last in last_of_series
        if len(waiting) < LATEST and now - _time(last) > _RESCHEDULING_SECONDS
        if not any(other.args == last.args for other in waiting)
        if not any(other.args == last.args and other.id > last.id for other in (*canceled, *ended))
        if last.status == ActionStatus.FAILED or not (waiting or canceled)
    ]
    put_off = [
        action.scheduled or now
        for action in canceled
        if len(waiting) == 1 and action.args == waiting[0].args
        if not ended or action.id > ended[-1].id
    ]
    is_put_off = len(put_off) >= LATEST // 2 and min(put_off) < now
    return ActionHistory(
        hook,
        list(runs.values()),
        bool(ended and ended[-1].recurrence),
        runs[unfollowed[-1]] if unfollowed else None,
        min(put_off) if is_put_off and waiting[0].recurrence else 0,
    )


def _having(actions: Iterable[Action], *statuses: ActionStatus) -> list[Action]:
    return sorted((a for a in actions if a.status in statuses), key=lambda a: (_time(a), a.id))


def _time(action: Action) -> float:
    return action.last_attempt or action.scheduled or 0


def action_run(action: Action, log: Sequence[str]) -> Run:
    result, note = RunResult.RAN, ""
    if action.status == ActionStatus.FAILED:
        line = next((line for line in reversed(log) if not _ROUTINE.match(line)), "")
        reason = _LEAD.sub("", line, count=1).strip().partition("\n")[0] or _NO_REASON
        result, note = RunResult.FAILED, masked_text(reason, action.serialized_args)
    run = Run(action.hook, "", None, _time(action), result, RunSource.LOGGED, note=note)
    return run._replace(id=action.id, kind=RowKind.ACTION)
