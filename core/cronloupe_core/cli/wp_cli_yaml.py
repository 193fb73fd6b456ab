"""The mappings of a wp-cli.yml. WP-CLI's parser takes much that YAML forbids, and so does this:
tabs, uneven indents, a bare @name, and backslashes in double quotes.
"""

import re
from collections.abc import Collection
from typing import TypeAlias

Section: TypeAlias = "dict[str, Section | str]"

_LINE = re.compile(r"^([ \t]*+)([^#\s].*)", re.M)
_TEXT_BLOCK = re.compile(r"\b(path|url|ssh): +[>|]\s*\n\s++")  # The value is on the next line.
_QUOTED = re.compile(r"""'((?>(?:[^']|'')*))'|"([^"]*)\"""")
_INLINE_ENTRY = re.compile(r"""(?>(?:"[^"]*+"|'[^']*+'|\{[^{}]*+\}|[^,])+)""")


def read_sections(text: str, merged_keys: Collection[str]) -> Section:
    """Of a section that `<<` merges into another, only `merged_keys` are copied."""
    root: Section = {}
    open_sections: list[tuple[int, Section]] = [(-1, root)]
    anchors: dict[str, Section | str] = {}
    text = _TEXT_BLOCK.sub(r"\1: ", re.sub(r"\r\n?", "\n", text))
    for match in _LINE.finditer(text):
        while open_sections[-1][0] >= len(match[1]):
            open_sections.pop()
        parent = open_sections[-1][1]
        key, written = _entry(_without_comment(match[2]))
        anchor = re.match(r"&([\w-]+)\s*", written)
        written = written[anchor.end() :] if anchor else written
        below: Section = {}
        value = anchors.get(written[1:], "") if written[:1] == "*" else _value(written)
        if not written:
            value = below
        if anchor:
            anchors[anchor[1]] = value
        if key == "<<" and isinstance(value, dict):
            parent |= {name: value[name] for name in merged_keys if name in value}
        else:
            parent[key] = value
        open_sections.append((len(match[1]), below))
    return root


def _without_comment(line: str) -> str:
    """A comment starts at the first # after the line's last quote."""
    start = line.find("#", max(line.rfind('"'), line.rfind("'")) + 1)
    return (line if start < 0 else line[:start]).strip()


def _entry(line: str) -> tuple[str, str]:
    if line.startswith("- "):
        return "-", line[2:]
    key, value = [*re.split(r":(?:\s|$)", line, maxsplit=1), ""][:2]
    return key.strip().strip("\"'"), value.strip()


def _value(written: str, depth: int = 0) -> "Section | str":
    if quoted := _QUOTED.match(written):
        return quoted[2] if quoted[1] is None else quoted[1].replace("''", "'")
    if written.startswith("["):
        return {"-": written}
    if written.startswith("{") and depth < 2:
        entries = map(_entry, _INLINE_ENTRY.findall(written[1:-1][:10_000]))
        return {key: _value(value, depth + 1) for key, value in entries}
    plain = written.partition(" #")[0].strip()
    return "" if plain.lower() in ("~", "null", "false") else plain
