"""A missing icon fails only when it is painted, which most tests never cause."""

import ast
from pathlib import Path

import cronloupe_gui
from cronloupe_gui.kit.theme import ICONS

ICON_ARGUMENT = {"Empty": 2, "Pill": 2, "ViewAction": 2, "IconLabel": 0, "show_icon": 0}


def named_icons(source):
    for call in ast.walk(ast.parse(source)):
        if isinstance(call, ast.Call):
            at = ICON_ARGUMENT.get(ast.unparse(call.func).rpartition(".")[2])
            given = [] if at is None else call.args[at : at + 1]
            given += [each.value for each in call.keywords if each.arg == "icon"]
            yield from (each.value for each in given if isinstance(each, ast.Constant))


def test_every_icon_that_is_named_exists():
    files = Path(cronloupe_gui.__file__).parent.rglob("*.py")
    named = {name for file in files for name in named_icons(file.read_bytes())}
    assert "search" in named
    assert named - {""} - {icon.stem for icon in ICONS.glob("*.svg")} == set()
