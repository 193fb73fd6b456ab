"""What a script has defined so far, and how two possible courses of it combine."""

from dataclasses import dataclass, field, replace
from typing import Protocol

from cronloupe_core.php.source.value import Unknown, Unset, Value, same

# The start of a name in `ScriptState.names`. Variables start with their call's number and "$".
CONSTANT = "constant "
ENVIRONMENT = "environment "
BEDROCK = "bedrock "  # Defined with Config::define, and not applied yet.
INCLUDED = "included "
PREFIX = "$table_prefix"


class Machine(Protocol):
    """The machine that the source lives on. It is only ever read."""

    def read(self, path: str) -> bytes | None: ...

    def exists(self, path: str) -> bool: ...

    def real_path(self, path: str) -> str: ...

    def variable(self, name: str) -> str | None: ...


@dataclass
class ScriptState:
    names: dict[str, Value] = field(default_factory=dict)
    unread: Unknown | None = None  # Code that we could not read may have defined anything.
    ended: bool = False  # This course has exited, returned or jumped.

    def copy(self) -> "ScriptState":
        return replace(self, names=dict(self.names))

    def define(self, name: str, value: Value) -> None:
        """The first definition of a constant wins."""
        earlier = self.names.setdefault(CONSTANT + name, value)
        if isinstance(earlier, Unknown) and earlier.maybe_absent:
            self.names[CONSTANT + name] = Unknown(earlier.why)

    def has(self, name: str) -> bool | Unknown:
        if name not in self.names:
            return self.unread or False
        value = self.names[name]
        return value if isinstance(value, Unknown) and value.maybe_absent else True


def either(values: list[Value], why: str) -> Value:
    if all(same(values[0], value) for value in values):
        return values[0]
    if all(isinstance(value, Unset) for value in values):
        return values[0]
    return Unknown(why, any(isinstance(v, Unknown) and v.maybe_absent for v in values))


def merged(courses: list[ScriptState], why: str) -> ScriptState:
    """What holds whichever course is taken. A course that exits never reaches WordPress."""
    alive = [state for state in courses if not state.ended]
    if len(alive) < 2:
        return (alive or courses)[0]
    absent = Unknown(why, maybe_absent=True)
    names: dict[str, Value] = {}
    for name in {name: None for state in alive for name in state.names}:
        names[name] = either([state.names.get(name, absent) for state in alive], why)
    return ScriptState(names, next((state.unread for state in alive if state.unread), None))
