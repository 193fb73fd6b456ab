"""Choosing how to run events on a site, and running them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import Refused, StoreFailure
from cronloupe_core.base.text import count
from cronloupe_core.model.cron.edits import described
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.make_due import MakeDue, check_runnable, ready
from cronloupe_core.model.result import ItemResult, ItemState, Result
from cronloupe_core.operations.run.items import as_runs, gone, run_item
from cronloupe_core.store.runs import save_runs
from cronloupe_core.writing.operation import Operation

if TYPE_CHECKING:
    from cronloupe_core.writing.writer import Writer

_FOLDER, _PHP = "the site's WordPress folder", "PHP on the machine that has the site's folder"
_CLOCK_SLACK = 2  # PHP's clock may be this many seconds behind the database's.
_DEMO = "The demo has no PHP behind it, so nothing fires."


@dataclass(frozen=True)
class RunEvents(Operation):
    """One item for each event. A preview also has one for each other event that would fire."""

    events: Sequence[Event]
    advance: bool = False  # Move a future event on as WP-CLI does; without it, its schedule stays.

    def perform(self, writer: Writer) -> Result:
        check_runnable(self.events)
        if self.events:
            writer.reader.check_not_silenced()
        runner = writer.reader.store.own_runner() or (_DEMO if writer.access.profile.demo else "")
        has_php = not runner and _can_use_php(writer)
        result = writer.result(f"Run {described(self.events)}", bool(self.events))
        if writer.is_preview:
            due = [] if runner or has_php else ready(writer.reader.row.events, writer.now())
            return self._preview(result, due, _PHP if writer.access.bridge else _FOLDER)
        if not self.events:
            return result
        items = self._make_due(writer, runner) if runner else self._fire(writer, has_php)
        with suppress(StoreFailure):  # The jobs have run, whether or not that can be noted.
            save_runs(writer.reader.journal.site, as_runs(items, writer.now()))
        return replace(result, items=items, report=_report(items))

    def _preview(self, result: Result, due: Sequence[Event], lacking: str) -> Result:
        """`due` are those that wp-cron.php would fire, where the run goes through it."""
        chosen = {event.place for event in self.events}
        others = [event for event in due if event.place not in chosen]
        warnings: tuple[str, ...] = ()
        if others:
            warnings = (
                f"{count(len(others), 'other due event')} will fire too, because wp-cron.php runs "
                f"all that is due. Running only your choice needs {lacking}.",
            )
        elif len(self.events) > 1:
            warnings = (f"This fires {count(len(self.events), 'event')}, one after another.",)
        # One that is due fires with the others, whether it is left out or not.
        bound = {event.place for event in due}
        items = [
            replace(run_item(e, ItemState.PLANNED), key=None if e.place in bound else e.place)
            for e in self.events
        ]
        items += [run_item(event, ItemState.ALSO_DUE) for event in others]
        return replace(result, items=items, warnings=warnings)

    def _make_due(self, writer: Writer, runner: str) -> list[ItemResult]:
        edit = MakeDue(self.events, self.advance)
        writer.change_events(lambda: writer.reader.resolve(edit))
        return [
            run_item(event, ItemState.QUEUED, runner) if event in edit.firing else gone(event)
            for event in self.events
        ]

    def _fire(self, writer: Writer, has_php: bool) -> list[ItemResult]:
        if has_php and (bridge := writer.access.bridge):
            from cronloupe_core.operations.run.over_bridge import run_over_bridge

            return run_over_bridge(writer, bridge, self.events, self.advance)
        from cronloupe_core.operations.run.evidence import as_recorded
        from cronloupe_core.operations.run.over_http import run_over_http

        began = writer.now() - _CLOCK_SLACK
        return as_recorded(writer.reader, run_over_http(writer, self.events, self.advance), began)


def _can_use_php(writer: Writer) -> bool:
    row, bridge = writer.reader.row.parsed(), writer.access.bridge
    if row.events and not row.has_version:
        raise Refused(
            "The cron row has lost its version, and WordPress would scramble every event in it. "
            "Repair the row first."
        )
    # Every run looks for the cache, and only PHP can have told that there is none.
    return bool(bridge and (writer.access.caches.find().exists is False or not bridge.is_missing()))


def _report(items: Sequence[ItemResult]) -> str:
    if len(items) == 1:
        return items[0].message
    states = Counter(item.state for item in items)
    totals = ", ".join(f"{number:,} {state}" for state, number in states.items())
    return f"{count(len(items), 'event')}: {totals}."
