"""Between events and the serialized values that hold them, for any shape a row can take."""

import re
from collections.abc import Iterator

from cronloupe_core.model.cron.event import NO_ARGS, Event, Problem, Stored, signature
from cronloupe_core.php.serialized import Value, dump, parse
from cronloupe_core.php.values import decode_key, encode, scalar

VERSION = "version"

_DECIMAL_TIME = re.compile(r"\s*([-+]?\d{1,18})(\.\d*)?\s*")


def read_bucket(key: bytes, value: Value) -> Iterator[tuple[Event, Value]]:
    """Everything under one timestamp, each with the value that it was read from."""
    when = decode_key(key)
    if when == VERSION or not value.items:
        yield _group(when, "", 1, value), value
        return
    for hook_key, entries in as_php_keeps(value):
        hook = str(decode_key(hook_key))
        if not entries.items:
            yield _group(when, hook, 2, entries), entries
        for sig_key, entry in as_php_keeps(entries):
            yield read_event(when, hook, str(decode_key(sig_key)), entry), entry


def as_php_keeps(array: Value) -> list[tuple[bytes, Value]]:
    """Its members. Of a key that stands twice, PHP keeps the first place and the last value."""
    return list({decode_key(key): (key, value) for key, value in array.items or ()}.values())


def is_filler(event: Event) -> bool:
    """The row's version, or an empty group: kept in place, but not worth showing."""
    return event.stored is not None and event.stored.depth < 3 and event.problem is None


def _time(when: int | str) -> int | None:
    if isinstance(when, int):
        return when
    decimal = _DECIMAL_TIME.fullmatch(when)
    return int(decimal[1]) if decimal else None


def _group(when: int | str, hook: str, depth: int, value: Value) -> Event:
    problem = None if when == VERSION or value.items == [] else Problem.NOT_A_GROUP
    stored = Stored(when, depth, dump(value))
    return Event(_time(when) or 0, hook, "", None, None, NO_ARGS, problem, stored)


def read_event(when: int | str, hook: str, sig: str, entry: Value) -> Event:
    fields = {decode_key(key): value for key, value in entry.items or ()}
    schedule = scalar(fields["schedule"]) if "schedule" in fields else None
    interval = str(scalar(fields["interval"])) if "interval" in fields else ""
    args = dump(fields["args"]) if "args" in fields else NO_ARGS
    time = _time(when)

    problem = None
    if time is None:
        problem = Problem.BAD_TIME if when == "" else Problem.WORD_TIME
    elif "args" not in fields:
        problem = Problem.NOT_AN_EVENT
    elif time <= 0:
        problem = Problem.BAD_TIME
    elif fields["args"].items is None:
        problem = Problem.ARGS_NOT_ARRAY
    elif signature(args) != sig:
        problem = Problem.KEY_MISMATCH

    name = str(schedule) if schedule and schedule != "0" else None
    event = Event(time or 0, hook, sig, name, _time(interval), args, problem)
    exact = dump(entry)
    if when == time and (exact == entry_bytes(event) or exact == dump(entry_value(event))):
        return event
    return event._replace(stored=Stored(when, 3, exact))


def entry_bytes(event: Event) -> bytes:
    """The entry as WordPress writes it. Right only where the arguments hold no reference."""
    if event.stored:
        return event.stored.value
    return _entry(event, event.args)


def entry_value(event: Event) -> Value:
    """The entry as a tree, whose references `dump` can renumber."""
    if event.stored:
        return parse(event.stored.value)
    entry = parse(_entry(event, NO_ARGS))
    assert entry.members is not None
    entry.members[1] = (entry.members[1][0], parse(event.args))
    return entry


def _entry(event: Event, args: bytes) -> bytes:
    schedule = b"b:0;" if event.schedule is None else encode(event.schedule)
    fields = b's:8:"schedule";%bs:4:"args";%b' % (schedule, args)
    if event.interval is None:
        return b"a:2:{%b}" % fields
    return b'a:3:{%bs:8:"interval";i:%d;}' % (fields, event.interval)
