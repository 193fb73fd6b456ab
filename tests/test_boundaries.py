"""Rules of the architecture that import-linter cannot see."""

import ast
import re
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]


def nodes(*folders):
    for folder in folders:
        for file in (ROOT / folder).rglob("*.py"):
            yield from ((file.name, node) for node in ast.walk(ast.parse(file.read_bytes())))


def test_no_front_reaches_past_site():
    attributes = [
        each
        for each in nodes("gui", "core/cronloupe_core/cli")
        if isinstance(each[1], ast.Attribute)
    ]
    assert attributes
    assert [
        (file, node.lineno) for file, node in attributes if node.attr in ("access", "reader")
    ] == []


def test_no_class_name_is_defined_twice():
    names = Counter(node.name for _, node in nodes("core", "gui") if isinstance(node, ast.ClassDef))
    assert names["Site"] == 1
    assert [name for name, number in names.items() if number > 1] == []


def test_no_pattern_repeats_a_group_possessively():
    """Python before 3.11.5, as in Debian 12, mismatches those. Use an atomic group."""
    possessive = re.compile(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+")
    assert possessive.search("(?:ab|c){0,9}+")
    assert [
        (file, node.lineno)
        for file, node in nodes("core", "gui")
        if isinstance(node, ast.Constant) and possessive.search(str(node.value))
    ] == []


def test_no_statement_asks_mysql_for_a_digest_that_it_has_dropped():
    """MySQL 9.6 has SHA2, but neither MD5 nor SHA1."""
    dropped = re.compile(r"\b(?:MD5|SHA1?)\(|func\.(?:md5|sha1?)\(")
    assert dropped.search("SELECT MD5(option_value)")
    files = [*ROOT.glob("core/**/*.py"), *ROOT.glob("resources/**/*.php")]
    lines = [(file.name, line) for file in files for line in file.read_text("utf-8").splitlines()]
    assert [each for each in lines if dropped.search(each[1]) and "is_sqlite" not in each[1]] == []
