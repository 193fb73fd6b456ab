"""Typed times: a Unix time, or an English date as PHP's strtotime takes it.

Where strtotime guesses (01/02/2027) or rolls over (30 February), this refuses and says why.
"""

import re
import unicodedata
from calendar import monthrange
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.text import EPOCH, printable

_MAX_LENGTH = 200
_MAX_UNIX_TIME = 10**11  # The year 5138; today in milliseconds is far above it.
_UNIX_TIME = re.compile(r"(@?)([+-]?)(\d+)(?:\.\d+)?")
_EXAMPLES = "Try 'now', '+2 hours', 'tomorrow 9am', '2027-03-01 10:00' or a Unix time."

_DAY_NAMES = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
_ORDINAL_NAMES = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_COUNTS = {"this": 0, "next": 1, "last": -1, "previous": -1, "a": 1, "an": 1} | {
    word: number for number, word in enumerate(_ORDINAL_NAMES.split(), 1)
}
_UNITS = {
    "sec": ("seconds", 1),
    "second": ("seconds", 1),
    "min": ("seconds", 60),
    "minute": ("seconds", 60),
    "hour": ("seconds", 3600),
    "day": ("days", 1),
    "weekday": ("workdays", 1),
    "week": ("days", 7),
    "fortnight": ("days", 14),
    "month": ("months", 1),
    "year": ("months", 12),
}
# Hours east of UTC. IST and the like are left out: several countries use them.
_ZONE_HOURS = {
    "z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2, "eet": 2,
    "eest": 3, "msk": 3, "sast": 2, "hkt": 8, "awst": 8, "jst": 9, "kst": 9, "acst": 9.5,
    "acdt": 10.5, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13, "adt": -3, "est": -5,
    "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7, "akst": -9,
    "akdt": -8, "hst": -10,
}  # fmt: skip
_COUNT = "|".join(_COUNTS)
_FILLER = r"\b(?:from now|in|at|on|and|the|of)\b|,"
_DAY = r"(mon|tue|wed|thu|fri|sat|sun)(?:s|rs?|nes|(?:s|nes|rs|ur)?days?)?\b\.?"


class _Unclear(Exception):
    """Its text is the cause."""


@dataclass
class _Phrase:
    clock: time | None = None
    zone: tzinfo | None = None
    midnight: bool = False
    months: int = 0
    days: int = 0
    workdays: int = 0
    seconds: int = 0
    weekday: int | None = None
    weekday_count: int = 0  # 0: today counts; 1: the next one; -1: the last one.
    weekday_of_month: bool = False
    calendar_week: bool = False  # "Next week" is that week's Monday, unless a day is named.
    month_edge: str = ""


def parse_time(text: str, now: float, zone: tzinfo) -> int:
    """The Unix time that `text` means at `now`. It is read in `zone` unless it names its own."""
    words = _words(text)
    try:
        if not words or len(words) > _MAX_LENGTH:
            raise _Unclear(_EXAMPLES)
        if number := _UNIX_TIME.fullmatch(words):
            return _unix_time(*number.groups())
        return _resolve(*_read(words), int(now), zone)
    except _Unclear as error:
        cause = str(error)
    except (OverflowError, ValueError):
        cause = "It is outside the years 1 to 9999."
    raise InvalidInput(f"'{printable(text[:_MAX_LENGTH])}' is not a valid datetime. {cause}")


@dataclass(frozen=True)
class PastTime:
    """A typed time that has passed, so that its event would run at once."""

    time: int
    later: int | None  # The next time that fits the same words, if any does.
    is_time_of_day: bool  # The words name nothing else, as "3:30" does.


def past_time(text: str, now: float, zone: tzinfo) -> PastTime | None:
    """Returns None unless the time has passed, and its words do not say so as "yesterday" does."""
    moment = parse_time(text, now, zone)
    if moment > now - 60 or _UNIX_TIME.fullmatch(_words(text)):
        return None
    phrase, date_text = _read(_words(text))
    shifts = (phrase.months, phrase.days, phrase.workdays, phrase.seconds, phrase.weekday_count)
    if min(shifts) < 0:
        return None
    recurs = not (date_text or any(shifts) or phrase.month_edge or phrase.weekday_of_month)
    if not recurs or "today" in _words(text):
        return PastTime(moment, None, False)
    phrase.days = 1 if phrase.weekday is None and not phrase.calendar_week else 7
    try:
        return PastTime(moment, _resolve(phrase, "", int(now), zone), phrase.days == 1)
    except _Unclear:  # A clock change skips it.
        return PastTime(moment, None, False)


def _words(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).replace("−", "-").lower().split())


def clock_zone(text: str, zone: tzinfo) -> ZoneInfo | None:
    """The place by whose clock `text` names a time of day. None for "+1 hour", or in UTC."""
    try:
        phrase = _read(_words(text[:_MAX_LENGTH]))[0]
    except _Unclear:
        return None
    found = (phrase.zone or zone) if phrase.clock is not None or phrase.midnight else None
    return found if isinstance(found, ZoneInfo) else None


def _unix_time(at_sign: str, sign: str, digits: str) -> int:
    if sign:
        raise _Unclear(f"Add a unit, as in '{sign}{digits} seconds'.")
    if not at_sign and re.fullmatch(r"2\d{3}(0[1-9]|1[0-2])[0-3]\d(\d{4}|\d{6})?", digits):
        raise _Unclear(
            f"It could be a date or a Unix time: write {digits[:4]}-{digits[4:6]}-{digits[6:8]}"
            f" or @{digits}."
        )
    if int(digits) >= _MAX_UNIX_TIME:
        raise _Unclear(f"It looks like milliseconds; a Unix time is in seconds: {digits[:10]}.")
    return int(digits)


def _set_clock(
    phrase: _Phrase, hour: str, minute: str = "", second: str = "", half: str = ""
) -> None:
    hours, minutes, seconds = int(hour), int(minute or 0), int(second or 0)
    if phrase.clock is not None:
        raise _Unclear("It holds two times of day.")
    if (hours, minutes, seconds) == (24, 0, 0) and not half:
        hours = 0
        phrase.days += 1
    if hours > 23 or minutes > 59 or seconds > 59 or (half and not 1 <= hours <= 12):
        raise _Unclear("There is no such time of day.")
    phrase.clock = time(hours % 12 + 12 * (half == "p") if half else hours, minutes, seconds)


def _set_offset(phrase: _Phrase, sign: str, hours: str, minutes: str) -> None:
    if int(hours) > 14 or int(minutes or 0) > 59:
        raise _Unclear("There is no such offset from UTC.")
    offset = timedelta(hours=int(hours), minutes=int(minutes or 0))
    phrase.zone = timezone(-offset if sign == "-" else offset)


def _set_abbreviation(phrase: _Phrase, name: str) -> None:
    phrase.zone = phrase.zone or timezone(timedelta(hours=_ZONE_HOURS[name]))


def _set_zone(phrase: _Phrase, name: str) -> None:
    import zoneinfo

    key = next((key for key in zoneinfo.available_timezones() if key.lower() == name), None)
    if key is None:
        raise _Unclear(f"There is no time zone named '{name}'.")
    phrase.zone = zoneinfo.ZoneInfo(key)


def _set_month_edge(phrase: _Phrase, edge: str) -> None:
    phrase.month_edge = edge


def _set_weekday(phrase: _Phrase, count: str, name: str, of_month: str) -> None:
    if phrase.weekday is not None:
        raise _Unclear("It names two days of the week.")
    phrase.weekday = _DAY_NAMES.index(name)
    phrase.weekday_count = _COUNTS[count] if count else 0
    phrase.weekday_of_month = bool(of_month)
    phrase.midnight = True


def _shift(phrase: _Phrase, word: str, sign: str, digits: str, unit: str, ago: str) -> None:
    amount = _COUNTS[word] if word else int(sign + digits)
    name, size = _UNITS[unit]
    setattr(phrase, name, getattr(phrase, name) + amount * size)
    phrase.calendar_week |= unit == "week" and word in ("this", "next", "last", "previous")
    if ago:
        for name in ("months", "days", "workdays", "seconds"):
            setattr(phrase, name, -getattr(phrase, name))


def _set_day(phrase: _Phrase, word: str) -> None:
    phrase.days += {"yesterday": -1, "tomorrow": 1}.get(word, 0)
    phrase.midnight = True


# Each rule takes its matches out of the text, in this order. What is left is the calendar date.
_RULES: tuple[tuple[str, Callable[..., None]], ...] = (
    (r"\b([a-z]{3,}/[a-z_]+(?:[/-][a-z_]+)*(?:[+-]\d+\b)?)", _set_zone),
    (r"\b(first|last) day of\b", _set_month_edge),
    (
        rf"(?:\b({_COUNT}) |([+-]?) ?(?<![\d:.])(\d+) ?)({'|'.join(_UNITS)})s?\b( ago\b)?",
        _shift,
    ),
    (rf"\b(?:({_COUNT}) )?{_DAY}( of\b)?", _set_weekday),
    (r"\b(today|midnight|tomorrow|yesterday)\b", _set_day),
    (r"\b(?:utc|gmt) ?([+-])(\d\d?):?(\d\d)?\b", _set_offset),
    (r"(?<![\d:])(\d\d?)(?:[:.](\d\d)(?:[:.](\d\d))?)? ?([ap])\.?m\b\.?", _set_clock),
    (r"(?:(?<=\d)t|(?<![\d:+-]))(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?(?!\d)", _set_clock),
    (r"(?<=\d)t(\d\d)(\d\d)(\d\d)?(?!\d)", _set_clock),
    (r"(?<!\S)(\d\d?)\.(\d\d)(?!\S)", _set_clock),
    (r"\bnoon\b", lambda phrase: _set_clock(phrase, "12")),
    (r"(?<!\S)([+-])(\d\d?):?(\d\d)?(?!\S)", _set_offset),
    (rf"\(?\b({'|'.join(_ZONE_HOURS)})\b\)?", _set_abbreviation),
    (rf"\bnow\b|{_FILLER}", lambda phrase: None),
)


def _read(words: str) -> tuple[_Phrase, str]:
    phrase = _Phrase()
    if not re.sub(_FILLER, "", words).strip():
        raise _Unclear(_EXAMPLES)
    for pattern, take in _RULES:
        for match in re.finditer(pattern, words):
            take(phrase, *match.groups(""))
        words = re.sub(pattern, " ", words)
    return phrase, " ".join(words.split())


def _calendar_date(text: str, today: date) -> date:
    if numbers := re.fullmatch(r"(\d{1,4})([-/.]) ?(\d\d?)(?:\2 ?(\d{1,4}))?\.?", text):
        return _numeric_date(numbers[1], numbers[2], numbers[3], numbers[4] or "", today)
    try:
        if re.fullmatch(r"\d{8}|\d{4}-?w\d\d(-?\d)?", text):
            return date.fromisoformat(text.upper())
        from dateutil import parser

        # dateutil reads nearly anything as a date, so it gets only one with a month's name.
        names = re.findall(r"[a-z]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text))
        numbers_given = re.findall(r"\d+", text)
        if len(names) != 1 or not parser.parserinfo().month(names[0]) or len(numbers_given) > 2:
            raise _Unclear(_EXAMPLES)
        if not re.fullmatch(r"[a-z\d./ -]+", text):
            raise _Unclear(_EXAMPLES)
        if len(numbers_given) == 1 and 31 < int(numbers_given[0]) < 1000:
            raise ValueError
        default = datetime.combine(today.replace(day=1) if numbers_given else today, time())
        return parser.parse(text, default=default).date()
    except ValueError:
        raise _Unclear("There is no such date in the calendar.") from None


def _numeric_date(first: str, separator: str, second: str, third: str, today: date) -> date:
    if len(first) == 4:
        year, month, day = int(first), int(second), int(third or 1)
    elif len(third) == 4 or (separator == "/" and len(third) in (0, 2)):
        year = today.year if not third else int(third) + (2000 if len(third) == 2 else 0)
        day, month = int(first), int(second)
        if separator != "." and day != month and day <= 12 and month <= 12:
            raise _Unclear(
                "It is ambiguous, since the day or the month may come first: write"
                f" {year}-{day:02}-{month:02} or {year}-{month:02}-{day:02}."
            )
        if month > 12 and separator != ".":
            day, month = month, day
    else:
        raise _Unclear("It is ambiguous: write the year in full and first, as in 2027-03-01.")
    try:
        return date(year, month, day)
    except ValueError:
        raise _Unclear("There is no such date in the calendar.") from None


def _resolve(phrase: _Phrase, date_text: str, now: int, default_zone: tzinfo) -> int:
    zone = phrase.zone or default_zone
    keeps_clock = phrase.clock is None and not phrase.midnight and not date_text
    current = (EPOCH + timedelta(seconds=now)).astimezone(zone if keeps_clock else default_zone)
    start = _calendar_date(date_text, current.date()) if date_text else current.date()
    named_day = re.search(r"(?<!\d)\d\d?(?!\d)", date_text) and not phrase.weekday_count
    if named_day and not phrase.calendar_week and phrase.weekday not in (None, start.weekday()):
        raise _Unclear(f"{start} is not that day of the week.")
    day = _move(start, phrase)
    if keeps_clock and day == start:
        return now + phrase.seconds
    clock = current.time().replace(fold=0) if keeps_clock else phrase.clock or time()
    moment = datetime.combine(day, clock, zone)
    if phrase.clock is not None and moment.astimezone(UTC).astimezone(zone).time() != clock:
        raise _Unclear(f"A clock change skips {clock:%H:%M} on {day} in {zone}.")
    return int((moment - EPOCH + timedelta(seconds=phrase.seconds)).total_seconds())


def _move(day: date, phrase: _Phrase) -> date:
    if phrase.calendar_week:
        day += timedelta((phrase.weekday or 0) - day.weekday())
    elif phrase.weekday is not None and not phrase.weekday_of_month:
        day = _nth_weekday(day, phrase.weekday, phrase.weekday_count)
    year, month = divmod(day.year * 12 + day.month - 1 + phrase.months, 12)
    first = date(year, month + 1, 1)
    last = first.replace(day=monthrange(year, month + 1)[1])
    if phrase.month_edge:
        return first if phrase.month_edge == "first" else last
    if phrase.weekday is not None and phrase.weekday_of_month:
        count = phrase.weekday_count or 1
        outside = first - timedelta(1) if count > 0 else last + timedelta(1)
        return _nth_weekday(outside, phrase.weekday, count) + timedelta(phrase.days)
    # As in PHP, a month after 31 January runs over into March.
    return _add_workdays(first + timedelta(day.day - 1 + phrase.days), phrase.workdays)


def _nth_weekday(day: date, weekday: int, count: int) -> date:
    ahead = (weekday - day.weekday()) % 7
    return day + timedelta(ahead + 7 * (count - 1 if count > 0 and ahead else count))


def _add_workdays(day: date, count: int) -> date:
    if not count:
        return day
    step = timedelta(1 if count > 0 else -1)
    weeks, rest = divmod(abs(count) - 1, 5)
    day += step * 7 * weeks
    for _ in range(rest + 1):
        day += step
        while day.weekday() > 4:
            day += step
    return day
