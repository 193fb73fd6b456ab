"""The result of one event's run."""

from collections.abc import Sequence
from dataclasses import replace

from cronloupe_core.base.text import printable
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.history.run import NOTE_CHARS, Run, RunResult, RunSource
from cronloupe_core.model.result import ItemResult, ItemState

_RESULTS = {
    ItemState.RAN: RunResult.RAN,
    ItemState.FAILED: RunResult.FAILED,
    ItemState.RUNNING: RunResult.NO_END_YET,
}


def run_item(
    event: Event, state: ItemState, detail: str = "", seconds: float | None = None
) -> ItemResult:
    return ItemResult(event.hook, state, detail, event, seconds=seconds)


def gone(event: Event) -> ItemResult:
    detail = "It has run, or was moved or deleted, since it was listed."
    return replace(run_item(event, ItemState.NOT_RUN, detail), was_gone=True)


def as_runs(items: Sequence[ItemResult], finished: float) -> list[Run]:
    """Jobs run one after another, so each one's start is worked out back from `finished`."""
    runs = []
    for item in reversed(items):
        if (event := item.event) and (result := _RESULTS.get(item.state)):
            finished -= item.seconds or 0
            due = event.time if event.is_dated and event.time <= finished else None
            run = Run(*event.family, due, finished, result, RunSource.HERE, item.seconds)
            runs.append(run._replace(note=printable(item.detail[:NOTE_CHARS])))
    return runs[::-1]
