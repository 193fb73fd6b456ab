"""The limits that httpx lacks: a deadline for a whole request, and decompression in pieces."""

import threading
import time
import zlib
from collections.abc import Iterator
from typing import Any

import httpcore
import httpx

_PIECE = 65_536
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
# Threads share connections, but each sends one request at a time.
_REQUEST = threading.local()


def start_deadline(seconds: float) -> None:
    _REQUEST.deadline = time.monotonic() + seconds


def _time_left(timeout: float | None) -> float:
    if (left := float(_REQUEST.deadline) - time.monotonic()) <= 0:
        raise httpcore.ReadTimeout("timed out")
    return min(left, timeout or left)


class DeadlineBackend(httpcore.SyncBackend):
    """httpx times each read alone, so a server that sends a byte now and then would never end."""

    def connect_tcp(self, *args: Any, **options: Any) -> httpcore.NetworkStream:
        return _DeadlineStream(super().connect_tcp(*args, **options))


class _DeadlineStream(httpcore.NetworkStream):
    def __init__(self, stream: httpcore.NetworkStream) -> None:
        self._stream = stream

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self._stream.read(max_bytes, _time_left(timeout))

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        for start in range(0, len(buffer), _PIECE):
            self._stream.write(buffer[start : start + _PIECE], _time_left(timeout))

    def start_tls(self, *args: Any, **options: Any) -> httpcore.NetworkStream:
        return _DeadlineStream(self._stream.start_tls(*args, **options))

    def close(self) -> None:
        self._stream.close()

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)


def drop_redirects_body(response: httpx.Response) -> None:
    """httpx would read it whole, however large, before it follows the redirect."""
    if response.has_redirect_location and isinstance(response.stream, httpx.SyncByteStream):
        response.stream.close()
        response.stream = httpx.ByteStream(b"")


def body_pieces(response: httpx.Response) -> Iterator[bytes]:
    """The body in small pieces, however far it expands, so that its reader can stop in time."""
    encodings = response.headers.get_list("content-encoding", split_commas=True)
    layers = sum(name.lower() in ("gzip", "x-gzip", "deflate") for name in encodings)
    if layers > 1:
        raise httpx.DecodingError("it is compressed more than once")
    if not layers:
        yield from response.iter_raw()
        return
    unpacker = zlib.decompressobj(_GZIP_OR_ZLIB)
    try:
        for data in response.iter_raw():
            while not unpacker.eof and (piece := unpacker.decompress(data, _PIECE)):
                yield piece
                data = unpacker.unconsumed_tail
    except zlib.error:
        raise httpx.DecodingError("its compression is damaged") from None
