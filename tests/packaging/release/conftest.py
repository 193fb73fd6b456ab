"""Checks of what users download. `.ci/run` builds it, installs the tools and runs these."""

import os
import subprocess
from pathlib import Path

import pytest

from cronloupe_core import __version__


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[3]


@pytest.fixture(scope="session")
def call():
    """Runs a command that must succeed, and returns what it printed."""

    def call(*command, cwd=None, **variables):
        environment = {**os.environ, **variables}
        done = subprocess.run(
            command,
            cwd=cwd,
            env={name: str(value) for name, value in environment.items() if value is not None},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return call


@pytest.fixture(scope="session")
def download(root):
    found = list(root.glob(f"dist/cronloupe-{__version__}-linux-*.tar.xz"))
    assert len(found) == 1, "Build it first: sh packaging/run.sh build"
    return found[0]


@pytest.fixture(scope="session")
def installed(download, call, tmp_path_factory):
    """The archive, unpacked and linked into a home folder as the manual says."""
    home = tmp_path_factory.mktemp("user") / "Zoë Ng"
    home.mkdir()
    call("tar", "-xf", download, cwd=home)
    call("sh", home / "cronloupe/install.sh", HOME=home, XDG_DATA_HOME=None)
    return home


@pytest.fixture
def frozen(installed, call, tmp_path):
    """Runs one of the two installed programs, away from the checkout."""
    return lambda program, *arguments, under=(), **variables: call(
        *under, installed / ".local/bin" / program, *arguments, cwd=tmp_path, **variables
    )
