"""Pausing, schedules, and PHP and URL events."""

import pytest

from cronloupe_core.php.values import encode

# The option-driven part of WP Crontrol, as far as these tests need it.
STAND_IN = """<?php
/* Plugin Name: Stand-in */
add_filter('cron_schedules', fn ($all) => $all + get_option('crontrol_schedules', []));
"""


@pytest.fixture
def site(make_wordpress, tmp_path):
    (tmp_path / "wp-crontrol").mkdir()
    (tmp_path / "wp-crontrol/wp-crontrol.php").write_text(STAND_IN, "utf-8")
    return make_wordpress(plugins=[tmp_path / "wp-crontrol"])


@pytest.fixture
def here(site, cli):
    return lambda *words: cli(*words, f"--path={site.path}")


def test_a_paused_event_is_still_scheduled_but_does_not_run(wordpress, cli):
    def here(words):
        return cli(words, f"--path={wordpress.path}")

    wordpress.schedule("probe_ok", [1], delay=-60, schedule="hourly")
    before = wordpress.events("probe_ok")
    assert here("event pause probe_ok").ok == "Success: Paused 1 cron event.\n"
    assert wordpress.php("return wp_next_scheduled('probe_ok', [1]);") > 4_000_000_000
    assert here("event list --show=paused --fields=hook,status").ok.endswith("\nprobe_ok\tpaused\n")
    assert "total of 0" in here("event run --due-now").ok
    assert here("event resume probe_ok").ok == "Success: Resumed 1 cron event.\n"
    assert wordpress.events("probe_ok") == before
    assert not wordpress.fired()
    assert "not active" in here("event pause probe_ok --crontrol").error


def test_a_lingering_copy_at_timestamp_one_can_be_paused(wordpress, wp):
    assert wp("event schedule probe_ok 1").ok
    assert wp("event pause probe_ok").ok
    assert wp("event list --hook=probe_ok --field=status").ok == "paused\n"


def test_the_pause_of_wp_crontrol(site, here):
    site.schedule("probe_ok")
    site.set_option("wp_crontrol_paused", encode({"gone": True}))
    assert here("event pause probe_ok --crontrol").ok
    assert site.php("return get_option('wp_crontrol_paused');") == {"gone": True, "probe_ok": True}
    assert here("event list --show=paused --field=paused_by").ok == "WP Crontrol\n"
    assert "its callbacks are skipped" in here("event run probe_ok --dry-run").err
    assert here("event resume probe_ok").ok
    assert here("event resume gone").ok
    assert site.php("return get_option('wp_crontrol_paused');") == []


def test_events_that_advanced_cron_manager_paused(wordpress, wp):
    event = {"hook": "parked", "interval": 3600, "execution_timestamp": 1900000000}
    wordpress.set_option(
        "acm_paused_events", encode({"x": {**event, "schedule_slug": "hourly", "args": [3]}})
    )
    assert wp("event list --show=paused --fields=hook,args,recurrence,paused_by").ok.endswith(
        "\nparked\t[3]\t1 hour\tAdvanced Cron Manager\n"
    )
    assert "Resume it there" in wp("event resume parked").error


def test_schedules_through_the_plugin(site, here):
    assert here("schedule add often", "1 min 30 s", "Often").ok
    assert site.php("return wp_get_schedules()['often'];") == {"interval": 90, "display": "Often"}
    assert "exists already" in here("schedule add hourly 5").error
    assert "registered by code" in here("schedule delete hourly").error
    assert here("event schedule probe_ok +1hour often").ok
    assert "schedule of 1 event" in here("schedule delete often").error
    assert here("schedule delete often --force").ok
    assert "often" not in site.php("return wp_get_schedules();")
    assert here("event list --hook=probe_ok --field=flags").ok == "Unknown schedule\n"
    assert here("undo").ok
    assert "often" in site.php("return wp_get_schedules();")


def test_a_schedule_through_a_generated_plugin(wordpress, wp):
    assert "--mu-plugin" in wp("schedule add fast 30").error
    label = "It's \\ */ ?> {$x}"
    wordpress.add_mu_plugin(wp("schedule add fast 30", label, "--mu-plugin").ok)
    assert wordpress.php("return wp_get_schedules()['fast'];") == {"interval": 30, "display": label}
    assert "letters, digits" in wp("schedule add a'b 30 --mu-plugin").error


def test_filters_and_flags(site, here):
    site.schedule("nobody_listens", delay=-3600)
    site.schedule("probe_ok", schedule="every_second")
    site.schedule("probe_ok", delay=7200, schedule="every_second")

    def shown(kind):
        return set(here(f"event list --show={kind} --format=ids").ok.split())

    assert shown("no-action") == shown("late") == {"nobody_listens"}
    assert shown("duplicated") == {"probe_ok"}
    assert shown("custom") == {"nobody_listens", "probe_ok"}
    assert shown("core") == shown("all") - shown("custom")
    assert here("event list --show=custom --field=flags").ok.splitlines() == [
        "Late, No action",
        "Too frequent",
        "Too frequent",
    ]
    assert all(here("event list --show=core --field=note").ok.splitlines())


def test_php_and_url_events_are_signed_by_the_site(site, here, on, tmp_path):
    (tmp_path / "job.php").write_text("<?php\necho 'é';\n", "utf-8")
    assert here("event add-php", tmp_path / "job.php", "+1hour", "daily", "--name=Echo").ok
    assert here("event add-url https://example.org/a +2hours --method=post --name=Ping").ok
    assert here("event edit-job Ping --request=https://example.org/b").ok
    code, url = "echo 'é';", "https://example.org/b"
    hashes = site.php("return array_map('wp_hash', $input);", [code, url])
    assert [event.args for event in site.events()[:2]] == [
        [{"code": code, "name": "Echo", "hash": hashes[0]}],
        [{"url": url, "method": "POST", "name": "Ping", "hash": hashes[1]}],
    ]
    assert here("event list --show=url --fields=note,job").ok.endswith(
        f"URL event: Ping\tPOST {url}\n"
    )
    assert "Bad hash" not in here("event list --field=flags").ok
    assert "Only the site's PHP" in on(site)("event add-url https://example.org/c").error
    assert "http://" in here("event add-url file:///etc/hosts").error


def test_planted_code_is_never_signed(site, here):
    site.schedule("crontrol_cron_job", [{"code": "evil();", "name": "Job", "hash": "forged"}])
    assert here("event edit-job Job --name=Renamed").ok
    assert here("event edit crontrol_cron_job --next-run=+2days").ok
    (event,) = site.events("crontrol_cron_job")
    assert event.args == [{"code": "evil();", "name": "Renamed", "hash": "forged"}]
    assert "Bad hash" in here("event list --show=php --field=flags").ok
