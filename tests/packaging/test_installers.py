"""The steps for Windows and macOS, with stand-ins for those systems' tools."""

import json
import os
import runpy
import subprocess
from pathlib import Path

import pytest

PACKAGING = Path(__file__).parents[2] / "packaging"

pytestmark = pytest.mark.posix


@pytest.fixture
def build(tmp_path, monkeypatch):
    """Runs a system's step, and returns the commands that it gave."""
    log, tools = tmp_path / "log", tmp_path / "tools"
    tools.mkdir()
    for name in ("codesign", "ditto", "hdiutil", "xcrun", "signtool", "makensis"):
        script = f'echo "{name} $*" >>"{log}"\n'
        script += '[ "$1" != -c ] && [ $name = ditto ] && mkdir -p "$2"\n'.replace("$name", name)
        script += '[ "$2" = submit ] && echo "$ANSWER"\nexit 0\n'
        (tools / name).write_text(f"#!/bin/sh\n{script}", encoding="utf-8")
        (tools / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tools}{os.pathsep}{os.environ['PATH']}")
    (tmp_path / "cronloupe").mkdir()
    (tmp_path / "cronloupe" / "cronloupe.exe").touch()

    def build(system, verdict="Accepted", **variables):
        variables["ANSWER"] = json.dumps({"id": "7", "status": verdict})
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        step = runpy.run_path(str(PACKAGING / "installers.py"))[system]
        step(tmp_path, tmp_path, "1.2.3", tmp_path / "download")
        return log.read_text(encoding="utf-8").splitlines()

    return build


def verbs(commands):
    return [" ".join(line.split()[:2]) for line in commands if not line.startswith("ditto")]


def test_nothing_is_signed_without_a_certificate(build):
    assert verbs(build("macos", MACOS_NOTARY_PROFILE="")) == ["codesign --verify", "hdiutil create"]
    assert "SIGN" not in build("windows", WINDOWS_CERTIFICATE_THUMBPRINT="")[-1]


def test_the_app_is_stapled_before_it_is_packed_and_the_image_after(build):
    commands = build("macos", MACOS_SIGNING_IDENTITY="Us", MACOS_NOTARY_PROFILE="ours")
    assert verbs(commands) == [
        *("codesign --verify", "xcrun notarytool", "xcrun stapler"),
        *("hdiutil create", "codesign --sign", "xcrun notarytool", "xcrun stapler"),
    ]


def test_a_rejection_by_apple_stops_the_build(build):
    with pytest.raises(SystemExit, match=r"did not notarise app\.zip: Invalid"):
        build("macos", "Invalid", MACOS_SIGNING_IDENTITY="Us", MACOS_NOTARY_PROFILE="ours")


def test_the_programs_are_signed_before_they_are_packed(build):
    sign, pack = build("windows", WINDOWS_CERTIFICATE_THUMBPRINT="AB12")
    assert sign.startswith("signtool sign /sha1 AB12 ")
    assert sign.endswith("cronloupe.exe")
    assert "-DSIGN_OPTIONS=sign /sha1 AB12 " in pack


@pytest.mark.parametrize("folder", ["plain", "a b$c%d'e"])
def test_the_linux_script_adds_and_removes_the_menu_entry(tmp_path, folder):
    app, home = tmp_path.resolve() / folder, tmp_path / "home"
    app.mkdir()
    for file in (PACKAGING / "linux").iterdir():
        (app / file.name).write_bytes(file.read_bytes())
    for name in ("cronloupe", "cronloupe-cli", "cronloupe.png"):
        (app / name).touch()
    environment = {"HOME": str(home), "PATH": os.environ["PATH"]}

    subprocess.run(["sh", app / "install.sh"], env=environment, check=True)
    entry = (home / ".local/share/applications/cronloupe.desktop").read_text(encoding="utf-8")
    quoted = str(app).replace("$", r"\\$").replace("%", "%%")
    assert f'Exec="{quoted}/cronloupe"' in entry.splitlines()
    assert (home / ".local/bin/cronloupe-cli").resolve() == app / "cronloupe-cli"

    subprocess.run(["sh", app / "install.sh", "--remove"], env=environment, check=True)
    assert [path for path in home.rglob("*") if not path.is_dir()] == []
