"""A .env file as phpdotenv reads it, which differs from shells and from Python's libraries."""

import re
from collections.abc import Callable

from cronloupe_core.base.errors import InvalidInput

MAX_EXPANDED = 2_000_000  # Characters. Variables that refer to one another can double each time.

_DOUBLE_QUOTED = r'"(?P<double>(?>(?:[^"\\]++|\\.)*))"'
_ENTRY = re.compile(
    rf"""^[ \t]*+(?:export[ \t]++)?(?P<quote>["']?)(?P<name>[\w.]++)(?P=quote)[ \t]*+=[ \t]*+"""
    rf"(?:{_DOUBLE_QUOTED}|'(?P<single>[^'\n]*+)'|(?P<bare>[^\s#\"'][^\s#]*+)?)(?P<rest>[^\n]*+)",
    re.M | re.S,
)
_REFERENCE = r"\$\{(?P<reference>[A-Za-z0-9_.]+)\}"
_ESCAPES = dict(zip('"\\$fnrtv', '"\\$\f\n\r\t\v', strict=True))
_DATABASE_SETTING = re.compile(r"\w*DB_\w+|DATABASE_URL")


def read_dotenv(
    text: str, outer: Callable[[str], str | None] = lambda _: None, for_docker: bool = False
) -> dict[str, str]:
    """`outer` gives the variables that are set already, which the file cannot change."""
    values: dict[str, str] = {}
    room = MAX_EXPANDED

    def expand(match: re.Match[str]) -> str:
        nonlocal room
        if not (name := match["reference"]):
            return _ESCAPES[match[0][1]]
        value = values.get(name, match[0]) if (set_already := outer(name)) is None else set_already
        if (room := room - len(value)) < 0:
            raise InvalidInput("The variables of this .env grow too long. Is it the right file?")
        return value

    for entry in _ENTRY.finditer(re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))):
        name, bare, rest = entry["name"], entry["bare"] or "", entry["rest"]
        if for_docker and bare:  # Compose starts a comment only after a space.
            bare, rest = f"{bare}{rest}".partition(" #")[0].strip(), ""
        escapes = re.findall(r"(?s)\\(.)", entry["double"] or "")
        if rest.strip()[:1] not in ("", "#") or not _ESCAPES.keys() >= set(escapes):
            if _DATABASE_SETTING.fullmatch(name):
                raise InvalidInput(
                    f"The value of {name} cannot be read. Put single quotes around it."
                )
        elif entry["single"] is not None:
            values[name] = entry["single"]
        elif entry["double"] is not None:
            values[name] = re.sub(rf"\\.|{_REFERENCE}", expand, entry["double"])
        else:
            values[name] = re.sub(_REFERENCE, expand, bare)
    return {name: value for name, value in values.items() if outer(name) is None}
