import json
import subprocess
import sys
from dataclasses import dataclass

import pymysql
import pytest

from cronloupe_core.base.profile import Secret
from cronloupe_core.cli.main import run
from cronloupe_core.fleet.fleet import Fleet
from cronloupe_core.site import Site
from tests.lab.https import wp_option


@dataclass
class Done:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.ok)

    @property
    def ok(self):
        """The output of a command that must have succeeded."""
        assert self.code == 0, self.err
        return self.out

    @property
    def error(self):
        """The one message of a command that must have failed."""
        assert self.code == 1, self.out
        assert self.err.count("Error: ") == 1, self.err
        assert "Unexpected" not in self.err
        assert "Success" not in self.out
        return self.err


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """`cli("event list", "--hook=a b")`: only the first argument is split into words."""
    monkeypatch.setenv("WP_CLI_CONFIG_PATH", str(tmp_path / "none.yml"))

    def call(words, *rest):
        code = run([*words.split(), *map(str, rest)])
        return Done(code, *capsys.readouterr())

    return call


@pytest.fixture
def on(cli, monkeypatch):
    """`on(site)` is a `cli` that reaches only that site's database, or its routes."""

    def bind(site):
        if site.login:
            monkeypatch.setenv("CRONLOUPE_WP_PASSWORD", site.secrets(Secret.WORDPRESS))
            return lambda *words: cli(*words, wp_option(site))
        monkeypatch.setenv("CRONLOUPE_DB_PASSWORD", site.password)
        return lambda *words: cli(*words, f"--db={site.db_url}")

    return bind


@pytest.fixture
def wp(on, wordpress):
    return on(wordpress)


@pytest.fixture
def busy_php(wordpress, closing):
    """A connection of the site's own user, as a PHP process that may hold the old row has."""
    login = {"user": wordpress.user, "password": wordpress.password}
    server = wordpress.mariadb
    closing(
        pymysql.connect(host=server.host, port=server.port, database=wordpress.database, **login)
    )


@pytest.fixture
def spawn():
    """Start the real program."""
    started = []

    def start(*arguments, **streams):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [sys.executable, "-m", "cronloupe_core.cli", *arguments]
        started.append(subprocess.Popen(command, text=True, **pipes | streams))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def open_site(closing):
    """As WordPress's own database user, so that other tests' connections do not blind it."""

    def open_site(wordpress, **overrides):
        profile = wordpress.profile(**{"is_wordpress_user": True, **overrides})
        return closing(Site(profile, wordpress.secrets))

    return open_site


@pytest.fixture
def site(open_site, wordpress):
    return open_site(wordpress)


@pytest.fixture
def fleet(closing):
    return closing(Fleet())
