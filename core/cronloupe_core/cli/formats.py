"""Columns of values as text, laid out as WP-CLI lays them out."""

import json
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from cronloupe_core.base.text import printable
from cronloupe_core.model.transfer.cells import csv_cell

Columns = Mapping[str, Sequence[object]]

_ENCODER = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False)
_LONE_SURROGATE = re.compile(r"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..")
_YAML_WORD = re.compile(r"(?i:true|false|yes|no|on|off|null|[yn~=])")
_YAML_NUMBER = re.compile(r"[-+.]?(?:[\d_.:]+(?:e[-+]?\d+)?|0[xob][\da-f_]+|\.?inf|nan)", re.I)
_YAML_MARKUP = re.compile(r"""[*#<>%\[\]{}&']|[-: ] |^[-!?,|@`"\s]|[:\s]$""")


def as_json(value: object) -> str:
    try:
        text = _ENCODER.encode(value).replace("/", "\\/")
    except ValueError:
        return as_json(_finite(value))
    if "\\ud" in text:
        # Bytes that are not UTF-8 would make the whole document invalid.
        return _LONE_SURROGATE.sub(lambda match: match[1] or "\\ufffd", text)
    return text


def _finite(value: object) -> object:
    if isinstance(value, dict):
        return {key: _finite(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(member) for member in value]
    return repr(value).upper() if isinstance(value, float) and not math.isfinite(value) else value


def as_text(value: object) -> str:
    """A cell of a table, before it is made printable."""
    if isinstance(value, str):
        return value
    return "" if value is None else str(value) if type(value) is int else as_json(value)


def _cells(values: Sequence[object], finish: Callable[[str], str]) -> list[str]:
    """Most values of a column repeat, so each is finished once."""
    texts = [value if type(value) is str else as_text(value) for value in values]
    finished = {text: finish(text) for text in set(texts)}
    return [finished[text] for text in texts]


def _rows(columns: Columns, finish: Callable[[str], str]) -> Iterable[tuple[str, ...]]:
    return zip(*(_cells([name, *values], finish) for name, values in columns.items()), strict=True)


def _lines(lines: Iterable[str]) -> str:
    return "\n".join([*lines, ""])


def tabs(columns: Columns) -> str:
    return _lines(map("\t".join, _rows(columns, printable)))


def grid(columns: Columns, width: int) -> str:
    from cronloupe_core.cli.grid import bordered

    return _lines(
        bordered([_cells([name, *values], printable) for name, values in columns.items()], width)
    )


def csv(columns: Columns) -> str:
    def finish(text: str) -> str:
        return csv_cell("\n".join(map(printable, text.split("\n"))))

    return _lines(map(",".join, _rows(columns, finish)))


def ids(values: Sequence[object]) -> str:
    return " ".join(_cells(values, printable))


def records(columns: Columns) -> list[dict[str, object]]:
    names = list(columns)
    return [dict(zip(names, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def bare_values(values: Sequence[object]) -> str:
    """What PHP prints for each value: nothing for false, and var_export for an array."""
    return _lines(
        _exported(value, "")
        if isinstance(value, list | dict)
        else printable("1" if value is True else "" if value is False else as_text(value))
        for value in values
    )


def _members(value: list[object] | dict[object, object]) -> Iterable[tuple[object, object]]:
    return value.items() if isinstance(value, dict) else enumerate(value)


def _exported(value: object, indent: str) -> str:
    if isinstance(value, str):
        return printable("'{}'".format(value.replace("\\", "\\\\").replace("'", "\\'")))
    if not isinstance(value, list | dict):
        return "NULL" if value is None else as_json(value)
    inner = f"{indent}  "
    lines = (
        f"{inner}{_exported(key, inner)} => {_exported(member, inner)},\n"
        for key, member in _members(value)
    )
    line_break = f"\n{indent}" if indent else ""
    return f"{line_break}array (\n{''.join(lines)}{indent})"


def yaml(value: object) -> str:
    """PyYAML lays it out differently from WP-CLI, and takes seconds over a long list."""
    lines = ["---"]
    _add_yaml(value if isinstance(value, list | dict) else [value], "", lines, {})
    return _lines(lines)


def _add_yaml(
    value: list[object] | dict[object, object], indent: str, lines: list[str], seen: dict[str, str]
) -> None:
    for key, member in _members(value):
        head = f"{indent}{_yaml_scalar(key, seen)}:" if isinstance(value, dict) else f"{indent}-"
        if isinstance(member, list | dict) and member:
            lines.append(head if isinstance(value, dict) else f"{head} ")
            _add_yaml(member, f"{indent}  ", lines, seen)
        else:
            lines.append(f"{head} {_yaml_scalar(member, seen)}")


def _yaml_scalar(value: object, seen: dict[str, str]) -> str:
    if not isinstance(value, str):
        return "[ ]" if isinstance(value, list | dict) else as_json(value)
    if value not in seen:
        if not value or not value.isprintable() or "'" in value or _YAML_NUMBER.fullmatch(value):
            escaped = (c if c.isprintable() and c not in '"\\' else _yaml_escape(c) for c in value)
            seen[value] = f'"{"".join(escaped)}"'
        elif _YAML_MARKUP.search(value) or _YAML_WORD.fullmatch(value):
            seen[value] = f"'{value}'"
        else:
            seen[value] = str(value)
    return seen[value]


def _yaml_escape(character: str) -> str:
    return f"\\U{ord(character):08x}" if ord(character) > 0xFFFF else as_json(character)[1:-1]
