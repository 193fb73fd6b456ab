import io
import itertools
import json
from datetime import UTC
from zoneinfo import ZoneInfo

import pytest

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.model.cron.event import NO_ARGS, new_event, signature
from cronloupe_core.model.cron.schedules import CORE_SCHEDULES
from cronloupe_core.model.transfer.plan import plan_import
from cronloupe_core.model.transfer.reading import read_events, stream_text
from cronloupe_core.php.values import encode

NOW, TIME = 1800000000, 1900000000
EVENT = new_event(TIME, "café", encode([5]), "daily", 86400)
HEAD = "hook,arguments,next_run_gmt,schedule,interval\n"


def planned(text, zone=UTC):
    return plan_import(read_events(text, NOW, zone), (), CORE_SCHEDULES.values(), NOW)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        f"{HEAD}café,[5],2030-03-17T17:46:40+00:00,daily,86400",
        "My events\r\n\r\nHook;Next Run;Schedule;Args\r\n;;;\r\n"
        "café ;17.03.2030 18:46:40;DAILY;[5]\r\n",
        "hook\ttime\targs\trecurrence\ncafé\t1,900,000,000\t[5]\t1 day\n",
        f'{HEAD}café,[5],3/17/2030 5:46:40 PM,Einmal täglich,"86,400.00"\n',
        f"{HEAD}café,[5],{TIME},,8.6400E+04\n",
        f'[{{"hook": "café", "time": {TIME}, "args": [5], "schedule": "daily"}}]',
    ],
)
def test_spellings_of_one_event(text, encoding):
    text = stream_text(io.BytesIO(text.encode(encoding)))
    assert planned(text, ZoneInfo("Europe/Berlin")).edit.events == [EVENT]


def test_the_csv_that_php_writes_for_wp_crontrol(php):
    at, args = "2030-03-17T17:46:40+00:00", ['say "hi", \\', {"url": "https://example.org/"}]
    text = php(
        r"""[$at, $args] = $input;
        $file = fopen('php://memory', 'w+');
        foreach ([
            explode(',', 'hook,arguments,next_run,next_run_gmt,action,schedule,interval'),
            ['quotes', json_encode($args), $at, $at, 'f(),g()', 'Non-repeating', 0],
            ['crontrol_url_cron_job', 'GET https://a.test/?b=1', $at, $at, '', 'Once Hourly', 3600],
            ['crontrol_cron_job', 'PHP Code', $at, $at, 'WP Crontrol', 'Once Hourly', 3600],
            ['twice', '', $at, $at, '', 'Twice Daily', 43200],
            ['orphan', '', $at, $at, '', 'Unknown (gone)', 77],
        ] as $row) { fputcsv($file, $row, ',', '"', '\\'); }
        return stream_get_contents($file, null, 0);""",
        [at, args],
    )
    plan = planned(text)
    assert plan.edit.events == [
        new_event(TIME, "quotes", encode(args)),
        new_event(TIME, "twice", schedule="twicedaily", interval=43200),
    ]
    left_out = [row.event.hook for row in plan.left_out]
    assert left_out == ["crontrol_url_cron_job", "crontrol_cron_job", "orphan"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{HEAD}a,,01/02/2030,,", "Line 2: '01/02/2030' is not a valid datetime. It is ambiguous"),
        (f"{HEAD}a,,47559.74,,", "day number"),
        (f"{HEAD}a,,,,", "no time"),
        (f"{HEAD},,{TIME},,", "hook is empty"),
        (f"{HEAD}a,[1,{TIME},,", "not valid JSON"),
        (f"{HEAD}a,[1,2],{TIME},,5", "more cells"),
        (f'{HEAD}a,"[1,{TIME},,', "Check the quotes"),
        (f"{HEAD}a,,{TIME},daily,often", "not a number of seconds"),
        (f"hook,time,serialized_args\na,{TIME},0:YTowOnt9", "changed or cut off"),
        (f"hook,time,args,serialized_args\na,1,[1],{signature(NO_ARGS)}:YTowOnt9", "were edited"),
        ("name,host\na,b", "No events were recognised"),
        ('{"version": 2, "events": []}', "newer Cronloupe"),
        ('{"events": [1]}', "not a list of events"),
        ('{"events": [', "not valid JSON"),
    ],
)
def test_a_file_that_is_unclear_is_refused(text, cause):
    with pytest.raises(InvalidInput) as caught:
        planned(text)
    assert cause in str(caught.value)


def test_the_quick_way_for_our_own_json_reads_as_the_general_one():
    def outcome(item):
        try:
            return read_events(json.dumps([item]), 1_800_000_000, UTC)
        except InvalidInput as error:
            return str(error)

    choices = {
        "hook": ["a", " a ", "", 5, "crontrol_cron_job"],
        "time": [1_900_000_000, 45_000, 1_900_000_000_000, True, "1900000000"],
        "schedule": [None, "daily", "none", ["daily"]],
        "interval": [None, 0, 86400, -1, True],
        "args": [[], [1, 2.0, 0.1, "é", {"5": None}], [2**63], ["\ud800"], "[1]", {"a": 1}],
    }
    for values in itertools.product(*choices.values()):
        item = dict(zip(choices, values, strict=True))
        assert outcome(item) == outcome(item | {"note": ""})
