import json
import random
import subprocess
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.model.cron.dates import parse_time, past_time

NOW = int(datetime(2027, 1, 6, 14, 30, 15, tzinfo=UTC).timestamp())
BERLIN = ZoneInfo("Europe/Berlin")
ORACLE = """
foreach (json_decode(stream_get_contents(STDIN)) as [$text, $now, $zone]) {
    date_default_timezone_set($zone);
    $times[] = strtotime($text, $now);
}
echo json_encode($times);
"""


def random_phrase(rng):
    pick = rng.choice
    day = datetime(rng.randint(2026, 2040), rng.randint(1, 12), rng.randint(1, 28), tzinfo=UTC)
    hour, minute = rng.randint(4, 23), rng.randint(0, 59)
    half = f"{(hour - 1) % 12 + 1}{{}}{'pm' if hour > 11 else 'am'}"
    clock = pick(
        [
            f"{hour}:{minute:02}",
            f"{hour:02}:{minute:02}:07",
            half.format(""),
            half.format(f":{minute:02} "),
            "noon",
        ]
    )
    zone = pick(["UTC", "EST", "CEST", "+05:30", "-0800", "GMT+2", "Asia/Tokyo", "Europe/Lisbon"])
    formats = ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %B %Y", "%b %d, %Y", "%d-%b-%Y", "%B %Y"]
    date = day.strftime(pick([*formats, "%a, %d %b %Y", "%G-W%V-%u"]))
    weekday = pick(["monday", "tue", "wednesday", "thu", "fri", "saturday", "sunday"])
    unit = pick(["sec", "min", "minute", "hour", "day", "week", "fortnight", "month", "year"])
    amount = rng.randint(1, 40)
    shift = f"{pick(['+', '-'])}{amount}{pick([' ', ''])}{unit}{pick(['', 's'])}"
    which = pick(["next", "last", "this"])
    month = pick([f"{which} month", day.strftime("%B %Y"), day.strftime("%B")])
    return pick(
        [
            shift,
            f"now {shift}",
            f"{shift} {minute} minutes",
            f"{amount} {unit}s {minute} seconds ago",
            f"{pick('+-')}{amount} weekdays",
            f"{which} {unit}",
            pick(["now", "today", "midnight", "tomorrow", "yesterday", weekday, clock, date]),
            f"{pick(['today', 'tomorrow', 'yesterday', weekday, f'{which} {weekday}'])} {clock}",
            f"tomorrow {clock} {zone}",
            f"{which} {weekday}",
            f"{weekday} {which} week",
            f"{pick(['first', 'last'])} day of {month}{pick(['', f' {clock}'])}",
            f"{pick(['first', 'third', 'last'])} {weekday} of {month}",
            f"{date} {clock}",
            f"{date} {clock} {zone}",
            f"{day:%Y-%m-%d} {hour}:{minute:02} {shift}",
            f"{day:%Y-%m-%d}T{hour:02}:{minute:02}:00{pick(['', 'Z', '+02:00', '.250-0330'])}",
            f"{day:%Y%m%d}T{hour:02}{minute:02}00Z",
            day.strftime("%B %d"),
            f"@{int(day.timestamp())}",
        ]
    )


@pytest.mark.lab
def test_agrees_with_strtotime():
    rng = random.Random(7)
    zones = ["UTC", "Europe/Berlin", "America/New_York", "Asia/Kolkata"]
    cases = [
        (random_phrase(rng), NOW + rng.randrange(700) * 86400 + rng.randrange(9999), zone)
        for zone in zones
        for _ in range(600)
    ]
    php = subprocess.run(
        ["php", "-r", ORACLE], input=json.dumps(cases), capture_output=True, text=True, check=True
    )
    wrong = []
    for (text, now, zone), expected in zip(cases, json.loads(php.stdout), strict=True):
        typed = rng.choice([text, text.upper(), f" {text.replace(' ', '  ')}\n"])
        if (ours := parse_time(typed, now, ZoneInfo(zone))) != expected:
            wrong.append((text, now, zone, ours, expected))
    assert wrong == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1800000000", "2027-01-15 09:00:00"),
        ("in 5 minutes", "2027-01-06 15:35:15"),
        ("an hour from now", "2027-01-06 16:30:15"),
        ("tomorrow at 9.30", "2027-01-07 09:30:00"),
        ("March 1st, 2027 at 10:00\u202fp.m.", "2027-03-01 22:00:00"),
        ("9am tomorrow", "2027-01-07 09:00:00"),
        ("25/03/2027", "2027-03-25 00:00:00"),
        ("3/25/27 8:00", "2027-03-25 08:00:00"),
        ("2027-03-01 24:00", "2027-03-02 00:00:00"),
        ("2027-10-31 02:30", "2027-10-31 02:30:00"),
    ],
)
def test_reads_what_people_type(text, expected):
    moment = datetime.fromtimestamp(parse_time(text, NOW, BERLIN), BERLIN)
    assert f"{moment:%Y-%m-%d %H:%M:%S}" == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("01/02/2027", "2027-01-02 or 2027-02-01"),
        ("01-02-03", "ambiguous"),
        ("20270301", "2027-03-01 or @20270301"),
        ("2027-02-30", "no such date"),
        ("31 April 2027", "no such date"),
        ("march 45", "no such date"),
        ("2027-03-01 25:00", "no such time"),
        ("13pm", "no such time"),
        ("2027-03-28 02:30", "clock change skips 02:30"),
        ("1800000000000", "milliseconds"),
        ("+3600", "Add a unit"),
        ("Friday 2027-03-01", "not that day of the week"),
        ("10:00 Mars/Olympus", "no time zone"),
        ("+99999 years", "outside the years"),
        ("1.5 hours", "Try"),
        ("+1 huor", "Try"),
        ("banana", "Try"),
        ("at", "Try"),
        ("", "Try"),
        ("9" * 5000, "Try"),
    ],
)
def test_names_the_cause(text, cause):
    with pytest.raises(InvalidInput, match="is not a valid datetime") as caught:
        parse_time(text, NOW, BERLIN)
    assert cause in str(caught.value)


@pytest.mark.parametrize(
    ("text", "later"),
    [
        ("monday 6am", "2027-03-29 06:00"),  # Across a change of the clocks.
        ("Mon 06:00 UTC", "2027-03-29 08:00"),
        ("monday", "2027-03-29 00:00"),
        ("3:30", "2027-03-23 03:30"),
        ("midnight", "2027-03-23 00:00"),
        *((text, None) for text in ("today 6am", "2026-03-22 13:00", "1 March", "first day of")),
    ],
)
def test_a_time_that_has_passed_is_noticed_with_the_next_that_fits(text, later):
    zone = ZoneInfo("Europe/Berlin")
    monday_noon = parse_time("2027-03-22 12:00", 0, zone)
    past = past_time(text, monday_noon, zone)
    assert past.time == parse_time(text, monday_noon, zone) < monday_noon
    assert past.later == (later and parse_time(later, 0, zone))
    assert past.is_time_of_day == (text in ("3:30", "midnight"))


@pytest.mark.parametrize(
    "text",
    ["now", "monday 6pm", "12:00", "yesterday", "-1 hour", "2 days ago", "last friday", "@5", "1"],
)
def test_a_coming_time_and_one_that_says_it_has_passed_are_not_asked_about(text):
    assert past_time(text, parse_time("2027-03-22 12:00:30", 0, UTC), UTC) is None
