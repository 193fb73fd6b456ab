"""What can be shown about the Windows and macOS builds from Linux."""

import plistlib
import re
import runpy
import sys

import pytest
from packaging.markers import default_environment
from packaging.requirements import Requirement

from cronloupe_core import __version__

SYSTEMS = {
    "win_amd64": ("win32", "Windows", "nt", "AMD64"),
    "macosx_13_0_arm64": ("darwin", "Darwin", "posix", "arm64"),
    "macosx_13_0_x86_64": ("darwin", "Darwin", "posix", "x86_64"),
}
# Published only as source. It is one Python file, so it installs anywhere.
PURE_SOURCE = "phpserialize"


@pytest.mark.timeout(900)
@pytest.mark.parametrize("tag", SYSTEMS)
def test_every_pin_has_a_wheel_that_fits(root, call, tmp_path, tag):
    workflow = (root / ".github/workflows/build.yml").read_text("utf-8")
    python = re.search(r'python-version: "(.*)"', workflow)[1]
    names = ("sys_platform", "platform_system", "os_name", "platform_machine")
    system = default_environment() | dict(zip(names, SYSTEMS[tag], strict=True))
    system |= {"python_version": python, "python_full_version": f"{python}.0"}
    # pip would judge the markers by this machine.
    pins = {}
    for file in root.glob("packaging/requirements*.txt"):
        for line in file.read_text("utf-8").replace("\\\n", "").splitlines():
            text, _, hashes = line.partition("--hash")
            pin = Requirement(text)
            if pin.name != PURE_SOURCE and (not pin.marker or pin.marker.evaluate(system)):
                pins[f"{pin.name}{pin.specifier}"] = f"--hash{hashes}"
    listing = tmp_path / "pins.txt"
    listing.write_text("".join(f"{pin} {hashes}\n" for pin, hashes in pins.items()), "utf-8")

    target = [f"--platform={tag}", f"--python-version={python}", "--only-binary=:all:"]
    call(sys.executable, "-m", "pip", "download", "--no-deps", *target, "-r", listing, cwd=tmp_path)
    wheels = list(tmp_path.glob("*.whl"))
    assert len(wheels) == len(pins) > 40
    if tag.startswith("macosx"):
        check = runpy.run_path(str(root / "packaging/macos/minimum_version.py"))
        assert tag.startswith(f"macosx_{check['MINIMUM_MACOS'].replace('.', '_')}_")
        found = [check["minimums"](wheel, SYSTEMS[tag][3]) for wheel in wheels]
        versions = {name: version for each in found for name, version in each.items()}
        assert "PySide6/QtCore.abi3.so" in versions
        assert check["too_new"](versions) == []
    for wheel in wheels:
        wheel.unlink()


def test_the_one_source_package_is_pure_python():
    from importlib.metadata import files

    code = [str(file) for file in files(PURE_SOURCE) if "-info/" not in str(file)]
    assert [name for name in code if not name.endswith(".pyc")] == ["phpserialize.py"]


@pytest.mark.parametrize("signed", [False, True])
def test_the_windows_installer_compiles_without_a_warning(root, tmp_path, monkeypatch, signed):
    app, setup, signtool = tmp_path / "cronloupe", tmp_path / "ours.exe", tmp_path / "signtool"
    (app / "_internal").mkdir(parents=True)
    for name in ("cronloupe.exe", "cronloupe-cli.exe", "_internal/python3.dll"):
        (app / name).write_bytes(name.encode())
    signtool.write_text(f'#!/bin/sh\necho "$*" >>"{tmp_path}/signed"\n', encoding="utf-8")
    signtool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setenv("WINDOWS_CERTIFICATE_THUMBPRINT", "AB12" if signed else "")

    build = runpy.run_path(str(root / "packaging/installers.py"))["windows"]
    build(tmp_path, root / "build/cronloupe", __version__, setup)

    program = setup.read_bytes()
    assert program.startswith(b"MZ")
    assert b'level="asInvoker"' in program
    assert __version__.encode("utf-16-le") in program
    if signed:  # The programs, the uninstaller and the installer.
        assert len((tmp_path / "signed").read_text("utf-8").splitlines()) == 3


def test_the_icons_and_details_for_both(root, call):
    script = """
import details
from PIL import Image
ico, icns = (Image.open(f"../../build/cronloupe/app.{kind}") for kind in ("ico", "icns"))
print(min(ico.info["sizes"]), ico.size, icns.size, icns.getpixel((512, 100))[3])
print(details.MACOS["CFBundleVersion"])
"""
    printed = call(root / "build/venv/bin/python", "-c", script, cwd=root / "packaging/freeze")
    assert printed == f"(16, 16) (256, 256) (1024, 1024) 255\n{__version__}\n"
    assert plistlib.loads((root / "packaging/macos/entitlements.plist").read_bytes())


def test_the_tests_and_the_program_load_without_posix(root, call):
    # The libraries come first: they have their own ways on Windows.
    script = """
import asyncio, getpass, os, signal, socket, socketserver, sys, time
import filelock, httpx, keyring, paramiko, platformdirs, pymysql, pytest, redis, sqlalchemy
for module, names in [
    (os, "fork geteuid getuid killpg mkfifo openpty setsid uname O_NONBLOCK"),
    (signal, "SIGALRM SIGCONT SIGHUP SIGKILL SIGPIPE SIGSTOP SIGUSR1"),
    (socket, "AF_UNIX"),
    (time, "tzset"),
]:
    for name in names.split():
        delattr(module, name)
sys.modules |= dict.fromkeys(["fcntl", "grp", "pty", "pwd", "resource", "termios", "tty"])
sys.exit(pytest.main(["--collect-only", "-qq", "-m", "not lab", "-p", "no:cacheprovider"]))
"""
    assert "tests/gui/" in call(sys.executable, "-c", script, cwd=root)
