"""The runs of a site's events: those started from here, and those that were only observed."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from cronloupe_core.running.report import RunReport, RunState
from cronloupe_core.store.history_file import history_file
from cronloupe_core.text import printable, to_bytes, to_text

OBSERVED = "observed"
# Ahead of the status of a run from Cavalcade's log, which has only the time that it ended.
LOGGED = "Cavalcade: "
_COLUMNS = "hook, sig, due, earliest, time, state, seconds, detail"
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


def exact_runs(report: RunReport, finished: float) -> list[Run]:
    """Jobs run one after another, so each began when those after it had their time left."""
    runs = []
    for run in reversed(report.runs):
        if run.state not in (RunState.NOT_RUN, RunState.QUEUED):
            finished -= run.seconds or 0
            event, detail = run.event, printable(run.detail[:DETAIL_CHARS])
            due = event.time if event.is_dated and event.time <= finished else None
            runs.append(Run(*event.family, due, finished, finished, run.state, run.seconds, detail))
    return runs[::-1]


class RunLog:
    def __init__(self, site: str) -> None:
        self._site = site

    def add(self, runs: Iterable[Run]) -> None:
        """A run that is seen twice is kept once, and the exact record wins."""
        rows = [(self._site, to_bytes(run.hook), to_bytes(run.sig), *run[2:]) for run in runs]
        if rows:
            with history_file() as file:
                file.executemany(
                    f"INSERT INTO runs (site, {_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
                    " ON CONFLICT (site, due, hook, sig) DO UPDATE SET"
                    " (earliest, time, state, seconds, detail) = (excluded.earliest, excluded.time,"
                    " excluded.state, excluded.seconds, excluded.detail)"
                    f" WHERE excluded.state != '{OBSERVED}'",
                    rows,
                )

    def runs(self, limit: int = -1) -> list[Run]:
        """Newest first."""
        return self._select("ORDER BY time DESC, rowid DESC LIMIT ?", limit)

    def exact(self, since: float) -> list[Run]:
        """Oldest first."""
        return self._select(f"AND time > ? AND state != '{OBSERVED}' ORDER BY time", since)

    def _select(self, rest: str, value: float) -> list[Run]:
        with history_file() as file:
            query = f"SELECT {_COLUMNS} FROM runs WHERE site = ? {rest}"
            rows: list[Any] = file.execute(query, (self._site, value)).fetchall()
        return [Run(to_text(hook), to_text(sig), *others) for hook, sig, *others in rows]
