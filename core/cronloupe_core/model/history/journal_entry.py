"""A change that was made from this computer, and what became of it."""

from dataclasses import dataclass, field
from enum import StrEnum

from cronloupe_core.model.cron.change import Change
from cronloupe_core.model.options import RowChanges
from cronloupe_core.model.tables import TableChanges

# Each change to events is compared with the site for this long.
WATCH_SECONDS = 24 * 3600
# An overwritten change is made again only this soon. Few requests hold a copy of the row longer.
REDO_SECONDS = 15 * 60


class EntryState(StrEnum):
    PENDING = "in progress"
    NOT_APPLIED = "not applied"
    CONFIRMED = "confirmed"
    UNCONFIRMED = "saved, not yet confirmed"
    KEPT = "saved, and still there when last checked"
    UNSURE = "saved, then fired or overwritten"
    CHANGED = "saved, and changed on the site since"
    NOTHING_TO_DO = "nothing to change"  # An undo that found the site as it was before.
    OVERWRITTEN = "overwritten"  # Just found out: nobody has been told yet.
    REPORTED = "overwritten, not yet acknowledged"
    LOST = "overwritten, not applied again"


OVERWRITTEN_STATES = (EntryState.OVERWRITTEN, EntryState.REPORTED)
LOST_STATES = (*OVERWRITTEN_STATES, EntryState.LOST)
OPEN_STATES = (EntryState.PENDING, EntryState.UNCONFIRMED, *OVERWRITTEN_STATES)
UNWRITTEN_STATES = (EntryState.PENDING, EntryState.NOT_APPLIED)
APPLIED_STATES = tuple(set(EntryState) - {*UNWRITTEN_STATES, *LOST_STATES})


@dataclass(frozen=True)
class Watch:
    """What a later reading needs to judge an entry."""

    # The database connection that is making the change. 0: unknown. -1: it was interrupted.
    writer: int = 0
    rounds: int = 0  # How often the change was made again.
    # The indexes of the steps whose events others have changed. Those are never touched again.
    changed_steps: list[int] = field(default_factory=list)
    looks_deliberate: bool = False  # A person or a plugin, not an old row, took the change back.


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
    is_watched: bool = False  # It changed events, so later readings are compared with it.
    # From a release that did not tell sites on one SSH host apart, so it may be another site's.
    is_shared: bool = False
    note: str = ""  # The operator's own words about it.

    @property
    def overwritten_notice(self) -> str:
        cause = "the site overwrote it"
        if self.watch.looks_deliberate:
            cause = "a person or a plugin put the old state back"
        return f"“{self.summary}” is no longer in place: {cause}."

    @property
    def can_undo(self) -> bool:
        is_open = self.undone_by is None or self.has_rest
        return self.undoable and is_open and self.state not in UNWRITTEN_STATES


Content = Change | RowChanges | TableChanges
