import os
import shutil
import signal
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import paramiko
import pymysql
import pytest

from cronloupe_core.access.link import Link
from cronloupe_core.access.ssh import transport
from cronloupe_core.base.debug_log import debugging_to_stderr
from cronloupe_core.base.errors import AccessDenied, InvalidInput, Unreachable
from cronloupe_core.base.profile import FixedSecrets, Profile, Secret, Ssh
from cronloupe_core.base.trust import ChangedHostKey, UnknownHostKey
from cronloupe_core.store.secrets import SiteSecrets
from tests.lab import wait_until
from tests.lab.process import Resource, accepts
from tests.lab.sshd import PasswordServer, Sshd, isolate_ssh, make_key, public_key


@pytest.fixture(autouse=True)
def dot_ssh(monkeypatch, tmp_path):
    return isolate_ssh(monkeypatch, tmp_path)


@pytest.fixture
def make_sshd(closing, dot_ssh):
    return lambda **options: closing(Sshd(**options)).trust(dot_ssh)


@pytest.fixture
def sshd(make_sshd):
    return make_sshd()


@pytest.fixture
def link(closing):
    def make(ssh, secrets=None, **options):
        source = secrets if callable(secrets) else FixedSecrets(secrets or {})
        return closing(Link(Profile("site", ssh=ssh), source, **options))

    return make


@pytest.fixture
def tunnel(closing, wordpress):
    return lambda ssh, **changes: closing(
        Link(replace(wordpress.profile(), ssh=ssh, **changes), wordpress.secrets)
    )


def works(link):
    return link.shell.run(["echo", "hello"]).stdout == b"hello\n"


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


def test_an_unknown_host_key_waits_for_approval(closing, link, dot_ssh):
    sshd = closing(Sshd())
    with pytest.raises(UnknownHostKey) as caught:
        works(link(sshd.ssh()))
    listing = subprocess.check_output(["ssh-keygen", "-lf", sshd.host_key], text=True)
    assert caught.value.fingerprint == listing.split()[1]
    assert sshd.logins == 0
    caught.value.approve()
    assert works(link(sshd.ssh()))
    assert not list(dot_ssh.iterdir())


@pytest.mark.parametrize("kind", ["ed25519", "rsa"])
def test_a_changed_host_key_is_refused(closing, link, dot_ssh, tmp_path, kind):
    sshd = closing(Sshd()).trust(dot_ssh, make_key(tmp_path / "old", kind=kind))
    with pytest.raises(ChangedHostKey, match="ssh-keygen -R"):
        works(link(sshd.ssh()))
    assert sshd.logins == 0


def test_known_hosts_as_openssh_writes_it(closing, link, dot_ssh):
    sshd = closing(Sshd())
    file = dot_ssh / "known_hosts"
    sshd.trust(dot_ssh, sshd.other_host_key)
    subprocess.run(["ssh-keygen", "-Hf", file], check=True, capture_output=True)
    extras = f"# note\n\nbroken\n|1|x y z\n@cert-authority * {public_key(sshd.key)}\n"
    file.write_text(extras + file.read_text())
    assert works(link(sshd.ssh(), share=False))

    file.write_text(f"[127.0.0.?]:* {public_key(sshd.host_key)}\n")
    assert works(link(sshd.ssh(), share=False))
    file.write_text(f"{file.read_text()}@revoked * {public_key(sshd.host_key)}\n")
    with pytest.raises(ChangedHostKey, match="revoked"):
        works(link(sshd.ssh()))


@pytest.mark.parametrize("kind", [["ed25519"], ["ecdsa"], ["rsa", "-b", "2048", "-m", "PEM"]])
def test_a_key_with_a_passphrase(sshd, link, tmp_path, kind):
    key = make_key(tmp_path / "key", "sésame ouvre", *kind, "-a", "1")
    sshd.authorize(key)
    ssh = sshd.ssh(key_file=str(key))
    with pytest.raises(AccessDenied, match="needs its passphrase"):
        works(link(ssh))
    with pytest.raises(AccessDenied, match="passphrase does not open"):
        works(link(ssh, {Secret.SSH_PASSPHRASE: "wrong"}))
    assert works(link(ssh, {Secret.SSH_PASSPHRASE: "sésame ouvre"}))


def test_keys_that_do_not_work_are_explained(sshd, link, tmp_path):
    with pytest.raises(AccessDenied, match="accepted none of your keys"):
        works(link(sshd.ssh(key_file=str(make_key(tmp_path / "other")))))
    (tmp_path / "key.ppk").write_text("PuTTY-User-Key-File-3: ssh-ed25519\n")
    with pytest.raises(AccessDenied, match="not a private key in OpenSSH's format"):
        works(link(sshd.ssh(key_file=str(tmp_path / "key.ppk"))))
    with pytest.raises(InvalidInput, match="no SSH key at"):
        works(link(sshd.ssh(key_file=str(tmp_path / "absent"))))


@pytest.mark.parametrize("named_by", ["environment", "config"])
def test_an_agent_with_more_keys_than_the_server_will_try(
    sshd, link, closing, monkeypatch, dot_ssh, named_by
):
    agent = closing(Resource())
    path = agent.folder / "agent"
    agent.spawn(["ssh-agent", "-D", "-a", path], lambda: accepts(path))
    keys = [*(make_key(agent.folder / f"key{number}") for number in range(7)), sshd.key]
    environment = {**os.environ, "SSH_AUTH_SOCK": str(path)}
    subprocess.run(["ssh-add", "-q", *keys], check=True, env=environment)
    if named_by == "config":
        (dot_ssh / "config").write_text(f'IdentityAgent "{path}"\n')
    else:
        monkeypatch.setenv("SSH_AUTH_SOCK", str(path))
    assert works(link(sshd.ssh(key_file="")))


def test_the_default_key_is_found(sshd, link, dot_ssh):
    shutil.copy(sshd.key, dot_ssh / "id_ed25519")
    assert works(link(sshd.ssh(key_file="")))


@pytest.mark.parametrize("method", ["password", "keyboard-interactive"])
def test_a_password_is_tried_once_and_then_asked_for(closing, link, dot_ssh, method):
    server = closing(PasswordServer("pässword", method)).trust(dot_ssh)
    ssh = Ssh(server.host, server.port, "deploy")
    with pytest.raises(AccessDenied, match="password was not accepted"):
        link(ssh, {Secret.SSH_PASSWORD: "old"}).open_socket("127.0.0.1", server.port)
    secrets = SiteSecrets(Profile("site"), lambda *_: "pässword", {Secret.SSH_PASSWORD: "old"})
    link(ssh, secrets).open_socket("127.0.0.1", server.port).close()
    assert server.offered == ["old", "old", "pässword"]


def test_a_saved_password_does_not_ask_for_an_unrelated_passphrase(closing, link, dot_ssh):
    server = closing(PasswordServer("secret")).trust(dot_ssh)
    make_key(dot_ssh / "id_ed25519", "locked", "ed25519", "-a", "1")
    asked = []
    secrets = SiteSecrets(Profile("s"), lambda *a: asked.append(a), {Secret.SSH_PASSWORD: "secret"})
    link(Ssh(server.host, server.port, "u"), secrets).open_socket("127.0.0.1", server.port).close()
    assert (asked, server.offered) == ([], ["secret"])


def test_a_jump_host_never_sees_the_password(closing, link, sshd, dot_ssh):
    jump = closing(PasswordServer("secret")).trust(dot_ssh)
    with pytest.raises(AccessDenied, match="jump host needs a key"):
        works(link(sshd.ssh(jump=f"u@{jump.host}:{jump.port}"), {Secret.SSH_PASSWORD: "secret"}))
    assert jump.offered == []


def test_ssh_config_with_includes_and_two_jump_hosts(make_sshd, tunnel, dot_ssh):
    servers = {name: make_sshd() for name in ("outer", "inner", "shop")}
    (dot_ssh / "conf.d").mkdir()
    for name, server in servers.items():
        (dot_ssh / "conf.d" / name).write_text(
            f"Host {name} # a note\n  Port={server.port}\n  IdentityFile {server.key}\n"
        )
    (dot_ssh / "config").write_text(
        "Include conf.d/*\nHostName 127.0.0.1\nHost shop\n  ProxyJump outer,inner\n"
    )
    link = tunnel(Ssh("shop"))
    with link.open_mysql() as connection:
        assert ask(connection, "SELECT 3") == 3
    assert [server.logins for server in servers.values()] == [1, 1, 1]
    servers["outer"].drop_connections()
    link.open_mysql().close()
    link.close()
    wait_until(lambda: not any(server.connections() for server in servers.values()))


def test_a_proxy_command(make_sshd, link, dot_ssh):
    gate, sshd = make_sshd(), make_sshd()
    options = f"-F none -o UserKnownHostsFile={dot_ssh}/known_hosts -i {gate.key} -p {gate.port}"
    (dot_ssh / "config").write_text(f"ProxyCommand ssh {options} -W %h:%p 127.0.0.1\n")
    assert works(link(sshd.ssh()))
    assert gate.logins == 1


@pytest.mark.parametrize("text", ["ProxyJump a", "Include config", "Port many", "nonsense"])
def test_a_broken_ssh_config_is_named(link, dot_ssh, text):
    (dot_ssh / "config").write_text(text)
    with pytest.raises(InvalidInput, match=r"\.ssh/config"):
        link(Ssh("a")).shell  # noqa: B018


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


def test_the_debug_log_tells_the_steps_and_no_password(closing, link, sshd, dot_ssh, capsys):
    server = closing(PasswordServer("private-word")).trust(dot_ssh)
    by_password = link(Ssh(server.host, server.port, "u"), {Secret.SSH_PASSWORD: "private-word"})
    with debugging_to_stderr():
        by_password.open_socket("127.0.0.1", server.port).close()
        link(sshd.ssh()).shell.run(["echo", "private-argument"])
    log = capsys.readouterr().err
    for step in ("host key", "SSH password", "SSH key", "SSH tunnel", "echo over SSH: status 0"):
        assert step in log
    assert "private" not in log
