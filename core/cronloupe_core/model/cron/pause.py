"""Pausing events by moving them a century ahead. It needs nothing on the site."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from cronloupe_core.base.errors import Refused
from cronloupe_core.base.text import count, printable
from cronloupe_core.model.cron.edits import Draft, Edit, described
from cronloupe_core.model.cron.event import PAUSE_SHIFT, PAUSED_TIMES, Event, Family, paused_time


@dataclass(frozen=True)
class PauseEvents(Edit):
    events: Sequence[Event]

    def apply_to(self, draft: Draft) -> str:
        for event in _current([event for event in self.events if not event.paused], draft):
            if event.problem:
                raise Refused(f"'{printable(event.hook)}' is damaged. Repair or delete it instead.")
            # One that stands even further ahead would otherwise fall due when it is resumed.
            if event.time < PAUSED_TIMES.start:
                _move(draft, event, paused_time(event.time, draft.now))
        return f"Pause {described(self.events)}"


@dataclass(frozen=True)
class ResumeEvents(Edit):
    """Each event gets its old time back. If that has passed, it runs once at the next cron run."""

    events: Sequence[Event]
    # How many events each family had when it was paused, where the journal knows.
    sizes_when_paused: Mapping[Family, int] = field(default_factory=dict)

    def apply_to(self, draft: Draft) -> str:
        paused = list(_current([event for event in self.events if event.paused], draft))
        recurring = {event.family: event for event in paused if event.schedule}
        added_again = {f: self._added_since(event, draft) for f, event in recurring.items()}
        for event in paused:
            if event.schedule and added_again[event.family] > 0:
                added_again[event.family] -= 1
                draft.replace(event, None)
                draft.notes.append(
                    f"The site has scheduled '{printable(event.hook)}' again, so the paused copy "
                    "was removed: with both, the job would run twice."
                )
            elif event.paused:
                _move(draft, event, event.time - PAUSE_SHIFT)
        return f"Resume {described(self.events)}"

    def _added_since(self, event: Event, draft: Draft) -> int:
        family = draft.lookup.family(event).values()
        active = sum(bool(twin.schedule) and not twin.paused for twin in family)
        return min(active, len(family) - self.sizes_when_paused.get(event.family, 0))


def _current(listed: Sequence[Event], draft: Draft) -> Iterator[Event]:
    lookup = draft.lookup
    found = [lookup.at(event) or lookup.moved_on(event, draft.now) for event in listed]
    if missing := found.count(None):
        draft.notes.append(f"{count(missing, 'event')} had run, moved or gone since the listing.")
    return iter(dict.fromkeys(filter(None, found)))


def _move(draft: Draft, event: Event, time: int) -> None:
    moved = event._replace(time=time, stored=event.stored and event.stored._replace(when=time))
    if moved.place in draft.lookup.family(event):
        draft.replace(event, None)
        draft.notes.append(f"'{printable(event.hook)}' was there already, so it is kept once.")
    else:
        draft.replace(event, moved)
