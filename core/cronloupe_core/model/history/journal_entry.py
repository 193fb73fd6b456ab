"""A change that was made from this computer, and what became of it."""

from dataclasses import dataclass
from enum import StrEnum


class EntryState(StrEnum):
    PENDING = "in progress"
    NOT_APPLIED = "not applied"
    CONFIRMED = "confirmed"
    UNCONFIRMED = "saved, not yet confirmed"
    KEPT = "saved, and still there when last checked"
    UNSURE = "saved, then fired or overwritten"
    OVERWRITTEN = "overwritten"  # And not yet applied again or reported.
    LOST = "overwritten, not applied again"


OPEN_STATES = (EntryState.PENDING, EntryState.UNCONFIRMED, EntryState.OVERWRITTEN)
APPLIED_STATES = (EntryState.CONFIRMED, EntryState.UNCONFIRMED, EntryState.KEPT, EntryState.UNSURE)


@dataclass(frozen=True)
class Watch:
    """What a later snapshot needs to settle an entry."""

    writer: int = 0  # The database connection that is making the change.
    peers: list[int] | None = None  # Those that may hold the old row. None: they cannot be seen.
    since: float = 0
    rounds: int = 0  # How often it was applied again.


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

    @property
    def can_undo(self) -> bool:
        return self.undoable and self.undone_by is None and self.state in APPLIED_STATES
