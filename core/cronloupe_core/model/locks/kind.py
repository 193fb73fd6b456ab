"""One entry of the lock catalogue. locks.toml explains the fields."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

Storage = Literal["option", "transient", "site-transient", "wordfence"]

PREFIXES: dict[Storage, str] = {
    "site-transient": "_site_transient_",
    "transient": "_transient_",
    "option": "",
}

# Ten digits are the years 2001 to 2286.
_TIME = rb"[1-9]\d{9}(\.\d+)?"
FORMS = {
    "time": _TIME,
    "microtime": rb"0\.\d+ " + _TIME,
    "id:time": rb"[\w.-]+:" + _TIME,
    "id|time": rb"[\w.-]+\|" + _TIME,
    "uuid": rb"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    "yes": rb"yes",
    "1": rb"1",
}


@dataclass(frozen=True)
class LockKind:
    pattern: str
    owner: str
    blocks: str = "The job of this name"
    stored: tuple[Storage, ...] = tuple(PREFIXES)
    value: Literal["taken", "expiry", "token", "cron"] = "taken"
    lifetime: int = 0
    free: tuple[str, ...] = ("", "0")
    release: Literal["delete", "set", "remove-key", "rename", "never"] = "delete"
    key: str = ""
    time_row: str = ""
    expiry_row: str = ""
    rename_to: str = ""
    counter: str = ""
    raw_sql: bool = False
    forms: tuple[str, ...] = ()
    exact: bool = False
    usual_lifetime: int = 0
    taken_over: bool = False
    jobs: tuple[str, ...] = ()
    resumed_by: str = ""

    @property
    def is_loose(self) -> bool:
        """Any plugin may use such a name, for a lock or for something else."""
        return self.pattern.startswith("*")

    def fits(self, value: bytes) -> bool:
        return not self.forms or any(re.fullmatch(FORMS[form], value) for form in self.forms)

    @property
    def literal_length(self) -> int:
        return len(self.pattern.replace("*", ""))

    def matches(self, name: str) -> bool:
        # Not fnmatch: in an option's name, `[` and `?` are ordinary characters.
        first, *rest = self.pattern.split("*")
        if not rest:
            return name == first
        position = len(first)
        for part in rest[:-1]:
            if (position := name.find(part, position)) < 0:
                return False
            position += len(part)
        return name.startswith(first) and name[position:].endswith(rest[-1])

    def companion(self, template: str, name: str) -> str:
        """The name of the row that goes with this lock, for a pattern that ends in `*`."""
        return template.replace("*", name[self.literal_length :])


@lru_cache(maxsize=512)
def split_name(row_name: str) -> tuple[Storage, str]:
    """How a row is stored, and its name without the transient prefix."""
    return next(
        (storage, row_name.removeprefix(prefix))
        for storage, prefix in PREFIXES.items()
        if row_name.startswith(prefix)
    )


def timeout_name(row_name: str) -> str:
    """The row that holds a transient's expiry; empty for an option."""
    storage, name = split_name(row_name)
    return "" if storage == "option" else f"{PREFIXES[storage]}timeout_{name}"
