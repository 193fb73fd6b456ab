"""One entry of the cron row."""

import hashlib
from enum import Enum
from typing import NamedTuple

NO_ARGS = b"a:0:{}"

# A paused event stands a century ahead, so its plugin still finds it scheduled and adds no twin.
PAUSE_SHIFT = 36525 * 86400
PAUSED_TIMES = range(PAUSE_SHIFT + 10**9, 2 * PAUSE_SHIFT + 10**9)
# Run now, here and in WP Crontrol, puts copies at timestamp 1 and up, where no real event stands.
COPY_TIMES = range(1, 1_000_000)

# Timestamp, hook and key. A damaged row can have a word for a timestamp.
Place = tuple[int | str, str, str]
# Hook and key: what WordPress means by "the same event", at any time.
Family = tuple[str, str]


class Problem(Enum):
    OUT_OF_ORDER = (
        "Out of order",
        "WordPress stops at the first event that is not due, so due events behind it never run.",
    )
    WORD_TIME = (
        "Time is a word",
        "It never runs, and neither does any event that stands behind it in the row.",
    )
    BAD_TIME = (
        "Time is not positive",
        "WordPress cannot remove it, so it fires on every cron run.",
    )
    KEY_MISMATCH = (
        "Key does not match the arguments",
        "Once it is due WordPress cannot remove it, so it fires on every cron run.",
    )
    ARGS_NOT_ARRAY = (
        "Arguments are not an array",
        "When it is due, the cron run ends in a fatal error.",
    )
    NOT_AN_EVENT = (
        "Entry is not an event",
        "Once it is due every cron run dies on it, so later events never run.",
    )
    NOT_A_GROUP = (
        "Holds no events",
        "Once it is due, WordPress logs a warning on every cron run.",
    )
    JOB_FAILED = (
        "Failed in Cavalcade",
        "Cavalcade never tries a failed job again. Run or edit it to have it wait once more.",
    )

    def __init__(self, label: str, effect: str) -> None:
        self.label = label
        self.effect = effect


class Stored(NamedTuple):
    """The exact content of an entry that WordPress would have written differently."""

    when: int | str
    depth: int  # 1: in place of a timestamp's hooks; 2: of a hook's events; 3: of one event.
    value: bytes


# A tuple, because rows hold 50,000 of these and a frozen dataclass takes three times as long.
class Event(NamedTuple):
    time: int  # 0 where the row has a word.
    hook: str
    sig: str
    schedule: str | None
    interval: int | None
    args: bytes  # Serialized, with references numbered as if the arguments stood alone.
    problem: Problem | None = None
    stored: Stored | None = None
    job: int = 0  # Its id in Cavalcade's table.

    @property
    def when(self) -> int | str:
        return self.stored.when if self.stored else self.time

    @property
    def place(self) -> Place:
        return (self.stored.when if self.stored else self.time, self.hook, self.sig)

    @property
    def family(self) -> Family:
        return (self.hook, self.sig)

    @property
    def paused(self) -> bool:
        return self.time in PAUSED_TIMES

    @property
    def is_dated(self) -> bool:
        """Whether its time tells when it was meant to run, which a copy's does not."""
        return self.time >= COPY_TIMES.stop

    @property
    def has_failed(self) -> bool:
        return self.problem is Problem.JOB_FAILED

    def moved_to(self, time: int) -> "Event":
        return self._replace(time=time, stored=self.stored and self.stored._replace(when=time))

    def is_due(self, now: float) -> bool:
        return self.time <= now and self.problem is not Problem.WORD_TIME


def paused_time(time: int, now: float) -> int:
    """An event at timestamp 1 would not be recognised as paused a century later."""
    return (time if time + PAUSE_SHIFT in PAUSED_TIMES else int(now)) + PAUSE_SHIFT


def signature(args: bytes) -> str:
    return hashlib.md5(args, usedforsecurity=False).hexdigest()


def new_event(
    time: int,
    hook: str,
    args: bytes = NO_ARGS,
    schedule: str | None = None,
    interval: int | None = None,
) -> Event:
    return Event(time, hook, signature(args), schedule, interval, args)
