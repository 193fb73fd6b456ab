"""One run of an event, as the history keeps it."""

from collections.abc import Sequence
from typing import NamedTuple

from cronloupe_core.base.text import printable
from cronloupe_core.model.result import ItemResult, ItemState

OBSERVED = "observed"
# Ahead of the status of a run from Cavalcade's log, which has only the time that it ended.
LOGGED = "Cavalcade: "
DETAIL_CHARS = 500


class Run(NamedTuple):
    """It began between `earliest` and `time`. For a run from here, the two are the same."""

    hook: str
    sig: str
    due: int | None  # None: it was run ahead of its time.
    earliest: float
    time: float
    state: str = OBSERVED  # Or a RunState.
    seconds: float | None = None
    detail: str = ""

    @property
    def is_exact(self) -> bool:
        return self.state != OBSERVED

    @property
    def is_logged(self) -> bool:
        return self.state.startswith(LOGGED)

    @property
    def lateness(self) -> tuple[float, float] | None:
        """At least and at most."""
        return None if self.due is None else (self.earliest - self.due, self.time - self.due)


def exact_runs(items: Sequence[ItemResult], finished: float) -> list[Run]:
    """Jobs run one after another, so each began when those after it had their time left."""
    runs = []
    for run in reversed(items):
        if run.event and run.state not in (ItemState.NOT_RUN, ItemState.QUEUED):
            finished -= run.seconds or 0
            event, detail = run.event, printable(run.detail[:DETAIL_CHARS])
            due = event.time if event.is_dated and event.time <= finished else None
            runs.append(Run(*event.family, due, finished, finished, run.state, run.seconds, detail))
    return runs[::-1]
