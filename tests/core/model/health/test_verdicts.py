"""The thresholds of the verdicts, and what must be left alone."""

import pytest

from cronloupe_core.model.cron.event import PAUSE_SHIFT, new_event
from cronloupe_core.model.health.verdict import Severity, Verdict
from cronloupe_core.model.history.run import UNCLEAR_END, RowKind, Run, RunResult, RunSource
from tests.core.model.health.bench import (
    DAY,
    HOUR,
    MINUTE,
    START,
    Watcher,
    details,
    requests,
    run_of,
)

NOTICE, WARNING, CRITICAL = Severity
CORE = "wp_privacy_delete_old_export_files"
RUNS = {
    ".": {},
    "X": {"result": RunResult.EXIT},
    "F": {"result": RunResult.FATAL},
    "D": {"result": RunResult.DIED},
    "K": {"result": RunResult.NEVER_FINISHED},
    "M": {"result": RunResult.MEMORY},
    "h": {"trigger": "cronloupe", "sapi": "cli"},  # A pass by hand, on the command line.
    "w": {"trigger": "cronloupe"},  # A pass by hand under the web server, as over HTTPS.
    "t": requests("timed out"),
    "u": requests(401),
    "m": requests(404, 200),
    "l": requests(404, method="HEAD"),
    "b": {"requests": [{"host": "api.example", "blocked": True}]},
    "L": {"seconds": 700},
    "S": {"seconds": 300},
}


def event(time, hook="acme_job", interval=HOUR):
    return new_event(time, hook, schedule=interval and f"s{interval}", interval=interval)


def history(letters, hook="acme_job", step=HOUR, end=START - MINUTE):
    times = range(end - step * (len(letters) - 1), end + 1, step)
    return [run_of(event(t, hook, step), t, **RUNS[k]) for t, k in zip(times, letters, strict=True)]


def found(report):
    return [(finding.id, finding.severity) for finding in report.findings]


@pytest.mark.parametrize(
    ("letters", "severity"),
    [
        *((letters, None) for letters in ("...", "XXXX", "F.", "..t", "t.t.", "mmm", "lll", "bbb")),
        *((letters, None) for letters in (".Mw", "F..F.......", "F..........F.")),
        *((letters, WARNING) for letters in (".F", ".D", "u", ".tt", "Mh", "F..F..", "t.t.t.")),
        *((letters, CRITICAL) for letters in ("FFF", "uuu", "MMMh")),
    ],
)
def test_a_job_fails_by_its_latest_runs(letters, severity):
    report = Watcher(has_companion=True).look(START, [event(START + 99)], history(letters))
    assert found(report) == ([("failing-job", severity)] if severity else [])
    assert report.verdicts["acme_job"] is (Verdict.FAILING if severity else Verdict.ON_TIME)


def test_a_job_that_fails_one_run_in_three_is_one_problem_until_it_is_mended():
    watcher, letters, seen = Watcher(has_companion=True), "F..F" + "..F" * 8 + "." * 7, []
    for number in range(4, len(letters) + 1):
        now = START + number * HOUR
        report = watcher.look(now, [event(now + 99)], history(letters[:number], end=now - MINUTE))
        seen.append([(problem.identity, problem.since) for problem in report.problems])
    assert seen == [[("failing:acme_job", START + HOUR - MINUTE)]] * (len(seen) - 1) + [[]]


def test_a_pause_does_not_end_a_problem():
    watcher = Watcher()
    for now in range(START, START + 4 * MINUTE, MINUTE):
        before = watcher.look(now, [event(now + MINUTE)]).problems
    [paused] = watcher.look(START + DAY, [event(START + PAUSE_SHIFT)]).problems
    assert [(each.identity, each.since) for each in before] == [(paused.identity, paused.since)]
    assert "It was paused" in paused.evidence[0]


def test_a_paused_job_that_was_sound_is_no_problem():
    report = Watcher(has_companion=True).look(START, [event(START + PAUSE_SHIFT)], history("..."))
    assert (report.findings, report.verdicts) == ((), {"acme_job": Verdict.PAUSED})


@pytest.mark.parametrize(
    ("other", "is_quiet"),
    [
        (event(START + 240, "acme_job_resume", None), True),
        (event(START + 240, "acme_job", None), True),
        (event(START + 240, "other_resume", None), False),
        (event(START + 240, "acme_mail", None), False),
        (event(START + 240, "acme_watchdog"), False),
    ],
)
def test_a_kill_is_no_failure_if_its_plugin_carries_on(other, is_quiet):
    report = Watcher(has_companion=True).look(START, [event(START + 999), other], history(".K"))
    assert found(report) == ([] if is_quiet else [("unfinished-job", WARNING)])


@pytest.mark.parametrize(("letters", "severity"), [("LS", WARNING), ("L.", NOTICE)])
def test_an_overlap_matters_only_if_both_runs_work(letters, severity):
    runs = history(letters, step=600, end=START - 400)
    report = Watcher(has_companion=True).look(START, [event(START + 99, interval=600)], runs)
    assert found(report) == [("overlapping-job", severity)]


def test_a_job_that_hangs_in_a_request_names_the_host():
    waiting = {"host": "api.example", "since": START - 900}
    run = run_of(event(START - 901), START - 901, RunResult.RUNNING, waiting=waiting)
    [problem] = Watcher(has_companion=True).look(START, [event(START + 99)], [run]).problems
    assert problem.message.endswith("running for 15 minutes, and waits for api.example")


@pytest.mark.parametrize(
    ("disabled", "overdue", "expected"),
    [
        (False, 20, []),
        (False, 120, [("late-events", NOTICE)]),
        (False, 50 * MINUTE, [("missed-events", NOTICE)]),
        (True, 800, []),
        (True, 50 * MINUTE, [("late-events", NOTICE)]),
        (True, 2 * HOUR, [("cron-not-running", CRITICAL)]),
    ],
)
def test_lateness_at_the_first_look(disabled, overdue, expected):
    report = Watcher(cron_disabled=disabled).look(START, [event(START - overdue)])
    assert found(report) == expected
    assert report.is_healthy is (not expected or expected[0][0] == "late-events")


@pytest.mark.parametrize("has_companion", [False, True])
@pytest.mark.parametrize(
    ("beat", "noticed_after"), [(5 * MINUTE, 30 * MINUTE), (HOUR, 170 * MINUTE)]
)
def test_a_system_cron_is_quiet_until_it_has_missed_its_beat(has_companion, beat, noticed_after):
    watcher, stop = Watcher(has_companion=has_companion, cron_disabled=True), START + 10 * beat
    start = Run("", "", None, 0, RunResult.RAN, kind=RowKind.START, trigger="system-cron")
    for now in range(START, stop + noticed_after, beat // 5):
        starts = [start._replace(started=time) for time in range(START, min(now, stop) + 1, beat)]
        last = starts[-1].started
        runs = [*starts, run_of(event(last), last, interval=MINUTE)]
        report = watcher.look(now, [event(last + MINUTE, interval=MINUTE)], runs)
        assert not (report.problems and now < stop + 1.5 * beat)
        assert not (report.findings and START + 3 * beat < now < stop)
    assert [problem.identity for problem in report.problems] == ["not running:cron"]


@pytest.mark.parametrize("has_companion", [False, True])
def test_an_event_that_is_added_with_a_past_time_is_not_an_outage(has_companion):
    events = [event(START + HOUR - 51, CORE), event(START - 5 * HOUR, interval=None)]
    watcher, runs = Watcher(has_companion=has_companion), history(".", CORE, end=START - 51)
    assert watcher.look(START, events, runs).problems == []
    assert found(watcher.look(START + 2 * HOUR, events, runs)) == [("cron-not-running", CRITICAL)]


@pytest.mark.parametrize(
    ("lost", "seen_for", "severity"),
    [
        (event(START + 2 * DAY, interval=DAY), 0, WARNING),
        (event(START + 2 * DAY, "acme_batch", DAY), 0, WARNING),
        (event(START + 60, interval=300), 2 * DAY, WARNING),
        (event(START - 60, interval=300), 0, NOTICE),
        (event(START + 60, "wpseo_indexable_index_batch", 900), 2 * DAY, None),
        (event(START + 60, "wf_scan_monitor", 60), 0, None),
    ],
)
def test_only_the_loss_of_a_lasting_event_is_a_problem(lost, seen_for, severity):
    watcher = Watcher()
    for now in (START - seen_for - 1, START - 1):
        watcher.look(now, [lost])
    report = watcher.look(START, [], hooked=[lost.hook])
    assert found(report) == ([] if severity is None else [("vanished-events", severity)])


def test_the_record_shows_a_stopped_job_to_a_computer_that_never_saw_it():
    runs = history("." * 20, end=START - DAY)
    assert found(Watcher(has_companion=True).look(START, [], runs)) == [
        ("vanished-events", WARNING)
    ]
    assert found(Watcher(has_companion=True).look(START, [], runs, hooked=[])) == []


def test_a_job_that_exits_is_a_problem_only_when_others_starve():
    watcher, victim, runs = Watcher(has_companion=True), event(START - 60, "other_job"), []
    for number in range(6):
        now, hog = START + number * MINUTE, event(START - HOUR + number, interval=None)
        runs.append(run_of(hog, now - 1, RunResult.EXIT))
        problems = watcher.look(now, [hog._replace(time=hog.time + 1), victim], runs).problems
        assert [each.hooks for each in problems] == [("other_job",)] * (number == 5)


def start_at(time, **fields):
    stored = details(**{"reached": True, "jobs": 0, **fields})
    run = Run("", "", None, time, RunResult.RAN, kind=RowKind.START, trigger="visit")
    return run._replace(stored=stored)


STOPPED = "WordPress stopped with an error. "


@pytest.mark.parametrize(
    ("problem", "cause"),
    [
        (f"{STOPPED}Fatal error: Oops in /my site/plugins/a/a.php on line 3", "site-down"),
        (f"{STOPPED}Fatal error: Uncaught TypeError: no in /w/hook.php on line 3", "site-down"),
        (f"{STOPPED}Fatal error: Allowed memory size in /w/wpdb.php on line 3", None),
        (f"{STOPPED}Fatal error: Old PHP in /w/plugins/a/platform_check.php on line 3", None),
        (f"{STOPPED}wp_die: Under maintenance", None),
        ("WordPress ended early, as it does when it redirects", None),
    ],
)
def test_a_load_that_may_fail_only_for_the_php_command_counts_once_events_wait(problem, cause):
    for time, expected in ((START + 99, cause), (START - 20 * MINUTE, cause or "missed-events")):
        watcher = Watcher(sees_code=False)
        watcher.code_problem = problem
        problems = watcher.look(START, [event(time)]).problems
        assert [each.id for each in problems] == [expected] * bool(expected)


@pytest.mark.parametrize(
    ("has_run_before", "step", "is_found"),
    [(True, 300, True), (False, 300, False), (True, 10, False)],
)
def test_starts_that_pass_a_due_event_by_are_found_at_the_first_look(
    has_run_before, step, is_found
):
    runs = history("." * has_run_before, end=START - 80 * MINUTE)
    runs += [start_at(START - number * step) for number in (3, 2, 1)]
    report = Watcher(has_companion=True).look(START, [event(START - 20 * MINUTE)], runs)
    assert [problem.id for problem in report.problems] == ["lock-churn"] * is_found


@pytest.mark.parametrize(
    ("times", "is_found"), [((1, 2, 3), True), ((5, 5, 5), False), ((None, None, 3), False)]
)
def test_an_event_that_every_start_puts_off_is_found_at_the_first_look(times, is_found):
    resets = [[{"hook": "acme_job", "old": 1, "new": t, "ahead": 60}] if t else [] for t in times]
    runs = [start_at(START - 9 + number, resets=each) for number, each in enumerate(resets)]
    report = Watcher(has_companion=True).look(START, [event(START + 50)], runs)
    assert found(report) == [("postponed-job", WARNING)] * is_found


@pytest.mark.parametrize(
    ("letters", "silent_for", "is_found"),
    [("." * 20, DAY, True), ("." * 20, 2 * HOUR, False), ("..", DAY, False)],
)
def test_a_steady_job_that_misses_its_turns_does_not_run(letters, silent_for, is_found):
    runs = [*history(letters, end=START - silent_for), *history(".", CORE)]
    events = [event(START + 99), event(START + 999, CORE)]
    report = Watcher(has_companion=True).look(START, events, runs)
    assert found(report) == [("postponed-job", WARNING)] * is_found


@pytest.mark.parametrize(
    ("distant", "is_found"),
    [
        (event(START * 1000, interval=None), True),
        (event(START + 9999 * DAY), True),
        (event(START + 9999 * DAY, interval=None), False),
        (event(START + 300 * DAY), False),
    ],
)
def test_a_time_that_will_never_come_is_found(distant, is_found):
    assert found(Watcher().look(START, [distant])) == [("postponed-job", WARNING)] * is_found


@pytest.mark.parametrize("offsets", [range(0, 90, 10), (0, 70, 140, 210)])
def test_a_few_starts_by_hand_are_not_a_system_cron(offsets):
    runs = [start_at(START - HOUR + each)._replace(trigger="system-cron") for each in offsets]
    watcher = Watcher(has_companion=True, cron_disabled=True)
    assert watcher.look(START, [event(START + 99)], runs).findings == ()


@pytest.mark.parametrize(("note", "severity"), [(UNCLEAR_END, NOTICE), ("HTTP 500", WARNING)])
def test_a_run_from_here_that_may_have_called_exit_is_a_notice(note, severity):
    run = Run("acme_job", "", None, START - 9, RunResult.FAILED, RunSource.HERE, note=note)
    report = Watcher(sees_code=False).look(START, [event(START + 99)], runs_from_here=[run])
    assert found(report) == [("failed-jobs", severity)]


@pytest.mark.parametrize(("hook", "is_found"), [("acme_sync_links", 1), ("acme_check_links", 0)])
def test_only_a_job_that_checks_links_may_find_them_dead(hook, is_found):
    report = Watcher(has_companion=True).look(START, [event(START + 99, hook)], history("tt", hook))
    assert len(report.problems) == is_found
