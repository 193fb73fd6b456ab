"""Edits as values. Each is worked out against the row of the moment, by WordPress's own rules."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from cronloupe_core.base.errors import InvalidInput, Refused
from cronloupe_core.base.text import count, printable, to_bytes
from cronloupe_core.model.cron.change import Change, Lookup, Step
from cronloupe_core.model.cron.event import (
    NO_ARGS,
    PAUSED_TIMES,
    Event,
    Problem,
    new_event,
    paused_time,
)
from cronloupe_core.model.cron.schedules import Schedule, find_schedule
from cronloupe_core.model.cron.timed_pause import paused_until, timed_pause

ONE_OFF = ""
LAST_TIME = 253402300799  # The end of the year 9999.
MAX_HOOK_CHARS = 900
_DUPLICATE_WINDOW = 10 * 60


class Draft:
    """A row's events while edits are applied to them."""

    def __init__(self, events: Sequence[Event], schedules: Iterable[Schedule], now: float) -> None:
        self.events = events
        self.lookup = Lookup(events)
        self.schedules = {schedule.name: schedule for schedule in schedules}
        self.now = now
        self.notes: list[str] = []
        self.rest: Change | None = None
        self._steps: list[Step] = []
        self._step_that_added: dict[Event, int] = {}

    def replace(self, before: Event | None, after: Event | None) -> None:
        """Remove one event, add one, or both. Only what would damage the row is refused."""
        if before:
            self.lookup.remove(before)
        if after:
            if after.place in self.lookup.family(after):
                raise Refused(
                    f"Event not scheduled. '{printable(after.hook)}' is already scheduled for that "
                    "time with the same arguments."
                )
            self.lookup.add(after)
        if before in self._step_that_added:
            index = self._step_that_added.pop(before)
            self._steps[index] = (self._steps[index][0], after)
        else:
            index = len(self._steps)
            self._steps.append((before, after))
        if after:
            self._step_that_added[after] = index

    def duplicate_of(self, event: Event, ignoring: Event | None = None) -> Event | None:
        """The event for which WordPress would refuse this one-off."""
        if event.schedule:
            return None
        soon = event.time < self.now + _DUPLICATE_WINDOW
        earliest = 0 if soon else event.time - _DUPLICATE_WINDOW
        latest = max(event.time, int(self.now)) + _DUPLICATE_WINDOW
        return next((t for t in self.lookup.twins(event, earliest, latest) if t != ignoring), None)

    def schedule(self, before: Event | None, after: Event) -> None:
        """As `replace`, with the checks that WordPress makes when it schedules."""
        if not 0 < after.time <= LAST_TIME:
            raise InvalidInput("The time must be after 1 January 1970 and before the year 10000.")
        if self.duplicate_of(after, ignoring=before):
            raise Refused(
                "Event not scheduled. WordPress takes it for a duplicate: "
                f"'{printable(after.hook)}' is scheduled with the same arguments within ten "
                "minutes of that time, or overdue. Change the time or the arguments."
            )
        self.replace(before, after)

    def finish(self, summary: str) -> Change:
        steps = [(before, after) for before, after in self._steps if before != after]
        sizes = ((e.family, len(self.lookup.family(e))) for step in steps for e in step if e)
        counts = {family: size for family, size in sizes if size}
        return Change(steps, summary, tuple(self.notes), counts, rest=self.rest)


class Edit(ABC):
    # A step of Cronloupe's own, which an undo without a number passes over.
    is_automatic: ClassVar[bool] = False

    @abstractmethod
    def apply_to(self, draft: Draft) -> str:
        """Make the edit in the draft, and return its summary."""

    def resolve(self, events: Sequence[Event], schedules: Iterable[Schedule], now: float) -> Change:
        draft = Draft(events, schedules, now)
        return draft.finish(self.apply_to(draft))


@dataclass(frozen=True)
class AddEvent(Edit):
    hook: str
    time: int
    schedule: str | None = None
    args: bytes = NO_ARGS

    def apply_to(self, draft: Draft) -> str:
        hook = checked_hook(self.hook)
        draft.schedule(
            None, new_event(self.time, hook, self.args, *_recurrence(self.schedule, draft))
        )
        return f"Add {printable(hook)}"


@dataclass(frozen=True)
class ChangeEvent(Edit):
    """Fields left as None keep what the event has when the edit is applied."""

    event: Event
    hook: str | None = None
    time: int | None = None
    schedule: str | None = None
    args: bytes | None = None

    def apply_to(self, draft: Draft) -> str:
        old = draft.lookup.find(self.event)
        name = printable(self.event.hook)
        if old is None:
            raise Refused(
                f"'{name}' is no longer there as it was listed: it has run, or it was moved or "
                "deleted. Refresh and choose it again."
            )
        if old.problem in (Problem.NOT_AN_EVENT, Problem.NOT_A_GROUP):
            raise Refused(f"'{name}' is a damaged entry, not an event. Delete or repair it.")
        if old.problem is Problem.ARGS_NOT_ARRAY and self.args is None:
            raise Refused(f"The arguments of '{name}' are not an array. Give it new ones as well.")
        keeps_schedule = self.schedule in (None, old.schedule)
        time = old.time if self.time is None else self.time
        if old.paused and 0 < time < PAUSED_TIMES.start:
            time = paused_time(time, draft.now)
            draft.notes.append(f"'{name}' stays paused until it is resumed.")
        hook = old.hook if self.hook is None or self.hook == old.hook else checked_hook(self.hook)
        schedule, interval = old.schedule, old.interval
        if not keeps_schedule:
            schedule, interval = _recurrence(self.schedule, draft)
        args = old.args if self.args is None else self.args
        new = new_event(time, hook, args, schedule, interval)
        if old.job:
            new = new._replace(job=old.job)
        elif old.stored and not old.problem and keeps_schedule and new.args == old.args:
            # It may hold fields of a plugin's own.
            when = old.stored.when if new.time == old.time else new.time
            new = new._replace(stored=old.stored._replace(when=when))
        elif time == old.time and (pause := timed_pause(old, draft.now)):
            new = paused_until(new._replace(time=pause.own_time), pause.until, draft.now)
        if new != old:
            draft.schedule(old, new)
        return f"Edit {name}"


@dataclass(frozen=True)
class DeleteEvents(Edit):
    events: Sequence[Event]

    def apply_to(self, draft: Draft) -> str:
        lookup = draft.lookup
        chosen = {event.place: event for event in self.events}
        found = {place: lookup.family(event).get(place) for place, event in chosen.items()}
        for place, event in chosen.items():
            # A one-off that is gone has fired; what has its hook and key now is another event.
            if not found[place] and event.schedule:
                moved = lookup.find(event)
                found[place] = moved if moved and moved.schedule == event.schedule else None
        targets = list(dict.fromkeys(event for event in found.values() if event))
        for event in targets:
            draft.replace(event, None)
        if missing := len(chosen) - len(targets):
            draft.notes.append(
                f"{count(missing, 'event')} had run, moved or gone since the listing."
            )
        return f"Delete {described(targets or self.events)}"


@dataclass(frozen=True)
class DeleteHook(Edit):
    hook: str

    def apply_to(self, draft: Draft) -> str:
        events = draft.lookup.hook(self.hook)
        if not events:
            raise InvalidInput(f"No events found for hook '{printable(self.hook)}'.")
        return DeleteEvents(events).apply_to(draft)


@dataclass(frozen=True)
class Batch(Edit):
    """Many edits in one write, all or none."""

    edits: Sequence[Edit]
    summary: str

    def apply_to(self, draft: Draft) -> str:
        for edit in self.edits:
            edit.apply_to(draft)
        return self.summary


def described(events: Sequence[Event]) -> str:
    hooks = {event.hook for event in events}
    if len(hooks) != 1 or "" in hooks:
        return count(len(events), "event")
    hook = printable(hooks.pop())
    return hook if len(events) == 1 else f"{count(len(events), 'event')} of {hook}"


def checked_hook(text: str) -> str:
    """Spaces at the ends come from copying and pasting; no callback would match with them."""
    hook = text.strip()
    if not hook:
        raise InvalidInput("The hook is empty. Name the action that the event should fire.")
    if len(hook) > MAX_HOOK_CHARS:
        raise InvalidInput(f"The hook is longer than the limit of {MAX_HOOK_CHARS} characters.")
    try:
        to_bytes(hook)
    except UnicodeEncodeError:
        raise InvalidInput(f"The hook '{printable(hook)}' is not valid Unicode.") from None
    return hook


def _recurrence(name: str | None, draft: Draft) -> tuple[str | None, int | None]:
    if not name:
        return None, None
    schedule = find_schedule(name, draft.schedules)
    return schedule.name, schedule.interval
