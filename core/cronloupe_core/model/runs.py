"""How events will be run, and what was seen of it."""

from collections import Counter
from dataclasses import dataclass
from enum import StrEnum

from cronloupe_core.base.text import count, printable
from cronloupe_core.model.cron.event import Event


class Route(StrEnum):
    BRIDGE = "bridge"
    HTTP = "wp-cron.php"
    QUEUE = "queue"  # Only made due: Cavalcade has a runner of its own, and the demo none.


@dataclass(frozen=True)
class RunPlan:
    route: Route
    others_due: tuple[Event, ...] = ()  # These fire too.


class RunState(StrEnum):
    RAN = "ran"
    RUNNING = "still running"
    QUEUED = "queued"
    FAILED = "failed"
    NOT_RUN = "not run"


@dataclass(frozen=True)
class EventRun:
    event: Event
    state: RunState
    detail: str = ""
    # Over HTTP, as seen from the database; exact only with the bridge.
    seconds: float | None = None
    # Only the bridge can tell these.
    output: str | None = None
    peak_memory: int | None = None
    errors: tuple[str, ...] = ()


@dataclass(frozen=True)
class RunReport:
    runs: tuple[EventRun, ...]
    route: Route

    @property
    def message(self) -> str:
        if len(self.runs) == 1:
            run = self.runs[0]
            return f"{printable(run.event.hook)}: {run.state}. {run.detail}".rstrip()
        states = Counter(run.state for run in self.runs)
        totals = ", ".join(f"{number:,} {state}" for state, number in states.items())
        return f"{count(len(self.runs), 'event')}: {totals or 'nothing to run'}."
