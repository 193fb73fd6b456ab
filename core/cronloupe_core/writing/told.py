"""A write's result that is worded already, for changes that are not edits of the cron row."""

from cronloupe_core.model.cron.change import Change
from cronloupe_core.model.result import Outcome, WriteResult


class Told(WriteResult):
    @classmethod
    def of(cls, message: str, entry_id: int | None = None) -> "Told":
        """With `entry_id`, a front offers to undo it."""
        return cls(Change((), message), Outcome.CONFIRMED, entry_id)

    @property
    def message(self) -> str:
        return self.change.summary
