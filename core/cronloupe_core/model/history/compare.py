"""What a site did between two looks, as far as its events show it."""

from collections.abc import Sequence, Set
from dataclasses import dataclass

from cronloupe_core.model.cron.change import Lookup
from cronloupe_core.model.cron.event import Event, Family
from cronloupe_core.model.history.observation import Observation
from cronloupe_core.model.history.run import Run, RunResult, RunSource

_FEWEST_FOR_A_RESET = 3


@dataclass(frozen=True)
class Difference:
    runs: Sequence[Run] = ()
    vanished: Sequence[Event] = ()


def departed(before: Observation, after: Observation) -> list[Event]:
    """Returns the events that have left their time, except damaged ones and Run now's copies."""
    here = {event[:3] for event in after.events}
    return [e for e in before.events if e[:3] not in here and not e.problem and e.is_dated]


def compare(
    before: Observation, after: Observation, gone: Sequence[Event], ours: Set[Family]
) -> Difference:
    """`gone` is from `departed`. The families in `ours` were changed from here, and are skipped."""
    now, lookup = after.time, Lookup(after.events)
    was_there = Lookup(before.events)
    runs, vanished, used_up = [], [], []
    for event in gone:
        if event.family in ours:
            continue
        if lookup.moved_on(event, now):
            runs.append(event)
        elif not event.schedule and event.is_due(now):
            used_up.append(event)
        elif not _is_replaced(event, lookup, was_there):
            vanished.append(event)
    # Where most of the future has gone too, or was scheduled anew, the row was reset, and a
    # one-off cannot be said to have run.
    lost = sum(not event.is_due(now) and event.family not in ours for event in gone)
    ahead = sum(not event.is_due(now) for event in before.events) if lost and used_up else 0
    is_reset = lost >= _FEWEST_FOR_A_RESET and 2 * lost >= ahead
    (vanished if is_reset else runs).extend(used_up)
    return Difference(
        [_observed_run(event, before.time, now) for event in runs],
        sorted(vanished, key=lambda event: event.time),
    )


def _observed_run(event: Event, last_look: float, now: float) -> Run:
    run = Run(*event.family, event.time, now, RunResult.UNKNOWN, RunSource.OBSERVED)
    return run._replace(not_before=min(max(event.time, last_look), now))


def _is_replaced(event: Event, lookup: Lookup, was_there: Lookup) -> bool:
    """Someone moved it or changed its arguments, or it was one of several that do the same job."""
    twins = lookup.family(event)
    if not event.schedule:
        return bool(twins.keys() - was_there.family(event).keys())
    return bool(twins) or lookup.recurring_jobs(event.hook) >= was_there.recurring_jobs(event.hook)
