"""Schedules, pauses and signed events, on a real WordPress."""

import pytest

from tests.gui.forms import fill, form_error, save

STAND_IN = """<?php
/* Plugin Name: Stand-in */
add_filter('cron_schedules', fn ($all) => $all + get_option('crontrol_schedules', []));
"""
HOOK = "crontrol_cron_job"


@pytest.fixture
def site(app, make_wordpress, tmp_path):
    (tmp_path / "wp-crontrol").mkdir()
    (tmp_path / "wp-crontrol/wp-crontrol.php").write_text(STAND_IN, "utf-8")
    site = make_wordpress(plugins=[tmp_path / "wp-crontrol"])
    app.connect(site, path=str(site.path))
    return site


def interval(site, name):
    return site.php("return wp_get_schedules()[$input]['interval'] ?? null;", name)


def is_signed(site):
    (job,) = site.events(HOOK)[0].args
    return job["hash"] == site.php("return wp_hash($input);", job["code"])


def test_a_schedule_is_added_and_deleted(app, site):
    app.keys("Ctrl+3")
    app.settle()
    form = fill(app, "Add Schedule…", name="often", interval="soon")
    assert "'soon' is not" in form_error(app, form)
    form.interval.setText("10 minutes")
    save(app, form)
    assert interval(site, "often") == 600

    app.select_rows("Name", "often")
    app.act("Delete…")
    app.answer("Delete")
    app.settle()
    assert interval(site, "often") is None


def test_a_hook_is_paused_and_resumed(app, site):
    paused = "return array_keys(get_option('wp_crontrol_paused', []));"
    app.select_rows("Hook", "wp_version_check")
    app.act("Pause Hook in WP Crontrol")
    app.answer("Pause")
    app.settle()
    assert site.php(paused) == ["wp_version_check"]
    assert app.column("Status").count("Paused") == 1
    app.act("Resume Hook in WP Crontrol")
    app.wait(lambda: "Resume" in app.toast)
    assert site.php(paused) == []


def test_typed_code_is_signed(app, site):
    save(app, fill(app, "Add PHP Event…", content="echo 1;", name="One", time="+1 day"))
    assert site.events(HOOK)[0].args[0]["code"] == "echo 1;"
    assert is_signed(site)


def test_planted_code_is_signed_only_when_vouched_for(app, site):
    site.schedule(HOOK, [{"code": "echo 2;", "name": "", "hash": "forged"}])
    app.refresh()
    app.select_rows("Hook", HOOK)
    app.wait(lambda: any("Bad hash" in str(part) for part in app.view.inspector.parts))
    save(app, fill(app, "Edit…", name="Renamed", time="+2 days"))
    assert site.events(HOOK)[0].args[0]["name"] == "Renamed"
    assert not is_signed(site)

    form = fill(app, "Edit…")
    form.vouch.setChecked(True)
    save(app, form)
    assert is_signed(site)
