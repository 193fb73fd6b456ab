import os
from pathlib import Path

import pytest

from cronloupe_core.access.transport.link import Link
from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.profile import FixedSecrets, Profile
from cronloupe_core.base.progress import Progress
from cronloupe_core.operations.health import webhook
from cronloupe_core.store import secrets
from tests.lab import wait_until
from tests.lab.sshd import Sshd, isolate_ssh

STUBBORN = ["sh", "-c", "trap '' TERM; sleep 300 & echo $$ $!; wait"]


@pytest.fixture(scope="module")
def sshd():
    # With one session to a connection, ending a command needs a second connection.
    with Sshd(MaxSessions=1) as server:
        yield server


@pytest.fixture(params=["local", "ssh"])
def shell(request, closing, monkeypatch, sshd):
    sshd.trust(isolate_ssh(monkeypatch, sshd.home))
    profile = Profile("site", ssh=sshd.ssh() if request.param == "ssh" else None)
    return closing(Link(profile, FixedSecrets())).shell


def running(pid):
    try:
        return ") Z " not in Path(f"/proc/{int(pid)}/stat").read_text()
    except OSError:
        return False


def test_streams_and_status(shell):
    data = os.urandom(3_000_000)
    done = shell.run(["sh", "-c", "cat; echo oops >&2; exit 3"], stdin=data)
    assert (done.status, done.stdout == data, done.stderr) == (3, True, b"oops\n")


def test_arguments_stay_text(shell):
    words = ["a b", "$(echo no)", "`echo no`", "it's", '"', "\\", "*", "", "two\nlines", "é", "~"]
    assert shell.run(["printf", "%s|", *words]).stdout.decode() == "|".join(words) + "|"


def test_a_missing_command(shell):
    done = shell.run(["no-such-command"])
    assert done.status == 127
    assert b"no-such-command" in done.stderr


def test_a_command_that_a_signal_ends(shell):
    assert shell.run(["sh", "-c", "kill -KILL $$"]).status < 0


def test_cancel_ends_the_command_and_its_children(shell):
    progress, pids = Progress(), []

    def cancel(data):
        pids.extend(data.split())
        progress.cancel()

    done = shell.run(STUBBORN, on_stdout=cancel, progress=progress)
    assert (done.status, done.cancelled, done.timed_out, len(pids)) == (None, True, False, 2)
    wait_until(lambda: not any(map(running, pids)))


def test_a_timeout_ends_the_command(shell):
    done = shell.run(["sleep", "300"], timeout=0.2)
    assert (done.status, done.cancelled, done.timed_out) == (None, False, True)


def test_a_child_left_in_the_background_does_not_hold_up_the_result(shell):
    done = shell.run(["sh", "-c", "sleep 300 & echo $!"], timeout=30)
    os.kill(int(done.stdout), 9)
    assert done.status == 0


@pytest.mark.parametrize("variable", [*secrets.VARIABLES.values(), webhook.VARIABLE])
def test_our_passwords_are_not_inherited(shell, monkeypatch, variable):
    monkeypatch.setenv(variable, "hunter2")
    assert b"hunter2" not in shell.run(["env"]).stdout


def test_files(shell, sshd):
    (sshd.home / "it's here.php").write_bytes(b"\xff\x00data")
    assert shell.read_file("~/it's here.php") == b"\xff\x00data"
    assert shell.read_file("~/absent") is None
    assert shell.read_file("~") is None
    assert shell.absolute("~/.ssh/../it's here.php") == f"{sshd.home}/it's here.php"
    with pytest.raises(InvalidInput, match="larger than 5 bytes"):
        shell.read_file("~/it's here.php", limit=5)


def test_splitting_a_typed_command(shell):
    assert shell.split("sudo -u web '/opt/my php'") == ["sudo", "-u", "web", "/opt/my php"]
    with pytest.raises(InvalidInput, match="quote"):
        shell.split("php 'oops")
