"""Commands for one site, in as few requests as can be: each request loads WordPress.

A command takes along the reads that are likely to follow it. Their answers serve once, for a
moment, and only until the next request.
"""

import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any, NamedTuple

from cronloupe_core.access.bridge.frames import Frame
from cronloupe_core.access.https import problems
from cronloupe_core.access.https.endpoint import REPLY_SECONDS, Endpoint, Exchange
from cronloupe_core.base.errors import Refused, StoreFailure, Unreachable
from cronloupe_core.base.profile import Profile, Secrets
from cronloupe_core.base.together import ask
from cronloupe_core.model.history.run_details import PhpError
from cronloupe_core.store.notes import SiteNotes
from cronloupe_core.store.site_key import database_location

_FRESH_SECONDS = 1.0
# A read stays with the refresh until this many have gone without it.
_IDLE_REFRESHES = 3
_MOST_ROUTINE = 16
_LONGEST_ROUTINE = 3000
_MOST_SEALS = 25_000
_MOST_COMMANDS = 1000  # The companion takes no more in one request.
# Any other write may be one step among several.
_WHOLE_CHANGES = ("swap_cron", "change_rows")


class Call(NamedTuple):
    name: str
    arguments: Sequence[object] = ()

    @property
    def key(self) -> str:
        return repr(self)


CONNECTIONS = Call("connections")


class WebSession:
    """The `DatabaseSession` of a way with no connection to the database. The clock is PHP's."""

    connection_id = 0

    def __init__(self, profile: Profile, secrets: Secrets) -> None:
        self.profile = profile
        self.endpoint = Endpoint(profile, secrets)
        self.tables: frozenset[str] = frozenset()
        self.tables_asked_for = 0  # How often the tables were said to be out of date.
        self.has_cache = False
        self._offset: float | None = None

    @property
    def clock_offset(self) -> float:
        while self._offset is None:
            self.ask(self.profile.url, [])
        return self._offset

    def now(self) -> float:
        return self.clock_offset + time.time()

    def forget_tables(self) -> None:
        self.tables_asked_for += 1

    def transaction(self) -> AbstractContextManager[None]:
        return nullcontext()

    def close(self) -> None:
        self.endpoint.close()

    def ask(
        self,
        url: str,
        commands: Sequence[object],
        is_write: bool = False,
        keeps_still: bool = False,
    ) -> list[Any]:
        """One result for each command. A write is sent once, and is void if it arrives late."""
        if len(commands) > _MOST_COMMANDS:
            parts = commands[:_MOST_COMMANDS], commands[_MOST_COMMANDS:]
            return [each for part in parts for each in self.ask(url, part, is_write, keeps_still)]
        data: dict[str, object] = {"commands": commands}
        if is_write:
            data["not_after"] = self.now() + REPLY_SECONDS
        frames: dict[str, Frame] = {}
        exchange = Exchange("commands", data, lambda frame: frames.update({frame["type"]: frame}))
        exchange.keeps_still = keeps_still
        self.endpoint.send(url, exchange)
        if not (answer := frames.get("answer")):
            cause = frames.get("death", {}).get("cause")
            why = str(PhpError.of(cause)) if cause else "A time limit may have cut it short."
            raise Unreachable(f"The site's PHP ended before it had answered. {why}")
        self._offset, self.has_cache = answer["now"] - time.time(), answer["has_cache"]
        return list(answer["value"])


class SiteCalls:
    """`blog` is None for the site at `url`, and otherwise another site of its network."""

    def __init__(self, session: WebSession, url: str, blog: int | None = None) -> None:
        self.session, self.url, self._blog = session, url, blog
        self._ahead: dict[str, Any] = {}
        self._ahead_until = 0.0
        self._routine: dict[str, tuple[Call, int]] = {}
        self._refreshes = 0
        self.expected: list[Call] = []  # They travel with the next refresh, once.
        self.keeps_still = False

    def read(self, call: Call, is_routine: bool = False) -> Any:
        """Inside `together`, the other pieces' reads share the request.

        A routine read is one that each refresh is likely to need again.
        """
        if is_routine and len(call.key) < _LONGEST_ROUTINE:
            self._routine[call.key] = (call, self._refreshes)
        if (ahead := self.read_ahead(call)) is not None:
            return value_of(ahead)
        return value_of(ask(self._send_reads, [call])[0])

    def read_ahead(self, call: Call) -> Any:
        """Returns the call's result, if it came with an earlier command."""
        result = self._ahead.pop(call.key, None)
        return result if time.monotonic() < self._ahead_until else None

    def refresh(self, call: Call) -> Any:
        self._refreshes += 1
        then = self.expected
        self.keeps_still = False
        since = self._refreshes - _IDLE_REFRESHES
        kept = [(key, each) for key, each in self._routine.items() if each[1] >= since]
        self._routine = dict(kept[-_MOST_ROUTINE:])
        # A holder is judged by the connections that were open after its lock was read.
        routine = sorted((each for each, _ in self._routine.values()), key=CONNECTIONS.__eq__)
        first, *rest = self._send([call, *then, *routine], False)
        self.keep([*then, *routine], rest)
        return value_of(first)

    def write(self, call: Call, if_done: Sequence[Call] = (), if_not: Sequence[Call] = ()) -> Any:
        """Which reads are kept depends on whether the answer is true."""
        self.session.profile.check_writable()
        first, *rest = ask(self._send_writes, [call, *if_done, *if_not])
        seals: dict[str, str] = {}
        while first.get("reason") in ("object", "php_event"):
            # An undo. Nothing was done, and the seals prove that the site held what it brings back.
            kept = self._notes.get("seals", {})
            wanted = set(first["detail"]) - seals.keys()
            if not wanted or not wanted <= kept.keys():
                break
            seals |= {each: kept[each] for each in wanted}
            first, *rest = self._send([call, *if_done, *if_not], True, seals)
        if first.get("seals"):
            with suppress(StoreFailure):  # It costs only the undo.
                seals = self._notes.get("seals", {}) | first["seals"]
                self._notes.set("seals", dict(list(seals.items())[-_MOST_SEALS:]))
        if value := value_of(first):
            self.keep(if_done, rest)
        else:
            self.keep(if_not, rest[len(if_done) :])
        return value

    def keep(self, calls: Sequence[Call], results: Sequence[Any]) -> None:
        self._ahead |= {call.key: result for call, result in zip(calls, results, strict=False)}
        self._ahead_until = time.monotonic() + _FRESH_SECONDS

    def forget(self) -> None:
        self._ahead = {}

    def command(self, call: Call, seals: object = ()) -> list[object]:
        return [call.name, self._blog, call.arguments, seals]

    def _send_reads(self, calls: Sequence[Call]) -> list[Any]:
        # The list of connections gives ages, which count from the end of the request.
        order = sorted(range(len(calls)), key=lambda at: calls[at] == CONNECTIONS)
        results = dict(zip(order, self._send([calls[at] for at in order], False), strict=True))
        return [results[at] for at in range(len(calls))]

    def _send_writes(self, calls: Sequence[Call]) -> list[Any]:
        return self._send(calls, True)

    def _send(self, calls: Sequence[Call], is_write: bool, seals: object = ()) -> list[Any]:
        self.forget()
        self.expected = []
        commands = [self.command(calls[0], seals), *map(self.command, calls[1:])]
        try:
            return self.session.ask(self.url, commands, is_write, self.keeps_still)
        except problems.NotDelivered as error:
            if is_write and calls[0].name in _WHOLE_CHANGES:
                raise Refused(f"{error} Nothing was changed.") from None
            raise

    @property
    def _notes(self) -> SiteNotes:
        return SiteNotes(f"{database_location(self.session.profile)} {self._blog}")


def value_of(result: Any) -> Any:
    if "reason" in result:
        raise problems.refusal(result["reason"], result["detail"])
    return result["value"]
