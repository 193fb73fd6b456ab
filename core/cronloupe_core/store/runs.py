"""The runs of a site's events: those started from here, and those that were only observed."""

from collections.abc import Iterable
from typing import Any

from cronloupe_core.base.text import to_bytes, to_text
from cronloupe_core.model.cron.masking import masked_text
from cronloupe_core.model.history.run import OBSERVED, Run
from cronloupe_core.store.history_file import history_file
from cronloupe_core.store.retention import prune_if_due

_COLUMNS = "hook, sig, due, earliest, time, state, seconds, detail"


class RunLog:
    def __init__(self, site: str) -> None:
        self._site = site

    def add(self, runs: Iterable[Run]) -> None:
        """A run that is seen twice is kept once, and the exact record wins."""
        rows = [(self._site, to_bytes(run.hook), to_bytes(run.sig), *run[2:]) for run in runs]
        if rows:
            prune_if_due(self._site)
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
        # Older files hold a job's error unmasked.
        details = {detail: masked_text(detail) for detail in {row[-1] for row in rows}}
        return [
            Run(to_text(hook), to_text(sig), due, earliest, time, state, seconds, details[detail])
            for hook, sig, due, earliest, time, state, seconds, detail in rows
        ]
