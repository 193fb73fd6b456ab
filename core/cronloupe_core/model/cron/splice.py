"""Removes and adds events in a cron row, rewriting only the timestamps that they stand under."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import accumulate

from cronloupe_core.base.errors import Refused
from cronloupe_core.model.cron.entries import VERSION, entry_bytes, entry_value
from cronloupe_core.model.cron.event import Event, Place, Problem
from cronloupe_core.model.cron.row import CronRow
from cronloupe_core.php.serialized import Reader, Value, dump
from cronloupe_core.php.values import encode_key

# New bytes, or a span of the old row. The database can join these itself, so an edit to a row
# of megabytes uploads only what is new.
Piece = bytes | slice

_MAY_REFER = re.compile(rb"[;{][rR]:\d")
_WORD = float("inf")


def join(old: bytes, pieces: Iterable[Piece]) -> bytes:
    spans = memoryview(old)
    return b"".join([spans[piece] if isinstance(piece, slice) else piece for piece in pieces])


def splice(row: CronRow, removed: Sequence[Event], added: Sequence[Event]) -> list[Piece]:
    layout = _layout(row, {event.place for event in removed}, added)
    if row.values or any(_MAY_REFER.search(e.stored.value if e.stored else e.args) for e in added):
        return [_renumbered(row, layout, {event.place for event in added})]
    count = sum(len(part) if isinstance(part, range) else 1 for part in layout)
    pieces: list[Piece] = [b"a:%d:{" % count]
    hook_key = cache(encode_key)
    for part in layout:
        if isinstance(part, range):
            pieces.append(slice(row.starts[part.start], row.starts[part.stop]))
        elif len(part) == 1 and not (event := part[0]).stored:  # Most timestamps have one event.
            fields = (event.time, hook_key(event.hook), encode_key(event.sig), entry_bytes(event))
            pieces.append(b"i:%d;a:1:{%ba:1:{%b%b}}" % fields)
        else:
            key, value = _bucket(part, lambda event: Value(entry_bytes(event)))
            pieces.append(key + dump(value))
    pieces.append(row.data[row.starts[-1] :])
    return pieces


def _layout(row: CronRow, gone: set[Place], added: Sequence[Event]) -> list[range | list[Event]]:
    """The new row: runs of untouched timestamps by index, and the content of the others."""
    arriving: dict[int | str, list[Event]] = defaultdict(list)
    for event in added:
        arriving[event.when].append(event)
    touched = {when for when, _, _ in gone} | arriving.keys()

    heads = list(row.timestamps())
    whens = (head.stored.when if head.stored else head.time for head in heads)
    index_of = {when: index for index, when in enumerate(whens) if when in touched}
    rewritten = {
        index: [entry for entry in row.bucket(index) if entry.place not in gone]
        for index in index_of.values()
    }
    position_of = _positions(heads if arriving else [])
    inserted: dict[int, list[list[Event]]] = defaultdict(list)
    for when, events in sorted(arriving.items(), key=lambda item: _order(item[1][0])):
        if when in index_of:
            rewritten[index_of[when]] += events
        else:
            inserted[position_of(events[0])].append(events)

    layout: list[range | list[Event]] = []
    done = 0
    for index in sorted(rewritten.keys() | inserted.keys()):
        layout += [range(done, index), *inserted.get(index, ()), rewritten.get(index, [])]
        done = index + (index in rewritten)
    layout.append(range(done, len(heads)))
    return [part for part in layout if part]


def _order(event: Event) -> float:
    if event.stored and (event.problem is Problem.WORD_TIME or event.when == VERSION):
        return _WORD
    return event.time


def _positions(heads: list[Event]) -> Callable[[Event], int]:
    """Ahead of the first later timestamp or word, so that nothing misplaced holds it back."""
    highest = list(accumulate([_order(head) if head.stored else head.time for head in heads], max))
    end = len(heads) - bool(heads and heads[-1].when == VERSION)
    return lambda event: min(bisect_right(highest, _order(event)), end)


def _bucket(entries: list[Event], value_of: Callable[[Event], Value]) -> tuple[bytes, Value]:
    """A timestamp's key and content. What stood in place of a group gives way to events."""
    hooks: dict[str, list[Event]] = defaultdict(list)
    for entry in entries:
        if not _stands_for_group(entry, 1):
            hooks[entry.hook].append(entry)
    members = []
    for hook, events in hooks.items():
        keyed = [(encode_key(e.sig), value_of(e)) for e in events if not _stands_for_group(e, 2)]
        members.append((encode_key(hook), Value(b"a:", keyed) if keyed else value_of(events[0])))
    return encode_key(entries[0].when), Value(b"a:", members) if members else value_of(entries[0])


def _stands_for_group(entry: Event, depth: int) -> bool:
    return entry.stored is not None and entry.stored.depth == depth


def _renumbered(row: CronRow, layout: list[range | list[Event]], new: set[Place]) -> bytes:
    """References count values from the start of the row, so all of it is written out again."""

    def value_of(event: Event) -> Value:
        if event.place in row.values and event.place not in new:
            return row.values[event.place]
        return entry_value(event)

    buckets = [
        _bucket(entries, value_of)
        for part in layout
        for entries in (map(row.bucket, part) if isinstance(part, range) else [part])
    ]
    data = dump(Value(b"a:", buckets))
    if not row.can_renumber or not _can_renumber(data):
        raise Refused(
            "The cron row has references beside a repeated key or an object in a format of its "
            "own, so only PHP can tell where they point. Change it with WordPress itself."
        )
    return data


def _can_renumber(data: bytes) -> bool:
    reader = Reader(data)
    reader.value()
    return not reader.has_references or reader.can_renumber
