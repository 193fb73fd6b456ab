"""What only the real program shows: signals, pipes, terminals and what it imports."""

import os
import select
import shlex
import signal
import socket
import subprocess
import sys

import pytest

from cronloupe_core.cli.line import split
from cronloupe_core.cli.line_check import checked
from cronloupe_core.cli.registry import all_commands, find_command
from tests.lab import wait_until
from tests.lab.sshd import Sshd, isolate_ssh

pytestmark = pytest.mark.posix


@pytest.fixture
def terminal():
    """(the program's end, a function that reads the screen until some text shows, one to type)."""
    ours, theirs = os.openpty()
    screen = []

    def shows(text):
        if select.select([ours], [], [], 0)[0]:
            screen.append(os.read(ours, 65536).decode())
        return text in "".join(screen)

    def read_until(text):
        wait_until(lambda: shows(text))
        return "".join(screen)

    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs) | {"start_new_session": True}
    yield streams, read_until, lambda text: os.write(ours, text.encode())
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_during_a_write_leaves_no_lock(wordpress, wp, spawn, busy_php, number):
    process = spawn(
        f"--db={wordpress.db_url}", "event", "schedule", "probe_ok", "+1day", "--wait=200"
    )
    wait_until(lambda: b"probe_ok" in wordpress.option("cron"))
    assert wordpress.option("_transient_doing_cron")
    process.send_signal(number)
    out, err = process.communicate()
    assert (out, err.split(":")[:2]) == ("", ["Warning", " Saved, not yet confirmed"])
    assert wordpress.option("_transient_doing_cron") is None


def test_a_signal_while_a_server_is_silent(spawn, closing):
    server = closing(socket.create_server(("127.0.0.1", 0)))
    process = spawn(f"--db=mysql://u@127.0.0.1:{server.getsockname()[1]}/d", "event", "list")
    closing(server.accept()[0])
    process.terminate()
    assert (process.communicate(), process.returncode) == (("", "Error: Interrupted.\n"), 1)


def test_a_closed_pipe_is_no_error_message(spawn):
    process = spawn("--demo", "--all-sites", "event", "list")
    assert process.stdout.readline().startswith("site\thook")
    process.stdout.close()
    assert process.stderr.read() == ""


def test_a_terminal_is_asked_for_the_password(wordpress, spawn, terminal):
    streams, read_until, type_ = terminal
    wordpress.schedule("probe_\x1b[2J\x07")
    process = spawn(f"--db={wordpress.db_url}", "event", "list", "--fields=hook", **streams)
    read_until("database password for")
    type_(f"{wordpress.password}\n")
    screen = read_until("wp_version_check")
    assert "| probe_\\x1b[2J\\x07 " in screen
    assert "\x1b" not in screen
    assert wordpress.password not in screen
    assert process.wait() == 0


@pytest.mark.parametrize(("answer", "code", "left"), [("\n", 1, "2"), ("y\n", 0, "0")])
def test_a_terminal_confirms_a_change_to_production(cli, spawn, terminal, answer, code, left):
    streams, read_until, type_ = terminal
    process = spawn("--demo", "event", "delete", "shop_sync_stock", **streams)
    read_until("is a production site. Delete 2 events of shop_sync_stock? [y/N]")
    type_(answer)
    assert process.wait() == code
    assert cli("--demo event list --hook=shop_sync_stock --format=count").ok == left


@pytest.mark.parametrize(("answer", "added"), [("\n", "0"), ("y\n", "1")])
def test_a_terminal_is_asked_about_a_time_that_has_passed(cli, spawn, terminal, answer, added):
    streams, read_until, type_ = terminal
    site = ("--demo", "--site=blog")
    process = spawn(*site, "event", "schedule", "late", "2020-01-06 06:00", **streams)
    read_until("2020-01-06 06:00:00 GMT has passed, so the event is due at once.")
    type_(answer)
    process.wait()
    assert cli("event list --hook=late --format=count", *site).ok == added


def test_a_script_goes_on_with_a_time_that_has_passed(cli):
    for command in ("event schedule late 2020-01-06", "event edit late --next-run=2021-01-04"):
        done = cli(f"--demo --site=blog {command}")
        assert ("Success" in done.ok, "has passed" in done.err) == (True, True)
    assert "has passed" not in cli("--demo --site=blog event schedule other yesterday").err


def test_an_unknown_ssh_server_is_trusted_only_when_asked(
    wordpress, cli, spawn, terminal, closing, monkeypatch, tmp_path
):
    streams, read_until, type_ = terminal
    sshd = closing(Sshd())
    (isolate_ssh(monkeypatch, tmp_path) / "config").write_text(
        f"IdentityFile {sshd.key}\n", "utf-8"
    )
    way = f"--ssh={sshd.user}@{sshd.host}:{sshd.port}{wordpress.path}"
    assert "is not known yet" in cli("event list", way).error
    process = spawn("event", "list", way, "--field=hook", **streams)
    read_until("Trust it? [y/N]")
    type_("yes\n")
    read_until("wp_version_check")
    assert process.wait() == 0
    assert cli("event schedule probe_ok +1day", way).ok
    assert wordpress.events("probe_ok")


def test_an_untrusted_certificate_is_pinned_when_asked(
    make_wordpress, make_mariadb, cli, spawn, terminal, monkeypatch
):
    streams, read_until, type_ = terminal
    site = make_wordpress(mariadb=make_mariadb(tls=True))
    monkeypatch.setenv("CRONLOUPE_DB_PASSWORD", site.password)
    assert cli(f"site add secure --db={site.db_url}?tls=verify").ok
    assert "certificate" in cli("@secure event list").error
    process = spawn("site", "test", "secure", **streams)
    read_until("Trust this certificate? [y/N]")
    type_("y\n")
    read_until("Every step passed")
    assert process.wait() == 0
    assert cli("@secure event list").ok


def test_listing_loads_nothing_heavy(wordpress, wp):
    heavy = {"PySide6", "paramiko", "httpx", "keyring", "redis", "yaml", "dateutil", "tree_sitter"}
    script = "from cronloupe_core.cli.main import *; run(sys.argv[1:]); print(*sys.modules)"

    def loaded(*arguments):
        command = [sys.executable, "-c", script, *arguments]
        return set(
            subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
        )

    listing = loaded("event", "list", f"--db={wordpress.db_url}")
    assert "wp_version_check" in listing
    assert not heavy & listing
    assert not {"cronloupe_core.writing.writer", "cronloupe_core.reading.claims"} & listing
    assert "sqlalchemy" not in loaded("--help")


def test_every_command_has_help_and_examples_that_parse(cli):
    for command in all_commands():
        assert command.name in cli("--help").ok
        page = cli(f"help {command.name}").ok
        assert page.startswith(f"Usage: cronloupe-cli {command.name}")
        for example in command.examples:
            assert example in page
            line = split(shlex.split(example.split(" > ")[0].split(" | ")[0], comments=True))
            checked(line, find_command(line.words))


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("ev", ["event "]),
        ("--demo event un", ["unschedule "]),
        ("event run my_hook --due", ["--due-now "]),
        ("event list --form", ["--format="]),
        ("event list --format=c", ["csv ", "count "]),
    ],
)
def test_bash_completion(cli, typed, offered):
    call = 'COMP_LINE=$1; COMP_POINT=${#1}; _cronloupe_cli; printf "%s\\n" "${COMPREPLY[@]}"'
    command = ["bash", "-c", f"{cli('completion bash').ok}\n{call}", "-", f"cronloupe-cli {typed}"]
    assert subprocess.check_output(command, text=True).splitlines() == offered
