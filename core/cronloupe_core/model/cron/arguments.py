"""An event's arguments: from what users type, and as they are shown."""

import json
import math
from collections.abc import Mapping
from typing import NamedTuple, NoReturn

from cronloupe_core.base.errors import InvalidInput, UnreadableData
from cronloupe_core.base.text import byte_size, count, printable, to_text
from cronloupe_core.model.cron.event import NO_ARGS
from cronloupe_core.model.cron.masking import masked
from cronloupe_core.php.serialized import Value, parse
from cronloupe_core.php.values import (
    INT_RANGE,
    decode,
    decode_key,
    encode,
    float_text,
    quoted_text,
    scalar,
)

MAX_JSON_CHARS = 4_000_000
MAX_JSON_DEPTH = 100
SUMMARY_CHARS = 300
# A summary is made while a cell is painted, so it never parses more than this.
_SUMMARY_BYTES = 4_000

_SCALAR_TYPES = {b"s": "string", b"i": "int", b"d": "float", b"b": "bool", b"N": "null"}


def args_from_json(text: str) -> bytes:
    """A JSON list, or an object for named arguments. Empty text means no arguments."""
    text = text.lstrip("\ufeff").strip()
    if not text:
        return NO_ARGS
    if len(text) > MAX_JSON_CHARS:
        raise InvalidInput(
            f"The arguments are longer than the limit of {byte_size(MAX_JSON_CHARS)}."
        )
    try:
        value = json.loads(text, object_pairs_hook=_unique_keys)
    except json.JSONDecodeError as error:
        quotes = any(quote in text for quote in "'‘’“”")
        raise InvalidInput(
            f"The arguments are not valid JSON: {error.msg} at line {error.lineno}, column "
            f'{error.colno}. Write a list such as [42, "text"]'
            + (", with straight double quotes." if quotes else ".")
        ) from error
    except RecursionError:
        _too_deep()
    except ValueError:
        _too_large_a_number()
    return args_from_decoded(value)


def args_from_decoded(value: object) -> bytes:
    """From what `json.loads` gave."""
    if not isinstance(value, list | dict):
        raise InvalidInput(
            'The arguments must be a JSON list. Put brackets around them: [42, "text"].'
        )
    _check(value, 0)
    return encode(value)


def _unique_keys(pairs: list[tuple[str, object]]) -> dict[str, object]:
    members: dict[str, object] = {}
    for key, value in pairs:
        if key in members:
            raise InvalidInput(f'The JSON arguments name "{printable(key)}" twice. Keep one.')
        members[key] = value
    return members


def _check(value: object, depth: int) -> None:
    if depth > MAX_JSON_DEPTH:
        _too_deep()
    if isinstance(value, list | dict):
        for member in [*value, *value.values()] if isinstance(value, dict) else value:
            _check(member, depth + 1)
    elif isinstance(value, str):
        try:
            value.encode()
        except UnicodeEncodeError:
            raise InvalidInput("The JSON arguments hold text that is not valid Unicode.") from None
    elif (isinstance(value, int) and value not in INT_RANGE) or (
        isinstance(value, float) and not math.isfinite(value)
    ):
        _too_large_a_number()


def _too_deep() -> NoReturn:
    raise InvalidInput(f"The JSON arguments nest deeper than the limit of {MAX_JSON_DEPTH} levels.")


def _too_large_a_number() -> NoReturn:
    raise InvalidInput(
        "The JSON arguments hold a number that PHP cannot keep exactly. Put it in quotes."
    )


def args_from_strings(strings: Mapping[str, str | bool]) -> bytes:
    """As `wp cron event schedule --0=a --1=b` passes them: in the order given, all strings."""
    return encode(dict(strings))


def plain_args(args: bytes) -> object:
    """For display and export. Objects lose their class and their hidden properties."""
    if args == NO_ARGS:
        return []
    try:
        return decode(args)
    except UnreadableData:
        return to_text(args)


def editable_json(args: bytes) -> str | None:
    """JSON that gives these exact bytes back, or None where there is none."""
    text = json.dumps(plain_args(args), ensure_ascii=False)
    try:
        return text if args_from_json(text) == args else None
    except InvalidInput:
        return None


def args_to_match(text: str) -> bytes:
    """`--match-args`: a JSON list, or else one string, as in `wp cron event delete`."""
    start = text.lstrip()[:1]
    if start in ("[", "{"):
        return args_from_json(text)
    return args_from_json(f"[{text}]") if start == '"' else encode([text])


class ArgNode(NamedTuple):
    key: str
    type: str
    text: str
    children: tuple["ArgNode", ...] = ()


def args_tree(args: bytes) -> list[ArgNode]:
    try:
        root = _node("", parse(args), {}, "")
    except UnreadableData as error:
        return [ArgNode("", "unreadable", str(error))]
    return list(root.children) if root.type == "array" else [root]


def _node(key: str, value: Value, paths: dict[Value, str], path: str) -> ArgNode:
    if value.target:
        return ArgNode(key, "reference", f"same as {paths.get(value.target) or 'the whole list'}")
    paths[value] = path
    if value.kind in _SCALAR_TYPES:
        return ArgNode(key, _SCALAR_TYPES[value.kind], _scalar_text(value))
    if value.kind == b"E":
        return ArgNode(key, "enum", printable(quoted_text(value.head).replace(":", "::")))
    is_array = value.kind == b"a"
    children = []
    for token, member in value.members or ():
        name = _member_name(decode_key(token), is_array)
        children.append(_node(name, member, paths, f"{path}[{name}]"))
    if value.inner:
        children.append(_node("data", value.inner, paths, f"{path}[data]"))
    if is_array:
        return ArgNode(key, "array", count(len(children), "item"), tuple(children))
    return ArgNode(key, "object", printable(quoted_text(value.head)), tuple(children))


def _member_name(key: int | str, is_array: bool) -> str:
    parts = str(key).split("\0")
    if not is_array and len(parts) == 3 and not parts[0]:
        return printable(f"{parts[2]} ({'protected' if parts[1] == '*' else 'private'})")
    return printable(str(key))


def _scalar_text(value: Value) -> str:
    content = scalar(value)
    if isinstance(content, str):
        return f'"{printable(content)}"'
    if isinstance(content, float):
        text = float_text(content)
        return f"{text}.0" if text.lstrip("-").isdigit() else text
    return str(content) if value.kind == b"i" else json.dumps(content)


def args_summary(args: bytes, reveal_secrets: bool = False) -> str:
    """One printable line, such as `42, "text", {id: 7}`. It may end up in a log or an error."""
    if args == NO_ARGS:
        return ""
    if len(args) > _SUMMARY_BYTES:
        return f"{byte_size(len(args))} of arguments"
    text = _members_text(tuple(args_tree(args if reveal_secrets else masked(args))), 0)
    return text if len(text) <= SUMMARY_CHARS else f"{text[: SUMMARY_CHARS - 1]}…"


def _is_list(nodes: tuple[ArgNode, ...]) -> bool:
    return all(node.key in (str(index), "") for index, node in enumerate(nodes))


def _members_text(nodes: tuple[ArgNode, ...], depth: int) -> str:
    if depth > 8:
        return "…"
    is_list = _is_list(nodes)
    parts = []
    for node in nodes:
        text = node.text
        if node.type == "object":
            text = f"{text} {{{_members_text(node.children, depth + 1)}}}"
        elif node.type == "array":
            inside = _members_text(node.children, depth + 1)
            text = f"[{inside}]" if _is_list(node.children) else f"{{{inside}}}"
        parts.append(text if is_list else f"{node.key}: {text}")
    return ", ".join(parts)
