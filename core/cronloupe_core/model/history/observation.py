"""A site's events as seen at one time, and what is missing between two such times."""

from collections.abc import Sequence
from dataclasses import dataclass

from cronloupe_core.model.cron.event import Event

# A check from a five-minute system cron still counts as watching.
GAP_SECONDS = 6 * 60


@dataclass(frozen=True)
class Observation:
    time: float
    events: Sequence[Event]


@dataclass(frozen=True)
class Vanished:
    """Events that went between two looks, without running and not by a change from here."""

    id: int
    since: float
    time: float
    summary: str


@dataclass(frozen=True)
class Gap:
    since: float
    time: float
