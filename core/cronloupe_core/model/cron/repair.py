"""Mending a damaged cron row: every event whose meaning is clear stays, and the rest is named."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cronloupe_core.base.text import count, printable
from cronloupe_core.model.cron.change import Change, Rewrite, Step, family_counts
from cronloupe_core.model.cron.entries import read_event
from cronloupe_core.model.cron.event import NO_ARGS, Event, Problem, new_event, signature
from cronloupe_core.model.cron.row import CronRow, read_row
from cronloupe_core.model.cron.salvage import salvage
from cronloupe_core.model.cron.schedules import CORE_SCHEDULES
from cronloupe_core.model.cron.splice import join, splice
from cronloupe_core.model.cron.status import thresholds
from cronloupe_core.php.serialized import Reader, Value, dump, parse
from cronloupe_core.php.values import decode_key, encode, scalar

SUMMARY = "Repair the cron row"

_LONG_FLOAT = re.compile(rb";d:-?[\d.]{17}")


@dataclass(frozen=True)
class Repair:
    change: Change
    # What is removed, or could not be recovered.
    lost: tuple[str, ...] = ()

    @property
    def notes(self) -> tuple[str, ...]:
        return self.change.notes


def repair(data: bytes, row: CronRow | None, now: float) -> Repair:
    """`row` is `data` as read, or None where it is unreadable."""
    notes = []
    if row is None:
        found = salvage(data)
        events, lost = found.events, found.lost
        notes.append(f"PHP could not read the row; {count(len(events), 'event')} recovered.")
    else:
        events, lost = list(row.events), []
        if not row.has_version:
            notes.append("The row's version is put back.")
        if any(event.problem is Problem.OUT_OF_ORDER for event in events):
            notes.append("The events are put in order of time.")

    mendings = [(e, [e] if _is_sound(e) else list(_mended(e, now))) for e in events]
    # In the row's own order, but a mended event never displaces a sound one.
    kept = {new.place: new for _, mended in mendings for new in mended}
    kept |= {new.place: new for old, mended in mendings if not _is_damaged(old) for new in mended}
    steps: list[Step] = []
    for event, mended in mendings:
        fresh = [new for new in mended if kept[new.place] is new]
        if not mended:
            lost.append(_removal(event))
        if row is None:
            steps += [(None, new) for new in fresh]
        elif fresh != [event._replace(problem=None) if event.problem else event]:
            steps += [(event, fresh[0] if fresh else None), *((None, new) for new in fresh[1:])]
    if not (steps or notes):
        return Repair(Change((), SUMMARY))

    empty = read_row(None)
    result = list(kept.values())
    rewrite = Rewrite(data, join(empty.data, splice(empty, [], result)), row is not None)
    return Repair(
        Change(steps, SUMMARY, tuple(notes), family_counts(steps, result), rewrite), tuple(lost)
    )


def _is_sound(event: Event) -> bool:
    """A quick test that spares most events of a large row the full one in `_mended`."""
    return not (event.problem or event.schedule or _LONG_FLOAT.search(event.args))


def _is_damaged(event: Event) -> bool:
    return event.problem not in (None, Problem.OUT_OF_ORDER)


def _removal(event: Event) -> str:
    name = printable(event.hook) or "An entry"
    why = event.problem.label.lower() if event.problem else "damaged"
    return f"{name} at {printable(str(event.when)) or 'an empty time'} is removed: {why}."


def _mended(event: Event, now: float) -> Iterator[Event]:
    if event.problem is Problem.NOT_AN_EVENT:
        for inner in _nested(event):
            yield from _mended(inner, now)
        return
    if event.problem in (Problem.WORD_TIME, Problem.NOT_A_GROUP):
        return
    args = _mended_args(event, now)
    core = CORE_SCHEDULES.get(event.schedule or "")
    interval = core.interval if core else event.interval
    if not _is_damaged(event) and (args, interval) == (event.args, event.interval):
        yield event._replace(problem=None)
    else:
        time = event.time if event.time > 0 else int(now)
        yield new_event(time, event.hook, args, event.schedule, interval)


def _nested(event: Event) -> Iterator[Event]:
    """Finding no version, WordPress moves each hook's events one level down."""
    reader = Reader(event.stored.value if event.stored else NO_ARGS)
    for key, entry in reader.value().items or ():
        inner = read_event(event.when, event.hook, str(decode_key(key)), entry)
        # References can lead further down for ever.
        if entry.items and not (reader.has_references and inner.problem is Problem.NOT_AN_EVENT):
            yield inner
    if event.sig == signature(NO_ARGS) and event.schedule:
        yield new_event(event.time, event.hook, NO_ARGS, event.schedule, event.interval)


def _mended_args(event: Event, now: float) -> bytes:
    if not event.args.startswith(b"a:"):
        value = parse(event.args)
        return NO_ARGS if value.kind == b"N" else dump(Value(b"a:", [(b"i:0;", value)]))
    # PHP before 7.1 wrote 17 digits, and some sites still ask for them. Only an event that is
    # stuck shows that today's PHP would write fewer; a key of the short form shows the opposite.
    if now - event.time > thresholds(False)[1] and _LONG_FLOAT.search(event.args):
        value = parse(event.args)
        _shorten_floats([value])
        if signature(short := dump(value)) != event.sig:
            return short
    return event.args


def _shorten_floats(values: Sequence[Value]) -> None:
    for value in values:
        if value.kind == b"d":
            value.head = encode(scalar(value))
        _shorten_floats([member for _, member in value.members or ()])
