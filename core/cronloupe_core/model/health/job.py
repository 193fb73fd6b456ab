"""One history for each job, whichever sources tell of it, and the verdict that it gets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.health.error_log import EventError
from cronloupe_core.model.health.memory import Trail
from cronloupe_core.model.health.verdict import Severity, Verdict
from cronloupe_core.model.history.run import Run
from cronloupe_core.model.queue.history import ActionHistory


class Series(NamedTuple):
    """The latest runs of one recurring event or action, or of all of a hook's one-offs."""

    runs: Sequence[Run]  # The oldest first.
    recurs: bool
    event: Event | None = None


class Loss(NamedTuple):
    """A recurring event that has left the site without a change from here."""

    time: float  # When it was found gone.
    event: Event
    age: float  # For how long it had been seen.
    was_new: bool  # It was seen to be added.


@dataclass(slots=True)
class JobHistory:
    """A hook, whether WP-Cron, Cavalcade or the queue fires it."""

    hook: str
    events: Sequence[Event] = ()
    series: Sequence[Series] = ()
    trails: Sequence[tuple[Event, Trail]] = ()
    losses: Sequence[Loss] = ()
    errors: Sequence[EventError] = ()  # WordPress's failures to move its events, oldest first.
    actions: ActionHistory | None = None
    is_heard: bool | None = None  # Whether code listens to it during cron, if that is known.
    is_paused: bool = False
    is_expected: bool = False  # Its first failure is a problem, whatever the kind.
    reset_ahead: int | None = None  # How far ahead each load of WordPress puts its only event.
    is_refused: bool = (
        False  # It has no event, because a filter turns down each attempt to add one.
    )
    code_changed: float = 0  # When the file of one of its callbacks was last written.

    @property
    def runs(self) -> list[Run]:
        return sorted((run for each in self.series for run in each.runs), key=lambda r: r.started)


class Judgement(NamedTuple):
    verdict: Verdict
    severity: Severity | None = None  # None where there is nothing to report.
    since: float | None = None
    runs: Sequence[Run] = ()  # Those that show it.
    event: Event | None = None  # The one that it concerns.
