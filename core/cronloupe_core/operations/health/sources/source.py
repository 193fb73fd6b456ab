"""What every source of facts is."""

from abc import ABC, abstractmethod
from typing import ClassVar

from cronloupe_core.model.health.facts import Facts
from cronloupe_core.reading.reader import SiteReader


class FactSource(ABC):
    """It lives as long as its site is open, so it can keep what is costly to read again."""

    subject: ClassVar[str]  # What is reported as not checked when `gather` fails.

    def __init__(self, reader: SiteReader) -> None:
        self._reader = reader

    @abstractmethod
    def gather(self, facts: Facts) -> Facts:
        """`facts` with this source's own filled in. It never writes to the site."""
