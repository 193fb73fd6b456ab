"""What every list shares: --fields, --field, --<field>=<value> and --format."""

import os
import shutil
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import TypeVar

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.cli import formats
from cronloupe_core.cli.console import is_terminal
from cronloupe_core.cli.line import Line, suggestion

_PART = 10_000
Item = TypeVar("Item")
# For each field, how to get its value: None, bool, int, float, str, or lists and dicts of those.
Fields = Mapping[str, Callable[[Item], object]]


class Listing:
    """Gathers rows, from one site or several, computing only the fields that are asked for."""

    def __init__(self, line: Line, defaults: Sequence[str], id_field: str) -> None:
        self._format = line.value("format") or "table"
        self._single = line.value("field")
        self._filters = {
            name: formats.as_text(value) for name, value in line.others.items() if value != ""
        }
        self._chosen = [self._single] if self._single else line.names("fields")
        if self._format == "count":
            shown: Sequence[str] = ()
        elif self._format == "ids":
            shown = [self._single or id_field]
        else:
            shown = self._chosen or defaults
        self.columns: dict[str, list[object]] = {name: [] for name in shown}
        self.size = 0
        self._taken = 0  # How many rows `text` has returned already.

    def wants(self, name: str) -> bool:
        return name in self.columns or name in self._filters

    def add(self, items: Sequence[Item], fields: Fields[Item]) -> None:
        _check([*self._chosen, *self._filters], fields)
        for name, wanted in self._filters.items():
            value_of = fields[name]
            items = [item for item in items if formats.as_text(value_of(item)) == wanted]
        for name, values in self.columns.items():
            values += map(fields[name], items)
        self.size += len(items)

    def stream(self, items: Iterable[Item], fields: Fields[Item]) -> Iterator[str]:
        """Adds the items and yields the text so far now and then, so that memory stays bounded.

        A list that is in memory already is kept whole, so that a terminal shows it as one table.
        """
        if isinstance(items, Sequence):
            return self.add(items, fields)
        rest = iter(items)
        while True:
            self.add(part := list(islice(rest, _PART)), fields)
            if len(part) < _PART:
                return None
            if self.size - self._taken >= _PART:
                yield self.text(is_last=False)

    def text(self, is_last: bool = True) -> str:
        """Returns the rows that were added since the last call."""
        is_first, is_empty = not self._taken, self.size == self._taken
        text = self._body(is_first) if is_first or not is_empty else ""
        self.columns, self._taken = {name: [] for name in self.columns}, self.size
        if not is_last or self._format not in ("count", "ids", "json"):
            return text
        ending = {"count": str(self.size), "json": "]"}.get(self._format, "")
        # WP-CLI ends these without a newline; on a terminal that would glue them to the prompt.
        return text + ending + "\n" * is_terminal(sys.stdout)

    def _body(self, is_first: bool) -> str:
        first = next(iter(self.columns.values()), [])
        match self._format:
            case "count":
                return ""
            case "ids":
                return " " * (not is_first) + formats.ids(first)
            case "json":
                rows = first if self._single else formats.records(self.columns)
                return ("[" if is_first else ",") + formats.as_json(rows)[1:-1]
            case "yaml" if self._single:
                return "".join(f"{formats.yaml(value)}\n" for value in first)
            case "yaml":
                text = formats.yaml(formats.records(self.columns))
            case _ if self._single:
                return formats.bare_values(first)
            case "csv":
                text = formats.csv(self.columns)
            case _ if _is_piped():
                text = formats.tabs(self.columns)
            case _:
                return formats.grid(self.columns, shutil.get_terminal_size().columns)
        return text if is_first else text.partition("\n")[2]  # Only the first part has a heading.


def _is_piped() -> bool:
    """SHELL_PIPE overrules the guess, as it does in WP-CLI."""
    if (stated := os.environ.get("SHELL_PIPE")) is not None:
        return stated.lower() in ("1", "true", "on", "yes")
    return not is_terminal(sys.stdout)


def _check(names: Sequence[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            hint = suggestion(name, known) or f" The fields are {', '.join(known)}."
            raise InvalidInput(f"Invalid field: {name}.{hint}")
