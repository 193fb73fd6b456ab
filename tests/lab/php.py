"""PHP as an oracle."""

import base64
import json
import subprocess

from tests.lab.process import program

_MARK = b"\n--lab-result--"
_SCRIPT = """<?php
$input = json_decode(base64_decode('%(input)s'), true);
%(prelude)s
$lab_result = (function () use ($input) { global $wpdb;
%(code)s
})();
echo "\\n--lab-result--", json_encode(
    $lab_result, JSON_PRESERVE_ZERO_FRACTION | JSON_INVALID_UTF8_SUBSTITUTE | JSON_THROW_ON_ERROR
), "\\n--lab-result--";
"""


class PhpError(Exception):
    pass


def php(code, input=None, *, prelude="", options=()):
    """What the function body `code` returns, through JSON. It sees `input` as `$input`.

    JSON carries no raw bytes: use base64 or hex in both directions.
    """
    encoded = base64.b64encode(json.dumps(input).encode()).decode()
    script = _SCRIPT % {"input": encoded, "prelude": prelude, "code": code}
    done = subprocess.run(
        [program("php"), "-d", "display_errors=stderr", *options],
        input=script.encode("utf-8", "surrogateescape"),
        capture_output=True,
        timeout=240,
    )
    parts = done.stdout.split(_MARK)
    if len(parts) != 3:
        raise PhpError((done.stdout[-3000:] + done.stderr[-3000:]).decode(errors="replace"))
    return json.loads(parts[1])


def literal(value):
    """A scalar as PHP source."""
    if isinstance(value, str):
        return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"
    return json.dumps(value)
