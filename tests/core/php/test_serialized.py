import base64
import random
import struct

import phpserialize
import pytest

from cronloupe_core.base.errors import UnreadableData
from cronloupe_core.php.serialized import MAX_DEPTH, Malformed, dump, parse
from cronloupe_core.php.values import decode, encode
from tests.core.model.cron.rows import RANDOM_VALUES


def test_values_that_php_wrote_come_back_byte_for_byte(php):
    samples = php(
        RANDOM_VALUES + "mt_srand(7); return array_map("
        "fn () => base64_encode(serialize(random_args())), range(1, 1500));"
    )
    samples = [base64.b64decode(sample) for sample in samples]
    for token in (b";r:", b";R:", b";E:", b";C:", b";O:", b";d:"):
        assert any(token in sample for sample in samples)
    for sample in samples:
        assert dump(parse(sample)) == sample


def test_floats_are_spelled_as_php_spells_them(php):
    rng = random.Random(3)
    floats = [0.0, -0.0, 1.0, 0.1 + 0.2, float("inf"), float("-inf"), float("nan"), 5e-324]
    floats += [sign * 10.0**power for power in range(-25, 25) for sign in (1, -1.5)]
    floats += [struct.unpack("d", rng.randbytes(8))[0] for _ in range(2000)]
    floats += [round(rng.uniform(-1e6, 1e6), rng.randrange(8)) for _ in range(500)]
    expected = php(
        "return array_map(fn ($hex) => serialize(unpack('d', hex2bin($hex))[1]), $input);",
        [struct.pack("d", number).hex() for number in floats],
    )
    assert [encode(number).decode() for number in floats] == expected


def test_decoding_agrees_with_json_encode(php):
    pairs = php(
        RANDOM_VALUES + "mt_srand(9); return array_map(function () {"
        "$args = random_args(plain: true); return [serialize($args), $args]; }, range(1, 400));"
    )
    for serialized, expected in pairs:
        assert _with_text_keys(decode(serialized.encode())) == expected


def random_value(rng, depth=0):
    def text():
        return "".join(rng.choices('ab";:{}\\\0\né€😀', k=rng.randrange(8)))

    if depth < 4 and rng.random() < 0.4:
        members = [random_value(rng, depth + 1) for _ in range(rng.randrange(5))]
        keys = (rng.choice([text(), rng.randrange(-9, 9)]) for _ in members)
        return members if rng.random() < 0.5 else dict(zip(keys, members, strict=True))
    return rng.choice([None, True, False, rng.randrange(-(2**63), 2**63), rng.random(), text()])


def test_phpserialize_reads_what_we_write_and_the_reverse():
    rng = random.Random(5)
    for _ in range(1500):
        value = random_value(rng)
        ours, theirs = encode(value), phpserialize.dumps(value)
        assert phpserialize.loads(ours) == phpserialize.loads(theirs)
        assert dump(parse(theirs)) == theirs
        assert encode(decode(theirs)) == ours


def _with_text_keys(value):
    if isinstance(value, dict):
        return {str(key): _with_text_keys(member) for key, member in value.items()}
    return [_with_text_keys(member) for member in value] if isinstance(value, list) else value


@pytest.mark.parametrize(
    ("data", "offset", "reason"),
    [
        (b'a:1:{i:0;s:5:"abc";}', 9, "stated length"),
        (b"a:2:{i:0;N;}", 11, "not a serialized value"),
        (b"a:1:{i:0;N;i:1;N;}", 11, "more members"),
        (b"a:1:{i:0;", 9, "too early"),
        (b"a:1:{d:1;N;}", 5, "array key"),
        (b"a:1:{i:0;r:9;}", 9, "points nowhere"),
        (b'O:9:"Short":0:{}', 0, "class name"),
        (b"N;N;", 2, "extra text"),
        (b"a:999999999999:{}", 16, "not a serialized value"),
    ],
)
def test_damage_is_named_with_its_offset(data, offset, reason):
    with pytest.raises(Malformed, match=reason) as caught:
        parse(data)
    assert caught.value.offset == offset


def test_nesting_past_the_limit_is_refused():
    def nested(depth):
        return b"a:1:{i:0;" * depth + b"N;" + b"}" * depth

    assert dump(parse(nested(MAX_DEPTH))) == nested(MAX_DEPTH)
    with pytest.raises(Malformed, match="limit"):
        parse(nested(100_000))


def test_references_cannot_blow_up_a_decode():
    levels = b"".join(b"i:%d;a:2:{i:0;R:%d;i:1;R:%d;}" % (n, n + 1, n + 1) for n in range(1, 60))
    with pytest.raises(UnreadableData, match="repeat"):
        decode(b"a:60:{i:0;a:0:{}%b}" % levels)
