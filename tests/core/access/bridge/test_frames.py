import base64
import random

import pytest

from cronloupe_core.access.bridge.frames import FrameReader, Output
from cronloupe_core.base.errors import UnreadableData
from cronloupe_core.php.values import encode

MARK = b"cronloupe-0123:"


@pytest.mark.parametrize("seed", range(30))
def test_frames_and_output_come_apart_however_the_stream_is_cut(seed):
    chance = random.Random(seed)
    noise = ["", "\n", "é", "cronloupe-0123", "cronloupe-", "x" * 100, "\r\n"]
    sent = [
        ("".join(chance.choices(noise, k=3)), {"type": "t", "n": number}) for number in range(8)
    ]
    stream = b"".join(
        text.encode() + MARK + base64.b64encode(encode(frame)) + b"\n" for text, frame in sent
    )
    stream += b"the end"
    output, received = Output(), []
    reader = FrameReader(MARK, lambda frame: received.append((output.take(), frame)), output)
    while stream:
        size = chance.choice([1, 2, 7, 300])
        reader.feed(stream[:size])
        stream = stream[size:]
    reader.finish()
    assert (received, output.take()) == (sent, "the end")


def test_long_output_keeps_its_beginning_and_end():
    output = Output(limit=8)
    for part in (b"abc", b"defghij", b"klmnopq"):
        output.add(part)
    assert output.take() == "abcd\n… 9 bytes left out …\nnopq"


@pytest.mark.parametrize("line", [b"not base64!", base64.b64encode(b"i:5;"), b"AAAA"])
def test_a_damaged_frame_is_an_error(line):
    with pytest.raises(UnreadableData, match="arrived damaged"):
        FrameReader(MARK, print, Output()).feed(MARK + line + b"\n")
