"""The oldest macOS that the app runs on, and a check that no binary in it asks for a later one.

A wheel's tag does not show this: only each binary's own load commands do.
"""

import struct
import zipfile
from collections.abc import Iterator
from pathlib import Path

MINIMUM_MACOS = "13.0"

_UNIVERSAL, _MACH_O = b"\xca\xfe\xba\xbe", b"\xcf\xfa\xed\xfe"
_PROCESSORS = {"x86_64": 0x01000007, "arm64": 0x0100000C}
# Where the version stands in LC_VERSION_MIN_MACOSX and in LC_BUILD_VERSION.
_VERSION_OFFSETS = {0x24: 8, 0x32: 12}


def declared_minimum(binary: bytes, processor: str) -> tuple[int, int] | None:
    """None: this is no macOS binary for that processor."""
    wanted = _PROCESSORS[processor]
    if binary.startswith(_UNIVERSAL):
        [count] = struct.unpack_from(">I", binary, 4)
        slices = struct.iter_unpack(">5I", binary[8 : 8 + 20 * count])
        binary = next((binary[at : at + n] for kind, _, at, n, _ in slices if kind == wanted), b"")
    if not binary.startswith(_MACH_O + struct.pack("<I", wanted)):
        return None
    at = 32
    for _ in range(*struct.unpack_from("<I", binary, 16)):
        command, size = struct.unpack_from("<2I", binary, at)
        if command in _VERSION_OFFSETS:
            _, minor, major = struct.unpack_from("<BBH", binary, at + _VERSION_OFFSETS[command])
            return major, minor
        at += size
    return None


def minimums(place: Path, processor: str) -> dict[str, tuple[int, int]]:
    """Of every binary in a folder or a wheel."""
    found = ((name, declared_minimum(data, processor)) for name, data in _files(place))
    return {name: version for name, version in found if version}


def too_new(versions: dict[str, tuple[int, int]]) -> list[str]:
    limit = tuple(map(int, MINIMUM_MACOS.split(".")))
    return [f"{name} needs macOS {v[0]}.{v[1]}" for name, v in versions.items() if v > limit]


def _files(place: Path) -> Iterator[tuple[str, bytes]]:
    if place.is_file():
        with zipfile.ZipFile(place) as wheel:
            yield from ((name, wheel.read(name)) for name in wheel.namelist())
        return
    for file in sorted(place.rglob("*")):
        if file.is_file() and not file.is_symlink():
            yield file.relative_to(place).as_posix(), file.read_bytes()
