"""The runs that this computer keeps: started from here, observed, or logged by Cavalcade."""

from collections.abc import Iterable
from typing import Any

from cronloupe_core.base.text import to_bytes, to_text
from cronloupe_core.model.cron.masking import masked_text
from cronloupe_core.model.history.run import Run, RunResult, RunSource, Trigger
from cronloupe_core.store.history_file import history_file
from cronloupe_core.store.retention import prune_if_due

_COLUMNS = "hook, sig, due, earliest, time, state, seconds, detail"
# What each value of the column `state` means.
_STATES = {
    "observed": (RunResult.UNKNOWN, RunSource.OBSERVED),
    "ran": (RunResult.RAN, RunSource.HERE),
    "failed": (RunResult.FAILED, RunSource.HERE),
    "still running": (RunResult.NO_END_YET, RunSource.HERE),
    "Cavalcade: completed": (RunResult.RAN, RunSource.LOGGED),
    "Cavalcade: failed": (RunResult.FAILED, RunSource.LOGGED),
}
_OTHER_STATE, _OTHER_MEANING = "Cavalcade: unknown", (RunResult.UNKNOWN, RunSource.LOGGED)
_STATE_OF = {meaning: state for state, meaning in _STATES.items()}
_TRIGGERS = {RunSource.HERE: Trigger.CRONLOUPE, RunSource.LOGGED: Trigger.CAVALCADE}


def save_runs(site: str, runs: Iterable[Run]) -> None:
    """A run that is seen twice is kept once, and an exact one replaces an observed one."""
    if rows := [(site, *_row(run)) for run in runs]:
        prune_if_due(site)
        with history_file() as file:
            file.executemany(
                f"INSERT INTO runs (site, {_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
                " ON CONFLICT (site, due, hook, sig) DO UPDATE SET"
                " (earliest, time, state, seconds, detail) = (excluded.earliest, excluded.time,"
                " excluded.state, excluded.seconds, excluded.detail)"
                " WHERE excluded.state != 'observed'",
                rows,
            )


def saved_runs(site: str, limit: int = -1) -> list[Run]:
    """Returns the newest first."""
    return _select(site, "ORDER BY time DESC, rowid DESC LIMIT ?", limit)


def exact_runs(site: str, since: float) -> list[Run]:
    """Returns those that were not merely observed, oldest first."""
    return _select(site, "AND time > ? AND state != 'observed' ORDER BY time", since)


def _row(run: Run) -> tuple[object, ...]:
    state = _STATE_OF.get((run.result, run.source), _OTHER_STATE)
    times = run.due, run.earliest, run.started
    return to_bytes(run.hook), to_bytes(run.sig), *times, state, run.seconds, run.note


def _select(site: str, rest: str, value: float) -> list[Run]:
    with history_file() as file:
        query = f"SELECT {_COLUMNS} FROM runs WHERE site = ? {rest}"
        rows: list[Any] = file.execute(query, (site, value)).fetchall()
    # Older files hold a job's error unmasked.
    notes = {note: masked_text(note) for note in {row[-1] for row in rows}}
    return [
        Run(
            *(to_text(hook), to_text(sig), due, time, result, source, seconds, earliest),
            note=notes[note],
            trigger=_TRIGGERS.get(source, ""),
        )
        for hook, sig, due, earliest, time, state, seconds, note in rows
        for result, source in [_STATES.get(state, _OTHER_MEANING)]
    ]
