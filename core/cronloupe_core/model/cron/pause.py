"""Pausing events by moving them a century ahead. It needs nothing on the site."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cronloupe_core.base.errors import Refused
from cronloupe_core.base.text import count, printable
from cronloupe_core.model.cron.edits import Draft, Edit, described
from cronloupe_core.model.cron.event import PAUSE_SHIFT, PAUSED_TIMES, Event


@dataclass(frozen=True)
class PauseEvents(Edit):
    events: Sequence[Event]

    def apply_to(self, draft: Draft) -> str:
        for event in _current([event for event in self.events if not event.paused], draft):
            if event.problem:
                raise Refused(f"'{printable(event.hook)}' is damaged. Repair or delete it instead.")
            # An event at timestamp 1 would not be recognised as paused a century later.
            time = event.time if event.time + PAUSE_SHIFT in PAUSED_TIMES else int(draft.now)
            # One that stands even further ahead would otherwise fall due when it is resumed.
            if event.time < PAUSED_TIMES.start:
                _move(draft, event, time + PAUSE_SHIFT)
        return f"Pause {described(self.events)}"


@dataclass(frozen=True)
class ResumeEvents(Edit):
    """Each event gets its old time back. If that has passed, it runs once at the next cron run."""

    events: Sequence[Event]

    def apply_to(self, draft: Draft) -> str:
        for event in _current([event for event in self.events if event.paused], draft):
            if event.paused:
                _move(draft, event, event.time - PAUSE_SHIFT)
        return f"Resume {described(self.events)}"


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
