"""What every source of facts is."""

from abc import ABC, abstractmethod
from typing import ClassVar

from cronloupe_core.model.health.facts import Facts
from cronloupe_core.reading.reader import SiteReader


class FactSource(ABC):
    """It lives as long as its site is open, so it can keep what is costly to read again."""

    subject: ClassVar[str]  # What is reported as not checked when it fails.

    def __init__(self, reader: SiteReader) -> None:
        self._reader = reader

    def read(self, facts: Facts) -> None:  # noqa: B027
        """Asks the site for what `gather` will need. All sources' reads travel together.

        `facts` has nothing from other sources yet, and its snapshot may lack runs and locks.
        """

    @abstractmethod
    def gather(self, facts: Facts) -> Facts:
        """`facts` with this source's own filled in. It never writes to the site."""
