"""PHP's serialize format as a tree that keeps every token's bytes.

General-purpose decoders respell floats and cannot read enums or references. An event's key is the
md5 of its arguments' bytes, so one respelled token leaves an event that WordPress cannot remove.
"""

import re
from dataclasses import dataclass

from cronloupe_core.base.errors import UnreadableData

MAX_DEPTH = 256

_TOKEN = re.compile(
    rb"""
      (?P<sized>[sEOC]):\+?(?P<size>\d{1,18}):"
    | a:\+?(?P<count>\d{1,18}):\{
    | [rR]:\+?(?P<number>\d{1,18});
    | N; | b:[01]; | i:[-+]?\d{1,30};
    | d:(?:NAN|-?INF|[-+]?(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?\d++)?);
    """,
    re.VERBOSE,
)
_OBJECT_BODY = re.compile(rb'":\+?(\d{1,18}):\{')
_CLASS_NAME = re.compile(rb"[\w\x80-\xff][\w\\\x80-\xff]*+")
REFERENCE = re.compile(rb"[;{}][rR]:\+?\d+;")


class Malformed(UnreadableData):
    def __init__(self, offset: int, reason: str) -> None:
        super().__init__(f"{reason} at byte offset {offset}")
        self.offset = offset


class NeedsContext(Exception):
    """A reference was met by a reader that did not start at the beginning."""


@dataclass(slots=True, eq=False)
class Value:
    # A scalar's whole token; of an array or object, what stands before its member count.
    head: bytes
    members: "list[tuple[bytes, Value]] | None" = None
    # What `r:` or `R:` points to.
    target: "Value | None" = None
    # The content of a `C:` object, where that is itself one serialized value.
    inner: "Value | None" = None

    @property
    def kind(self) -> bytes:
        return self.head[:1]

    @property
    def resolved(self) -> "Value":
        return self.target or self

    @property
    def items(self) -> "list[tuple[bytes, Value]] | None":
        """An array's members, or None for anything else."""
        value = self.resolved
        return value.members if value.head == b"a:" else None


class Reader:
    """Reads values one after another from `position`."""

    def __init__(self, data: bytes, position: int = 0, *, from_start: bool = True) -> None:
        self.data = data
        self.position = position
        self.has_references = False
        # PHP may count values inside such an object, and we cannot know how many.
        self.has_opaque_object = False
        # The values that a reference can point to, in order.
        self.numbered: list[Value] = []
        self._from_start = from_start

    @property
    def can_renumber(self) -> bool:
        """Whether we count the values read so far as PHP does."""
        keys = ([key for key, _ in value.members] for value in self.numbered if value.members)
        return not self.has_opaque_object and all(len(set(each)) == len(each) for each in keys)

    def key(self) -> bytes:
        match = self._token()
        if match[0].startswith(b"s"):
            return self._text(match)
        if not match[0].startswith(b"i"):
            raise Malformed(match.start(), "an array key that is neither a number nor a string")
        return match[0]

    def value(self, depth: int = 0) -> Value:
        start = self.position
        if depth > MAX_DEPTH:
            raise Malformed(start, f"nesting deeper than the limit of {MAX_DEPTH} levels")
        match = self._token()
        if match["number"]:
            return self._reference(match)
        value = Value(match[0])
        self.numbered.append(value)
        kind, count = match["sized"], match["count"]
        if kind in (b"s", b"E"):
            value.head = self._text(match)
        elif kind:
            name_end = self.position + int(match["size"])
            body = _OBJECT_BODY.match(self.data, name_end)
            if not body:
                raise Malformed(start, "a class name whose stated length is wrong")
            if not _CLASS_NAME.fullmatch(self.data, self.position, name_end):
                raise Malformed(start, "a class name that PHP does not accept")
            value.head, self.position = self.data[start : name_end + 2], body.end()
            if kind == b"O":
                count = body[1]
            else:
                self._custom_object(value, start, int(body[1]), depth)
        elif count:
            value.head = b"a:"
        if count:
            value.members = members = []
            for _ in range(int(count)):
                members.append((self.key(), self.value(depth + 1)))
            self.close()
        return value

    def close(self) -> None:
        if not self.data.startswith(b"}", self.position):
            raise self._unexpected("more members than the array or object declares")
        self.position += 1

    def _token(self) -> re.Match[bytes]:
        match = _TOKEN.match(self.data, self.position)
        if not match:
            raise self._unexpected("text that is not a serialized value")
        self.position = match.end()
        return match

    def _unexpected(self, reason: str) -> Malformed:
        cut_off = self.position >= len(self.data)
        return Malformed(self.position, "an end that comes too early" if cut_off else reason)

    def _text(self, match: re.Match[bytes]) -> bytes:
        end = self.position + int(match["size"])
        if not self.data.startswith(b'";', end):
            raise Malformed(match.start(), "a string whose stated length is wrong")
        self.position = end + 2
        return self.data[match.start() : self.position]

    def _reference(self, match: re.Match[bytes]) -> Value:
        self._note_reference()
        number, kind = int(match["number"]), match[0][:1]
        target = self.numbered[number - 1].resolved if 0 < number <= len(self.numbered) else None
        if target is None or (kind == b"r" and target.kind not in b"OCE"):
            raise Malformed(match.start(), "a reference that points nowhere")
        value = Value(kind, target=target)
        if kind == b"r":
            self.numbered.append(value)
        return value

    def _note_reference(self) -> None:
        if not self._from_start:
            raise NeedsContext
        self.has_references = True

    def _custom_object(self, value: Value, start: int, size: int, depth: int) -> None:
        content, end = self.position, self.position + size
        if not self.data.startswith(b"}", end):
            raise Malformed(start, "an object whose stated length is wrong")
        numbered = len(self.numbered)
        try:
            inner = self.value(depth + 2)
        except Malformed:
            inner = None
        if inner and self.position == end:
            value.inner = inner
        else:
            del self.numbered[numbered:]
            value.head = self.data[start : end + 1]
            self.has_opaque_object = True
            if REFERENCE.search(self.data, content, end):
                self._note_reference()
        self.position = end + 1


def parse(data: bytes) -> Value:
    reader = Reader(data)
    value = reader.value()
    if reader.position != len(data):
        raise Malformed(reader.position, "extra text after the value")
    return value


def dump(value: Value) -> bytes:
    """The value as if it stood alone: references are numbered from it, as PHP would."""
    writer = _Writer()
    writer.write(value, 0)
    return b"".join(writer.parts)


class _Writer:
    def __init__(self) -> None:
        self.parts: list[bytes] = []
        self._count = 0
        self._written: dict[Value, tuple[int, bytes]] = {}

    def write(self, value: Value, depth: int) -> None:
        if depth > 2 * MAX_DEPTH:
            raise UnreadableData(f"references nest deeper than the limit of {MAX_DEPTH} levels")
        actual = value.target or value
        if earlier := self._written.get(actual):
            # Where a reference came first it took the value's place, so the value now refers to it.
            kind = value.head if value.target else earlier[1]
            self._count += kind == b"r"
            self.parts.append(b"%b:%d;" % (kind, earlier[0]))
            return
        self._count += 1
        self._written[actual] = (self._count, value.head if value.target else b"R")
        self.parts.append(actual.head)
        if actual.members is not None:
            self.parts.append(b"%d:{" % len(actual.members))
            for key, member in actual.members:
                self.parts.append(key)
                self.write(member, depth + 1)
            self.parts.append(b"}")
        elif actual.inner:
            start = len(self.parts)
            self.write(actual.inner, depth + 1)
            content = b"".join(self.parts[start:])
            self.parts[start:] = [b"%d:{%b}" % (len(content), content)]
