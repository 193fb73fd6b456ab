"""Two computers work on one site. The companion carries the word from one to the other."""

import json
import random
import re

import pytest

from cronloupe_core.model.history.change_line import (
    CHANGES_OPTION,
    MOST_BYTES,
    MOST_LINES,
    ChangeLine,
    lines_row,
    pauses_in,
    read_lines,
    undone_in,
)
from cronloupe_core.model.options import OptionRow
from tests.core.operations.queue.tables import Queue
from tests.lab.companion import install_companion

WHY = "Disk “full” – ask Zoë 🎉"


@pytest.fixture
def computer(on, wordpress, monkeypatch, tmp_path):
    """`computer("ann")` is the command line of a user with a home folder of her own."""

    def of(user):
        def run(*words):
            monkeypatch.setenv("CRONLOUPE_HOME", str(tmp_path / user))
            monkeypatch.setenv("LOGNAME", user)
            return on(wordpress)(*words)

        return run

    return of


def changes(run):
    listed = run("history --kind=change --fields=summary,who,result,note --format=json").json
    return [(e["summary"], e["who"].partition("@")[0], e["result"], e["note"]) for e in listed]


def test_a_colleague_sees_who_paused_a_job_and_why(each_way, wordpress, computer):
    if each_way == "database":
        install_companion(wordpress)
    ann, bob = computer("ann"), computer("bob")
    wordpress.schedule("backup", ["s3cret"], schedule="daily")
    assert ann("event pause backup", f"--note= {WHY}\n").err == ""
    assert changes(ann) == [("Pause backup", "ann", "confirmed", WHY)]
    assert changes(bob) == [("Pause backup", "ann", "made elsewhere", WHY)]
    (event,) = bob("event list --hook=backup --fields=paused_who,paused_note --format=json").json
    assert (event["paused_who"].partition("@")[0], event["paused_note"]) == ("ann", WHY)
    assert WHY in bob("history show", bob("history --hook=backup --field=id").ok.strip()).ok
    assert b"s3cret" not in wordpress.option(CHANGES_OPTION)

    # That is exactly the old state, and no overwrite.
    assert bob("event resume backup").ok
    assert ann("event list --hook=backup --field=paused_who").err == ""
    assert [change[1:3] for change in changes(ann)] == [
        ("bob", "made elsewhere"),
        ("ann", "saved, and changed on the site since"),
    ]


def test_a_report_leaves_out_what_a_colleague_took_back(wordpress, computer, tmp_path):
    install_companion(wordpress)
    ann, bob, page = computer("ann"), computer("bob"), tmp_path / "report.html"

    def reported(run):
        assert run("report", f"--file={page}").ok
        return re.findall(r"(?:Undo: )*Add \w+", page.read_text("utf-8"))

    assert ann("event schedule kept +1day").ok
    assert ann("event schedule doubted +1day").ok
    for wanted in (["Add kept"], ["Add doubted", "Add kept"], ["Add kept"]):
        assert ann("undo", ann("history --kind=change --field=id").ok.split()[0]).ok
        assert sorted(reported(ann)) == sorted(reported(bob)) == wanted


def test_a_colleague_sees_a_purge(wordpress, computer):
    Queue(install_companion(wordpress)).fill()
    assert computer("ann")("action purge --older-than=0 --yes", f"--note={WHY}").ok
    [(summary, *rest)] = changes(computer("bob"))
    assert (summary[:12], *rest) == ("Purge up to ", "ann", "made elsewhere", WHY)


def test_without_the_companion_nothing_is_left_on_the_site(wordpress, computer):
    ann = computer("ann")
    wordpress.schedule("backup", schedule="daily")
    assert "limit of 500" in ann("event pause backup", "--note=" + "x" * 501).error
    assert "on this computer only" in ann("event pause backup --note=Later").err
    assert ann("event list --hook=backup --field=paused_note").ok == "Later\n"
    assert (wordpress.option(CHANGES_OPTION), changes(computer("bob"))) == (None, [])


def test_a_change_succeeds_although_its_line_cannot_be_left(wordpress, computer):
    install_companion(wordpress)
    wordpress.sql(
        "CREATE TRIGGER no BEFORE INSERT ON wp_options FOR EACH ROW"
        f" IF NEW.option_name = '{CHANGES_OPTION}' THEN SIGNAL SQLSTATE '45000'; END IF"
    )
    done = computer("ann")("event schedule mine +1day")
    assert ("Success" in done.ok, "Colleagues will not see" in done.err) == (True, True)
    assert len(wordpress.events("mine")) == 1


def test_the_lines_are_bounded_and_keep_the_reason_for_a_pause():
    rng = random.Random(4)
    lines = [
        ChangeLine("a", 1, "ann", "Pause backup", WHY, paused=("backup",)),
        ChangeLine("b", 2, "ann", "Pause mail", paused=("mail",)),
        ChangeLine("c", 3, "bob", "Resume mail", resumed=("mail",)),
    ]
    for number in range(300):
        hooks = tuple(sorted(f"{n}{'é' * 200}" for n in range(rng.choice([1] * 50 + [60]))))
        new = ChangeLine(str(number), 9 + number, "bob", "Add", hooks=hooks)
        row = lines_row([*lines, new])
        lines = read_lines(row)
        assert (len(lines) <= MOST_LINES, len(row.value) < MOST_BYTES + 20) == (True, True)
        assert lines[-1] == new
    assert {hook: line.note for hook, line in pauses_in(lines).items()} == {"backup": WHY}


@pytest.mark.parametrize(
    "stored",
    [
        None,
        5,
        "x",
        {},
        [None, 1, "x", [], {}, {"time": "9"}, {"time": 1e99}, {"time": 9, "hooks": 1}],
    ],
)
def test_lines_of_another_shape_are_passed_over(stored):
    assert read_lines(OptionRow("options", "", json.dumps({"lines": stored}).encode())) == []


def test_lines_that_undo_each_other_end_the_search():
    undoes = {"a": "b", "b": "a", "c": "c", "e": "d"}
    lines = [
        ChangeLine(name, 1, "ann", "Undo", undoes=(undone,)) for name, undone in undoes.items()
    ]
    assert undone_in(lines) == {"a", "b", "d"}


def test_a_line_steers_no_terminal():
    stored = json.dumps({"lines": [{"time": 9, "by": "a\x1b[2J", "note": ["\ud800\n"]}]})
    (line,) = read_lines(OptionRow("options", "", stored.encode()))
    assert (line.by + line.note).isprintable()
