"""All that the command line prints and asks. No control character passes through it."""

import errno
import getpass
import io
import os
import re
import shutil
import sys
import threading
from typing import TextIO

from cronloupe_core.base.errors import (
    FORCE_THE_HOLD,
    FORCE_THE_RELEASE,
    NAME_THE_SCHEDULER,
    NAME_THE_USER,
    REACH_THE_CACHE,
    StoreFailure,
)
from cronloupe_core.base.profile import Profile, Secret
from cronloupe_core.base.text import printable
from cronloupe_core.store.secrets import LABELS

_OPTIONS = {
    REACH_THE_CACHE: "Or pass --path=DIR, --object-cache=redis://… or --object-cache=none.",
    NAME_THE_SCHEDULER: "Or pass --scheduler=cavalcade or --scheduler=wp-cron.",
    NAME_THE_USER: "Or add ?wordpress-user=yes to the database URL.",
    FORCE_THE_RELEASE: "--force does that.",
    FORCE_THE_HOLD: "--force does that.",
}
_PASSWORD_IN_URL = re.compile(r"(://[^/:\s]{0,200}:)\S{1,500}@")
_printing = threading.RLock()


def printable_lines(text: str) -> str:
    return "\n".join(printable(line.expandtabs()) for line in text.splitlines())


def is_terminal(stream: TextIO | None) -> bool:
    if stream is None or not stream.isatty():
        return False
    # Windows says the same of NUL, where a prompt would wait for ever.
    raw = getattr(getattr(stream, "buffer", None), "raw", None)
    return sys.platform != "win32" or not isinstance(raw, io.FileIO)


class Console:
    def __init__(self, quiet: bool = False) -> None:
        self.quiet = quiet
        self.can_ask = is_terminal(sys.stdin) and is_terminal(sys.stderr)
        self._status_width = 0
        self._thread = threading.local()

    @property
    def label(self) -> str:
        """Names this thread's site, where a command works on several."""
        return getattr(self._thread, "label", "")

    @label.setter
    def label(self, text: str) -> None:
        self._thread.label = text

    def write(self, text: str) -> None:
        """A result, which the caller has made safe. It is printed under --quiet too."""
        self.status("")
        try:
            with _printing:
                sys.stdout.write(text)
                sys.stdout.flush()
        except OSError as error:
            # Python would complain again when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            # Windows reports a closed pipe as an invalid argument.
            if error.errno in (errno.EPIPE, errno.EINVAL):
                raise BrokenPipeError from error
            raise StoreFailure(f"Cannot write the output: {error.strerror}.") from error

    def log(self, text: str) -> None:
        self._say("", text)

    def success(self, text: str) -> None:
        self._say("Success: ", text)

    def remark(self, text: str) -> None:
        """Goes to standard error, like a warning, but nothing needs doing about it."""
        if not self.quiet:
            self._complain("", text)

    def warning(self, text: str) -> None:
        if not self.quiet:
            self.alert(text)

    def warnings(self, *texts: str) -> None:
        """Empty texts are passed over."""
        for text in filter(None, texts):
            self.warning(text)

    def hint(self, text: str) -> None:
        """A warning for a person at a terminal. From a crontab it would be mailed at every run."""
        if is_terminal(sys.stderr):
            self.warning(text)

    def alert(self, text: str) -> None:
        """A warning that --quiet does not hide, because a change may be lost."""
        self._complain("Warning: ", text)

    def error(self, text: str) -> None:
        self._complain("Error: ", text)

    def status(self, text: str) -> None:
        """One passing line on a terminal; empty text removes it."""
        if self.quiet or not (text or self._status_width) or not is_terminal(sys.stderr):
            return
        line = printable(self._labelled(text) if text else "")
        line = line[: shutil.get_terminal_size().columns - 1]
        sys.stderr.write(f"\r{' ' * self._status_width}\r{line}")
        sys.stderr.flush()
        self._status_width = len(line)

    def confirm(self, question: str) -> bool:
        """No, where there is no terminal to ask."""
        if not self.can_ask:
            return False
        self.status("")
        sys.stderr.write(f"{printable_lines(question)} [y/N] ")
        sys.stderr.flush()
        return sys.stdin.readline().strip().lower() in ("y", "yes")

    def ask_secret(self, profile: Profile, secret: Secret, reason: str) -> str | None:
        # A site that is read in the background and needs a password is opened again, in turn.
        if not self.can_ask or threading.current_thread() is not threading.main_thread():
            return None
        self.status("")
        try:
            return getpass.getpass(
                printable(f"{reason} Enter the {LABELS[secret]} for {profile.name}: ").lstrip()
            )
        except EOFError:
            return None

    def _say(self, prefix: str, text: str) -> None:
        if not self.quiet:
            self.write(f"{prefix}{printable_lines(self._labelled(text))}\n")

    def _complain(self, prefix: str, text: str) -> None:
        self.status("")
        text = _PASSWORD_IN_URL.sub(r"\1***@", text)  # Messages repeat what was mistyped.
        for advice, options in _OPTIONS.items():
            text = text.replace(advice, f"{advice} {options}")
        with _printing:
            sys.stderr.write(f"{prefix}{printable_lines(self._labelled(text))}\n")

    def _labelled(self, text: str) -> str:
        return f"{printable(self.label)}: {text}" if self.label else text
