"""The one shape of everything that changes a site. Cheap to import."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from cronloupe_core.model.result import Result

if TYPE_CHECKING:
    from cronloupe_core.writing.writer import Writer


class Operation(ABC):
    """A value that `Site.preview` and `Site.apply` take. Both run `perform`."""

    @abstractmethod
    def perform(self, writer: "Writer") -> Result:
        """In a preview the writer changes nothing, and says what it would have done."""


def with_notes(result: Result, *notes: str) -> Result:
    return replace(result, change=replace(result.change, notes=(*result.change.notes, *notes)))


def covering(result: Result, writes: Sequence[Result]) -> Result:
    """Makes one result stand for several writes: it has all their entries, and the first doubt."""
    doubted = next((write for write in writes if write.doubt), result)
    entry_ids = tuple(number for write in writes[::-1] for number in write.entry_ids)
    return replace(doubted, change=result.change, entry_ids=entry_ids)
