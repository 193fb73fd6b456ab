"""The one shape of everything that changes a site. Cheap to import."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from cronloupe_core.model.result import Result

if TYPE_CHECKING:
    from cronloupe_core.writing.writer import Writer


class Operation(ABC):
    """A value that `Site.preview` and `Site.apply` take. Both run `perform`."""

    @abstractmethod
    def perform(self, writer: "Writer") -> Result:
        """In a preview the writer changes nothing, and says what it would have done."""
