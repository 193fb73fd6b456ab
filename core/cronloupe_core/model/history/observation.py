"""A site's events as seen at one time, and what is missing between two such times."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from cronloupe_core.model.cron.event import Event

# A check from a five-minute system cron still counts as watching.
GAP_SECONDS = 6 * 60
Span = tuple[float, float]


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


def merged(spans: Iterable[Span], since: float, until: float) -> list[Span]:
    """Returns the parts of the spans between the two times, joined where they touch."""
    joined: list[Span] = []
    for start, end in sorted((max(a, since), min(b, until)) for a, b in spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(joined[-1][1], end)
        elif start < end:
            joined.append((start, end))
    return joined
