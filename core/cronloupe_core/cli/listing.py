"""What every list shares: --fields, --field, --<field>=<value> and --format."""

import os
import shutil
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TypeVar

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.cli import formats
from cronloupe_core.cli.console import is_terminal
from cronloupe_core.cli.line import Line, suggestion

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

    def text(self) -> str:
        first = next(iter(self.columns.values()), [])
        # WP-CLI ends these without a newline; on a terminal that would glue them to the prompt.
        end = "\n" if is_terminal(sys.stdout) else ""
        match self._format:
            case "count":
                return f"{self.size}{end}"
            case "ids":
                return formats.ids(first) + end
            case "json":
                rows = first if self._single else formats.records(self.columns)
                return formats.as_json(rows) + end
            case "yaml" if self._single:
                return "".join(f"{formats.yaml(value)}\n" for value in first)
            case "yaml":
                return formats.yaml(formats.records(self.columns))
            case _ if self._single:
                return formats.bare_values(first)
            case "csv":
                return formats.csv(self.columns)
        if _is_piped():
            return formats.tabs(self.columns)
        return formats.grid(self.columns, shutil.get_terminal_size().columns)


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
