"""Runs one command of the bridge script, and explains why if it cannot."""

import base64
import contextlib
import math
import os
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import partial
from importlib import resources
from typing import Any, Literal, Protocol

from cronloupe_core.access.bridge.cache_session import CacheSession
from cronloupe_core.access.bridge.frames import Frame, FrameReader, Output
from cronloupe_core.access.transport.shell import NOT_FOUND, Finished, Shell
from cronloupe_core.base.debug_log import log
from cronloupe_core.base.errors import Cancelled, CronloupeError, Unreachable
from cronloupe_core.base.progress import Progress
from cronloupe_core.base.text import printable
from cronloupe_core.model.cron.masking import masked_text
from cronloupe_core.model.history.run_details import PhpError
from cronloupe_core.php.values import encode

LOAD_SECONDS = 60.0
STOP_SECONDS = 15.0
_RECHECK_SECONDS = 30
# The files that a command shares with others, or with the companion.
_NEEDS = {
    "inspect": ("site_code",),
    "companion": ("forget",),
    "jobs": ("requests", "log_entries"),
    "error_log": ("log_entries",),
}


class BridgeFailure(Unreachable):
    title = "Cannot use the site's PHP"


class TransientsWanted(BridgeFailure):
    """A read-only load asked for these, and has no object cache to take them from."""

    def __init__(self, items: Sequence[Sequence[str]]) -> None:
        super().__init__("WordPress asked for transients that were not supplied.")
        self.items = [(group, key) for group, key in items]


class Load(StrEnum):
    """How much of WordPress a command gets. None of them spawns cron or saves over a bad row."""

    NOTHING = "nothing"
    CACHE = "cache"  # The database and the object cache, without plugins.
    READ_ONLY = "read-only"  # Everything, but it changes neither the database nor the cache.
    WRITABLE = "writable"


@dataclass(frozen=True)
class BridgeTarget:
    path: str
    php_command: str = "php"
    url: str = ""  # Picks the site of a network.
    # What the folder's WordPress must turn out to use. Empty: not checked.
    database: str = ""
    options_table: str = ""
    blog_id: int = 1


@dataclass
class Conversation:
    """What one PHP process has said so far."""

    mark: str = field(default_factory=lambda: f"cronloupe-{os.urandom(12).hex()}:")
    frames: dict[str, Frame] = field(default_factory=dict)  # The last of each type.
    output: Output = field(default_factory=Output)
    errors: Output = field(default_factory=Output)
    finished: Finished | None = None
    load_timed_out: bool = False
    # For a read-only load, by "group:key". None: find out which it wants. False: it gets none.
    transients: Mapping[str, bytes] | Literal[False] | None = False
    gone: bool = False  # The process is known to have ended.


class _Patience(Progress):
    """Cancelled when the user cancels, and by itself when loading takes too long."""

    def __init__(self, user: Progress) -> None:
        super().__init__()
        self._user = user

    @property
    def cancelled(self) -> bool:
        return super().cancelled or self._user.cancelled


class BridgeAddress(Protocol):
    def guess_for_bridge(self) -> tuple[str, bool]:
        """Returns the address of the made-up request, and whether that is a guess."""

    def for_bridge(self, siteurl: str, home: str) -> str:
        """Returns that address, given WP_SITEURL and WP_HOME."""


class Bridge(ABC):
    """The site's own PHP. A command is named as its file among the bridge's."""

    blog_id: int

    def is_missing(self) -> bool:
        return False

    @contextlib.contextmanager
    def keeping_process(self) -> Iterator[None]:
        """Inside the block, one PHP process may answer all commands for the object cache."""
        yield

    def drop_cached_queries(self) -> bool | None:
        """After a write, tells a db.php of it. Returns whether one may have cached the old rows.

        None where PHP cannot tell. By default, writes pass through the web server's own db.php.
        """
        return False

    @abstractmethod
    def call(
        self,
        command: str,
        data: object,
        load: Load,
        progress: Progress | None = None,
        talk: Conversation | None = None,
    ) -> Any:
        """What `cronloupe_command(data)` in the command's PHP file returns."""

    @abstractmethod
    def converse(
        self,
        talk: Conversation,
        files: Sequence[str],
        data: object,
        load: Load,
        progress: Progress | None = None,
        on_frame: Callable[[Frame], None] | None = None,
    ) -> None:
        """Run one PHP process to its end."""

    @abstractmethod
    def failure(self, talk: Conversation) -> CronloupeError:
        """Why a process ended without an answer."""


class PipedBridge(Bridge):
    def __init__(
        self,
        shell: Shell,
        target: BridgeTarget,
        load_seconds: float = LOAD_SECONDS,
        address: BridgeAddress | None = None,
    ) -> None:
        """`address` gives the URL in place of the target's."""
        self.target, self.blog_id = target, target.blog_id
        self._address = address
        self._is_guessing = False
        self._shell = shell
        self._load_seconds = load_seconds
        self._folder = ""
        self._is_missing: bool | None = None
        self._saw_no_query_cache_at = self.saw_no_drop_in_at = -math.inf
        self.session: CacheSession | None = None

    @contextlib.contextmanager
    def keeping_process(self) -> Iterator[None]:
        outer = self.session
        self.session = session = outer or CacheSession(self._shell)
        try:
            yield
        finally:
            self.session = outer
            if not outer:
                session.close()

    def is_missing(self) -> bool:
        """Whether the machine has no PHP. A command that the user chose is expected to work."""
        if self._is_missing is None:
            is_default = self.target.php_command.strip() in ("", "php")
            self._is_missing = is_default and self._shell.run(["php", "-v"]).status == NOT_FOUND
        return self._is_missing

    def drop_cached_queries(self) -> bool | None:
        if time.monotonic() - self._saw_no_query_cache_at < _RECHECK_SECONDS:
            return False
        with contextlib.suppress(Unreachable):
            return None if self._is_missing else bool(self.call("query_cache", None, Load.CACHE))
        return None

    def call(
        self,
        command: str,
        data: object,
        load: Load,
        progress: Progress | None = None,
        talk: Conversation | None = None,
    ) -> Any:
        talk = talk or Conversation()
        self.converse(talk, [command], data, load, progress, timeout=2 * self._load_seconds)
        if "answer" not in talk.frames:
            raise self.failure(talk)
        return talk.frames["answer"]["value"]

    def converse(
        self,
        talk: Conversation,
        files: Sequence[str],
        data: object,
        load: Load,
        progress: Progress | None = None,
        on_frame: Callable[[Frame], None] | None = None,
        timeout: float | None = None,
    ) -> None:
        """Without `timeout`, only loading WordPress has a limit."""
        run = partial(self._run, talk, files, data, load, progress, on_frame, timeout)
        if not (address := self._address) or load is Load.NOTHING:
            return run()
        # The guess is nearly always right. If not, PHP says so before it reaches the database.
        url, self._is_guessing = address.guess_for_bridge()
        self.target = replace(self.target, url=url)
        run()
        refusal = talk.frames.get("refusal", {})
        if is_wrong := refusal.get("reason") == "other_address":
            self.target = replace(self.target, url=address.for_bridge(*refusal["detail"]))
        if is_wrong or "loaded" in talk.frames:
            self._address, self._is_guessing = None, False
        if is_wrong:
            vars(talk).update(vars(Conversation(talk.mark, transients=talk.transients)))
            run()
        return None

    def _run(
        self,
        talk: Conversation,
        files: Sequence[str],
        data: object,
        load: Load,
        progress: Progress | None,
        on_frame: Callable[[Frame], None] | None,
        timeout: float | None,
    ) -> None:
        patience = _Patience(progress or Progress())

        def give_up() -> None:
            talk.load_timed_out = True
            patience.cancel()

        timer = threading.Timer(self._load_seconds, give_up)
        timer.daemon = True

        def receive(frame: Frame) -> None:
            log.debug("Bridge %s: %s", files[-1], frame["type"])
            talk.frames[frame["type"]] = frame
            if frame["type"] == "loaded":
                timer.cancel()
                self._is_missing = False
                if frame.get("may_cache_queries") is False:
                    self._saw_no_query_cache_at = time.monotonic()
                if frame.get("has_drop_in") is False:
                    self.saw_no_drop_in_at = time.monotonic()
            if on_frame:
                on_frame(frame)

        reader = FrameReader(talk.mark.encode(), receive, talk.output)
        command = self._shell.split(self.target.php_command) or ["php"]
        request = self._request(talk, data, load)
        should_stop = load is not Load.NOTHING
        log.debug("Bridge %s in %s, loading %s", files[-1], self.target.path, load)
        timer.start()
        try:
            if self.session and files == ["cache"]:
                script = partial(script_of, files, request, "cache_session")
                talk.finished = self.session.run(
                    command, script, request, talk.frames, reader.feed, self._load_seconds
                )
                talk.errors.add(talk.finished.stderr if talk.finished else b"")
            elif self.session:
                self.session.close()  # The server may have room for only one command.
            talk.finished = talk.finished or self._shell.run(
                command,
                stdin=script_of(files, request),
                timeout=timeout,
                on_stdout=reader.feed,
                on_stderr=talk.errors.add,
                progress=patience,
            )
        except Unreachable:
            should_stop = False  # A job is better left to finish than killed for a dropped line.
            raise
        finally:
            timer.cancel()
            reader.finish()
            talk.gone = talk.finished is not None and talk.finished.status is not None
            if should_stop and not talk.gone:
                talk.gone = self._stop(talk)

    def failure(self, talk: Conversation) -> CronloupeError:
        finished, frames = talk.finished, talk.frames
        assert finished
        command = printable(self.target.php_command)
        if talk.load_timed_out or finished.timed_out:
            what = "WordPress" if "hello" in frames else f"The PHP command “{command}”"
            return BridgeFailure(
                f"{what} did not answer within {self._load_seconds:g} seconds. Check that it is"
                " not waiting for a password, the database or another server."
            )
        if finished.cancelled:
            return Cancelled("Cancelled.")
        if refusal := frames.get("refusal"):
            if refusal["reason"] == "needs_transients":
                return TransientsWanted(refusal["detail"])
            return BridgeFailure(self._refusal(refusal))
        if cause := frames.get("death", {}).get("cause"):
            return BridgeFailure(f"WordPress stopped with an error. {PhpError.of(cause)}")
        said = masked_text(f"{talk.errors.take()} {talk.output.take()}")
        said = printable(" ".join(said.split())[:400])
        said = f" It said: {said}" if said else ""
        if "hello" in frames:
            return BridgeFailure(
                "WordPress ended early, as it does when it redirects or is not installed. Check"
                f" the site's folder and URL.{said}"
            )
        if finished.status == NOT_FOUND:
            where = "the server" if self._shell.remote else "this computer"
            return BridgeFailure(
                f"The PHP command “{command}” was not found on {where}. Install PHP's command"
                f" line, or give its full path.{said}"
            )
        return BridgeFailure(
            f"The PHP command “{command}” did not run the script on its standard input. It must"
            f" start PHP 7 or later and ask nothing: `sudo` needs -n, `docker exec` -i.{said}"
        )

    def _refusal(self, refusal: Frame) -> str:
        target, detail = self.target, printable(refusal["detail"])
        folder = printable(target.path)
        if refusal["reason"] == "no_wordpress":
            return (
                f"PHP cannot read wp-load.php in {folder}. Give the WordPress folder as the PHP"
                " command sees it, and a user who may read it."
            )
        expected = printable(f"{target.database}.{target.options_table}".lstrip("."))
        return (
            f"The WordPress in {folder} is another site: it uses {detail}, not {expected}."
            " Check the folder and, on a network, the site's URL."
        )

    def _request(self, talk: Conversation, data: object, load: Load) -> bytes:
        target = self.target
        if not self._folder:
            # Any other path is left as it is: it may mean something only inside a container.
            is_home = target.path.startswith("~")
            self._folder = self._shell.absolute(target.path) if is_home else target.path
        request = {
            "mark": talk.mark,
            "transients": talk.transients,
            "load": load.value,
            "path": self._folder,
            "url": target.url,
            "url_is_a_guess": self._is_guessing,
            "database": target.database,
            "options_table": target.options_table,
            "data": data,
        }
        return base64.b64encode(encode(request))

    def _stop(self, talk: Conversation) -> bool:
        """Make sure of the end of a process that sudo or a container may have kept alive."""
        if "hello" not in talk.frames:
            return False
        stopper = Conversation()
        process = {"pid": talk.frames["hello"]["pid"], "mark": talk.mark}
        with contextlib.suppress(CronloupeError):
            self.converse(stopper, ["stop"], process, Load.NOTHING, timeout=STOP_SECONDS)
        return stopper.frames.get("answer", {}).get("value") is True


def script_of(files: Sequence[str], request: bytes, *after: str) -> bytes:
    folder = resources.files("cronloupe_resources") / "bridge"

    def code(*names: str) -> bytes:
        return b"".join((folder / f"{n}.php").read_bytes().removeprefix(b"<?php") for n in names)

    before = code(
        "problem", "main", "look", *(n for file in files for n in _NEEDS.get(file, ())), *files
    )
    return b"<?php%bCronloupe_Bridge::start('%b');%b" % (before, request, code("load", *after))
