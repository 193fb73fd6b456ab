import hashlib
import json
import random

import pytest

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.model.cron.arguments import (
    ArgNode,
    args_from_json,
    args_summary,
    args_to_match,
    args_tree,
    editable_json,
)
from cronloupe_core.model.cron.event import new_event
from cronloupe_core.model.cron.search import EventIndex

OBJECTS = b'a:3:{i:0;O:5:"Order":1:{s:8:"\0*\0total";d:2;}i:1;E:11:"Status:Paid";i:2;r:2;}'


def random_json(rng, depth=0):
    kind = rng.randrange(7 if depth < 3 else 5) if depth else 5
    if kind == 5:
        return [random_json(rng, depth + 1) for _ in range(rng.randrange(4))]
    if kind == 6:
        keys = ["a", "5", "-5", "05", "-0", "", "é", "9223372036854775808", "9223372036854775807"]
        return {key: random_json(rng, depth + 1) for key in rng.sample(keys, rng.randrange(4))}
    return [
        rng.choice([None, True, False]),
        rng.choice([0, -1, 2**63 - 1, rng.getrandbits(40)]),
        rng.choice([1.0, 1e25, 1e-7, rng.random(), rng.random() * 10 ** rng.randrange(-20, 20)]),
        rng.choice(["", "5", "zoë 🎉", '";}', "a\0b", "back\\slash"]),
        "".join(chr(rng.randrange(1, 0xD000)) for _ in range(rng.randrange(5))),
    ][kind]


def test_json_arguments_get_the_bytes_and_key_that_php_gives(php):
    rng = random.Random(11)
    texts = [json.dumps(random_json(rng), ensure_ascii=n % 2) for n in range(1500)]
    expected = php(
        "return array_map(function ($text) { $bytes = serialize(json_decode($text, true));"
        "return [bin2hex($bytes), md5($bytes)]; }, $input);",
        texts,
    )
    for text, (data, key) in zip(texts, expected, strict=True):
        args = args_from_json(text)
        assert (args.hex(), new_event(1, "hook", args).sig) == (data, key), text
        assert args_from_json(editable_json(args)) == args
    assert hashlib.md5(args_from_json(" ")).hexdigest() == php("return md5(serialize([]));")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[1,", "line 1, column 4"),
        ("['a']", "straight double quotes"),
        ("[“a”]", "straight double quotes"),
        ("5", "Put brackets"),
        ("[NaN]", "cannot keep exactly"),
        ("[1e999]", "cannot keep exactly"),
        ("[9223372036854775808]", "cannot keep exactly"),
        (f"[{'9' * 5000}]", "cannot keep exactly"),
        ('{"a": 1, "a": 2}', "twice"),
        ('["\\ud800"]', "not valid Unicode"),
        ("[" * 101 + "1" + "]" * 101, "deeper than the limit"),
        ("[" * 100_000, "deeper than the limit"),
        (f'["{"x" * 4_000_000}"]', "longer than the limit"),
    ],
    ids=range(13),
)
def test_bad_json_names_its_cause(text, cause):
    with pytest.raises(InvalidInput, match=cause):
        args_from_json(text)


@pytest.mark.parametrize(
    "args",
    [OBJECTS, b"a:1:{i:0;d:INF;}", b'a:1:{i:0;s:1:"\xff";}', b"a:1:{i:0;d:0.10000000000000001;}"],
)
def test_what_json_cannot_express_is_not_offered_for_editing(args):
    assert editable_json(args) is None


def test_the_tree_shows_types_hidden_properties_and_references():
    assert args_tree(OBJECTS) == [
        ArgNode("0", "object", "Order", (ArgNode("total (protected)", "float", "2.0"),)),
        ArgNode("1", "enum", "Status::Paid"),
        ArgNode("2", "reference", "same as [0]"),
    ]


def test_a_summary_is_one_printable_line_that_keeps_types_apart():
    args = args_from_json('[5, "5", 5.0, {"a": [null]}, "x\\n\\u001b[2J"]')
    assert args_summary(args) == '5, "5", 5.0, {a: [null]}, "x\\n\\x1b[2J"'


@pytest.mark.parametrize(
    ("typed", "meant"), [("5", '["5"]'), ('"a b"', '["a b"]'), (" [5]", "[5]")]
)
def test_arguments_to_match_are_json_or_one_string(typed, meant):
    assert args_to_match(typed) == args_from_json(meant)


def test_search_looks_at_content_and_not_at_the_format():
    index = EventIndex(
        [
            new_event(1, "Send_Mail", args_from_json('["Zoë", 412]')),
            new_event(2, "sync", args_from_json('[{"id": 7}, [true]]'), "daily", 86400),
        ]
    )
    searches = ["", "ZOË mail", "412", "daily 7", "mail daily", "i:", "3", "0"]
    assert [index.search(text) for text in searches] == [[0, 1], [0], [0], [1], [], [], [], []]
