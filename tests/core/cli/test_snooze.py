import json

import pytest

from cronloupe_core.store.notes import SiteNotes
from tests.lab.companion import add_runs, install_companion

BACKUP, MAIL = "failing-job:probe_ok", "failing-job:probe_odd"
CRASH = {"result": "fatal", "details": '{"error": {"message": "Broken"}}'}


def problems(wp, *options):
    rows = json.loads(wp("check --format=json --fields=id,subject,severity", *options).out)
    return {f"{row['id']}:{row['subject']}" for row in rows if row["severity"] != "notice"}


@pytest.fixture
def failing(each_way, wordpress):
    if not wordpress.login:
        install_companion(wordpress)
    for hook in ("probe_ok", "probe_odd"):
        wordpress.schedule(hook, delay=3000, schedule="hourly")
        add_runs(wordpress, {"hook": hook, "ago": 100, **CRASH})
    return wordpress


def test_a_snooze_takes_one_problem_and_a_colleague_sees_it(failing, wp, monkeypatch, tmp_path):
    assert problems(wp) == {BACKUP, MAIL}
    assert problems(wp, f"--ignore={BACKUP}") == {MAIL}
    assert problems(wp, "--ignore=failing-job") == set()
    assert "Did you mean" in wp("snooze failing-job:probe_oj").error
    assert "has passed" in wp(f"snooze {BACKUP} --until=yesterday").error
    assert wp(f"snooze {BACKUP} --dry-run").ok
    assert failing.option("cronloupe_snoozes") is None
    assert wp(f"snooze {BACKUP} --until=tomorrow").ok
    monkeypatch.setenv("CRONLOUPE_HOME", str(tmp_path / "colleague"))
    assert problems(wp) == {MAIL}
    (row,) = wp("snooze --format=json").json
    assert (row["name"], len(row["hides"])) == (BACKUP, 1)
    assert "Snoozed by" in wp("check --explain").out
    assert wp(f"snooze --lift {BACKUP}").ok
    assert (problems(wp), failing.option("cronloupe_snoozes")) == ({BACKUP, MAIL}, None)
    assert "not snoozed" in wp(f"snooze --lift {BACKUP}").error


@pytest.mark.parametrize("each_way", ["database"], indirect=True)
@pytest.mark.parametrize("is_seen_well", [True, False])
def test_a_snooze_ends_with_its_problem_and_an_ignore_does_not(failing, wp, is_seen_well):
    assert wp(f"snooze {BACKUP}").ok
    assert wp(f"snooze {MAIL} --forever").ok
    stored = json.loads(failing.option("cronloupe_snoozes"))
    for snooze in stored["problems"].values():
        snooze["since"] -= 90
    failing.set_option("cronloupe_snoozes", json.dumps(stored))
    for hook in ("probe_ok", "probe_odd"):
        add_runs(failing, *({"hook": hook, "ago": 80 - n} for n in range(12)))
    if is_seen_well:
        assert problems(wp) == set()
    add_runs(failing, *({"hook": hook, "ago": 5, **CRASH} for hook in ("probe_ok", "probe_odd")))
    assert problems(wp) == {BACKUP}


def test_without_the_companion_a_snooze_stays_on_this_computer(wordpress, wp):
    wordpress.set_option("core_updater.lock", "0")
    wordpress.set_option("term_split.lock", "0")
    first, second = sorted(problems(wp))
    assert wp(f"snooze {first}").ok
    assert (problems(wp), wordpress.option("cronloupe_snoozes")) == ({second}, None)
    assert wp(f"fix {second}").ok
    assert (wordpress.option("core_updater.lock"), wordpress.option("term_split.lock")) == (
        b"0",
        None,
    )


@pytest.mark.parametrize("each_way", ["database"], indirect=True)
def test_an_ignore_of_an_earlier_release_keeps_its_meaning(failing, wp, site):
    SiteNotes(site.reader.journal.site).set("ignored", ["failing-job"])
    assert problems(wp) == set()
    (row,) = wp("snooze --format=json").json
    assert (row["name"], len(row["hides"])) == ("failing-job", 2)
    assert wp("snooze --lift failing-job").ok
    assert problems(wp) == {BACKUP, MAIL}
