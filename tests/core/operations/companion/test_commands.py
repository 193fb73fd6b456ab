"""Installing, and what a site with only a database connection gains."""

import zipfile

import pytest

from cronloupe_core.access.companion.package import shipped_version
from cronloupe_core.store.profiles import ProfileStore
from cronloupe_core.store.secrets import save_secrets
from tests.lab.companion import install_companion, run_cron

SHOP = """<?php
/* Plugin Name: Shop */
function shop_sync() {}
add_action('shop_sync', 'shop_sync');
add_filter('cron_schedules', fn ($all) => $all + ['shop' => ['interval' => 77, 'display' => 'S']]);
"""


def loader(site):
    return site.path / "wp-content/mu-plugins/cronloupe-companion.php"


def test_install_update_and_remove_on_several_sites(cli, make_wordpress):
    sites = [make_wordpress(), make_wordpress()]
    for number, site in enumerate(sites):
        profile = ProfileStore().save(site.profile(name=f"S{number}", path=str(site.path)))
        save_secrets(profile, site.secret_values)

    def states():
        return cli("companion status --all-sites --field=status --format=json").json

    assert "mu-plugins" in cli("companion install --all-sites --dry-run").ok
    assert states() == ["not installed"] * 2
    assert cli("companion install --all-sites").ok.count("Installed companion") == 2
    loader(sites[0]).write_text(loader(sites[0]).read_text().replace(shipped_version(), "0.9"))
    sites[0].set_option("cronloupe_noted", None)
    run_cron(sites[0])
    assert states() == ["update available", "up to date"]
    updated = cli("companion install --all-sites").ok
    assert f"from 0.9 to {shipped_version()}" in updated
    assert "is up to date" in updated
    cli("companion remove --all-sites --dry-run")
    assert states() == ["up to date"] * 2
    assert cli("companion remove --all-sites").ok.count("Removed") == 2
    assert states() == ["not installed"] * 2
    assert not any(loader(site).exists() for site in sites)


def test_a_newer_companion_is_not_replaced(cli, wordpress):
    newer = loader(wordpress).read_text().replace(shipped_version(), "99.0")
    loader(wordpress).write_text(newer)
    assert "Update Cronloupe" in cli("companion install", f"--path={wordpress.path}").error
    assert loader(wordpress).read_text() == newer


def test_without_a_folder_there_is_the_zip(cli, wp, tmp_path):
    assert "zip" in wp("companion install").error
    assert "wp-admin" in cli("companion zip", tmp_path / "c.zip").ok
    with zipfile.ZipFile(tmp_path / "c.zip") as archive:
        assert b"Plugin Name:" in archive.read("cronloupe-companion/cronloupe-companion.php")
    assert "Cannot write" in cli("companion zip", tmp_path / "no/c.zip").error


def test_the_database_alone_shows_what_the_bridge_does(wordpress, open_site):
    wordpress.add_mu_plugin(SHOP)
    wordpress.configure(WP_CRON_LOCK_TIMEOUT=90)
    wordpress.schedule("shop_sync", schedule="shop")
    wordpress.schedule("left_behind")
    run_cron(wordpress)
    noted = open_site(wordpress).snapshot()
    asked = open_site(wordpress, path=str(wordpress.path)).snapshot()
    assert (noted.has_bridge, asked.has_bridge) == (False, True)
    assert noted.code.callbacks == asked.code.callbacks
    assert noted.code.callbacks_of("shop_sync")[0].owner == "Shop"
    assert noted.code.callbacks_of("left_behind") == ()
    assert noted.schedules == asked.schedules
    assert (noted.cron_disabled, noted.code.lock_timeout) == (True, 90)


def test_notes_claim_nothing_of_what_came_after_them(wordpress, site):
    wordpress.add_mu_plugin(SHOP)
    wordpress.schedule("shop_sync", schedule="shop")
    snapshot = site.snapshot()
    assert snapshot.code.callbacks_of("shop_sync") is None
    assert site.check(snapshot).findings == ()
    wordpress.set_option("active_plugins", 'a:1:{i:0;s:7:"a/a.php";}')
    assert site.snapshot().code is None


@pytest.mark.parametrize("notes", ["", "[]", '{"callbacks": 5}', '{"callbacks": [{"hook": []}]}'])
def test_damaged_notes_are_no_notes(wordpress, site, notes):
    wordpress.set_option("cronloupe_code", notes)
    assert site.snapshot().code is None


def test_it_registers_schedules(cli, wp, wordpress):
    assert wp("schedule add fast 300", "It's fast").ok
    seen = wordpress.php("return wp_get_schedules()['fast'];")
    assert seen == {"interval": 300, "display": "It's fast"}
    assert wp("event schedule probe_ok now fast").ok
    run_cron(wordpress)
    assert [event.interval for event in wordpress.events("probe_ok")] == [300]
    assert "fast" in cli("companion remove", f"--path={wordpress.path}").error
    assert wp("event delete probe_ok").ok
    assert wp("schedule delete fast").ok
    assert "fast" not in wordpress.php("return wp_get_schedules();")
    assert "fast" not in wp("schedule list --field=name").ok


def test_a_network(on, cli, make_wordpress):
    site = install_companion(make_wordpress(multisite=True))
    wp, second = on(site), f"--url={site.url}/two"
    site.schedule("probe_ok", delay=-5, blog=2)
    run_cron(site, blog=2)
    assert wp("companion status --network --field=status --format=json").json == ["up to date"] * 2
    assert wp("history --field=hook --format=json").json == []
    assert wp("history --field=hook --format=json", second).json == ["probe_ok"]
    assert wp("schedule add fast 300", second).ok
    assert "fast on " in cli("companion remove", f"--path={site.path}").error
    assert cli("companion remove --force", f"--path={site.path}").ok
