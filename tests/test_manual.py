"""The manual's commands, links and names match the program."""

import ast
import re
import shlex
from pathlib import Path

import pytest

from cronloupe_core.cli.line import split
from cronloupe_core.cli.line_check import checked
from cronloupe_core.cli.registry import all_commands, find_command

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]
CODE_BLOCK = re.compile(r"^```.*?^```", re.M | re.S)


def text_of(page):
    return page.read_text("utf-8")


def prose_of(page):
    return CODE_BLOCK.sub("", text_of(page))


def links_of(page):
    """Yields the file and the anchor of each link and picture."""
    for target in re.findall(r'(?:\]\(|src="|srcset=")([^)"]+)', prose_of(page)):
        if "://" not in target:
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page.resolve(), anchor


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def examples():
    for page in PAGES:
        for block in CODE_BLOCK.findall(text_of(page)):
            yield from re.findall(r"(?<!MacOS/)cronloupe-cli (.+)", block)  # Not the symlink.


@pytest.mark.parametrize("example", sorted(set(examples())))
def test_the_command_line_accepts_each_example(example):
    line = split(shlex.split(example, comments=True))
    command = find_command(line.words)
    assert command
    # A list takes any option for a filter, so a misspelt option would pass unnoticed.
    assert set(checked(line, command).others) <= {"kind"}


def test_every_command_and_option_is_documented():
    page = text_of(DOCS / "command-line.md")
    named = set(re.findall(r"--(?:no-)?([a-z-]+)", page))
    commands = all_commands()
    assert [each.name for each in commands if not re.search(f"`{each.name}[` ]", page)] == []
    assert {option.name for each in commands for option in each.options} - named == set()


def test_every_link_and_picture_resolves():
    broken = [
        (page.name, target.name, anchor)
        for page in PAGES
        for target, anchor in links_of(page)
        if not target.is_file() or (anchor and anchor not in anchors_of(target))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    """Help builds its table of contents from that list."""
    listed = {target for target, _ in links_of(ROOT / "README.md")}
    assert {page.resolve() for page in DOCS.glob("*.md")} - listed == set()


def test_the_window_has_each_menu_item_that_is_named():
    sources = (ROOT / "gui").rglob("*.py")
    nodes = (node for source in sources for node in ast.walk(ast.parse(text_of(source))))
    texts = (node.value for node in nodes if isinstance(node, ast.Constant))
    labels = {text.rstrip("…").lower() for text in texts if isinstance(text, str)}
    named = {
        " ".join(item.split()).lower()
        for page in PAGES
        if page.name != "CHANGELOG.md"  # Older releases had other menus.
        for path in re.findall(
            r"\*\*(?:File|Edit|View|Site|Actions|Help)\s>\s([^*]+)\*\*", prose_of(page)
        )
        for item in path.split(">")
    }
    assert len(named) > 10
    assert named - labels == set()
