"""What the report says of a period, from days and runs that are made up here."""

import random
import re
from dataclasses import replace
from zoneinfo import ZoneInfo

import pytest

from cronloupe_core.model.companion.expectations import Expectation
from cronloupe_core.model.health.finding import Finding, Report, Severity
from cronloupe_core.model.health.verdict import Verdict
from cronloupe_core.model.history.days import DAY, summarised
from cronloupe_core.model.history.entries import as_entries
from cronloupe_core.model.history.journal_entry import EntryState, JournalEntry, Watch
from cronloupe_core.model.history.run import Run, RunResult, RunSource
from cronloupe_core.model.report.names import plain_name
from cronloupe_core.model.report.page import report_page
from cronloupe_core.model.report.period import (
    JobPeriod,
    Letterhead,
    SitePeriod,
    days_by_hook,
    lasting_changes,
)
from cronloupe_core.model.report.story import daily_states, incidents, verdict

NEW_YEAR, HOUR = 1_798_761_600, 3600  # 1 January 2027.
UNTIL = NEW_YEAR + 6.5 * DAY
NIGHTLY = Expectation("nightly_backup", DAY, 2 * HOUR, NEW_YEAR - DAY, "", None)
FAILING = Finding(
    "failing-job", Severity.CRITICAL, "", (), subject="nightly_backup", verdict=Verdict.FAILING
)


def run(day, hour=3, ok=True, late=0, hook="nightly_backup", **more):
    started = NEW_YEAR + (day - 1) * DAY + hour * HOUR
    return Run(hook, "", started - late, started, RunResult.RAN if ok else RunResult.FATAL, **more)


def job(*runs, is_pruned=False, **more):
    [(hook, days)] = days_by_hook(summarised(runs), (), ()).items()
    return JobPeriod(hook, "Backups Pro", days, runs[-1:] if is_pruned else runs, **more)


def site(*jobs, findings=(), **more):
    facts = {"seen": [(NEW_YEAR, UNTIL)], "is_recorded": True, **more}
    return SitePeriod("Shop", NEW_YEAR, UNTIL, jobs=jobs, health=Report(findings), **facts)


MENDED = (run(2), run(3, ok=False), run(3, 3 + 2 / 3), run(4))
STORIES = {
    "sound": (site(job(run(2), run(3))), "No job failed or ran late in this period.", []),
    "mended": (
        site(job(*MENDED)),
        "1 problem came up in this period, and it was fixed.",
        ["Nightly backup failed on 3 January, fixed in 40 minutes."],
    ),
    "in the site's zone": (
        site(job(*MENDED), zone=ZoneInfo("America/New_York")),
        "it was fixed",
        ["Nightly backup failed on 2 January, fixed in 40 minutes."],
    ),
    "its runs were pruned": (
        site(job(*MENDED, is_pruned=True)),
        "it was fixed",
        ["Nightly backup failed on 3 January, fixed the same day."],
    ),
    "for days": (
        site(job(run(2, ok=False), run(3, ok=False), run(4), is_pruned=True)),
        "it was fixed",
        ["Nightly backup failed twice between 2 January and 3 January, fixed on 4 January."],
    ),
    "twice": (
        site(job(run(1, ok=False), run(1, 4), run(2), run(5, ok=False), run(6))),
        "2 problems came up in this period, and all were fixed.",
        [
            "Nightly backup failed on 1 January, fixed in 1 hour.",
            "Nightly backup failed on 5 January, fixed in 1 day.",
        ],
    ),
    "still failing": (
        site(job(run(6), run(7, ok=False)), findings=(FAILING,)),
        "1 problem needs attention.",
        ["Nightly backup failed on 7 January, and is not fixed yet."],
    ),
    "failing now, though its last run passed": (
        site(job(run(6, ok=False), run(7)), findings=(FAILING,)),
        "1 problem needs attention.",
        ["Nightly backup failed on 6 January, and is not fixed yet."],
    ),
    "only observed since": (
        site(job(run(2, ok=False), run(3)._replace(result=RunResult.UNKNOWN))),
        "find nothing wrong now",
        ["Nightly backup failed on 2 January, and was not seen to succeed since."],
    ),
    "mails that were never sent": (
        site(job(run(2, ok=False), run(2, 4, ok=False), run(2, 5), abandoned=2)),
        "find nothing wrong now",
        ["Nightly backup failed twice on 2 January. 2 of these have not been run again."],
    ),
    "cron stood still": (
        site(*(job(run(2, late=5 * HOUR, hook=hook)) for hook in "abc")),
        "1 problem came up",
        ["3 jobs ran late on 2 January, by up to 5 hours."],
    ),
    "stopped": (
        site(job(run(1)), findings=(replace(FAILING, verdict=Verdict.STOPPED, since=UNTIL),)),
        "1 problem needs attention.",
        ["Nightly backup has stopped since 7 January."],
    ),
    "missed a night": (
        site(job(*map(run, (1, 2, 4, 5, 6, 7)), expectation=NIGHTLY)),
        "it was fixed",
        ["Nightly backup missed its deadline on 3 January, and ran again on 4 January."],
    ),
    "half recorded": (site(job(run(6)), seen=[(UNTIL - 3.3 * DAY, UNTIL)]), "the 50% of", []),
    "no companion": (site(is_recorded=False), "does not record how its jobs end", []),
    "nothing ran": (site(), "No job was recorded", []),
}


@pytest.mark.parametrize(("period", "sentence", "texts"), STORIES.values(), ids=STORIES)
def test_stories(period, sentence, texts):
    found = incidents(period)
    assert [incident.text for incident in found] == texts
    assert sentence in verdict(period, found)[0]


def test_a_bar_for_each_day():
    runs = run(1), run(2, ok=False), run(3, ok=False), run(3, 4), run(4, 5, late=2 * HOUR), run(6)
    expected = job(*runs, expectation=NIGHTLY)
    states = [state for _, state in daily_states(expected, site(expected))]
    assert states == ["succeeded", "failed", "recovered", "late", "missed", "succeeded", "missed"]
    weekly = job(run(4), expectation=replace(NIGHTLY, every=7 * DAY))
    states = [s for _, s in daily_states(weekly, site(seen=[(NEW_YEAR + 2 * DAY, UNTIL)]))]
    assert states == ["unknown", "unknown", "idle", "succeeded", "idle", "idle", "idle"]


@pytest.mark.parametrize("seed", range(30))
def test_every_failure_is_told_once_and_nothing_is_called_fixed_without_a_success(seed):
    chance = random.Random(seed)
    hours = sorted(chance.sample(range(150), chance.randrange(1, 30)))
    runs = [run(1, hour, ok=chance.random() < 0.7) for hour in hours]
    found = incidents(site(job(*runs, is_pruned=bool(seed % 2))))
    told = [int(re.search(r"failed (\d*)", e.text.replace("twice", "2"))[1] or 1) for e in found]
    assert sum(told) == sum(each.has_failed for each in runs)
    assert all(each.state == "fixed" for each in found) == runs[-1].has_succeeded


def test_actions_that_the_queue_and_the_companion_both_know_count_once():
    actions = [run(2, hour, hour > 1, kind="action") for hour in range(5)]
    observed = run(2)._replace(source=RunSource.OBSERVED, result=RunResult.UNKNOWN)
    parts = summarised(actions[1:]), summarised(actions[:3]), summarised([observed])
    [day] = days_by_hook(*parts)["nightly_backup"]
    assert (day.runs, day.failures) == (5, 2)


@pytest.mark.parametrize(
    ("hook", "name"),
    [
        ("woocommerce_cancel_unpaid_orders", "Cancel unpaid orders"),
        ("my-plugin/sync_crm_cron_hook", "My plugin sync CRM"),
        ("wp_update_plugins", "Check for plugin updates"),
        ("cron", "Cron"),
        ("__", "A job without a name"),
    ],
)
def test_plain_names(hook, name):
    assert plain_name(hook) == name


def test_the_page_has_no_empty_section_and_no_markup_from_others():
    page = report_page("Shop", [site(job(run(2)))], Letterhead(has_appendix=False))
    assert re.findall("<h[23]", page) == []
    bad = '<x a="1">{{ 7 * 7 }}\x1b'
    hostile = replace(job(run(2, ok=False, hook=bad), expectation=NIGHTLY), plugin=bad, error=bad)
    period = replace(site(hostile), name=bad, url=bad)
    page = report_page(bad, [period, period], Letterhead(bad, "", bad))
    assert page.count("&lt;x a=&#34;1&#34;&gt;{{ 7 * 7 }}") > 15
    assert "<x" not in page
    assert "\x1b" not in page


@pytest.mark.parametrize("undos", range(5))
def test_a_change_is_listed_again_once_its_undo_is_undone(undos):
    journal = [
        JournalEntry(
            id=number,
            time=NEW_YEAR + number,
            who="ann",
            summary="Undo: " * (number - 1) + "Delete nightly_backup",
            state=EntryState.CONFIRMED,
            undoable=True,
            undoes=number - 1 or None,
            undone_by=number + 1 if number <= undos else None,
            watch=Watch(),
        )
        for number in range(1, undos + 2)
    ]
    listed = [entry.summary for entry in lasting_changes(as_entries(journal, (), (), ()))]
    assert listed == ([] if undos % 2 else ["Delete nightly_backup"])
