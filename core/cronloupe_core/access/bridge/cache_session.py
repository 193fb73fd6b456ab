"""Keeps one PHP process for a series of cache commands. Over SSH each start costs round trips."""

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, cast

from cronloupe_core.access.bridge.frames import Frame
from cronloupe_core.access.transport.shell import Finished, Shell, Sink

if TYPE_CHECKING:
    from cronloupe_core.access.transport.ssh.remote import SshShell
    from cronloupe_core.access.transport.ssh.session import RemoteProcess

# A piped script runs only once its input has ended, so this reads the script up to a zero byte.
_READ_SCRIPT = ("-r", "eval(stream_get_line(STDIN, 9999999, chr(0)));")
# Any other command may not hand those arguments on to PHP.
_PHP = re.compile(r"(\S*/)?php[\d.]*")


class CacheSession:
    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self._process: RemoteProcess | None = None
        self._is_possible = shell.remote
        self.addresses: Sequence[str] | None = None  # WP_SITEURL and WP_HOME, while PHP waits.

    def run(
        self,
        command: Sequence[str],
        script: Callable[[], bytes],
        request: bytes,
        frames: dict[str, Frame],
        on_stdout: Sink,
        seconds: float,
    ) -> Finished | None:
        """Returns None if nothing was carried out, and a process of its own must do it."""
        if not self._process and self._is_possible and _PHP.fullmatch(command[-1]):
            self._process = cast("SshShell", self._shell).start([*command, *_READ_SCRIPT])
        if not self._process:
            return None
        data = (
            script().removeprefix(b"<?php") + b"\0" if self.addresses is None else request + b"\n"
        )
        try:
            ended = self._process.say(data, on_stdout, lambda: "waiting" in frames, seconds)
        except BaseException:
            self.close()
            raise
        if not ended:
            self.addresses = frames["waiting"]["addresses"]
            return Finished(0, b"", b"")
        self.close()
        self._is_possible = "hello" in frames
        return ended if self._is_possible or ended.timed_out else None

    def close(self) -> None:
        if self._process:
            self._process.close()
        self._process = self.addresses = None
