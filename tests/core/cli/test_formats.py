import csv
import io
import json
import random

import pytest
import yaml

from cronloupe_core.cli import formats, listing
from cronloupe_core.cli.line import split
from cronloupe_core.cli.line_check import checked
from cronloupe_core.cli.registry import find_command

PIECES = [*"ab 1:#-'\"\\/,;=[{&*!|>%@`?\n\t\x1b\x7f\x85é日😀", "true", "no", "1e3", "0x1F", "~"]


def random_texts(seed):
    rng = random.Random(seed)
    return ["".join(rng.choices(PIECES, k=rng.randrange(4))) for _ in range(3000)]


def test_json_is_what_php_writes(php):
    values = [
        {"a": text, "b": [1, None, False, 1.5]} for text in random_texts(1) if "\x7f" not in text
    ]
    assert formats.as_json(values) == php("return json_encode($input);", values)


def test_json_stays_valid_whatever_the_site_holds():
    text = formats.as_json(["\udce9😀\\udce9", float("inf")])
    assert json.loads(text) == ["\ufffd😀\\udce9", "INF"]


def test_yaml_reads_back():
    values = [{text: [text, {"k": []}], "n": None} for text in random_texts(2)]
    text = formats.yaml(values)
    assert yaml.safe_load(text) == values
    assert all(line.isprintable() for line in text.split("\n"))


def test_yaml_has_the_layout_of_wp_cli():
    row = {"at": "2027-01-03 03:59:32", "args": [5, "5", "", {"x": None}], "none": [], "on": False}
    assert formats.yaml([row]) == (
        '---\n- \n  at: 2027-01-03 03:59:32\n  args:\n    - 5\n    - "5"\n    - ""\n    - \n'
        "      x: null\n  none: [ ]\n  'on': false\n"
    )


def test_a_single_field_prints_as_php_does(php):
    value = [5, "it's \\ é", 1.5, {"x": None, "y": []}, True]
    expected = php("return var_export($input, true);", value)
    assert formats.bare_values([value, False, 7]) == f"{expected}\n\n7\n"


def test_csv_holds_no_formula_and_no_control_character():
    cells = ["=1+1", " @SUM(A1)", "-2+3", 'a\\"b', "two\nlines", "\x1b[2J", "2027-01-03 03:59:32"]
    rows = csv.reader(io.StringIO(formats.csv({"hook": cells, "n": [None] * 7})))
    assert [row[0] for row in rows] == [
        *("hook", "'=1+1", "' @SUM(A1)", "'-2+3", 'a\\"b', "two\nlines", "\\x1b[2J", cells[-1])
    ]


@pytest.mark.parametrize(
    ("width", "expected"),
    [
        (80, ["+------------+------+", "| hook       | n    |", "+------------+------+",
              "| 日本語です | true |", "| a\\tb       |      |", "+------------+------+"]),
        (17, ["+--------+------+", "| hook   | n    |", "+--------+------+", "| 日本語 | true |",
              "| です   |      |", "| a\\tb   |      |", "+--------+------+"]),
    ],
)  # fmt: skip
def test_a_grid_counts_wide_letters_and_wraps(width, expected):
    columns = {"hook": ["日本語です", "a\tb"], "n": [True, None]}
    assert formats.grid(columns, width).splitlines() == expected


@pytest.mark.parametrize("size", [0, 1, 6, 7])
@pytest.mark.parametrize("option", ["--fields=a,b", "--field=b", "--b=1"])
@pytest.mark.parametrize("name", ["table", "csv", "ids", "json", "count", "yaml"])
def test_a_streamed_list_reads_as_a_whole_one(monkeypatch, name, option, size):
    monkeypatch.setattr(listing, "_PART", 3)
    line = checked(split(["history", f"--format={name}", option]), find_command(["history"]))
    fields = {"a": lambda n: f"x\n{n}", "b": lambda n: n % 2}

    def parts(items):
        rows = listing.Listing(line, ["a"], "a")
        return [*rows.stream(items, fields), rows.text()]

    [whole] = parts(range(size))
    streamed = parts(iter(range(size)))
    assert "".join(streamed) == whole
    assert (len(streamed) > 1) == (size > 3)
