"""The window names the site, the post, the zone and the problem, and lists leave it as files."""

import csv
import time
from datetime import UTC, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest

from cronloupe_core.base.profile import NO_CACHE
from cronloupe_core.model.result import ItemState
from cronloupe_gui.kit.clock import clock
from cronloupe_gui.kit.dialogs import Question
from cronloupe_gui.kit.inspector import Details
from cronloupe_gui.kit.messages import Note, Notice
from cronloupe_gui.kit.widgets import Paragraph
from cronloupe_gui.shell.run_results import RunResults
from tests.gui.forms import pick_file
from tests.gui.site_forms import menu
from tests.lab.runners import request_cron

BLOG, SHOP = "Field Notes", "Harbour Coffee"


def exported(app, path):
    pick_file(app, path)
    app.wait(lambda: app.toast.endswith(f" to {path.name}."))
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_overview_names_the_worst_problem_and_is_exported(app, tmp_path):
    shop = app.open_demo(SHOP)
    app.wait(lambda: shop.report)
    app.window.open_view("All sites")
    app.settle()
    menu(app, "Export List as CSV…")
    rows = {row["Site"]: row for row in exported(app, tmp_path / "sites.csv")}
    worst, *others = shop.report.problems
    assert len(rows) == 3
    assert rows[SHOP]["Worst problem"] == f"{worst.message}  (+{len(others)} more)"
    assert rows[SHOP]["State"] == worst.severity.name.capitalize()


def test_events_of_several_sites_are_exported_safely(app, wordpress, tmp_path):
    hook = '=HYPERLINK("x");é,1'
    wordpress.schedule(hook, [{"api_key": "hunter2-hunter2-hunter2"}])
    app.connect(wordpress)
    app.open_demo("Lab")
    app.wait(lambda: app.workspace.find(BLOG))
    app.select("Lab", BLOG)
    app.act("Export Listed Events…")
    rows = exported(app, tmp_path / "events.csv")
    assert [row["Site"] for row in rows] == app.column("Site")
    (row,) = [row for row in rows if "HYPERLINK" in row["Hook"]]
    assert row["Hook"] == f"'{hook}"
    assert "hunter2" not in row["Arguments"]


def test_each_time_names_its_zone(app):
    app.open_demo(BLOG, SHOP)
    labels = {(s, t.split()[-1]) for s, t in zip(*map(app.column, ("Site", "Time")), strict=True)}
    assert {label for site, label in labels if site == SHOP} <= {"EST", "EDT"}
    assert {label for site, label in labels if site == BLOG} <= {"CET", "CEST"}


@pytest.mark.parametrize(
    ("zone", "text"),
    [
        (UTC, "00:00 UTC"),
        (ZoneInfo("Asia/Dubai"), "04:00 UTC+4"),
        (timezone(timedelta(hours=-3.5)), "20:30 UTC-3:30"),
        (timezone(timedelta(hours=1), "W. Europe Standard Time"), "01:00 UTC+1"),
    ],
)
def test_a_zone_without_a_short_name_goes_by_its_offset(zone, text):
    assert clock.labelled(20_000 * 86400, zone, "%H:%M") == text


def test_a_staging_copy_goes_by_its_own_name(app, wordpress):
    wordpress.set_option("blogname", "Bloom Florist")
    app.connect(wordpress, name="Bloom staging")
    title, facts, *_ = app.wait(lambda: app.view.inspector.parts)
    assert (title.text, facts.pairs[0]) == ("Bloom staging", ("Site title", "Bloom Florist"))


def test_a_unix_time_in_a_lock_is_shown_as_a_date(app, wordpress):
    wordpress.set_option("odd_plugin_lock", 'a:2:{i:0;i:1700000000;i:1;s:12:"917000000001";}')
    app.connect(wordpress)
    app.window.open_view("Locks")
    app.settle()
    app.select_rows("Name", "odd_plugin_lock")
    dates = Details("Unix times in the value", [("1700000000", "2023-11-14 22:13:20 UTC")])
    app.wait(lambda: dates in app.view.inspector.parts)


def test_a_job_that_did_not_run_gets_no_advice_about_the_folder(app, wordpress):
    wordpress.schedule("probe_ok")
    app.connect(wordpress, path=str(wordpress.path))
    app.select_rows("Hook", "probe_ok")
    app.workspace.choose_pace(120, 120)
    wordpress.php("wp_unschedule_hook('probe_ok');")
    app.act("Run Now")
    results = app.dialog(RunResults)
    assert results.rows[0][1].state is ItemState.NOT_RUN
    assert "folder" not in str(results.inspector.parts)


def test_a_post_goes_by_its_title(app, wordpress):
    date = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(time.time() + 86400))
    wordpress.php(
        f"wp_insert_post(['post_title' => 'Spring sale', 'post_status' => 'future',"
        f" 'post_date' => '{date}']);"
    )
    session = app.connect(wordpress, object_cache=NO_CACHE)
    app.wait(lambda: session.report)
    app.select_rows("Hook", "publish_future_post")
    app.act("Delete…")
    assert app.dialog().lines[0].startswith("Delete Publish “Spring sale” (#")


def test_history_names_a_post_after_it_is_published(app, wordpress):
    wordpress.serve()
    wordpress.php(
        "$id = wp_insert_post(['post_title' => 'Spring sale', 'post_status' => 'future',"
        " 'post_date' => gmdate('Y-m-d H:i:s', time() + 86400)]);"
        "wp_clear_scheduled_hook('publish_future_post', [$id]);"
        "wp_schedule_single_event(time() - 5, 'publish_future_post', [$id]);"
    )
    wordpress.schedule("probe_ok", delay=-5)
    session = app.connect(wordpress, object_cache=NO_CACHE)
    app.wait(lambda: session.report)
    wordpress.sql("UPDATE wp_posts SET post_date_gmt = '2020-01-01' WHERE post_status = 'future'")
    request_cron(wordpress)
    app.refresh()
    app.wait(lambda: not session.report.post_titles)
    app.window.open_view("History")
    app.wait(lambda: {"“Spring sale” (publish_future_post)", "probe_ok"} <= {*app.column("What")})


def test_a_question_shows_a_long_note_whole(app):
    question = Question(app.window, "Go on?", "word " * 50, notes=[Note("long note " * 30)])
    question.open()
    notice = question.findChild(Notice)
    text = notice.findChild(Paragraph)
    app.wait(lambda: notice.height() > text.height() > 3 * text.fontMetrics().height())
    question.reject()


def test_pause_and_resume_are_on_the_toolbar(app):
    app.open_demo(BLOG)
    app.select_rows("Hook", "wp_version_check")
    app.press(app.view.table, "Pause")
    app.wait(lambda: app.toast == "Paused wp_version_check.")
    app.settle()
    app.select_rows("Hook", "wp_version_check")
    app.press(app.view.table, "Resume")
    app.wait(lambda: app.toast == "Resumed wp_version_check.")
