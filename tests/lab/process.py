"""What every server in the lab needs: a port, a folder and a process that cannot outlive us."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0

# The pipe closes when this process ends, however it ends, and the server's group goes with it.
_TETHER = 'exec 3<&0; (read _ <&3; kill -KILL 0) & exec "$@" </dev/null 3<&-'


def wait_until(condition, timeout=60, what="the condition"):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {timeout} s for {what}.")
        time.sleep(0.02)
    return value


def program(name):
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin:/sbin")
    if not found:
        raise FileNotFoundError(f"The lab needs {name}. `sh packaging/run.sh test` installs it.")
    return found


def accepts(address):
    """Whether a loopback port, or the socket at a path, takes connections."""
    is_port = isinstance(address, int)
    with socket.socket(socket.AF_INET if is_port else socket.AF_UNIX) as probe:
        return probe.connect_ex(("127.0.0.1", address) if is_port else str(address)) == 0


class Resource:
    """Owns a folder, ports and processes until `close`."""

    def __init__(self):
        self.cleanup = contextlib.ExitStack()
        # Not under pytest's folder: a socket's path must stay short.
        self.folder = Path(tempfile.mkdtemp(prefix="cronloupe-lab-")).resolve()
        self.cleanup.callback(shutil.rmtree, self.folder, ignore_errors=True)

    def reserve_port(self):
        """A port that refuses connections until a server listens, and is given to nobody else."""
        holder = self.cleanup.enter_context(socket.socket())
        holder.bind(("127.0.0.1", 0))
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        return holder.getsockname()[1]

    def spawn(self, command, ready, env=None):
        process = Process(command, self.folder / f"{Path(command[0]).name}.log", env)
        self.cleanup.callback(process.stop)
        process.wait_for(ready)
        return process

    def close(self):
        self.cleanup.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class Process:
    def __init__(self, command, log, env=None):
        self.log = log
        with log.open("ab") as output:
            self._popen = subprocess.Popen(
                ["sh", "-c", _TETHER, "sh", program(command[0]), *map(str, command[1:])],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                env={**os.environ, **(env or {})},
                start_new_session=True,
            )
        self.pid = self._popen.pid

    def wait_for(self, ready):
        def started():
            if self._popen.poll() is not None:
                raise RuntimeError(f"The server exited:\n{self.log.read_text(errors='replace')}")
            return ready()

        wait_until(started, what=f"the server that logs to {self.log}")

    def stop(self, gently=False):
        if self._popen.stdin.closed:
            return
        if gently:
            self._popen.terminate()
            self._popen.wait(60)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        self._popen.stdin.close()
        self._popen.wait()
