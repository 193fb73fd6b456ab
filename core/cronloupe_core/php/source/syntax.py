"""The syntax tree, and the values of its literals."""

import re
from collections.abc import Callable, Iterator

import tree_sitter_php
from tree_sitter import Language, Node, Parser

from cronloupe_core.php.source.value import Unknown, Value, joined

_PHP = Language(tree_sitter_php.language_php())
_ESCAPE = re.compile(rb"\\(?:([0-7]{1,3})|x([0-9A-Fa-f]{1,2})|u\{([0-9A-Fa-f]{1,6})\}|(.))", re.S)
_SIMPLE = dict(zip(b'nrtvef\\$"', b'\n\r\t\v\x1b\f\\$"', strict=True))
_PLAIN_PARTS = ("string_content", "escape_sequence", "nowdoc_string", "comment")
_OWN_SCOPE = ("function_definition", "anonymous_function", "arrow_function", "class_declaration")


def parse(source: bytes) -> Node:
    # PHP source is bytes in any charset. As Latin-1, each reaches the parser as one character.
    return Parser(_PHP).parse(source.decode("latin-1").encode()).root_node


def raw(node: Node) -> bytes:
    return _bytes(node.text or b"")


def _bytes(parsed: bytes) -> bytes:
    return parsed.decode().encode("latin-1")


def word(node: Node) -> str:
    return (node.text or b"").decode()


def bare_name(node: Node) -> str:
    """A name without its namespace."""
    return word(node).rpartition("\\")[2]


def parts(node: Node) -> list[Node]:
    return [n for n in node.named_children if n.type not in ("comment", "text_interpolation")]


def field(node: Node, name: str) -> Node:
    child = node.child_by_field_name(name)
    assert child, "Statements with syntax errors are never evaluated."
    return child


def descendants(node: Node) -> Iterator[Node]:
    """The node and all within it that run in its scope."""
    stack = [node]
    while stack:
        node = stack.pop()
        yield node
        if node.type not in _OWN_SCOPE:
            stack += reversed(node.named_children)


def error_line(node: Node) -> int:
    while broken := next((child for child in node.children if child.has_error), None):
        node = broken
    return node.start_point.row + 1


def integer_literal(node: Node) -> Value:
    digits = word(node).replace("_", "")
    try:
        number = int(digits, 8 if re.fullmatch("0[0-9]+", digits) else 0)
    except ValueError:
        return Unknown("a malformed number")
    return number if number < 2**63 else Unknown("a very large number")


def single_quoted(node: Node) -> bytes:
    return re.sub(rb"\\([\\'])", rb"\1", raw(node).lstrip(b"bB")[1:-1])


def double_quoted(node: Node, evaluate: Callable[[Node], Value]) -> Value:
    """A "string", a heredoc or a nowdoc."""
    whole = node.text or b""
    children, indent = node.children, 0
    if node.type == "encapsed_string":
        start, end = whole.index(b'"') + 1, len(whole) - 1
    else:
        children = [part for body in node.children_by_field_name("value") for part in body.children]
        start, end = whole.find(b"\n") + 1, whole.rfind(b"\n")
        last_line = whole[end + 1 :]
        indent = len(last_line) - len(last_line.lstrip(b" \t"))
        end -= whole[:end].endswith(b"\r")
        if end < start:
            return b""

    def literal(begin: int, stop: int) -> Value:
        piece = _bytes(whole[begin:stop])
        line_start = rb"(?:^|(?<=\n))" if begin == start else rb"(?<=\n)"
        piece = re.sub(line_start + rb"[ \t]{0,%d}" % indent, b"", piece)
        if node.type == "nowdoc":
            return piece
        # The grammar can take a heredoc's line for a comment, and so miss a variable in it.
        if re.search(rb"\$[A-Za-z_{\x80-\xff]|\{\$", re.sub(rb"(?s)\\.", b" ", piece)):
            return Unknown("a variable inside a text")
        return _ESCAPE.sub(lambda match: _unescape(match, node.type == "heredoc"), piece)

    pieces: list[Value] = []
    position = start
    for child in children:
        if child.type in ("{", "}") or (child.is_named and child.type not in _PLAIN_PARTS):
            pieces.append(literal(position, child.start_byte - node.start_byte))
            pieces.append(evaluate(child) if child.is_named else b"")
            position = child.end_byte - node.start_byte
    return joined([*pieces, literal(position, end)])


def _unescape(match: re.Match[bytes], keep_quote: bool) -> bytes:
    octal, hexadecimal, code_point, other = match.groups()
    if octal or hexadecimal:
        return bytes([int(octal, 8) % 256 if octal else int(hexadecimal, 16)])
    if code_point:
        return chr(min(int(code_point, 16), 0x10FFFF)).encode("utf-8", "surrogatepass")
    if other[0] in _SIMPLE and not (keep_quote and other == b'"'):
        return bytes([_SIMPLE[other[0]]])
    return match[0]
