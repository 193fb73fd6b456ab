"""The kinds of lock: those that ship with Cronloupe, and the user's own patterns."""

import functools
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.model.locks.kind import (
    FORMS,
    PREFIXES,
    LockKind,
    Storage,
    split_name,
    timeout_name,
)
from cronloupe_core.model.locks.names import mentions_lock

VERSION = 1
MIN_LITERAL_LENGTH = 4
MAX_NAME_LENGTH = 191
MAX_LIFETIME = 366 * 86400


@dataclass(frozen=True)
class Catalogue:
    built_in: tuple[LockKind, ...]
    own: tuple[LockKind, ...] = ()
    # Why the user's patterns are missing. A damaged file must not keep sites from opening.
    problem: str = ""

    @functools.cached_property
    def kinds(self) -> tuple[LockKind, ...]:
        """The closest match first. The user knows better than a pattern for any plugin's names."""
        loose = [kind for kind in self.built_in if kind.is_loose]
        close = [*self.own, *(kind for kind in self.built_in if not kind.is_loose)]
        return (*_longest_first(close), *_longest_first(loose))

    @functools.cached_property
    def kind_of(self) -> Callable[[Storage, str], LockKind | None]:
        """Finds a name's kind. It is cached, since every refresh asks about the same few names."""
        return functools.lru_cache(maxsize=4096)(
            lambda storage, name: next(
                (k for k in self.kinds if storage in k.stored and k.matches(name)), None
            )
        )

    @functools.cached_property
    def name_patterns(self) -> tuple[str, ...]:
        """The rows that are needed besides those with "lock" in their names."""
        return tuple(name for name in self.row_patterns if not mentions_lock(name))

    @functools.cached_property
    def row_patterns(self) -> tuple[str, ...]:
        """Every row that belongs to a lock of these kinds."""
        names = []
        for kind in self.kinds:
            for storage in PREFIXES.keys() & kind.stored:
                name = PREFIXES[storage] + kind.pattern
                names += [name, timeout_name(name)]
            names += [kind.time_row, kind.expiry_row, kind.counter, kind.rename_to]
        return tuple(sorted(set(filter(None, names))))


def _longest_first(kinds: list[LockKind]) -> list[LockKind]:
    return sorted(kinds, key=lambda kind: -kind.literal_length)


def check_pattern(kind: LockKind) -> None:
    if kind.literal_length < MIN_LITERAL_LENGTH:
        raise InvalidInput(
            f"A pattern needs at least {MIN_LITERAL_LENGTH} characters besides *, or it would "
            "take ordinary settings for locks. Example: myplugin_running_*"
        )
    if len(kind.pattern) > MAX_NAME_LENGTH or not kind.pattern.isprintable():
        raise InvalidInput(f"An option's name is one line of at most {MAX_NAME_LENGTH} characters.")
    storage, name = split_name(kind.pattern)
    if storage != "option":
        raise InvalidInput(f'Leave out the transient prefix: write "{name}".')
    if kind.matches("doing_cron") or kind.matches("cron"):
        raise InvalidInput("This pattern would match WP-Cron's own rows. Make it narrower.")
    if kind.value not in ("taken", "expiry", "token") or kind.release not in ("delete", "set"):
        raise InvalidInput('A value is "taken", "expiry" or "token"; a release "delete" or "set".')
    if kind.value == "taken" and not 0 < kind.lifetime <= MAX_LIFETIME:
        raise InvalidInput("Say how long the lock may be held: from 1 second to a year.")
    if not FORMS.keys() >= set(kind.forms):
        raise InvalidInput(f"A form is one of: {', '.join(FORMS)}.")
    if kind.release == "set" and not kind.free:
        raise InvalidInput("Say which value means that the lock is free.")


def parse_kinds(text: str) -> tuple[LockKind, ...]:
    document = tomllib.loads(text)
    if document.get("version", VERSION) != VERSION:
        raise ValueError("it was written by another version of Cronloupe")
    return tuple(_kind(dict(entry)) for entry in document.get("kind", ()))


def _kind(entry: dict[str, Any]) -> LockKind:
    sample = vars(LockKind("", ""))
    for name, value in entry.items():
        if isinstance(value, list) and all(isinstance(item, str) for item in value):
            entry[name] = value = tuple(value)
        if name not in sample or type(value) is not type(sample[name]):
            raise ValueError(f'"{name}" is not a known field, or has the wrong type')
    return LockKind(**entry)
