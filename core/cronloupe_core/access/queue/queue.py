"""What the operations may ask of a site's queue, beyond what a front may."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, Protocol

from cronloupe_core.access.queue.schema import Schema
from cronloupe_core.base.text import to_text
from cronloupe_core.model.cron.masking import masked_text
from cronloupe_core.model.queue.action import Action, ActionFilter, LogLine, QueueQueries, date_time
from cronloupe_core.model.queue.schedule import recurrence

FAILING_HOOKS = 5
MAX_GROUPS = 500
MAX_HOOKS = 5000
MAX_LOG_LINES = 500


class Purge(Protocol):
    def count(self) -> int: ...

    def purge(self) -> Iterator[int]:
        """Gives how many each batch has deleted."""


class ActionQueue(QueueQueries, Protocol):
    schema: Schema

    def old_actions(self, statuses: Collection[str], before: float, hook: str = "") -> Purge: ...

    def orphans(self) -> list[Purge]:
        """The logs, and the claims, that belong to no action."""

    def ids(self, wanted: ActionFilter, statuses: Sequence[str]) -> list[int]:
        """Of all that match and have one of the statuses, the oldest first."""

    def log(self, action_id: int) -> list[LogLine]:
        """Oldest first, with secrets masked."""
        if not self.schema.logs:
            return []
        lines = reversed(self._log_lines(self.schema.logs, action_id))
        action = self.by_id([action_id]).get(action_id)
        args = action.serialized_args if action else b""
        return [LogLine(date_time(date), masked_text(text, args)) for date, text in lines]

    def _log_lines(self, logs: str, action_id: int) -> Sequence[tuple[str, str]]:
        """Dates and messages, the newest first."""


def action_of(row: Sequence[Any]) -> Action:
    number, status, hook, group, args, schedule, date, attempt, attempts, claim, priority = row
    return Action(
        id=number,
        hook=to_text(hook or b""),
        status=status,
        group=to_text(group or b""),
        args=to_text(args or b""),
        scheduled=date_time(date),
        recurrence=recurrence(schedule or b""),
        attempts=attempts or 0,
        last_attempt=date_time(attempt),
        claim_id=claim or 0,
        priority=priority,
    )
