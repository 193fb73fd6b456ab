"""How an operation is steered, and what it did or would do."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import CacheInTheWay, CronloupeError
from cronloupe_core.base.text import printable
from cronloupe_core.model.cron.change import Change
from cronloupe_core.model.cron.event import Event

if TYPE_CHECKING:
    from cronloupe_core.model.history.evidence import Evidence


@dataclass(frozen=True)
class WriteOptions:
    # Bounds each wait: for the cron lock, and for PHP processes that may hold the old row.
    wait: float = 15
    # Write without the cron lock if it cannot be had at once.
    anyway: bool = False
    # The caller took a snapshot this very moment, so the site need not be read again to plan.
    has_just_read: bool = False
    note: str = ""  # The operator's reason, which is kept with the change.


class Outcome(StrEnum):
    PREVIEW = "previewed"
    CONFIRMED = "confirmed"
    UNCONFIRMED = "saved, not yet confirmed"
    UNCHANGED = "nothing to change"


class ItemState(StrEnum):
    PLANNED = "planned"
    ALSO_DUE = "also due"  # Not chosen, but a run would fire it too.
    DONE = "done"
    SKIPPED = "skipped"
    RAN = "ran"
    RUNNING = "still running"
    QUEUED = "queued"
    FAILED = "failed"
    NOT_RUN = "not run"


RUN_STATES = (
    ItemState.RAN,
    ItemState.RUNNING,
    ItemState.QUEUED,
    ItemState.FAILED,
    ItemState.NOT_RUN,
)


@dataclass(frozen=True)
class ItemResult:
    """What becomes of one event, action or lock, where each has a fate of its own."""

    name: str
    state: ItemState
    detail: str = ""
    event: Event | None = None
    error: CronloupeError | None = None  # Why it was refused.
    key: Hashable = None  # In a preview, of one that can be left out: its place or id.
    was_gone: bool = False  # Another runner, or the lock's owner, came first.
    # Of a run. Over HTTP the seconds are as seen from the database, and the rest is not known.
    seconds: float | None = None
    output: str | None = None
    peak_memory: int | None = None
    php_errors: tuple[str, ...] = ()
    evidence: "Sequence[Evidence]" = ()
    have_requests_failed: bool = False  # Every outside request failed, and `detail` says how.

    @property
    def is_included(self) -> bool:
        return self.state not in (ItemState.SKIPPED, ItemState.ALSO_DUE, ItemState.NOT_RUN)

    @property
    def message(self) -> str:
        took = f" in {self.seconds:.3f} s" if self.seconds and self.state is ItemState.RAN else ""
        return printable(f"{self.name}: {self.state}{took}. {self.detail}").strip()


@dataclass(frozen=True)
class Result:
    change: Change  # Its summary and notes, and its steps where it changes events.
    outcome: Outcome
    entry_ids: tuple[int, ...] = ()  # What an undo takes back, in the order in which to do so.
    doubt: str = ""  # Why it is not confirmed.
    # The doubt is only about what cannot be seen from here. Nothing was seen that may undo it.
    only_unverifiable: bool = False
    is_watched: bool = False  # Later readings will tell if the change is lost.
    report: str = ""  # What happened, where that takes more words than the summary has.
    items: Sequence[ItemResult] = ()
    warnings: tuple[str, ...] = ()  # Of a preview: what to know before going on.
    amount: tuple[int, str] | None = None  # How many locks or actions it takes, and that noun.

    @property
    def summary(self) -> str:
        return self.change.summary

    @property
    def message(self) -> str:
        parts = (self.report or f"{self.summary}: {self.outcome}.", self.doubt, *self.change.notes)
        return " ".join(filter(None, parts))

    @property
    def errors(self) -> list[CronloupeError]:
        return [item.error for item in self.items if item.error]

    @property
    def refusal(self) -> CronloupeError | None:
        """Why nothing was done, where every item was refused. One with a way out comes first."""
        errors = [] if self.having(ItemState.DONE) else self.errors
        return min(errors, key=lambda error: not isinstance(error, CacheInTheWay), default=None)

    def having(self, *states: ItemState) -> list[ItemResult]:
        return [item for item in self.items if item.state in states]
