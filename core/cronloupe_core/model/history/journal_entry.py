"""A change that was made from this computer, and what became of it."""

from dataclasses import dataclass
from enum import StrEnum

from cronloupe_core.model.cron.change import Change
from cronloupe_core.model.options import RowChanges
from cronloupe_core.model.tables import TableChanges


class EntryState(StrEnum):
    PENDING = "in progress"
    NOT_APPLIED = "not applied"
    CONFIRMED = "confirmed"
    UNCONFIRMED = "saved, not yet confirmed"
    KEPT = "saved, and still there when last checked"
    UNSURE = "saved, then fired or overwritten"
    NOTHING_TO_DO = "nothing to change"  # An undo that found the site as it was before.
    OVERWRITTEN = "overwritten"  # Just found out: nobody has been told yet.
    REPORTED = "overwritten, not yet acknowledged"
    LOST = "overwritten, not applied again"


OVERWRITTEN_STATES = (EntryState.OVERWRITTEN, EntryState.REPORTED)
OPEN_STATES = (EntryState.PENDING, EntryState.UNCONFIRMED, *OVERWRITTEN_STATES)
UNWRITTEN_STATES = (EntryState.PENDING, EntryState.NOT_APPLIED)
APPLIED_STATES = tuple(set(EntryState) - {*UNWRITTEN_STATES, *OVERWRITTEN_STATES, EntryState.LOST})


@dataclass(frozen=True)
class Watch:
    """What a later snapshot needs to settle an entry."""

    writer: int = 0  # The database connection that is making the change.
    peers: list[int] | None = None  # Those that may hold the old row. None: they cannot be seen.
    since: float = 0
    rounds: int = 0  # How often it was applied again.
    may_be_cached: bool = False  # The old row may outlive every connection, in a cache.


@dataclass(frozen=True)
class JournalEntry:
    id: int
    time: float  # By the server's clock.
    who: str
    summary: str
    state: EntryState
    undoable: bool
    undoes: int | None
    undone_by: int | None
    watch: Watch
    automatic: bool = False  # Made by the monitor, or for a run or a test: not by the operator.
    has_rest: bool = False  # Its undo left a part, which can be undone later.
    # From a release that did not tell sites on one SSH host apart, so it may be another site's.
    is_shared: bool = False

    @property
    def overwritten_notice(self) -> str:
        """In the row, an event that a plugin added again can look like an overwritten delete."""
        return (
            f"“{self.summary}” is no longer in place: a running request overwrote it, or the site "
            "changed it back."
        )

    @property
    def can_undo(self) -> bool:
        is_open = self.undone_by is None or self.has_rest
        return self.undoable and is_open and self.state not in UNWRITTEN_STATES


Content = Change | RowChanges | TableChanges
