"""Making events due, so that the next cron run fires them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from cronloupe_core.base.errors import Refused
from cronloupe_core.base.text import printable
from cronloupe_core.model.cron.change import Lookup
from cronloupe_core.model.cron.edits import Draft, Edit, described
from cronloupe_core.model.cron.event import COPY_TIMES, Event, Family, Problem, new_event
from cronloupe_core.model.cron.schedules import next_time
from cronloupe_core.model.cron.timed_pause import is_paused


def is_runnable(event: Event) -> bool:
    return event.problem in (None, Problem.OUT_OF_ORDER, Problem.JOB_FAILED)


def check_runnable(events: Sequence[Event]) -> None:
    for event in events:
        if event.problem and not is_runnable(event):
            raise Refused(
                f"'{printable(event.hook)}' is damaged ({event.problem.label.lower()}), so it was "
                "not run. Repair, edit or delete it first."
            )


def find_again(event: Event, lookup: Lookup, now: float) -> Event | None:
    """None for one that has fired meanwhile: a one-off that left, or a due event that moved on."""
    found = lookup.at(event) or (lookup.find(event) if event.schedule else None)
    return None if found and event.is_due(now) and not found.is_due(now) else found


def ready(events: Sequence[Event], now: float) -> list[Event]:
    """What wp-cron.php would fire: it stops at the first event that is not due."""
    end = next((index for index, event in enumerate(events) if not event.is_due(now)), len(events))
    return list(events[:end])


@dataclass(frozen=True)
class MakeDue(Edit):
    """Adds a due copy of each event. One that is due already gets none, or it would fire twice."""

    events: Sequence[Event]
    advance: bool  # Move a future event on, as if its time had come.
    # Filled in when applied: the entry that will fire for each event that is still there.
    firing: dict[Event, Event] = field(default_factory=dict)

    def apply_to(self, draft: Draft) -> str:
        self.firing.clear()
        taken: set[Event] = set()
        times: dict[Family, Iterator[int]] = defaultdict(lambda: iter(COPY_TIMES))
        for listed in self.events:
            event = find_again(listed, draft.lookup, draft.now)
            if event and event.has_failed:
                self.firing[listed] = event._replace(time=int(draft.now), problem=None, stored=None)
                draft.replace(event, self.firing[listed])
            elif event and event not in taken:
                due = event
                if not event.is_due(draft.now):
                    due = self._copy(event, draft, taken, times[event.family])
                self.firing[listed] = due
                taken |= {event, due}
        return f"Run {described(self.events)}"

    def _copy(self, event: Event, draft: Draft, taken: set[Event], times: Iterator[int]) -> Event:
        twins = draft.lookup.family(event)
        free = (time for time in times if twins.get((time, *event.family)) not in taken)
        copy = new_event(next(free), event.hook, event.args)
        # One that lingers from an earlier attempt will fire anyway.
        if copy.place not in twins:
            draft.replace(None, copy)
        if self.advance and not is_paused(event, draft.now):
            draft.replace(event, self._moved_on(event, draft))
        return draft.lookup.family(copy)[copy.place]

    def _moved_on(self, event: Event, draft: Draft) -> Event | None:
        if not event.schedule:
            return None
        interval = draft.schedules[event.schedule].interval
        if interval <= 0:
            return event
        time = next_time(event.time, interval, draft.now)
        moved = new_event(time, event.hook, event.args, event.schedule, interval)
        # Like WordPress, let twins that land on the same second become one.
        is_taken = moved.place != event.place and moved.place in draft.lookup.family(moved)
        return None if is_taken else moved
