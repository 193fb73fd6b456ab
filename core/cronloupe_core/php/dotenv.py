"""A .env file as PHP reads it."""

import io
import re

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.text import printable


def dotenv_values(text: str) -> dict[str, str]:
    from dotenv.parser import parse_stream

    values: dict[str, str] = {}
    for binding in parse_stream(io.StringIO(text)):
        line = binding.original.string
        if binding.error and (name := re.match(r"\s*(\w*DB_\w+|DATABASE_URL)\s*=", line)):
            raise InvalidInput(f"The value of {name[1]} cannot be read. Check its quotes.")
        if binding.key and binding.value is not None:
            value = binding.value
            # PHP's Dotenv leaves single-quoted text alone, which Python's does not.
            if literal := re.match(r"[^=]*=[ \t]*'([^']*)'", line):
                value = literal[1]
            else:
                value = re.sub(r"\$\{(\w+)\}", lambda m: values.get(m[1], m[0]), value)
                value = value.replace("\\$", "$") if '"' in line else value
            if len(value) > 100_000:
                raise InvalidInput(f"The value of {printable(binding.key[:60])} is too long.")
            values[binding.key] = value
    return values
