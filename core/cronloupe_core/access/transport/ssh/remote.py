"""Commands on an SSH server, and a tunnel through one where forwarding is forbidden."""

import contextlib
import os
import re
import socket
from collections.abc import Sequence

from cronloupe_core.access.transport.shell import MAX_FILE, NOT_FOUND, Shell
from cronloupe_core.access.transport.sockets import CONNECT_SECONDS
from cronloupe_core.access.transport.ssh.account import Account, NotForwarded
from cronloupe_core.access.transport.ssh.session import START_SECONDS, RemoteProcess, await_line
from cronloupe_core.access.transport.ssh.splice import channel_socket
from cronloupe_core.base.errors import AccessDenied, CronloupeError, Unreachable
from cronloupe_core.base.profile import Secrets, host_and_port
from cronloupe_core.base.text import printable, to_text

_KILL = (
    "p=$1; s() { kill -s $1 -- -$p || kill -s $1 $p; }; s TERM; "
    "for i in 1 2 3 4 5 6 7 8 9 10; do s 0 || exit 0; sleep 0.2; done; s KILL"
)
_LOCATE = 'case $1 in "~"|"~/"*) p=$HOME${1#?};; /*) p=$1;; *) p=$HOME/$1;; esac; '
_RESOLVE = 'readlink -f "$p" || printf %s "$p"'
_ABSOLUTE = _LOCATE + _RESOLVE
_EXISTING = 'for p do test -e "$p"; echo $?; done'
_CONTENT = 'test -f "$p" || exit 44; test -r "$p" || exit 45; head -c "$size" "$p"'
_READ = _LOCATE + "size=$2; " + _CONTENT
# The folder's real path; then for each name its path, whether it exists, and for the first $4 of
# them its real path, its content and the status of reading that. The mark ends each field.
_SURVEY = (
    _LOCATE + f'size=$2 mark=$3 files=$4; shift 4; d=$({_RESOLVE}); printf %s "$d$mark"; '
    "for name do case $name in /*) p=$name;; .) p=$d;; ../*) p=${d%/*}${name#..};; "
    '*) p=$d/$name;; esac; test -e "$p"; printf %s "$p$mark$?$mark"; '
    f'if [ $((files -= 1)) -ge 0 ]; then {_RESOLVE}; printf %s "$mark"; ({_CONTENT}); '
    'printf %s "$mark$?$mark"; fi; done'
)
_PHP_RELAY = (
    "$s = @stream_socket_client($argv[1], $n, $why, 7);"
    'if (!$s) { echo "cronloupe-relay-failed: ", $why, chr(10); exit(1); }'
    'echo "cronloupe-relay-ready", chr(10);'
    "foreach ([STDIN, $s] as $f) stream_set_read_buffer($f, 0);"
    "for ($w = null; ($r = [STDIN, $s]) && stream_select($r, $w, $w, null);) foreach ($r as $f) {"
    "if (!strlen($d = fread($f, 65536))) exit;"
    "for (; strlen($d); $d = substr($d, $n)) if (!$n = fwrite($f === $s ? STDOUT : $s, $d)) exit; }"
)
_PLAIN_RELAY = (
    "r=cronloupe-relay-ready; "
    'if command -v socat; then echo $r; exec socat - "$1"; fi; shift; '
    'if command -v nc; then echo $r; exec nc "$@"; fi; '
    f"exit {NOT_FOUND}"
)
_RELAYING = re.compile(rb"cronloupe-relay-(?:ready|failed: (.*))\n")


class SshShell(Shell):
    remote = True

    def __init__(self, account: Account, secrets: Secrets) -> None:
        self._account = account
        self._secrets = secrets
        # What `look_ahead` found.
        self._real_paths: dict[str, str] = {}
        self._exists: dict[str, bool] = {}
        self._contents: dict[str, bytes | None] = {}

    def log_in(self, with_shell: bool) -> None:
        if self._account.log_in(self._secrets) and with_shell:
            self._account.prepare_session()

    def look_ahead(self, folder: str, places: Sequence[str], files: Sequence[str]) -> None:
        mark = f":{os.urandom(12).hex()}:"
        limits = str(MAX_FILE + 1), mark, str(len(files))
        done = self.run(["sh", "-c", _SURVEY, "sh", folder, *limits, *files, *places])
        if done.status != 0:
            return
        fields = iter(done.stdout.split(mark.encode()))
        self._real_paths[folder] = to_text(next(fields))
        for number in range(len(files) + len(places)):
            path = to_text(next(fields))
            self._exists[path] = next(fields) == b"0"
            if number < len(files):
                self._real_paths[path] = to_text(next(fields)).removesuffix("\n")
                content, status = next(fields), next(fields)
                if status in (b"0", b"44"):
                    self._contents[path] = content if status == b"0" else None

    def absolute(self, path: str) -> str:
        if known := self._real_paths.get(path):
            return known
        return to_text(self.run(["sh", "-c", _ABSOLUTE, "sh", path]).stdout).removesuffix("\n")

    def existing(self, paths: Sequence[str]) -> list[str]:
        if all(path in self._exists for path in paths):
            return [path for path in paths if self._exists[path]]
        answers = self.run(["sh", "-c", _EXISTING, "sh", *paths]).stdout.split()
        return [path for path, answer in zip(paths, answers, strict=False) if answer == b"0"]

    def start(self, args: Sequence[str]) -> RemoteProcess:
        """For a command that stays, and answers one input after another. The caller closes it."""
        return self._start(args)

    def open_socket(self, host: str, port: int | None, php_command: str) -> socket.socket:
        try:
            return self._account.forward(self._secrets, host, port)
        except NotForwarded:
            # OpenSSH gives the same reason for a forbidden socket as for a missing one.
            with contextlib.suppress(AccessDenied):
                if relayed := self._relay(host, port, php_command):
                    return relayed
            raise

    def _relay(self, host: str, port: int | None, php_command: str) -> socket.socket | None:
        where = host_and_port(host, port)
        php = [*self.split(php_command), "-d", "display_errors=stderr", "-r", _PHP_RELAY, "--"]
        plain = ["sh", "-c", _PLAIN_RELAY, "sh"]
        if port is None:
            relays = [*php, f"unix://{where}"], [*plain, f"UNIX-CONNECT:{where}", "-U", host]
        else:
            relays = [*php, f"tcp://{where}"], [*plain, f"TCP:{where}", host, str(port)]
        for relay in relays:
            process = self._launch(relay)
            answer, _ = await_line(process.channel, _RELAYING, CONNECT_SECONDS + 2)
            if answer and answer[1] is None:
                return channel_socket(process.channel)
            process.close()
            if answer:
                raise Unreachable(
                    f"The SSH server {self._account.hop.host} cannot connect to {where}: "
                    f"{printable(to_text(answer[1]))}. Give the address as the SSH server sees it, "
                    "and check that it is running."
                )
        return None

    def _start(self, args: Sequence[str]) -> RemoteProcess:
        channel = self._account.session(self._secrets)
        return RemoteProcess(channel, args, str(self._account.hop), self._kill)

    def _read(self, path: str, size: int) -> bytes | None:
        if path in self._contents and size <= MAX_FILE + 1:
            return (content := self._contents[path]) and content[:size]
        done = self.run(["sh", "-c", _READ, "sh", path, str(size)])
        if done.status == 45:
            raise PermissionError(path)
        if done.status not in (0, 44):
            why = printable(to_text(done.stderr).strip()) or "the server did not answer"
            raise Unreachable(f"Cannot read {path} over SSH: {why}.")
        return None if done.status else done.stdout

    def _launch(self, args: Sequence[str]) -> RemoteProcess:
        process = self._start(args)
        process.send()
        if not process.has_started():
            raise process.refusal()
        return process

    def _kill(self, pid: int) -> None:
        """Closing the channel is not enough: without a terminal, nothing signals the command."""
        try:
            process = self._launch(["sh", "-c", _KILL, "sh", str(pid)])
        except CronloupeError as error:
            raise Unreachable(
                f"Process {pid} may still be running on the server. {error}"
            ) from None
        process.channel.status_event.wait(START_SECONDS)
        process.close()
