"""Pausing events by moving them a century ahead, or to a chosen time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from cronloupe_core.base.errors import InvalidInput, Refused
from cronloupe_core.base.text import count, date_text, printable
from cronloupe_core.model.cron.edits import Draft, Edit, described
from cronloupe_core.model.cron.event import PAUSE_SHIFT, PAUSED_TIMES, Event, Family, paused_time
from cronloupe_core.model.cron.timed_pause import (
    is_paused,
    paused_until,
    timed_pause,
    without_pause,
)

_LONGEST_TIMED_PAUSE = 3653 * 86400


@dataclass(frozen=True)
class PauseEvents(Edit):
    events: Sequence[Event]
    until: int = 0  # 0: until they are resumed.

    def apply_to(self, draft: Draft) -> str:
        if self.until and not draft.now < self.until < draft.now + _LONGEST_TIMED_PAUSE:
            raise InvalidInput("A pause must end in the future, and within ten years.")
        for event in _current([e for e in self.events if self.until or not e.paused], draft):
            if event.problem:
                raise Refused(f"'{printable(event.hook)}' is damaged. Repair or delete it instead.")
            if self.until:
                _move(draft, event, paused_until(event, self.until, draft.now))
            # One that stands even further ahead would otherwise fall due when it is resumed.
            elif event.time < PAUSED_TIMES.start:
                own = without_pause(event, draft.now) if is_paused(event, draft.now) else event
                _move(draft, event, own.moved_to(paused_time(own.time, draft.now)))
        if self.until and any(event.job for event in self.events):
            draft.notes.append("A Cavalcade job only moves to its new time, and is not marked.")
        end = f" until {date_text(self.until)} GMT" if self.until else ""
        return f"Pause {described(self.events)}{end}"


@dataclass(frozen=True)
class ResumeEvents(Edit):
    """Each event gets its old time back. If that has passed, it runs once at the next cron run."""

    events: Sequence[Event]
    # How many events each family had when it was paused, where the journal knows.
    sizes_when_paused: Mapping[Family, int] = field(default_factory=dict)

    def apply_to(self, draft: Draft) -> str:
        for event in _current([e for e in self.events if timed_pause(e, draft.now)], draft):
            _move(draft, event, without_pause(event, draft.now))
        paused = _current([event for event in self.events if event.paused], draft)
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
                _move(draft, event, event.moved_to(event.time - PAUSE_SHIFT))
        return f"Resume {described(self.events)}"

    def _added_since(self, event: Event, draft: Draft) -> int:
        family = draft.lookup.family(event).values()
        active = sum(bool(twin.schedule) and not twin.paused for twin in family)
        return min(active, len(family) - self.sizes_when_paused.get(event.family, 0))


def _current(listed: Sequence[Event], draft: Draft) -> list[Event]:
    found = [draft.lookup.followed(event, draft.now) for event in listed]
    if missing := found.count(None):
        draft.notes.append(f"{count(missing, 'event')} had run, moved or gone since the listing.")
    return list(dict.fromkeys(filter(None, found)))


def _move(draft: Draft, event: Event, moved: Event) -> None:
    if moved.place != event.place and moved.place in draft.lookup.family(event):
        draft.replace(event, None)
        draft.notes.append(f"'{printable(event.hook)}' was there already, so it is kept once.")
    else:
        draft.replace(event, moved)
