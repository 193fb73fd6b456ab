"""The Windows installer under Wine. `.ci/run` builds it and names this folder."""

import json
import os
import runpy
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from cronloupe_core import __version__


class Windows:
    """A new user's Windows, with no Python and none of our libraries on its path."""

    MINIMISE, CLOSE = (0x112, 0xF020, 0), (0x10, 0, 0)
    entry = r"Software\Microsoft\Windows\CurrentVersion\Uninstall\Cronloupe"

    def __init__(self, wine, setup):
        self.wine, self.setup = wine, setup
        (user,) = wine.prefix.glob("drive_c/users/*/AppData/Local")
        self.local = user
        self.app = user / "Programs/Cronloupe"
        self.shortcut = user.parent / "Roaming/Microsoft/Windows/Start Menu/Programs/Cronloupe.lnk"

    @contextmanager
    def start(self, *command, **variables):
        environment = os.environ | {"PYTHON_KEYRING_BACKEND": None} | variables
        with subprocess.Popen(
            self.wine.command(*command),
            cwd=self.wine.prefix.parent,
            env={name: str(value) for name, value in environment.items() if value is not None},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def run(self, *command, status=0, **variables):
        with self.start(*command, **variables) as process:
            printed, errors = process.communicate(timeout=400)
        assert process.returncode == status, printed + errors
        return printed

    def cli(self, *words, **options):
        return self.run(self.app / "cronloupe-cli.exe", *words, **options)

    def python(self, script, *values):
        """`script` has `values`, and sets `answer`."""
        whole = (
            f"import json\nvalues = {values!a}\nanswer = None\n{script}\nprint(json.dumps(answer))"
        )
        return json.loads(self.run(self.wine.tools / "python/python.exe", "-B", "-c", whole))

    def registry(self, key, name):
        """The user's value and its type, or None."""
        script = """from winreg import *
try: answer = QueryValueEx(OpenKey(HKEY_CURRENT_USER, values[0]), values[1])
except FileNotFoundError: pass"""
        return self.python(script, key, name)

    def window(self, *message):
        """How the app's window stands while it has no site in front. It is sent that message."""
        script = """from ctypes import windll
window = windll.user32.FindWindowW(None, "Cronloupe")
if windll.user32.IsWindowVisible(window):
    answer = "minimised" if windll.user32.IsIconic(window) else "shown"
    if values: windll.user32.PostMessageW(window, *values)"""
        return self.python(script, *message)

    def uninstall(self):
        """The uninstaller works through a copy of itself, and takes its entry out last."""
        self.run(self.app / "uninstall.exe", "/S")
        self.wait_for(lambda: not self.registry(self.entry, "DisplayName"))

    @staticmethod
    def wait_for(condition):
        deadline = time.monotonic() + 240
        while not (result := condition()):
            assert time.monotonic() < deadline, "It did not happen in four minutes."
            time.sleep(0.5)
        return result


@pytest.fixture(scope="session")
def download(root):
    file = root / f"dist/cronloupe-{__version__}-windows-x86_64-setup.exe"
    assert file.exists(), "Build it first: sh packaging/run.sh windows"
    return file


@pytest.fixture(scope="session")
def fresh_windows(root, call, download):
    tools = Path(call("sh", root / "packaging/windows/set-up-wine.sh").strip())
    start = runpy.run_path(str(root / "packaging/wine.py"))["fresh_windows"]

    @contextmanager
    def fresh():
        with start(tools) as wine:
            yield Windows(wine, download)

    return fresh
