"""Every test gets its own stored files and keyring, and the lab's servers when it asks for them."""

import contextlib
import gc
import os
import shutil
import signal
import tempfile
import time
from pathlib import Path
from unittest import mock

import keyring
import keyring.backend
import keyring.errors
import pytest

from cronloupe_core.fleet import demo
from cronloupe_core.fleet.importing import local_tools
from tests.lab import Lab, MariaDB, Memcached, Redis
from tests.lab import php as run_php
from tests.lab.https import over_https
from tests.markers import pytest_collection_modifyitems  # noqa: F401

DEMO_SECONDS = 15

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
# A shell starts a background job with SIGINT ignored, which the programs under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Two for each core, since a test often waits for a server."""
    return min(2 * os.cpu_count(), 8)


def pytest_collection_finish():
    """Otherwise each full garbage collection would go through all the modules and tests again."""
    gc.freeze()
    gc.set_threshold(50_000)


class MemoryKeyring(keyring.backend.KeyringBackend):
    priority = 1

    def __init__(self):
        super().__init__()
        self.passwords = {}

    def get_password(self, service, username):
        return self.passwords.get((service, username))

    def set_password(self, service, username, password):
        self.passwords[service, username] = password

    def delete_password(self, service, username):
        if self.passwords.pop((service, username), None) is None:
            raise keyring.errors.PasswordDeleteError(username)


@pytest.fixture(autouse=True)
def cronloupe_home(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.startswith("CRONLOUPE_") and not name.startswith("CRONLOUPE_LAB_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("CRONLOUPE_HOME", str(home))
    yield home
    shutil.rmtree(home, ignore_errors=True)  # A run would leave half a gigabyte.


@pytest.fixture(autouse=True)
def memory_keyring(monkeypatch):
    # Child processes must not reach the developer's own keyring either.
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    backend = MemoryKeyring()
    keyring.set_keyring(backend)
    return backend


@pytest.fixture(autouse=True)
def computer(monkeypatch):
    """One without development tools, so that the developer's own sites are never found."""
    # Its name is short, as the path of a socket must be.
    place = Path(tempfile.gettempdir()).resolve() / f"c{os.urandom(4).hex()}"
    empty = local_tools.Computer("linux", place / "Jo O'Neil", place, {})
    monkeypatch.setattr(local_tools, "this_computer", lambda: empty)
    yield empty
    shutil.rmtree(place, ignore_errors=True)


@pytest.fixture(scope="session", autouse=True)
def demo_built_once(tmp_path_factory):
    """A hundred tests open the demo. They get copies, which are renewed before the demo ages."""
    build, folder = demo._build, tmp_path_factory.mktemp("demo")

    def copy(path, site, fleet):
        original = folder / path.name
        if not original.exists() or time.time() - original.stat().st_mtime > DEMO_SECONDS:
            original.unlink(missing_ok=True)
            build(original, site, fleet)
        shutil.copyfile(original, path)

    with mock.patch.object(demo, "_build", copy):
        yield


@pytest.fixture(scope="session")
def lab():
    with Lab() as lab, lab.quickening_php():
        yield lab


@pytest.fixture(scope="session")
def mariadb(lab):
    """Shared by all sites: to stop or reconfigure a server, use `make_mariadb`."""
    return lab.mariadb


@pytest.fixture(scope="session")
def php():
    return run_php


@pytest.fixture
def closing():
    """`closing(thing)` returns the thing, and closes it after the test."""
    with contextlib.ExitStack() as stack:
        yield lambda thing: stack.enter_context(contextlib.closing(thing))


@pytest.fixture
def make_mariadb(closing):
    return lambda **options: closing(MariaDB(**options))


@pytest.fixture
def make_wordpress(lab, closing):
    return lambda **options: closing(lab.wordpress(**options))


@pytest.fixture
def wordpress(make_wordpress):
    return make_wordpress()


@pytest.fixture(params=["database", "https"])
def each_way(request, wordpress):
    """`wordpress.profile()`, and so `site` and `wp`, lead in by each way in turn."""
    if request.param == "https":
        over_https(wordpress)
    return request.param


@pytest.fixture
def redis_server(closing):
    return closing(Redis())


@pytest.fixture
def memcached_server(closing):
    return closing(Memcached())
