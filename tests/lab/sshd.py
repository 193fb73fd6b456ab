"""OpenSSH on loopback, with keys, a configuration and a home folder of its own."""

import contextlib
import getpass
import os
import signal
import socket
import subprocess
import threading
from pathlib import Path

import paramiko

from cronloupe_core.base.profile import Ssh
from tests.lab.process import IS_ROOT, Resource, program


def make_key(path, passphrase="", kind="ed25519", *options):
    command = [program("ssh-keygen"), "-q", "-t", kind, "-N", passphrase, "-f", path, *options]
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL)
    return path


def public_key(path):
    return " ".join(Path(f"{path}.pub").read_text().split()[:2])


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

    def __init__(self, environment="", **options):
        super().__init__()
        self.port = self.reserve_port()
        self.user = getpass.getuser()
        self.home = self.folder / "home"
        self.home.mkdir()
        self.host_key = make_key(self.folder / "host")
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


class PasswordServer(Resource):
    """Checks a password and nothing more. Real sshd could only do that for a system account."""

    host = "127.0.0.1"

    def __init__(self, password, method="password"):
        super().__init__()
        self.host_key = make_key(self.folder / "host")
        self.offered = []
        self._password, self._method = password, method
        self._listener = self.cleanup.enter_context(socket.create_server((self.host, 0)))
        self.cleanup.callback(self._listener.shutdown, socket.SHUT_RDWR)
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._serve, daemon=True).start()

    trust = Sshd.trust

    def _serve(self):
        with contextlib.suppress(OSError):
            while True:
                transport = paramiko.Transport(self._listener.accept()[0])
                self.cleanup.callback(transport.close)
                transport.add_server_key(paramiko.PKey.from_path(self.host_key))
                transport.start_server(threading.Event(), _PasswordRules(self))

    def check(self, method, password):
        if method == self._method:
            self.offered.append(password)
            if password == self._password:
                return paramiko.AUTH_SUCCESSFUL
        return paramiko.AUTH_FAILED


class _PasswordRules(paramiko.ServerInterface):
    def __init__(self, server):
        self._server = server

    def get_allowed_auths(self, username):
        return f"publickey,{self._server._method}"

    def check_auth_password(self, username, password):
        return self._server.check("password", password)

    def check_auth_interactive(self, username, submethods):
        return paramiko.InteractiveQuery("", "", ("Password: ", False))

    def check_auth_interactive_response(self, responses):
        return self._server.check("keyboard-interactive", responses[0])

    def check_channel_direct_tcpip_request(self, chanid, origin, destination):
        return paramiko.OPEN_SUCCEEDED
