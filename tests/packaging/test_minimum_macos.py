import runpy
import struct
from pathlib import Path

import pytest

PACKAGING = Path(__file__).parents[2] / "packaging"
CHECK = runpy.run_path(str(PACKAGING / "macos/minimum_version.py"))
INTEL, ARM = 0x01000007, 0x0100000C


def binary(processor, major, minor=0, old_style=False):
    version = major << 16 | minor << 8
    uuid = struct.pack("<2I16x", 0x1B, 24)
    command = (0x24, 16, version, 0) if old_style else (0x32, 24, 1, version, 0, 0)
    header = struct.pack("<8I", 0xFEEDFACF, processor, 0, 6, 2, 0, 0, 0)
    return header + uuid + struct.pack(f"<{len(command)}I", *command)


def universal(intel, arm):
    slices = (INTEL, 0, 48, len(intel), 0, ARM, 0, 48 + len(intel), len(arm), 0)
    return struct.pack(">12I", 0xCAFEBABE, 2, *slices) + intel + arm


@pytest.fixture
def app(tmp_path):
    files = {
        "both": universal(binary(INTEL, 10, 13, old_style=True), binary(ARM, 15)),
        "just": binary(ARM, 13),
        "later": binary(INTEL, 13, 3),
        "text": b"#!/bin/sh",
    }
    (folder := tmp_path / "Cronloupe.app").mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder


def test_each_processors_own_minimum_counts(app):
    assert CHECK["minimums"](app, "x86_64") == {"both": (10, 13), "later": (13, 3)}
    assert CHECK["too_new"](CHECK["minimums"](app, "x86_64")) == ["later needs macOS 13.3"]
    assert CHECK["too_new"](CHECK["minimums"](app, "arm64")) == ["both needs macOS 15.0"]


def test_the_app_claims_the_version_that_is_checked():
    details = runpy.run_path(str(PACKAGING / "freeze/details.py"))["MACOS"]
    assert details["LSMinimumSystemVersion"] == CHECK["MINIMUM_MACOS"]
    assert details["NSLocalNetworkUsageDescription"]


def test_a_binary_that_is_too_new_stops_the_build(app):
    pack = runpy.run_path(str(PACKAGING / "installers.py"))["macos"]
    with pytest.raises(SystemExit, match=r"both needs macOS 15\.0"):
        pack(app.parent, app.parent, "1.2.3", app.parent / "download")
