import os
import shutil
import signal
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import paramiko
import pymysql
import pytest

from cronloupe_core.access.transport.link import Link
from cronloupe_core.access.transport.ssh import account, session, transport
from cronloupe_core.base.errors import AccessDenied, ServerFull, Unreachable
from cronloupe_core.base.profile import Ssh
from tests.lab import wait_until
from tests.lab.proxy import Proxy
from tests.lab.sshd import works


def ask(connection, query, *params):
    with connection.cursor() as cursor:
        cursor.execute(query, params or None)
        return cursor.fetchone()[0]


@pytest.mark.parametrize("forwarding", ["yes", "no"])
@pytest.mark.parametrize("target", ["port", "socket"])
def test_a_tunnel_carries_large_binary_data(make_sshd, tunnel, mariadb, forwarding, target):
    # Each way is the only one open: a server that forwards runs no commands.
    sshd = make_sshd(MaxSessions=0) if forwarding == "yes" else make_sshd(DisableForwarding="yes")
    link = tunnel(sshd.ssh(), socket=mariadb.socket if target == "socket" else "")
    data = os.urandom(1_500_000)
    with link.open_mysql() as connection:
        assert ask(connection, "SELECT UNHEX(%s)", data.hex()) == data
        assert ask(connection, "SELECT USER()").endswith("localhost") == (target == "socket")


@pytest.mark.skipif(not (shutil.which("socat") or shutil.which("nc")), reason="no socat or nc")
def test_without_forwarding_or_php_another_relay_is_used(make_sshd, tunnel):
    link = tunnel(make_sshd(DisableForwarding="yes").ssh(), php_command="no-such-php")
    with link.open_mysql() as connection:
        assert ask(connection, "SELECT 7") == 7


def test_what_login_scripts_print_is_kept_out(make_sshd, tunnel):
    noisy = 'printf "Welcome\\nback"; eval "$SSH_ORIGINAL_COMMAND"'
    link = tunnel(make_sshd(DisableForwarding="yes", ForceCommand=noisy).ssh())
    assert works(link)
    with link.open_mysql() as connection:
        assert ask(connection, "SELECT 7") == 7


@pytest.mark.parametrize("forbid", ["yes", "no"])
def test_a_closed_port_behind_ssh_is_named(make_sshd, tunnel, forbid):
    sshd = make_sshd(DisableForwarding=forbid)
    port = sshd.reserve_port()
    with pytest.raises(Unreachable, match=f"cannot connect to 127.0.0.1:{port}: .*refused"):
        tunnel(sshd.ssh(), port=port).open_mysql()


@pytest.mark.parametrize("options", [{"MaxSessions": 0}, {"ForceCommand": "echo Files only"}])
def test_an_account_without_a_shell_says_so(make_sshd, tunnel, options):
    link = tunnel(make_sshd(DisableForwarding="yes", **options).ssh())
    with pytest.raises(AccessDenied, match="shell access"):
        works(link)
    with pytest.raises(Unreachable, match="forbids forwarding"):
        link.open_mysql()


def test_a_dropped_tunnel_reconnects(sshd, tunnel):
    link = tunnel(sshd.ssh())
    with link.open_mysql() as connection:
        sshd.drop_connections()
        with pytest.raises(pymysql.OperationalError):
            ask(connection, "SELECT 1")
    with link.open_mysql() as connection:
        assert ask(connection, "SELECT 2") == 2
    assert sshd.logins == 2


def test_a_tunnel_that_went_silent_reconnects(sshd, tunnel, monkeypatch):
    link = tunnel(sshd.ssh())
    with monkeypatch.context() as patch:
        patch.setattr(transport, "CONNECT_SECONDS", 3)
        link.open_mysql().close()
        sshd.drop_connections(signal.SIGSTOP)
        link.open_mysql().close()
    assert sshd.logins == 2


def test_a_connection_lost_during_a_command_is_not_an_exit_status(sshd, link):
    with pytest.raises(Unreachable, match="outcome is not known"):
        link(sshd.ssh()).shell.run(
            ["sh", "-c", "echo up; sleep 60"], on_stdout=lambda _: sshd.drop_connections()
        )


@pytest.mark.parametrize(("forbid", "most_logins"), [("no", 1), ("yes", 6)])
def test_many_sites_share_an_account(make_sshd, tunnel, closing, forbid, most_logins):
    sshd = make_sshd(DisableForwarding=forbid, MaxSessions=5, MaxStartups=2)
    links = [tunnel(sshd.ssh()) for _ in range(24)]
    with ThreadPoolExecutor(24) as pool:
        connections = [closing(connection) for connection in pool.map(Link.open_mysql, links)]
    assert len({ask(connection, "SELECT CONNECTION_ID()") for connection in connections}) == 24
    assert sshd.logins <= most_logins
    for link in links[1:]:
        link.close()
    assert ask(connections[0], "SELECT 1") == 1
    links[0].close()
    wait_until(lambda: not sshd.connections())


def test_a_profile_can_be_tested_with_a_login_of_its_own(sshd, link):
    assert works(link(sshd.ssh()))
    assert works(link(sshd.ssh(), share=False))
    assert sshd.logins == 2


def test_a_port_that_is_not_ssh(link, mariadb, monkeypatch):
    monkeypatch.setattr(transport, "CONNECT_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for port in (silent.getsockname()[1], mariadb.port):
            with pytest.raises(Unreachable, match=f"{port} is its SSH port"):
                works(link(Ssh("127.0.0.1", port)))


def test_input_that_comes_after_a_command_s_end_spares_the_connection(sshd, link, monkeypatch):
    shell = link(sshd.ssh()).shell
    prepare, sent = paramiko.Channel._send_eof, threading.Event()

    def send_late(channel):
        # What paramiko's `shutdown_write` does when its thread is held up halfway.
        with channel.lock:
            message = prepare(channel)
        wait_until(lambda: channel.closed)
        shell.run(["true"])  # By its end, the server has forgotten the first channel.
        channel.transport._send_user_message(message)
        sent.set()

    ordinary = paramiko.Channel.shutdown_write
    late = iter([send_late])
    monkeypatch.setattr(paramiko.Channel, "shutdown_write", lambda c: next(late, ordinary)(c))
    assert shell.run(["sleep", "0.3"]).status == 0
    wait_until(sent.is_set)
    assert shell.run(["true"]).status == 0
    assert sshd.logins == 1


@pytest.mark.parametrize("run", ['eval "$c"', "exec $c", 'exec bash -c "cd; $c"'])
def test_a_gateway_that_strips_quotes(make_sshd, tunnel, tmp_path, run):
    gateway = tmp_path / "gateway"
    gateway.write_text(f"""c=$(printf %s "$SSH_ORIGINAL_COMMAND" | tr -d "\\"'\\\\\\\\"); {run}""")
    link = tunnel(make_sshd(DisableForwarding="yes", ForceCommand=f"sh {gateway}").ssh())
    words = ["a b", "it's", '"; echo no', "$HOME", "back\\slash"]
    done = link.shell.run(["sh", "-c", 'printf "%s|" "$@"; cat', "sh", *words], stdin=b"\0input")
    assert done.stdout == "|".join([*words, "\0input"]).encode()
    with link.open_mysql() as connection:
        assert ask(connection, "SELECT 7") == 7


@pytest.mark.parametrize("shell", ["dash", "bash --posix"])
@pytest.mark.posix
def test_a_script_that_was_cut_short_runs_nothing(shell):
    if not shutil.which(shell.split()[0]):
        pytest.skip("not installed")
    script = session.script(["cat"])
    for sent in (script[:60], script[:100], script[:-2]):
        assert subprocess.run(shell.split(), input=sent, capture_output=True).stdout == b""
    whole = subprocess.run(shell.split(), input=script + b" input", capture_output=True)
    assert whole.stdout.endswith(b"\n input")


def test_a_login_script_that_hangs_leaves_the_outcome_open(make_sshd, link, monkeypatch):
    monkeypatch.setattr(session, "START_SECONDS", 0.3)
    with pytest.raises(Unreachable, match="may yet run it"):
        works(link(make_sshd(ForceCommand="sleep 2; sh").ssh()))


class FiveConnections(Proxy):
    refused = 0

    async def _serve(self, from_client, to_client):
        if self.open < 5:
            await super()._serve(from_client, to_client)
        else:
            self.refused += 1
            to_client.transport.abort()


@pytest.fixture
def limited(make_sshd, closing, dot_ssh):
    """One command to a connection, and five connections."""
    sshd = make_sshd(MaxSessions=1, DisableForwarding="yes")
    proxy = closing(FiveConnections(sshd.port))
    sshd.port = proxy.port
    return sshd.trust(dot_ssh).ssh(), proxy


def test_commands_take_turns_within_a_limit_on_connections(limited, link, monkeypatch):
    monkeypatch.setattr(account, "ROOM_SECONDS", 60)
    monkeypatch.setattr(account, "IDLE_SECONDS", 3)
    ssh, proxy = limited
    with ThreadPoolExecutor(9) as pool:
        runs = pool.map(
            lambda each: each.shell.run(["sleep", "1.5"]), [link(ssh) for _ in range(9)]
        )
        assert [done.status for done in runs] == [0] * 9
    assert proxy.refused <= 2
    wait_until(lambda: proxy.open == 1)


def test_a_limit_on_connections_is_no_failed_login(limited, tunnel, monkeypatch):
    monkeypatch.setattr(account, "ROOM_SECONDS", 0.3)
    connections = [tunnel(limited[0]).open_mysql() for _ in range(5)]
    with pytest.raises(ServerFull):
        tunnel(limited[0]).open_mysql()
    monkeypatch.setattr(account, "ROOM_SECONDS", 30)
    connections.pop().close()
    connections.append(tunnel(limited[0]).open_mysql())
    assert [ask(each, "SELECT 1") for each in connections] == [1] * 5
    for each in connections:
        each.close()


@pytest.mark.parametrize(
    "options",
    [
        {"KexAlgorithms": "curve25519-sha256"},
        {"Ciphers": "aes256-gcm@openssh.com"},
        {"RekeyLimit": "1K"},
    ],
)
def test_a_hardened_server(make_sshd, link, options):
    data = os.urandom(50_000)
    assert link(make_sshd(**options).ssh()).shell.run(["cat"], stdin=data).stdout == data


def test_a_server_without_an_algorithm_in_common(make_sshd, link):
    with pytest.raises(Unreachable, match="no SSH algorithm in common"):
        works(link(make_sshd(Ciphers="chacha20-poly1305@openssh.com").ssh()))


def test_an_account_that_only_forwards_says_so_while_it_does(make_sshd, tunnel):
    link = tunnel(make_sshd(MaxSessions=0).ssh())
    with link.open_mysql() as connection:
        with pytest.raises(AccessDenied, match="shell access"):
            works(link)
        assert ask(connection, "SELECT 1") == 1
