"""Recovering events from a cron row that PHP cannot unserialize."""

import re
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

from cronloupe_core.base.text import printable, to_text
from cronloupe_core.model.cron.entries import read_event
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.scan import Scanner
from cronloupe_core.php.serialized import REFERENCE, Malformed, Reader, Value
from cronloupe_core.php.values import array_key

_GROUP = rb'(?:i:(-?\d{1,18});|s:\d{1,9}:"((?>(?:[^"]|(?<!\d:)"(?!;)){0,999}))";)a:\d{1,9}:\{'
_ENTRY_START = re.compile(
    rb'(?:(?:%b)?%b)?s:\d{1,9}:"([^"]{20,60})";(?=a:\d:\{s:\d{1,9}:"(?:schedule|args)";)'
    % (_GROUP, _GROUP)
)
_STRING_START = re.compile(rb's:(\d{1,9}):"')
_STRING_END = re.compile(rb'";(?=[sidbaOECrR]:[-\dIN]|N;|\})')
_HARMLESS_GAP = re.compile(rb'\s*+(?:a:\d+:\{)?\}*+(?:s:7:"version";i:2;\}?)?\s*+')
# How far from its stated end a string's real end is looked for.
_REACH = 100_000


class _Guess(Enum):
    FIRST_END = auto()
    NEAREST_END = auto()
    # A wrong length can happen to land on the end of a later string.
    IGNORE_LENGTHS = auto()


class _LenientReader(Reader):
    guess = _Guess.FIRST_END

    @cached_property
    def is_cut_off(self) -> bool:
        return not self.data.rstrip().endswith(b'"version";i:2;}')

    def _text(self, match: re.Match[bytes]) -> bytes:
        start = self.position
        end = stated = start + int(match["size"])
        if self.is_cut_off and stated + 2 > len(self.data):
            raise Malformed(match.start(), "a string that is cut off")
        if self.guess is _Guess.IGNORE_LENGTHS or not self.data.startswith(b'";', stated):
            ends = (m.start() for m in _STRING_END.finditer(self.data, start, stated + _REACH))
            end = next(ends, -1)
            while self.guess is _Guess.NEAREST_END and 0 <= end < stated:
                following = next(ends, -1)
                if following < 0 or following - stated > stated - end:
                    break
                end = following
        if end < 0:
            raise Malformed(match.start(), "a string without an end")
        self.position = end + 2
        return b'%b:%d:"%b";' % (match["sized"], end - start, self.data[start:end])

    def next_entry(self, position: int) -> re.Match[bytes] | None:
        """Never inside a string: arguments can hold text that looks like an event."""
        while start := _ENTRY_START.search(self.data, position):
            for string in _STRING_START.finditer(self.data, position, start.start()):
                end = string.end() + int(string[1])
                is_cut = self.is_cut_off and end + 2 > len(self.data)
                if end > start.start() and (is_cut or self.data.startswith(b'";', end)):
                    position = end
                    break
            else:
                return start
        return None

    def entry(self, position: int) -> Value | None:
        numbered = len(self.numbered)
        for self.guess in _Guess:
            self.position, self.has_references = position, False
            del self.numbered[numbered:]
            try:
                return self.value(3)
            except Malformed:
                continue
        return None


@dataclass
class Salvage:
    events: list[Event] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)


def salvage(data: bytes) -> Salvage:
    if twice_serialized := re.fullmatch(rb's:\d+:"(a:.*)";', data, re.DOTALL):
        data = twice_serialized[1]
    found, reader = Salvage(), _LenientReader(data)
    reader.numbered.append(Value(b"N;"))
    when: int | str | None = None
    hook: str | None = None
    position, numbering_holds, after_loss = 0, True, False
    # A reference counts every value ahead of it, so then none may be passed over.
    scanner = None if REFERENCE.search(data) else Scanner(data)
    while start := reader.next_entry(position):
        if not _HARMLESS_GAP.fullmatch(data, position, start.start()):
            numbering_holds = False
            if not after_loss:
                found.lost.append(_span(position, start.start()))
            # Unless it is just the one lost entry, it may have begun another timestamp or hook.
            gap = data[position : start.start()]
            if not (after_loss and gap.endswith(b"}") and gap.count(b'"schedule"') == 1):
                when = hook = None
        end = scanner.scan(start.start(), len(data), found.events, [], []) if scanner else 0
        if end > start.start():  # Sound timestamps, as most are.
            when, hook = found.events[-1][:2]
            position, after_loss = end, False
            continue
        new_when, new_hook = _key(start[1], start[2]), _key(start[3], start[4])
        when = when if new_when is None else new_when
        hook = hook if new_hook is None else str(new_hook)
        reader.numbered += [Value(b"N;") for key in (new_when, new_hook) if key is not None]
        entry = reader.entry(start.end())
        event = None
        if entry and when is not None and hook is not None:
            event = read_event(when, hook, to_text(start[5]), entry)
        is_doubtful = event and event.problem and reader.has_references and not numbering_holds
        after_loss = event is None or bool(is_doubtful)
        if event and not after_loss:
            found.events.append(event)
        else:
            name = f" of {printable(hook)}" if hook else ""
            found.lost.append(f"An event{name} at byte offset {start.start()} could not be read.")
        position = reader.position if entry else start.end()
    if not after_loss and not _HARMLESS_GAP.fullmatch(data, position):
        found.lost.append(_span(position, len(data)))
    if reader.is_cut_off:
        found.lost.append("The row is cut off. Any events after its last byte are gone.")
    return found


def _key(number: bytes | None, text: bytes | None) -> int | str | None:
    if number is not None:
        return int(number)
    return None if text is None else array_key(to_text(text))


def _span(start: int, end: int) -> str:
    return f"Bytes {start} to {end} hold no event that can be read."
