"""What `check --watch` and `lock monitor` share."""

from datetime import UTC, datetime

from cronloupe_core.base.durations import parse_duration
from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.cli.line import Line


def chosen_interval(line: Line, default: int) -> float:
    interval = parse_duration(line.value("interval") or str(default))
    if interval < 0.1:
        raise InvalidInput("--interval must be at least 0.1 seconds.")
    return interval


def log_line(site: str, text: str) -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ} {site}: {text}"
