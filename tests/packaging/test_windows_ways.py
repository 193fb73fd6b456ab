"""Where Windows differs. Its behaviour is acted out here, so these run on every system."""

import errno
import io
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import paramiko
import pytest
from sqlalchemy import text

from cronloupe_core.access.database.connection import Database
from cronloupe_core.access.transport.shell import windows_program
from cronloupe_core.access.transport.ssh import agent, config, route
from cronloupe_core.base.profile import Profile, Ssh
from cronloupe_core.cli import console
from cronloupe_core.store import files
from cronloupe_gui.kit import clock


@pytest.fixture
def on_windows(monkeypatch):
    return lambda module: monkeypatch.setattr(module, "sys", SimpleNamespace(platform="win32"))


@pytest.mark.parametrize(("busy_for", "kept"), [(3, b"new"), (1000, b"old")])
def test_a_file_that_a_reader_holds_is_waited_for(
    on_windows, monkeypatch, tmp_path, busy_for, kept
):
    on_windows(files)
    refusals, replace = iter(range(busy_for)), Path.replace

    def refusing(source, target):
        if next(refusals, None) is not None:
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", refusing)
    monkeypatch.setattr(files, "time", SimpleNamespace(sleep=lambda _: None))
    file = tmp_path / "sites.toml"
    file.write_bytes(b"old")
    if kept == b"new":
        files.replace_file(file, b"new")
    else:
        with pytest.raises(PermissionError):
            files.replace_file(file, b"new")
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [kept]


def test_nul_is_no_terminal(on_windows):
    class Nul(io.FileIO):
        def isatty(self):
            return True

    class Keyboard(io.BytesIO):
        def isatty(self):
            return True

    on_windows(console)
    with io.TextIOWrapper(io.BufferedReader(Nul(os.devnull)), "utf-8") as stream:
        assert not console.is_terminal(stream)
    assert console.is_terminal(io.TextIOWrapper(io.BufferedReader(Keyboard()), "utf-8"))


def test_a_closed_pipe_is_recognised(monkeypatch, tmp_path):
    def write(_):
        raise OSError(errno.EINVAL, "Invalid argument")

    with (tmp_path / "out").open("wb") as file, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", SimpleNamespace(write=write, fileno=file.fileno))
        with pytest.raises(BrokenPipeError):
            console.Console().write("row")


def test_a_piped_password_is_read_as_utf8_without_its_mark():
    script = (
        "import sys; from cronloupe_core.cli import main;"
        "main.run = lambda _: print(ascii(sys.stdin.readline())); main.main()"
    )
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    typed = "pä€".encode("utf-8-sig")
    printed = subprocess.check_output([sys.executable, "-c", script], input=typed, env=environment)
    assert printed.decode().strip() == ascii("pä€")


def test_php_is_found_as_a_batch_file_and_never_in_the_sites_folder(monkeypatch, tmp_path):
    tools = tmp_path / "tools"
    tools.mkdir()
    (tmp_path / "php.exe").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", os.pathsep.join([".", "", str(tools)]))
    with pytest.raises(FileNotFoundError):
        windows_program("php")
    (tools / "php.bat").touch()
    assert windows_program("php") == windows_program("php.bat") == str(tools / "php.bat")
    assert windows_program(r"C:\php\php.exe") == r"C:\php\php.exe"


def test_the_systems_host_keys_are_where_openssh_keeps_them(on_windows, monkeypatch):
    on_windows(route)
    monkeypatch.setenv("PROGRAMDATA", "D:/Data")
    own = r"C:\Users\Ann Lee/.ssh/known_hosts"
    printed = [
        ("userknownhostsfile", f"{own} {own}2"),
        ("globalknownhostsfile", "__PROGRAMDATA__/ssh/ssh_known_hosts"),
    ]
    system = Path("D:/Data/ssh/ssh_known_hosts")
    for lines, files_ in ((printed, [Path(own), Path(f"{own}2"), system]), ([], [system])):
        monkeypatch.setattr(config, "settings", lambda _, lines=lines: lines)
        assert list(route.resolve(Ssh("shop", user="me"), 0).known_hosts[-len(files_) :]) == files_


def test_pageant_hides_no_other_agent(on_windows, monkeypatch):
    on_windows(agent)
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    pageant = SimpleNamespace(can_talk_to_agent=lambda: True, PageantConnection=lambda: "Pageant")
    monkeypatch.setattr(paramiko, "win_pageant", pageant, raising=False)
    monkeypatch.setattr(agent, "_Pipe", str)
    monkeypatch.setattr(agent, "Agent", str)
    for pipe in (r"\\.\pipe\vault", "//./pipe/vault"):
        assert agent.users_agents(pipe) == [pipe]
    assert agent.users_agents("") == [r"\\.\pipe\openssh-ssh-agent", "Pageant"]
    assert agent.users_agents("none") == []


def test_an_sqlite_files_name_is_not_read_as_a_url(tmp_path):
    file = tmp_path / "100% #1 é%41.sqlite"
    with closing(sqlite3.connect(file)) as made:
        made.execute("CREATE TABLE ours (a)")
    with closing(Database(Profile("x", sqlite_file=str(file)), None)) as database:
        assert database.rows(text("SELECT name FROM sqlite_master")) == [("ours",)]


@pytest.mark.parametrize(("time", "year"), [(-200 * 86400, "1969"), (40_000_000_000, "3237")])
def test_my_time_is_shown_outside_the_years_that_windows_knows(monkeypatch, time, year):
    class Limited(datetime):
        def astimezone(self, zone=None):
            if zone is None:
                raise OSError(errno.EINVAL, "Invalid argument")
            return super().astimezone(zone)

    monkeypatch.setattr(clock, "EPOCH", Limited(1970, 1, 1, tzinfo=UTC))
    assert clock.format_time(time, None, "%Y") == year


def test_the_app_runs_without_standard_streams(tmp_path):
    script = (
        "import sys; sys.stdin = sys.stdout = sys.stderr = None;"
        "from cronloupe_gui.main import main; sys.exit(main())"
    )
    picture = tmp_path / "window.png"
    subprocess.run([sys.executable, "-c", script, "--demo", f"--screenshot={picture}"], check=True)
    assert picture.exists()
