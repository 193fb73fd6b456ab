"""What the queue holds, and how to ask for a part of it."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

from cronloupe_core.base.errors import InvalidInput, NotWordPress
from cronloupe_core.base.text import printable
from cronloupe_core.model.cron.arguments import ArgNode, args_from_json, args_summary, args_tree
from cronloupe_core.model.cron.masking import masked
from cronloupe_core.model.locks.times import read_utc_date
from cronloupe_core.model.tables import Cell
from cronloupe_core.php.values import encode

PAGE_SIZE = 200
# As long as Action Scheduler's own cleaner keeps finished actions.
RETENTION_DAYS = 31
# The cron event that works the queue off.
RUNNER_HOOK = "action_scheduler_run_queue"


class NoQueue(NotWordPress):
    title = "No Action Scheduler on this site"


class ActionStatus(StrEnum):
    PENDING = "pending"
    RUNNING = "in-progress"
    COMPLETE = "complete"
    FAILED = "failed"
    CANCELED = "canceled"


FINISHED = (ActionStatus.COMPLETE, ActionStatus.CANCELED, ActionStatus.FAILED)
# A filter, not a stored status: pending, with a date that has passed.
PAST_DUE = "past-due"


class ActionOrder(StrEnum):
    DATE = "date"
    HOOK = "hook"
    STATUS = "status"
    GROUP = "group"
    ID = "id"


@dataclass(frozen=True)
class Action:
    id: int
    hook: str
    status: str  # An ActionStatus, unless a plugin has invented another.
    group: str
    args: str  # JSON.
    scheduled: float | None
    recurrence: str  # In words; empty for a one-off.
    attempts: int
    last_attempt: float | None
    claim_id: int
    priority: int | None  # Old versions have none.

    def is_past_due(self, now: float) -> bool:
        return self.status == ActionStatus.PENDING and (self.scheduled or 0) <= now

    def plain_args(self) -> object:
        try:
            return json.loads(self.args or "[]")
        except (ValueError, RecursionError):
            return self.args

    def args_summary(self) -> str:
        return args_summary(self.serialized_args)

    def args_tree(self, reveal_secrets: bool = False) -> list[ArgNode]:
        args = self.serialized_args
        return args_tree(args if reveal_secrets else masked(args))

    @property
    def has_secrets(self) -> bool:
        args = self.serialized_args
        return masked(args) is not args

    @property
    def serialized_args(self) -> bytes:
        """As an event's arguments, to be shown like them."""
        try:
            return args_from_json(self.args)
        except InvalidInput:
            return encode([self.args])


@dataclass(frozen=True)
class LogLine:
    time: float | None
    message: str


@dataclass(frozen=True)
class ActionFilter:
    status: str = ""
    hook: str = ""
    group: str = ""
    since: float | None = None  # Both bound the scheduled date.
    until: float | None = None
    search: str = ""  # Part of the hook, its plugin or the arguments, or an id.
    ids: tuple[int, ...] = ()
    hooks: tuple[str, ...] = ()  # Any of these.
    tried_since: float | None = None
    copies_of: int = 0  # Other actions with the hook, arguments and group of this one.
    plugin: str = ""
    # Filled in by `with_plugin_hooks`: those of `plugin`, and of the plugins that `search` names.
    plugin_hooks: tuple[str, ...] = ()
    search_hooks: tuple[str, ...] = ()
    spared: frozenset[object] = frozenset()  # Ids that a change leaves alone. Lists ignore it.


# The actions that a change is for: these very ones, or all that match.
Selection = Sequence[int] | ActionFilter


@dataclass(frozen=True)
class Overview:
    counts: dict[str, int]  # By status.
    past_due: int
    failing_hooks: tuple[tuple[str, int], ...]  # Those with the most failed actions first.
    groups: tuple[str, ...]

    @property
    def total(self) -> int:
        return sum(self.counts.values())

    def __add__(self, other: "Overview") -> "Overview":
        counts, failing = Counter(self.counts), Counter(dict(self.failing_hooks))
        counts.update(other.counts)
        failing.update(dict(other.failing_hooks))
        groups = tuple(sorted({*self.groups, *other.groups}))
        return Overview(
            counts, self.past_due + other.past_due, tuple(failing.most_common(8)), groups
        )

    def count(self, wanted: ActionFilter) -> int | None:
        """None where only another query could tell."""
        if wanted != ActionFilter(wanted.status):
            return None
        return {"": self.total, PAST_DUE: self.past_due, **self.counts}.get(wanted.status, 0)


class QueueQueries(Protocol):
    """What a front may ask of a site's queue."""

    def page(
        self,
        wanted: ActionFilter,
        offset: int = 0,
        size: int = PAGE_SIZE,
        descending: bool = True,
        order: ActionOrder = ActionOrder.DATE,
    ) -> list[Action]: ...

    def by_id(self, ids: Sequence[int]) -> dict[int, Action]: ...

    def count(self, wanted: ActionFilter) -> int: ...

    def hooks(self) -> list[str]: ...

    def overview(self) -> Overview: ...

    def log(self, action_id: int) -> list[LogLine]: ...


def parse_status(text: str) -> str:
    word = text.strip().lower().replace("_", "-").replace(" ", "-")
    synonyms = {"cancelled": "canceled", "completed": "complete", "running": "in-progress"}
    word = synonyms.get(word, word)
    known = [*ActionStatus, PAST_DUE]
    if word not in known:
        raise InvalidInput(f"'{printable(text)}' is not a status. Use one of: {', '.join(known)}.")
    return word


def date_time(cell: Cell) -> float | None:
    return read_utc_date(str(cell).encode())
