"""What a PHP error log says of cron, whether PHP, PHP-FPM, Apache or nginx wrote it."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo

from cronloupe_core.base.text import printable
from cronloupe_core.model.cron.masking import masked_text

# The last is the event that ends "Cron reschedule event error", in every language.
NEEDLES = ("PHP Fatal error: ", "PHP Parse error: ", "wp-cron.php' (request", '{"schedule":')

_MONTHS = "JanFebMarAprMayJunJulAugSepOctNovDec"
_CLOCK = r"(?P<hour>\d\d):(?P<minute>\d\d):(?P<second>\d\d)"
_STAMPS = (
    rf"\[(?P<day>\d\d)-(?P<month>\w{{3}})-(?P<year>\d{{4}}) {_CLOCK}(?:\.\d+)? ?(?P<zone>[^]]*)\] ",
    rf"\[\w{{3}} (?P<month>\w{{3}}) +(?P<day>\d+) {_CLOCK}(?:\.\d+)? (?P<year>\d{{4}})\] ",
    rf"(?P<year>\d{{4}})/(?P<month>\d\d)/(?P<day>\d\d) {_CLOCK} ",
)
_NEXT_ENTRY = re.compile(r"\n(?=\[\d\d-\w{3}-\d{4} |\[\w{3} \w{3} |\d{4}/\d\d/)|PHP message: ")
_FPM_LINE = re.compile(r'"?\n\[[^]\n]{20,30}\] \w+: \[pool [^]\n]*\] child \d+ said into std\w+: "')
_FATAL = re.compile(r"PHP (?:Fatal|Parse) error: +")
_PLACE = re.compile(r"(?s)(.*) in (\S[^\n]{0,500}?)(?: on line |:)(\d{1,9})\b")
_FRAME = re.compile(r"^#\d+ (?:(.{1,500}?)\((\d{1,9})\)|\[internal function\]): (.*)", re.MULTILINE)
_TIMED_OUT = re.compile(
    r"script '([^']{1,500}wp-cron\.php)' \(request.*execution timed out (\S+ sec)"
)
_EVENT_ERROR = re.compile(
    r"(?:Cron \w+ event error for hook|[^:\n]{1,120}): (?P<hook>[^\n]{1,300}?), [^,:]{1,40}: "
    r'(?P<code>\w+), [^,:]{1,40}: (?P<message>.{0,500}?), [^,:]{1,40}: (?P<event>\{"schedule":.*)'
)


@dataclass(frozen=True)
class LogEnd:
    path: str
    is_named: bool  # By a setting of this site. Otherwise it may be the whole server's.
    is_readable: bool
    is_continued: bool  # False: it is new, or was rotated or emptied.
    cursor: object
    excerpts: Sequence[str]  # Each starts with a line that holds one of `NEEDLES`.


@dataclass(frozen=True)
class LogReading:
    logs: Sequence[LogEnd]
    roots: tuple[str, ...]  # The site's folders.
    zone: str  # The server's.
    changed: Mapping[str, int]  # When files were last changed. 0: gone.


class CallbackLines(NamedTuple):
    hook: str
    file: str
    first: int
    last: int
    is_of_wordpress: bool  # The hook is one that WordPress fires or listens to.


class StackFrame(NamedTuple):
    file: str
    line: int
    call: str  # Without its arguments, which may be secret.


@dataclass(frozen=True)
class Crash:
    time: int
    log: str
    message: str
    # Where it happened, then each call that led there. PHP traces only an uncaught exception.
    frames: tuple[StackFrame, ...]
    hook_start: str = ""  # PHP may quote up to 15 characters of the job's hook.
    is_cut: bool = False  # The trace lacks its outer end: PHP-FPM keeps 1,024 bytes of an entry.


@dataclass(frozen=True)
class EventError:
    """WordPress could not reschedule or unschedule an event that it was about to fire."""

    time: int
    log: str
    hook: str
    code: str
    message: str
    schedule: str = ""
    has_args: bool = True

    def line(self, ago: str) -> str:
        source = f"Logged in {self.log}" if self.log else "Recorded"
        return printable(f"{source} {ago} ago: {self.message} ({self.code})")


def log_entry(excerpt: str, log: str, server_zone: str) -> Crash | EventError | None:
    """Of the excerpt's first entry. Its text is masked."""
    stamp = next(filter(None, (re.match(pattern, excerpt) for pattern in _STAMPS)), None)
    if not stamp or (time := _time(stamp.groupdict(), server_zone)) is None:
        return None
    text = excerpt[stamp.end() :].replace("\r\n", "\n")
    if "said into std" in text[:120]:
        text = _FPM_LINE.sub("\n", text).replace("\nNOTICE: PHP message: ", "PHP message: ")
    parts = _NEXT_ENTRY.split(text)
    text = next((part for part in parts if any(needle in part for needle in NEEDLES)), "")
    if fatal := _FATAL.search(text.partition("\n")[0]):
        # Apache keeps an entry on one line.
        body = re.sub(r"\\n(?=Stack trace:|#\d|  thrown|\\nNext |Next )", "\n", text[fatal.end() :])
        return _crash(body, time, log)
    if ended := _TIMED_OUT.search(text):
        frames = (StackFrame(ended[1], 0, ""),)
        return Crash(time, log, printable(f"PHP-FPM ended the run after {ended[2][1:]}"), frames)
    if error := _EVENT_ERROR.match(re.sub(r"^(\[[^]]*\] )+", "", text)):
        schedule, has_args = "", True
        with suppress(ValueError, KeyError, RecursionError):
            event = json.JSONDecoder().raw_decode(error["event"])[0]
            schedule, has_args = str(event["schedule"] or ""), bool(event["args"])
        message = printable(masked_text(error["message"]))
        return EventError(time, log, error["hook"], error["code"], message, schedule, has_args)
    return None


def _crash(body: str, time: int, log: str) -> Crash | None:
    head, _, trace = body.partition("\nStack trace:")
    if not (place := _PLACE.match(head)):
        return None
    # Of chained exceptions, the first has the cause and the whole way to it.
    calls = _FRAME.findall(trace.partition("{main}")[0])
    calls = [call for call in calls if "cronloupe-companion" not in call[0]]  # It wraps each job.
    frames = [(place[2], place[3], ""), *calls]
    quoted = [re.match(r"do_action_ref_array\('([^']*?)(\.\.\.)?'", call) for _, _, call in calls]
    return Crash(
        time,
        log,
        masked_text(place[1])[:2000],
        tuple(
            StackFrame(file.replace("\\", "/"), int(line or 0), call.partition("(")[0])
            for file, line, call in frames
        ),
        next((match[1] for match in reversed(quoted) if match), ""),
        is_cut=bool(calls) and "{main}" not in trace,
    )


def _time(parts: Mapping[str, str], server_zone: str) -> int | None:
    zone: tzinfo = UTC
    with suppress(KeyError, ValueError, OSError):
        zone = ZoneInfo(parts.get("zone") or server_zone)
    with suppress(ValueError, OverflowError):
        month = int(name) if (name := parts["month"]).isdecimal() else _MONTHS.index(name) // 3 + 1
        year, day, hour, minute, second = (
            int(parts[unit]) for unit in ("year", "day", "hour", "minute", "second")
        )
        return int(datetime(year, month, day, hour, minute, second, tzinfo=zone).timestamp())
    return None
