"""A lock as it was seen at one moment."""

from dataclasses import dataclass
from enum import StrEnum

from cronloupe_core.model.options import OptionRow, RowChange
from cronloupe_core.model.tables import TableChange

HOLD_OWNER = "Cronloupe hold"
NOTHING = "Nothing: the next run takes it over"


class LockState(StrEnum):
    HELD = "held"
    STALE = "stale"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class LockVerdict:
    state: LockState
    reason: str
    taken: float | None = None
    expires: float | None = None
    blocks: str = ""  # Where that is no longer what its kind blocks.


@dataclass(frozen=True)
class Lock:
    name: str
    state: LockState
    owner: str
    blocks: str
    reason: str  # Why it has that state.
    effect: str  # What releasing does.
    taken: float | None = None
    expires: float | None = None
    rows: tuple[OptionRow, ...] = ()
    release: tuple[RowChange, ...] = ()
    # A lock in a plugin's own table has these instead of `rows` and `release`.
    table_release: tuple[TableChange, ...] = ()
    details: tuple[tuple[str, str], ...] = ()
    raw_sql: bool = False  # Its owner reads the database itself, whatever cache there is.
    token: str = ""  # What tells one holder from the next, where the format has that.
    can_hold: bool = False
    jobs: tuple[str, ...] = ()  # The hooks that are known to take it.
    resumed_by: str = ""  # The hook that its owner keeps scheduled while the work is unfinished.
    # Stale by its age alone, while its job may be alive and would be stopped by a release.
    may_be_running: bool = False

    @property
    def place(self) -> tuple[str, str]:
        """Identifies it within a site: an option and a transient can share a name."""
        return (self.rows[0].table, self.rows[0].name) if self.rows else ("", self.name)

    @property
    def is_harmless(self) -> bool:
        return self.blocks == NOTHING

    def holds_same_as(self, other: "Lock") -> bool:
        return self._content == other._content

    @property
    def _content(self) -> object:
        # Without autoload, which WordPress may respell, and the dated log lines of a release.
        rows = [(row.table, row.name, row.value) for row in self.rows]
        return rows, [change.before for change in self.table_release]
