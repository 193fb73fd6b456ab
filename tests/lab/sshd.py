"""OpenSSH on loopback, with keys, a configuration and a home folder of its own."""

import contextlib
import getpass
import os
import select
import signal
import socket
import subprocess
import threading
from pathlib import Path

import paramiko

from cronloupe_core.base.profile import Ssh
from tests.lab.process import IS_ROOT, Resource, program


def make_key(path, passphrase="", kind="ed25519", *options):
    options = ("-b", "2048", *options) if kind == "rsa" else options  # Longer keys take seconds.
    command = [program("ssh-keygen"), "-q", "-t", kind, "-N", passphrase, "-f", path, *options]
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL)
    return path


def public_key(path):
    return " ".join(Path(f"{path}.pub").read_text().split()[:2])


def certify(key, authority, *options):
    """Signs the key, and returns the certificate that ssh-keygen puts beside it."""
    command = ["ssh-keygen", "-q", "-s", authority, "-I", "lab", *options, f"{key}.pub"]
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL)
    return Path(f"{key}-cert.pub")


def isolate_ssh(monkeypatch, home):
    """Keep the client away from the developer's ~/.ssh and agent. Returns the new ~/.ssh."""
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("USERPROFILE", str(home))
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    (home / ".ssh").mkdir(parents=True, exist_ok=True)
    return home / ".ssh"


class Sshd(Resource):
    """Logs the current user in by key. Keywords are options, as in `Sshd(MaxSessions=1)`."""

    host = "127.0.0.1"

    def __init__(self, environment="", host_key=None, **options):
        super().__init__()
        self.port = self.reserve_port()
        self.user = getpass.getuser()
        self.home = self.folder / "home"
        self.home.mkdir()
        self.host_key = host_key or make_key(self.folder / "host")
        self.other_host_key = make_key(self.folder / "host-ecdsa", kind="ecdsa")
        self.key = make_key(self.folder / "client")
        self.authorize(self.key)
        settings = {
            "ListenAddress": f"{self.host}:{self.port}",
            "AuthorizedKeysFile": self.folder / "authorized",
            "PidFile": "none",
            "StrictModes": "no",
            "UsePAM": "no",
            "PasswordAuthentication": "no",
            "KbdInteractiveAuthentication": "no",
            "PermitUserRC": "no",
            "SetEnv": f"HOME={self.home} {environment}",
            **options,
        }
        config = self.folder / "sshd_config"
        config.write_text("".join(f"{name} {value}\n" for name, value in settings.items()))
        if IS_ROOT:
            # The empty folder that sshd confines itself to; its service would create it.
            Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)
        self.log = self.folder / "sshd.log"
        keys = ["-h", self.host_key, "-h", self.other_host_key]
        self._process = self.spawn(
            ["sshd", "-D", "-e", "-f", config, *keys], lambda: "listening" in self.log.read_text()
        )
        self.cleanup.callback(self.drop_connections)

    def authorize(self, key):
        with (self.folder / "authorized").open("a") as file:
            file.write(public_key(key) + "\n")

    def ssh(self, **overrides):
        settings = {"port": self.port, "user": self.user, "key_file": str(self.key), **overrides}
        return Ssh(self.host, **settings)

    def trust(self, ssh_folder, key=None):
        with (ssh_folder / "known_hosts").open("a") as file:
            file.write(f"[{self.host}]:{self.port} {public_key(key or self.host_key)}\n")
        return self

    @property
    def logins(self):
        return self.log.read_text().count("Accepted publickey")

    def connections(self):
        """The process ids of this server's own connections."""
        return _sshd_children(self._process.pid)

    def drop_connections(self, how=None):
        for pid in self.connections():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, how or signal.SIGKILL)


def _sshd_children(parent):
    children = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            name, _, rest = stat.read_text().partition("(")[2].rpartition(")")
            if name.startswith("sshd") and int(rest.split()[1]) == parent:
                pid = int(stat.parent.name)
                children += [pid, *_sshd_children(pid)]
    return children


class Gateway(Resource):
    """A host's SSH gateway, with logins that real sshd would need a system account for.

    Each of `steps` must pass: "password", "keyboard-interactive", "publickey" or "none". Like those
    written in Go, it hangs up on a second service request.
    """

    host = "127.0.0.1"

    def __init__(self, *steps, password="", questions=None, key=None, forward_to=None):
        super().__init__()
        self.host_key = make_key(self.folder / "host")
        self.steps, self.key = steps, key
        self.questions = questions or {"Password: ": password}
        self.password, self.forward_to = password, forward_to
        self.offered = []  # Passwords and answers.
        self.connections = 0
        self._listener = self.cleanup.enter_context(socket.create_server((self.host, 0)))
        self.cleanup.callback(self._listener.shutdown, socket.SHUT_RDWR)
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._serve, daemon=True).start()

    trust = Sshd.trust

    def ssh(self, **overrides):
        return Ssh(self.host, self.port, "deploy", **overrides)

    def _serve(self):
        with contextlib.suppress(OSError):
            while True:
                transport = paramiko.Transport(self._listener.accept()[0])
                self.connections += 1
                self.cleanup.callback(transport.close)
                transport.add_server_key(paramiko.PKey.from_path(self.host_key))
                transport.auth_handler = _OneServiceRequest(transport)
                transport.start_server(threading.Event(), _GatewayRules(self))
                if self.forward_to:
                    threading.Thread(target=self._forward, args=(transport,), daemon=True).start()

    def _forward(self, transport):
        if not (channel := transport.accept(20)):
            return
        onward = socket.create_connection((self.host, self.forward_to))
        with onward, contextlib.suppress(OSError, EOFError):
            while source := select.select([channel, onward], [], [])[0][0]:
                if not (data := source.recv(65536)):
                    return
                (onward if source is channel else channel).sendall(data)


class _OneServiceRequest(paramiko.auth_handler.AuthHandler):
    _was_asked = False

    def _parse_service_request(self, message):
        if self._was_asked:
            raise EOFError
        self._was_asked = True
        super()._parse_service_request(message)


class _GatewayRules(paramiko.ServerInterface):
    def __init__(self, gateway):
        self._gateway, self._steps = gateway, list(gateway.steps)

    def _verdict(self, method, is_right):
        if method != self._steps[0] or not is_right:
            return paramiko.AUTH_FAILED
        if len(self._steps) == 1:
            return paramiko.AUTH_SUCCESSFUL
        del self._steps[0]
        return paramiko.AUTH_PARTIALLY_SUCCESSFUL

    def get_allowed_auths(self, username):
        return self._steps[0]

    def check_auth_none(self, username):
        return self._verdict("none", True)

    def check_auth_publickey(self, username, key):
        expected = self._gateway.key and public_key(self._gateway.key).split()[1]
        return self._verdict("publickey", key.get_base64() == expected)

    def check_auth_password(self, username, password):
        self._gateway.offered.append(password)
        return self._verdict("password", password == self._gateway.password)

    def check_auth_interactive(self, username, submethods):
        return paramiko.InteractiveQuery("", "", *self._gateway.questions)

    def check_auth_interactive_response(self, responses):
        self._gateway.offered += responses
        is_right = responses == list(self._gateway.questions.values())
        return self._verdict("keyboard-interactive", is_right)

    def check_channel_direct_tcpip_request(self, chanid, origin, destination):
        return paramiko.OPEN_SUCCEEDED


def works(link):
    return link.shell.run(["echo", "hello"]).stdout == b"hello\n"
