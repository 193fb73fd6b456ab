"""Events from a file: our own exports, WP Crontrol's CSV, and what `wp cron event list` prints."""

import base64
import json
import re
from collections.abc import Iterator, Mapping
from datetime import UTC, tzinfo
from pathlib import Path
from typing import Any, BinaryIO

from cronloupe_core.base.errors import InvalidInput, UnreadableData
from cronloupe_core.base.text import byte_size, file_content, printable, squeezed
from cronloupe_core.model.cron.arguments import (
    MAX_JSON_CHARS,
    args_from_decoded,
    args_from_json,
    plain_args,
)
from cronloupe_core.model.cron.dates import parse_time
from cronloupe_core.model.cron.edits import checked_hook
from cronloupe_core.model.cron.event import NO_ARGS, new_event, signature
from cronloupe_core.model.cron.schedules import CORE_SCHEDULES
from cronloupe_core.model.crontrol.signed import PHP_HOOK, URL_HOOK
from cronloupe_core.model.transfer.cells import unguarded
from cronloupe_core.model.transfer.csv_rows import HeaderRow, possible_headers, rows_below
from cronloupe_core.model.transfer.export import VERSION
from cronloupe_core.model.transfer.plan import Incoming
from cronloupe_core.php.serialized import parse

MAX_BYTES = 200_000_000
MAX_EVENTS = 500_000
MAX_JSON_VALUES = 5_000_000

_SPELLINGS = {
    "hook": ("hook", "hookname"),
    "args": ("args", "arguments"),
    "packed": ("serializedargs", "serializedarguments"),
    "time": ("time", "timestamp"),
    "gmt": ("nextrungmt", "nextrunutc"),
    "local": ("nextrun",),
    "schedule": ("schedule",),
    "recurrence": ("recurrence",),
    "interval": ("interval",),
}
_FIELDS = {spelling: name for name, spellings in _SPELLINGS.items() for spelling in spellings}
_EXPORTED = {"hook", "time", "schedule", "interval", "args"}
_ONE_OFF = ("", "false", "null", "none", "nonrepeating", "once", "oneoff", "na", "0")
# WP Crontrol's CSV has words such as "PHP Code" or "GET https://…" for these events' arguments.
_DESCRIBED_ONLY = {
    PHP_HOOK: "WP Crontrol's CSV does not hold the code of a PHP event.",
    URL_HOOK: "WP Crontrol's CSV lacks the signature that a URL event needs. Add the event anew.",
}

# Where it stands in the file, and a CSV row's cells by field or a JSON object's members.
_Record = tuple[str, Mapping[str, Any]]


def file_text(path: Path, limit: int = MAX_BYTES) -> str:
    try:
        with path.expanduser().open("rb") as file:
            return stream_text(file, limit)
    except OSError as error:
        raise InvalidInput(f"Cannot read {printable(str(path))}: {error.strerror}.") from error


def stream_text(stream: BinaryIO, limit: int = MAX_BYTES) -> str:
    data = stream.read(limit + 1)
    if len(data) > limit:
        raise InvalidInput(f"The file is larger than the limit of {byte_size(limit)}.")
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise InvalidInput("That is a workbook or an archive. Save it as CSV, or unpack it.")
    return file_content(data)


def read_events(text: str, now: float, zone: tzinfo) -> list[Incoming]:
    """One row that cannot be read refuses the file. `zone` is for a `next_run` that names none."""
    is_json = re.match(r'\s*(\{\s*"|\[\s*[{\]])', text)
    incoming: list[Incoming] = []
    for place, cells in _json_records(text) if is_json else _csv_records(text):
        if len(incoming) == MAX_EVENTS:
            raise InvalidInput(f"The file has more than {MAX_EVENTS:,} events. Split it.")
        try:
            quick = _as_exported(cells) if is_json else None
            incoming.append(quick or _incoming(_as_cells(cells) if is_json else cells, now, zone))
        except InvalidInput as error:
            raise InvalidInput(f"{place}: {error} Nothing was imported.") from None
    return incoming


def _as_exported(item: Mapping[str, Any]) -> Incoming | None:
    """The quick way, for an event just as our JSON export writes it."""
    if item.keys() != _EXPORTED:
        return None
    hook, time, schedule, interval = item["hook"], item["time"], item["schedule"], item["interval"]
    is_one_off = schedule is None and interval is None
    is_core = type(schedule) is str and schedule in CORE_SCHEDULES and type(interval) is int
    if (
        (is_one_off or (is_core and 0 < interval < 10**9))
        and type(hook) is str
        and type(time) is int
        and 10**9 <= time < 10**10
        and type(item["args"]) is list
    ):
        hook, args = checked_hook(hook), args_from_decoded(item["args"])
        if len(args) < MAX_JSON_CHARS // 10:
            return Incoming(new_event(time, hook, args, schedule, interval))
    return None


def _as_cells(item: Mapping[str, Any]) -> dict[str, str]:
    return {
        field: value if isinstance(value, str) else "" if value is None else json.dumps(value)
        for name, value in item.items()
        if (field := _FIELDS.get(name) or _FIELDS.get(squeezed(name)))
    }


def _json_records(text: str) -> Iterator[_Record]:
    if sum(map(text.count, ",[{")) > MAX_JSON_VALUES:
        raise InvalidInput(f"The JSON has more than {MAX_JSON_VALUES:,} values. Split it.")
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"The file is not valid JSON: {error}.") from None
    if isinstance(document, dict):
        if str(document.get("version", VERSION)) not in (f"{VERSION}", f"{VERSION}.0"):
            raise InvalidInput("This export has a version that needs a newer Cronloupe.")
        document = document.get("events", [document])
    if not isinstance(document, list) or not all(isinstance(item, dict) for item in document):
        raise InvalidInput('The JSON is not a list of events such as {"hook": …, "time": …}.')
    for number, item in enumerate(document, 1):
        yield f"Event {number}", item


def _csv_records(text: str) -> Iterator[_Record]:
    header = _header(text)
    fields = _fields(header.headings)
    if '\\"' in text and not _is_well_quoted(text, header):
        # PHP's fputcsv, and so WP Crontrol, leaves a quote undoubled after a backslash.
        text = text[: header.start] + text[header.start :].replace('\\"', '\\""')
    for number, cells in rows_below(text, header):
        if any(cell.strip() for cell in cells[len(fields) :]):
            raise InvalidInput(
                f"Line {number} has more cells than there are headings. Put quotes around a value "
                "that contains the separator."
            )
        if not cells[0].startswith("#"):
            found = {f: unguarded(cell) for f, cell in zip(fields, cells, strict=False) if f}
            if _FIELDS.get(squeezed(found.get("hook", ""))) != "hook" or _fields(cells) != fields:
                yield f"Line {number}", found


def _fields(headings: list[str]) -> list[str | None]:
    return [_FIELDS.get(squeezed(heading)) for heading in headings]


def _header(text: str) -> HeaderRow:
    for header in possible_headers(text):
        fields = _fields(header.headings)
        if "hook" in fields and {"time", "gmt", "local"} & set(fields):
            if twice := {field for field in fields if field and fields.count(field) > 1}:
                raise InvalidInput(f"Two columns give the {_SPELLINGS[min(twice)][0]}. Remove one.")
            return header
    raise InvalidInput(
        "No events were recognised. Give an export, or a CSV file whose headings include hook and "
        "one of next_run_gmt, next_run and time."
    )


def _is_well_quoted(text: str, header: HeaderRow) -> bool:
    try:
        for _ in rows_below(text, header):
            pass
    except InvalidInput:
        return False
    return True


def _incoming(cells: Mapping[str, str], now: float, zone: tzinfo) -> Incoming:
    hook, time = checked_hook(cells.get("hook", "")), _time(cells, now, zone)
    interval = _number(cells.get("interval", ""), "interval")
    label = (cells["schedule"] if "schedule" in cells else cells.get("recurrence", "")).strip()
    if squeezed(label) in _ONE_OFF:
        # An interval with no name still says that the event recurs.
        schedule = "" if interval and not label else None
    else:
        # WP Crontrol words "Non-repeating" in the user's language.
        schedule = None if interval == 0 else label
    event = new_event(time, hook, NO_ARGS, schedule, None if schedule is None else interval)
    typed = cells.get("args", "")
    if hook in _DESCRIBED_ONLY and not typed.lstrip().startswith(("[", "{")):
        return Incoming(event, _DESCRIBED_ONLY[hook])
    if packed := cells.get("packed", "").strip():
        args = _unpacked(packed)
        if typed.strip() not in ("", json.dumps(plain_args(args))):
            raise InvalidInput(
                "Its arguments were edited, but its serialized arguments were not. Empty one cell."
            )
        return Incoming(event._replace(args=args, sig=signature(args)))
    notes = () if "args" in cells else ("The file gives no arguments for it.",)
    args = args_from_json(typed)
    return Incoming(event._replace(args=args, sig=signature(args)), notes=notes)


def _time(cells: Mapping[str, str], now: float, zone: tzinfo) -> int:
    field = next((name for name in ("time", "gmt", "local") if cells.get(name, "").strip()), None)
    if field is None:
        raise InvalidInput("It has no time.")
    text = cells[field].strip()
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):
        raise InvalidInput(f"'{text}' is a spreadsheet's day number. Format the column as dates.")
    if re.fullmatch(r"\d([,.'\s]?\d{3}){3}([.,]0{1,2})?", text):
        return _number(text, "time") or 0
    time = parse_time(text, now, zone if field == "local" else UTC)
    if time <= 0:
        raise InvalidInput("Its time is not after 1 January 1970.")
    return time


def _number(text: str, name: str) -> int | None:
    """Spreadsheets write 86400 as 86,400 or 86400.00 too."""
    text = text.strip().removeprefix("'")
    if match := re.fullmatch(r"(\d{1,3}(?:[,.'’\s]?\d{3}){0,3})(?:[.,]0{1,2})?", text):
        return int(re.sub(r"\D", "", match[1]))
    # As in 8.6400E+04. With fewer decimals than its exponent, the spreadsheet has rounded it.
    match = re.fullmatch(r"(\d)[.,](\d+)[eE]\+?0?(\d)", text)
    if match and len(match[2]) >= int(match[3]):
        return int(match[1] + match[2][: int(match[3])])
    if squeezed(text) in _ONE_OFF:
        return None
    raise InvalidInput(f"The {name} '{printable(text[:50])}' is not a number of seconds.")


def _unpacked(text: str) -> bytes:
    digest, _, encoded = text.partition(":")
    try:
        args = base64.b64decode(encoded, validate=True)
        if signature(args) == digest.lower() and parse(args).items is not None:
            return args
    except (ValueError, UnreadableData):
        pass
    raise InvalidInput("Its serialized arguments were changed or cut off. Export them again.")
