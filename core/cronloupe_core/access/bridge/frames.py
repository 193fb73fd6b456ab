"""Tells the script's replies from whatever the site prints around them."""

import base64
import binascii
from collections.abc import Callable
from typing import Any

from cronloupe_core.base.errors import UnreadableData
from cronloupe_core.base.text import byte_size
from cronloupe_core.php.values import decode

MAX_FRAME = 32_000_000
MAX_OUTPUT = 1_000_000

Frame = dict[str, Any]


class Output:
    """Keeps the beginning and the end of a stream of any length."""

    def __init__(self, limit: int = MAX_OUTPUT) -> None:
        self._half = limit // 2
        self._kept = bytearray()
        self._dropped = 0

    def add(self, data: bytes) -> None:
        self._kept += data
        if (excess := len(self._kept) - 2 * self._half) > 0:
            del self._kept[self._half : self._half + excess]
            self._dropped += excess

    def take(self) -> str:
        if self._dropped:
            gap = f"\n… {byte_size(self._dropped)} left out …\n"
            self._kept[self._half : self._half] = gap.encode()
        text = self._kept.decode("utf-8", "replace")
        self._kept, self._dropped = bytearray(), 0
        return text


class FrameReader:
    """A frame is the mark, a serialized array in base64, and a line feed."""

    def __init__(self, mark: bytes, on_frame: Callable[[Frame], None], output: Output) -> None:
        self._mark = mark
        self._on_frame = on_frame
        self._output = output
        self._pending = bytearray()
        self._in_frame = False

    def feed(self, data: bytes) -> None:
        pending = self._pending
        searched = len(pending) if self._in_frame else 0
        pending += data
        while True:
            ending = b"\n" if self._in_frame else self._mark
            found = pending.find(ending, searched)
            if found < 0:
                break
            part, searched = bytes(pending[:found]), 0
            del pending[: found + len(ending)]
            (self._frame if self._in_frame else self._output.add)(part)
            self._in_frame = not self._in_frame
        if not self._in_frame:
            # The last bytes may be the first of a mark.
            self._output.add(bytes(pending[: -len(self._mark)]))
            del pending[: -len(self._mark)]
        elif len(pending) > MAX_FRAME:
            raise UnreadableData(f"The site's PHP sent a reply of over {byte_size(MAX_FRAME)}.")

    def finish(self) -> None:
        if not self._in_frame:
            self._output.add(bytes(self._pending))
        self._pending.clear()

    def _frame(self, line: bytes) -> None:
        try:
            frame = decode(base64.b64decode(line.rstrip(b"\r"), validate=True))
        except (binascii.Error, UnreadableData):
            frame = None
        if not isinstance(frame, dict) or "type" not in frame:
            raise UnreadableData(
                "A reply of the site's PHP arrived damaged. Check that the PHP command passes its"
                " output on unchanged."
            )
        self._on_frame(frame)
