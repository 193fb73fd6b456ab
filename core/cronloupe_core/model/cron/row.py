"""The `cron` option, indexed by byte spans so that an edit leaves all other bytes alone."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from operator import lt

from cronloupe_core.base.errors import UnreadableData
from cronloupe_core.base.text import byte_size
from cronloupe_core.model.cron.entries import VERSION, as_php_keeps, is_filler, read_bucket
from cronloupe_core.model.cron.event import Event, Place, Problem
from cronloupe_core.model.cron.scan import Scanner
from cronloupe_core.php.serialized import Malformed, NeedsContext, Reader, Value

EMPTY_ROW = b'a:1:{s:7:"version";i:2;}'
MAX_ROW_BYTES = 256_000_000
# Events that share a value each get their own copy of it.
MAX_EXPANSION = 20

# WordPress trims the value before it unserializes it.
_SPACE = b" \t\n\r\0\x0b"
_HEAD = re.compile(rb"[ \t\n\r\0\x0b]*a:\+?(\d{1,18}):\{")
_TIME = re.compile(rb"i:(\d{1,18});")
_BLANK = (b"", b"N;", b"b:0;", b"a:0:{}")


@dataclass(frozen=True, eq=False)
class CronRow:
    data: bytes
    events: tuple[Event, ...]
    # All that the row holds, in order: `events`, the version and any empty groups.
    entries: list[Event]
    # For each timestamp, its offset and its first entry's index; then the end of the last.
    starts: list[int]
    firsts: list[int]
    # Only with references or a repeated timestamp: every entry's value, to write the row anew.
    values: dict[Place, Value] = field(default_factory=dict)
    can_renumber: bool = True

    @property
    def has_version(self) -> bool:
        stored = (entry.stored for entry in reversed(self.entries) if entry.when == VERSION)
        # WordPress asks isset(), to which null is absent.
        return (version := next(stored, None)) is not None and version.value != b"N;"

    def bucket(self, index: int) -> list[Event]:
        return self.entries[self.firsts[index] : self.firsts[index + 1]]

    def timestamps(self) -> Iterator[Event]:
        """The first entry of each timestamp."""
        return map(self.entries.__getitem__, self.firsts[:-1])


def read_row(data: bytes | None, earlier: CronRow | None = None) -> CronRow:
    """None stands for a site that has no cron row yet.

    Timestamps that have the same bytes as in `earlier` are not read again, and share its events.
    """
    if data is None or data in _BLANK:
        data = EMPTY_ROW
    if len(data) > MAX_ROW_BYTES:
        raise too_large(len(data))
    try:
        try:
            return _read_by_spans(data, earlier if earlier and earlier.starts else None)
        except NeedsContext:
            return _read_as_tree(data)
    except Malformed as error:
        raise UnreadableData(
            f"The cron row cannot be read: it has {error}. WordPress sees no events in such a row, "
            "and its next write erases them all. Repair the row before changing it."
        ) from error


def too_large(size: int) -> UnreadableData:
    return UnreadableData(
        f"The cron row takes {byte_size(size)}, more than the limit of {byte_size(MAX_ROW_BYTES)}. "
        "Restore it from a backup, or delete it so that WordPress starts a new one."
    )


def _read_by_spans(data: bytes, earlier: CronRow | None) -> CronRow:
    head = _HEAD.match(data)
    if not head:
        raise Malformed(0, "something other than an array")
    entries: list[Event] = []
    starts: list[int] = []
    firsts: list[int] = []
    scanner, position, declared = Scanner(data), head.end(), int(head[1])
    while left := declared - len(starts):
        if earlier and (same := _unchanged(earlier, data, position, left)):
            old_starts, old_firsts = earlier.starts, earlier.firsts
            shift, moved = position - old_starts[same.start], len(entries) - old_firsts[same.start]
            starts += [start + shift for start in old_starts[same.start : same.stop]]
            firsts += [first + moved for first in old_firsts[same.start : same.stop]]
            entries += earlier.entries[old_firsts[same.start] : old_firsts[same.stop]]
            position = old_starts[same.stop] + shift
            continue
        end = scanner.scan(position, 1 if earlier else left, entries, starts, firsts)
        if end == position:
            reader = Reader(data, position, from_start=False)
            starts.append(position)
            firsts.append(len(entries))
            entries += [event for event, _ in read_bucket(reader.key(), reader.value(1))]
            end = reader.position
        position = end
    reader = Reader(data, position, from_start=False)
    reader.close()
    _check_tail(reader)
    heads = [entries[first] for first in firsts]
    if len({head.stored.when if head.stored else head.time for head in heads}) < len(heads):
        # A timestamp stands twice. Removing the one that PHP keeps would bring the other to life.
        return _read_as_tree(data)
    starts.append(position)
    firsts.append(len(entries))
    return CronRow(data, _visible(entries), entries, starts, firsts)


def _unchanged(earlier: CronRow, data: bytes, position: int, most: int) -> range:
    """The run of `earlier`'s timestamps whose bytes now stand at `position`."""
    if not (key := _TIME.match(data, position)):
        return range(0)
    starts, old, count = earlier.starts, memoryview(earlier.data), len(earlier.starts) - 1
    # The version, which stands last, has no time. In a row out of order this merely finds less.
    start = bisect_left(
        earlier.firsts, int(key[1]), 0, max(count - 1, 0), key=lambda at: earlier.entries[at].time
    )
    stop, step, last = start, 1, min(count, start + most)
    while step := min(step, last - stop):
        offset = position + starts[stop] - starts[start]
        if data.startswith(old[starts[stop] : starts[stop + step]], offset):
            stop, step = stop + step, step * 2
        else:
            step //= 2
    return range(start, stop)


def _read_as_tree(data: bytes) -> CronRow:
    start = len(data) - len(data.lstrip(_SPACE))
    reader = Reader(data, start)
    root = reader.value()
    _check_tail(reader)
    entries: list[Event] = []
    firsts: list[int] = []
    values: dict[Place, Value] = {}
    budget = MAX_EXPANSION * len(data) + 10_000_000
    for key, bucket in as_php_keeps(root):
        firsts.append(len(entries))
        for event, value in read_bucket(key, bucket):
            budget -= len(event.stored.value if event.stored else event.args)
            if budget < 0:
                raise Malformed(start, "references that repeat more values than can be read")
            entries.append(event)
            values[event.place] = value
    firsts.append(len(entries))
    can_renumber = not reader.has_references or reader.can_renumber
    return CronRow(data, _visible(entries), entries, [], firsts, values, can_renumber)


def _check_tail(reader: Reader) -> None:
    """PHP ignores what follows the array, but WordPress first looks at the last character."""
    if not reader.data[reader.position - 1 :].rstrip(_SPACE).endswith((b"}", b";")):
        raise Malformed(reader.position, "extra text after its end")


def _visible(entries: list[Event]) -> tuple[Event, ...]:
    events = [entry for entry in entries if not (entry.stored and is_filler(entry))]
    for index in _misplaced(events):
        if events[index].problem is None:
            events[index] = events[index]._replace(problem=Problem.OUT_OF_ORDER)
    return tuple(events)


def _misplaced(events: list[Event]) -> list[int]:
    """Blame the fewer: those ahead of an earlier time, or those behind a later one."""
    times = [event.time for event in events]
    if not any(map(lt, times[1:], times)):
        return []
    timed = [index for index, time in enumerate(times) if time > 0]
    times = [times[index] for index in timed]
    lowest_behind = list(accumulate(reversed(times), min))[::-1]
    highest_ahead = list(accumulate(times, max))
    early = [index for at, index in enumerate(timed) if times[at] > lowest_behind[at]]
    late = [index for at, index in enumerate(timed) if times[at] < highest_ahead[at]]
    return min(early, late, key=len)
