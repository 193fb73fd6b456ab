"""Between the event form's text and edits. This runs on a worker thread."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import tzinfo
from enum import StrEnum
from functools import partial
from typing import TypeVar

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.text import printable
from cronloupe_core.model.cron.arguments import args_from_json, args_summary, editable_json
from cronloupe_core.model.cron.dates import PastTime, parse_time, past_time
from cronloupe_core.model.cron.edits import ONE_OFF, AddEvent, ChangeEvent, checked_hook
from cronloupe_core.model.cron.event import NO_ARGS, Event
from cronloupe_core.model.cron.masking import masked
from cronloupe_core.model.cron.schedules import Schedule, Source, next_runs
from cronloupe_gui.events.listing import EventListing, own_time
from cronloupe_gui.kit.clock import format_time
from cronloupe_gui.shell.session import Session

T = TypeVar("T")
TYPED_TIME = "%Y-%m-%d %H:%M:%S"
# A text box lays out a long line at once, and would freeze the window.
_MOST_JSON = 50_000


class Purpose(StrEnum):
    ADD = "Add"
    EDIT = "Edit"
    DUPLICATE = "Duplicate"


@dataclass(frozen=True)
class Fields:
    hook: str = ""
    time: str = "now"
    schedule: str = ONE_OFF
    args: str | None = ""  # None: each event keeps its own.


@dataclass(frozen=True)
class FormStart:
    purpose: Purpose
    events: Mapping[EventListing, Event | None]  # What the form starts from on each site.
    fields: Fields
    hooks: list[str]
    schedules: list[Schedule]
    kept_args: str = ""  # How arguments look that the form cannot edit.
    masked_args: str = ""  # How editable arguments look until their secret is revealed.

    @property
    def first(self) -> EventListing:
        return next(iter(self.events))


@dataclass
class FormReading:
    edits: dict[Session, AddEvent | ChangeEvent] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)  # By the name of the field.
    runs: list[int] = field(default_factory=list)  # On the first site.
    past: tuple[PastTime, tzinfo] | None = None  # Of the first site on which the time has passed.


def start_form(purpose: Purpose, events: Mapping[EventListing, Event | None]) -> FormStart:
    listing, event = next(iter(events.items()))
    snapshot = listing.snapshot
    hooked = snapshot.code.hooked if snapshot.code else ()
    hooks = {each.hook for each in snapshot.events}.union(hooked)
    schedules = [
        schedule
        for schedule in snapshot.schedules
        if (schedule.interval and schedule.source is not Source.UNREGISTERED)
        or (event and event.schedule == schedule.name)
    ]
    fields, kept, hidden = Fields(), "", ""
    if event:
        args = _json_to_edit(event.args)
        if any(other and other.args != event.args for other in events.values()):
            args, kept = None, "They differ from site to site."
        elif args is None:
            kept = args_summary(event.args)
        elif (starred := masked(event.args)) is not event.args:
            hidden = _json_to_edit(starred) or args_summary(event.args)
        time = format_time(own_time(event), snapshot.zone, TYPED_TIME) if len(events) == 1 else ""
        fields = Fields(printable(event.hook), time, event.schedule or ONE_OFF, args)
    offered = sorted(hook for hook in hooks if hook.isprintable())
    return FormStart(purpose, events, fields, offered, schedules, kept, hidden)


def _json_to_edit(args: bytes) -> str | None:
    if args == NO_ARGS:
        return ""
    text = editable_json(args) if len(args) <= _MOST_JSON else None
    # A text box would hide these, reorder the text by them, or turn them into plain spaces.
    odd = {each for each in set(text or "") if not each.isprintable() and each != "\n"}
    return text and text.translate({ord(each): json.dumps(each)[1:-1] for each in odd})


def _next_time(text: str, now: float, zone: tzinfo, reading: FormReading) -> int:
    """A time of day that has passed is tomorrow's, or moving a nightly job would fire it now."""
    past = past_time(text, now, zone)
    if past and past.is_time_of_day and past.later:
        return past.later
    if past and not reading.past:
        reading.past = past, zone
    return parse_time(text, now, zone)


def read_form(start: FormStart, fields: Fields) -> FormReading:
    """A field that the user left alone keeps the event's exact value, whatever its text shows."""
    reading, before = FormReading(), start.fields

    def read(name: str, parse: Callable[[str], T]) -> T | None:
        text = getattr(fields, name)
        if start.purpose is not Purpose.ADD and text == getattr(before, name):
            return None
        try:
            return parse(text)
        except InvalidInput as error:
            reading.problems[name] = str(error)
            return None

    hook, args = read("hook", checked_hook), read("args", args_from_json)
    schedule = read("schedule", str)
    for listing, event in start.events.items():
        snapshot = listing.snapshot
        next_time = partial(_next_time, now=snapshot.now(), zone=snapshot.zone, reading=reading)
        time = read("time", next_time)
        base = event or Event(0, "", "", None, None, NO_ARGS)
        when = own_time(base) if time is None else time
        if event and start.purpose is Purpose.EDIT:
            reading.edits[listing.session] = ChangeEvent(event, hook, time, schedule, args)
        else:
            name = base.schedule if schedule is None else schedule
            added = AddEvent(hook or base.hook, when, name or None, args or base.args)
            reading.edits[listing.session] = added
        if listing is start.first and "time" not in reading.problems:
            intervals = {each.name: each.interval for each in start.schedules}
            reading.runs = next_runs(when, intervals.get(fields.schedule), snapshot.now(), 3)
    return reading
