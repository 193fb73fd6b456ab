import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from cronloupe_core.access.transport.ssh import route, transport
from cronloupe_core.access.transport.ssh.route import resolve
from cronloupe_core.base.errors import InvalidInput, Unreachable
from cronloupe_core.base.profile import Ssh
from tests.lab import wait_until
from tests.lab.sshd import works

needs_openssh = pytest.mark.skipif(not shutil.which("ssh"), reason="no ssh command")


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
        assert connection.query("SELECT 3") == 1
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


@pytest.mark.parametrize(
    "text",
    ["Host a\nProxyJump b\nHost b\nProxyJump a", "Include config", "Port many", "Match nonsense"],
)
def test_a_broken_ssh_config_is_named(link, dot_ssh, text):
    (dot_ssh / "config").write_text(text)
    with pytest.raises(InvalidInput, match=r"\.ssh[/\\]config"):
        works(link(Ssh("a")))


@pytest.mark.parametrize(
    "text",
    [
        "Match Host other\n{wrong}Host shop\n{right}",
        "Match user nobody\n{wrong}Match user {user}\n{right}",
        "Match !originalhost shop\n{wrong}Match all\n{right}",
        "Match exec false\n{wrong}Match exec true\n{right}",
        "Host shop\n{right}Match final all\n{wrong}",
        "Host other\nInclude wrong\nHost shop\n{right}",
        "Host * !shop\n{wrong}Host sh?p\n{right}",
        "Host shop\nProxyCommand {relay} %h %p\nProxyJump 127.0.0.1:{wrong_port}\n{right}",
        "Host shop\nProxyCommand sh -c 'test %n = shop && exec {relay} %h %p'\n{right}",
    ],
)
def test_the_same_server_as_ssh_reaches(make_sshd, link, dot_ssh, tmp_path, text):
    right, wrong = make_sshd(environment="WHICH=right"), make_sshd(environment="WHICH=wrong")
    right.key = shutil.copy(right.key, tmp_path / "PROGRA~1 key")
    blocks = {
        name: f'HostName 127.0.0.1\nPort {server.port}\nIdentityFile "{server.key}"\n'
        for name, server in (("right", right), ("wrong", wrong))
    }
    (dot_ssh / "wrong").write_text("Host *\n" + blocks["wrong"])
    common = f"UserKnownHostsFile {dot_ssh}/known_hosts\nUser {right.user}\n"
    values = {"user": right.user, "relay": relay(tmp_path), "wrong_port": wrong.port, **blocks}
    (dot_ssh / "config").write_text(common + text.format(**values))
    command = ["ssh", "-nF", dot_ssh / "config", "shop", "printenv WHICH"]
    ours = link(Ssh("shop")).shell.run(["printenv", "WHICH"]).stdout
    assert ours == subprocess.check_output(command) == b"right\n"
    assert wrong.logins == 0


def relay(folder):
    script = folder / "relay.py"
    script.write_text(
        "import os, select, socket, sys\n"
        "far = socket.create_connection((sys.argv[1], int(sys.argv[2])))\n"
        "while data := os.read(ready := select.select([0, far.fileno()], [], [])[0][0], 9999):\n"
        "    os.write(1, data) if ready else far.sendall(data)\n"
    )
    return f"{sys.executable} {script}"


def test_a_proxy_command_has_longer_than_a_server(sshd, link, dot_ssh, tmp_path, monkeypatch):
    monkeypatch.setattr(transport, "CONNECT_SECONDS", 1)
    (dot_ssh / "config").write_text(f"ProxyCommand sh -c 'sleep 2.2; exec {relay(tmp_path)} %h %p'")
    assert works(link(sshd.ssh()))


@pytest.mark.posix
@pytest.mark.parametrize("then", ["exit 1", "exec sleep 30"])
def test_what_a_proxy_command_says_is_shown(link, dot_ssh, monkeypatch, then):
    monkeypatch.setenv("CRONLOUPE_SSH_PASSWORD", "private")
    command = f"sh -c 'echo Token expired$CRONLOUPE_SSH_PASSWORD. >&2; {then}'"
    (dot_ssh / "config").write_text(f"ConnectTimeout 2\nProxyCommand {command}\n")
    with pytest.raises(Unreachable, match=r'said: "Token expired\."'):
        works(link(Ssh("shop")))


@pytest.fixture(params=[pytest.param("with ssh", marks=needs_openssh), "without ssh"])
def reader(request, monkeypatch, tmp_path):
    if request.param == "without ssh":
        monkeypatch.setenv("PATH", str(tmp_path))


def test_a_plain_configuration_needs_no_openssh(reader, dot_ssh):
    command = r'"C:\Program Files\gate.exe" --to "%h:%p" --as "%r"'
    (dot_ssh / "config").write_text(
        f"Host other\nPort 1\n\n# A note\nHost shop blog\n  HostName=%h.test\n  Port 2222 # Ours\n"
        f'  IdentityFile "~/a~1/%n key"\n  ProxyCommand {command}\n  ProxyJump gate\n'
        "Host *\nUser deploy\nPort 3\n"
    )
    hop = resolve(Ssh("shop"), 0)
    assert (str(hop), hop.jump) == ("deploy@shop.test:2222", None)
    assert hop.key_files == (Path.home() / "a~1" / "shop key",)
    assert hop.proxy_command == r'"C:\Program Files\gate.exe" --to "shop.test:2222" --as "deploy"'
    assert dot_ssh / "known_hosts" in hop.known_hosts
    own = resolve(Ssh("shop", 22, "me", jump="a,b@c:2"), 0)
    assert (str(own), own.proxy_command) == ("me@shop.test", "")
    assert own.jump == Ssh("c", 2, "b", jump="a")


@pytest.mark.parametrize("line", ["Match host other", "Include more"])
def test_without_openssh_nothing_is_guessed(dot_ssh, monkeypatch, tmp_path, line):
    monkeypatch.setenv("PATH", str(tmp_path))
    (dot_ssh / "config").write_text(line)
    with pytest.raises(InvalidInput, match="Install the OpenSSH client"):
        resolve(Ssh("shop"), 0)


@pytest.mark.parametrize("text", ["-oProxyCommand=true", "-F", "a;true", "$(true)", "a b", "a\nb"])
@pytest.mark.parametrize("field", ["host", "user", "jump"])
def test_a_profiles_text_never_becomes_an_option_or_a_command(field, text):
    with pytest.raises(InvalidInput):
        resolve(replace(Ssh("shop"), **{field: text}), 0)


@pytest.mark.posix
def test_the_paths_that_git_for_windows_prints_are_read_as_windows_paths(tmp_path, monkeypatch):
    programs = tmp_path / "Git/usr/bin"
    programs.mkdir(parents=True)
    (programs / "msys-2.0.dll").touch()
    (programs / "ssh").write_text(
        "#!/bin/sh\necho 'userknownhostsfile /c/Users/Ann Lee/.ssh/known_hosts /dev/null'\n"
        "echo 'globalknownhostsfile /etc/ssh/ssh_known_hosts //server/keys/hosts'\n"
        "echo 'identityfile /cygdrive/d/keys/shop'\n"
    )
    (programs / "ssh").chmod(0o755)
    monkeypatch.setenv("PATH", str(programs), prepend=":")
    assert resolve(Ssh("shop"), 0).known_hosts[0] == Path("/c/Users/Ann Lee/.ssh/known_hosts")
    monkeypatch.setattr(route, "_IS_WINDOWS", True)
    hop = resolve(Ssh("shop"), 0)
    assert [path.as_posix() for path in (*hop.known_hosts, *hop.key_files)] == [
        "C:/Users/Ann Lee/.ssh/known_hosts",
        "/dev/null",
        f"{tmp_path}/Git/etc/ssh/ssh_known_hosts",
        "//server/keys/hosts",
        "D:/keys/shop",
    ]
