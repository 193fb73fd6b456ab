"""A length of time as users type it, and as they read it."""

import re

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.text import printable

_UNITS = {"seconds": 1, "secs": 1, "minutes": 60, "mins": 60, "hours": 3600, "hrs": 3600}
_UNITS |= {"days": 86400, "weeks": 604800}
_PART = r"(\d{1,9}(?>\.\d{1,9}|))\s*+([a-z]*+)\s*+"


def parse_duration(text: str, bare_unit: int = 1) -> float:
    """Seconds in "90", "30m" or "1 hour 30 minutes". A bare number counts in `bare_unit`."""
    typed = text.strip().lower()
    parts = re.findall(_PART, typed) if re.fullmatch(f"(?>(?:{_PART})+)", typed) else []
    if len(parts) == 1 and not parts[0][1]:
        return float(parts[0][0]) * bare_unit
    sizes = [
        next((size for name, size in _UNITS.items() if unit and name.startswith(unit)), 0)
        for _, unit in parts
    ]
    if not sizes or not all(sizes):
        raise InvalidInput(
            f"'{printable(text)}' is not a length of time. Write 90s, 30m, 2h or 7d."
        )
    return sum(float(number) * size for (number, _), size in zip(parts, sizes, strict=True))


def seconds_text(seconds: float) -> str:
    if seconds < 0.1:
        return f"{1000 * seconds:.0f} ms" if seconds >= 0.001 else "<1 ms"
    if seconds < 60:
        return f"{seconds:.2f} s"
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60:,} h {minutes % 60} min"
