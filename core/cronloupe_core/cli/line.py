"""A command line, split as WP-CLI splits it."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from cronloupe_core.base.errors import InvalidInput

_TIMESTAMP = re.compile(r"@-?[0-9]+(\.[0-9]+)?(\s.*)?")  # As PHP writes a time.
_SHORT = {"-h": "--help", "-q": "--quiet", "-V": "--version"}


@dataclass
class Line:
    words: list[str] = field(default_factory=list)
    options: dict[str, str | bool] = field(default_factory=dict)
    # Options that the command takes without declaring them: filters, or a hook's arguments.
    others: dict[str, str | bool] = field(default_factory=dict)
    aliases: list[str] = field(default_factory=list)  # Each @NAME, until the line is checked.
    site_group: str | None = None  # --group, in the commands where it chooses saved sites.

    def flag(self, name: str) -> bool:
        return bool(self.options.get(name))

    def value(self, name: str) -> str | None:
        value = self.options.get(name)
        return value if isinstance(value, str) else None

    def names(self, name: str) -> list[str]:
        """A value with commas, as a list."""
        return [part.strip() for part in (self.value(name) or "").split(",") if part.strip()]

    def refuse_beside(self, name: str, *others: str) -> None:
        """Raises if one of the other options was given too."""
        if given := self.options.keys() & others:
            raise InvalidInput(f"Please use either --{name} or --{min(given)}.")

    def number(self, name: str, default: float) -> float:
        text = self.value(name)
        try:
            number = default if text is None else float(text)
        except ValueError:
            number = math.nan
        if not 0 <= number < math.inf:
            raise InvalidInput(f"--{name} must be a number, 0 or more, not '{text}'.")
        return number


def split(arguments: Sequence[str]) -> Line:
    """Only "--" starts an option, so "-1 hour" is a word."""
    line = Line()
    rest = iter(arguments)
    for argument in rest:
        argument = _SHORT.get(argument, argument)
        name, equals, value = argument[2:].partition("=")
        if argument == "--":
            line.words += rest
        elif argument.startswith("--") and name.startswith("no-") and not equals:
            line.options[name[3:]] = False
        elif argument.startswith("--"):
            line.options[name] = value if equals else True
        elif argument.startswith("@") and not (line.words and _TIMESTAMP.fullmatch(argument)):
            line.aliases.append(argument)
        elif argument != "cron" or line.words:
            line.words.append(argument)
    return line


def suggestion(typed: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    return "".join(
        f" Did you mean '{match}'?" for match in get_close_matches(typed, list(known), 1, 0.75)
    )
