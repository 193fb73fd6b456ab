"""Each command against a real site, with WordPress asked afterwards."""

import json
import re
import time
from pathlib import Path

import pytest

ROWS = Path(__file__).parents[4] / "shared/fixtures/cron-rows"
KINDS = json.loads((ROWS / "index.json").read_text("utf-8")) if ROWS.is_dir() else {}
EVERY_FIVE = """add_filter('cron_schedules', fn ($all) =>
    $all + ['five' => ['interval' => 300, 'display' => 'Five']]);"""


def test_lists_what_wordpress_sees(wordpress, wp):
    wordpress.set_option("timezone_string", "Asia/Kolkata")
    wp("event schedule probe_ok", "2030-03-01 10:00", '--args-json=[5, "é/"]')
    fields = "--fields=hook,time,sig,args,schedule,interval"
    assert wp("event list --format=json", fields).json == [
        {"hook": e.hook, "time": e.timestamp, "sig": e.key, "args": e.args}
        | {"schedule": e.schedule or False, "interval": e.interval}
        for e in wordpress.events()
    ]
    assert wp("event list --hook=probe_ok --fields=next_run_gmt,next_run,recurrence,args").ok == (
        "next_run_gmt\tnext_run\trecurrence\targs\n"
        '2030-03-01 10:00:00\t2030-03-01 15:30:00\tNon-repeating\t[5,"\\u00e9\\/"]\n'
    )
    assert wp("event list").ok.startswith("hook\tnext_run_gmt\tnext_run_relative\trecurrence\n")
    assert wp("event list --format=count").ok == str(len(wordpress.events()))
    assert wp("event list --schedule=false --format=ids").ok == "probe_ok"
    assert wp("event list --search=é --field=hook").ok == "probe_ok\n"


def test_schedule_edit_delete_and_undo(each_way, wordpress, wp):
    before = wordpress.option("cron")
    assert wp("event schedule probe_ok 1900000000 hourly --0=5 --1=b").ok == (
        "Success: Scheduled event with hook 'probe_ok' for 2030-03-17 17:46:40 GMT.\n"
    )
    assert wp("event schedule probe_ok", "+2 hours", "--args-json=[5]").ok
    soon, late = wordpress.events("probe_ok")
    assert (late.timestamp, late.schedule, late.args) == (1900000000, "hourly", ["5", "b"])
    assert (soon.schedule, soon.args) == (None, [5])

    assert "--match-args" in wp("event edit probe_ok --next-run=tomorrow").error
    assert wp("event edit probe_ok --match-args=[5] --rename=probe_odd --recurrence=daily").ok
    (edited,) = wordpress.events("probe_odd")
    assert (edited.timestamp, edited.interval, edited.args) == (soon.timestamp, 86400, [5])
    assert wp(f"event edit probe_odd --sig={edited.key} --recurrence=none --args-json=[]").ok
    assert [(e.schedule, e.args) for e in wordpress.events("probe_odd")] == [(None, [])]

    assert (
        wp("event delete probe_ok probe_odd").ok == "Success: Deleted a total of 2 cron events.\n"
    )
    assert wordpress.option("cron") == before
    assert wp("undo").ok == "Success: Undo: Delete 2 events.\n"
    assert wordpress.events("probe_ok") == [late]
    assert (
        wp("event unschedule probe_ok").ok == "Success: Unscheduled 1 event for hook 'probe_ok'.\n"
    )
    assert not wordpress.events("probe_ok")


def test_delete_chooses_as_wp_cli_does(wordpress, wp):
    for hook, args in [("a", []), ("b", []), ("c", ["7"]), ("c", [7])]:
        wordpress.schedule(hook, args, delay=-60 if hook != "c" else 900)
    assert "1 cron event." in wp("event delete --due-now --exclude=b,x").ok
    assert "1 cron event." in wp("event delete c --match-args=7").ok
    assert [(e.hook, e.args) for e in wordpress.events()[:2]] == [("b", []), ("c", [7])]
    assert "adds wp_version_check again" in wp("event delete wp_version_check").err


@pytest.mark.parametrize(
    "command",
    [
        "event schedule probe_new",
        "event edit probe_ok --next-run=tomorrow",
        "event delete --all",
        "event unschedule probe_ok",
        "event pause probe_ok",
        "event run probe_ok",
        "undo",
    ],
)
def test_a_dry_run_changes_nothing(wordpress, wp, command):
    assert wp("event schedule probe_ok +1hour").ok
    before = wordpress.option("cron")
    assert "Dry run, nothing was changed" in wp(command, "--dry-run").ok
    assert wordpress.option("cron") == before


def test_bad_input_names_the_cause_and_changes_nothing(wordpress, wp):
    wordpress.schedule("probe_ok", delay=60)
    before = wordpress.option("cron")
    for command, cause in [
        ("event schedule x banana", "'banana' is not a valid datetime."),
        ("event schedule x 01/02/2030", "ambiguous"),
        ("event schedule x now yearly", "'yearly' is not a valid schedule name for recurrence."),
        ("event schedule x --args-json=[1,", "not valid JSON"),
        ("event schedule x --args-json=[] --0=a", "either"),
        ("event schedule x --dryrun", "Did you mean '--dry-run'?"),
        ("event schedule probe_ok", "duplicate"),
        ("event schedule", "Missing HOOK"),
        ("event schedule x +1 hour daily", "Put quotes"),
        ("event delete nothing", "Invalid cron event 'nothing'"),
        ("event delete", "Please specify one or more cron events, or use --due-now/--all."),
        ("event delete --all --dry-rum", "Unknown --dry-rum parameter"),
        ("event unschedule nothing", "No events found for hook 'nothing'."),
        ("event edit probe_ok", "Say what to change"),
        ("event list --fields=hok", "Invalid field: hok. Did you mean 'hook'?"),
        ("event list --format=xml", "Invalid value specified for 'format'"),
        ("event list --format json", "--format needs a value"),
        ("event list --prefix=other_", "the prefix is wrong"),
        ("event list --network", "This is not a multisite installation."),
        ("event run probe_ok --wait=soon", "--wait must be a number"),
        ("event lst", "Did you mean 'event list'?"),
    ]:
        assert cause in wp(command).error, command
    assert wordpress.option("cron") == before
    assert wordpress.option("_transient_doing_cron") is None


def test_a_crontab_line_of_wp_cli_works(make_wordpress, cli, monkeypatch):
    site = make_wordpress(mu_plugin=EVERY_FIVE)
    monkeypatch.chdir(site.path / "wp-content")
    habits = "--allow-root --skip-themes --no-color --user=1"
    assert cli(f"{habits} cron event schedule probe_print now five --0=hello --quiet").ok == ""
    assert cli("event schedule probe_ok -1hour").ok
    assert cli("event list --hook=wp_update_themes --field=actions").ok == "wp_update_themes\n"
    assert "five" in cli("schedule list --format=ids").ok.split()

    assert re.fullmatch(
        r"hello\nExecuted the cron event 'probe_print' in [\d.]+s\.\n"
        r"Success: Executed a total of 1 cron event\.\n",
        cli(f"event run --due-now --exclude=probe_ok --path={site.path} {habits}").ok,
    )
    assert [(firing.hook, firing.args) for firing in site.fired()] == [("probe_print", ["hello"])]
    assert site.events("probe_print")[0].timestamp > time.time()


def test_run_fails_when_the_job_does(wordpress, cli):
    wordpress.schedule("probe_fatal")
    done = cli(f"event run probe_fatal --path={wordpress.path}")
    assert "'probe_fatal': failed" in done.error
    assert wordpress.option("_transient_doing_cron") is None


def test_run_through_wp_cron_php(wordpress, wp):
    wordpress.schedule("probe_ok", [1])
    assert "not run" in wp("event run probe_ok --wait=1").error
    wordpress.serve()
    wordpress.schedule("probe_odd", delay=-60)
    assert "cannot be left out" in wp("event run probe_ok --exclude=probe_odd").error
    done = wp("event run probe_ok")
    assert done.ok.endswith("Success: Executed a total of 1 cron event.\n")
    assert "also runs the others that are due: probe_odd" in done.err
    assert [firing.hook for firing in wordpress.fired()] == ["probe_ok", "probe_odd"]
    assert not wordpress.events("probe_ok")


def test_while_a_run_holds_the_lock(wordpress, wp, busy_php):
    wordpress.schedule("probe_ok", delay=-60)
    wordpress.set_option("_transient_doing_cron", f"{time.time():.6f}")
    assert "--anyway" in wp("event schedule probe_odd --wait=0").error
    assert not wordpress.events("probe_odd")
    skipped = wp("event run --due-now --wait=0")
    assert (skipped.ok, skipped.err) == (
        "",
        "Warning: A cron event run is already in progress; skipping.\n",
    )

    old_row = wordpress.option("cron")
    forced = wp("event schedule probe_odd +1day --anyway --wait=0 --quiet")
    assert forced.ok == ""
    assert "Saved, not yet confirmed" in forced.err
    assert wordpress.events("probe_odd")
    wordpress.set_option("cron", old_row)
    assert "“Add probe_odd” is no longer in place" in wp("event list --quiet").err
    assert wp("event list").err == ""
    assert "Add probe_odd" in wp("check --id=overwritten-changes --field=message").out
    assert wp("fix overwritten-changes").code == 0
    assert wp("check --id=overwritten-changes --format=count").out == "0"


def test_an_object_cache_is_refused_until_it_can_be_reached(make_wordpress, on):
    site = make_wordpress(object_cache="redis")
    site.events()
    assert "--object-cache" in on(site)("event schedule probe_ok +1day").error
    assert on(site)(f"event schedule probe_ok +1day --object-cache={site.cache.url}").ok
    assert site.events("probe_ok")


def test_sites_of_a_network(make_wordpress, on):
    site = make_wordpress(multisite=True)
    wp = on(site)
    assert wp(f"event schedule probe_ok +1day --url={site.url}/two").ok
    assert "not found" in wp(f"event schedule probe_ok +2days --url={site.url}/too").error
    assert (len(site.events("probe_ok")), len(site.events("probe_ok", blog=2))) == (0, 1)
    (row,) = wp("event list --network --hook=probe_ok --format=json").json
    assert (row["url"], row["hook"]) == (f"{site.url}/two", "probe_ok")
    assert wp(f"event run probe_ok --network --path={site.path}").ok.endswith(
        "Success: Executed a total of 1 cron event across 2 sites.\n"
    )
    assert [firing.blog for firing in site.fired()] == [2]


@pytest.mark.parametrize("name", KINDS)
def test_sample_rows(each_way, wordpress, wp, name):
    data, kind = (ROWS / f"{name}.bin").read_bytes(), KINDS[name]["kind"]
    wordpress.set_option("cron", data)
    if kind == "unreadable":
        for command in ("event list", "event schedule probe_new +1day", "event delete --all"):
            assert "byte offset" in wp(command).error
        assert wordpress.option("cron") == data
        return
    listed = wp("event list --format=json --fields=hook,time,sig,args,problem")
    damaged = [row for row in listed.json if row["problem"]]
    assert bool(damaged) == (kind != "sound") == ("Damaged entry" in listed.err)
    for format_ in ("table", "csv", "yaml"):
        assert wp(
            "event list --fields=hook,next_run,next_run_relative,args,flags,status",
            f"--format={format_}",
        ).ok
    assert wp("event schedule probe_new +1day").ok
    assert wp("event delete probe_new").ok
    assert wordpress.option("cron") == data
    for hook in {row["hook"] for row in damaged}:
        assert wp("event delete", hook).ok
    left = wp("event list --format=json --fields=hook,time,sig,args,problem").json
    assert left == [row for row in listed.json if row["hook"] not in {d["hook"] for d in damaged}]


def test_on_a_shared_server_a_write_succeeds_without_a_warning(wordpress, wp):
    with wordpress.mariadb.connect():  # Another tenant, whom the site's user cannot see.
        added = wp("event schedule probe_ok +1day")
    assert added.out.startswith("Success: Scheduled event with hook 'probe_ok'")
    assert added.err.startswith("Saved, not yet confirmed, and watched for a day.")
    assert len(wordpress.events("probe_ok")) == 1


def test_previews_and_errors_mask_secret_arguments(wordpress, wp, tmp_path):
    for number in (1, 2):
        wordpress.schedule("probe_ok", [{"token": f"hunter-{number}"}])
    export = tmp_path / "events.json"
    export.write_text(wp("event export --format=json").ok, "utf-8")
    for shown in (
        wp("event edit probe_ok --next-run=tomorrow").error,
        wp("event delete probe_ok --dry-run").ok,
        wp("event run probe_ok --dry-run").ok,
        wp("event import --dry-run", export).ok,
    ):
        assert 'token: "********"' in shown
        assert "hunter" not in shown
