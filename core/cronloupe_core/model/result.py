"""How a write is steered, and how it ended."""

from dataclasses import dataclass
from enum import StrEnum

from cronloupe_core.model.cron.change import Change


@dataclass(frozen=True)
class WriteOptions:
    # Bounds each wait: for the cron lock, and for PHP processes that may hold the old row.
    wait: float = 15
    # Write without the cron lock if it cannot be had at once.
    anyway: bool = False


class Outcome(StrEnum):
    CONFIRMED = "confirmed"
    UNCONFIRMED = "saved, not yet confirmed"
    UNCHANGED = "nothing to change"


@dataclass(frozen=True)
class WriteResult:
    # For a write to other rows than the cron row, a change with a summary and no steps.
    change: Change
    outcome: Outcome
    entry_id: int | None = None
    # Why it is not confirmed.
    doubt: str = ""
    # The only doubt is that WordPress's connections cannot be seen: nothing speaks against it.
    only_unverifiable: bool = False

    @property
    def message(self) -> str:
        parts = (f"{self.change.summary}: {self.outcome}.", self.doubt, *self.change.notes)
        return " ".join(filter(None, parts))
