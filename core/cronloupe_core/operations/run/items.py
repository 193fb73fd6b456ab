"""The result of one event's run."""

from dataclasses import replace

from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.result import ItemResult, ItemState


def run_item(
    event: Event, state: ItemState, detail: str = "", seconds: float | None = None
) -> ItemResult:
    return ItemResult(event.hook, state, detail, event, seconds=seconds)


def gone(event: Event) -> ItemResult:
    detail = "It has run, or was moved or deleted, since it was listed."
    return replace(run_item(event, ItemState.NOT_RUN, detail), was_gone=True)
