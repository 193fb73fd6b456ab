import json
import shutil
import subprocess

import pytest

from cronloupe_core.access.companion import installer
from cronloupe_core.access.companion.package import plugin_files, plugin_zip, shipped_version
from cronloupe_core.base.errors import CronloupeError, Refused
from cronloupe_core.model.settings import OPTION_NAMES
from tests.lab.companion import bridge_of, cron_command, install_companion, recorded, run_cron
from tests.lab.process import wait_until

PLUGIN = "cronloupe-companion/cronloupe-companion.php"
CHANGED_ANYWAY = {"cron", "recently_activated", "nonce_key", "nonce_salt"}
APPS_OPTIONS = {name for name in OPTION_NAMES if name.startswith("cronloupe_")} - {
    "cronloupe_companion",
    "cronloupe_noted",
    "cronloupe_schedules",
    "cronloupe_alert_state",
} | {"cronloupe_changes"}
ADMIN = """require_once ABSPATH . 'wp-admin/includes/admin.php';
    add_filter('filesystem_method', fn () => 'direct');"""


def traces(site):
    """Files, tables and options, but for what running cron and wp-admin changes anyway."""
    files = {path for path in (site.path / "wp-content").rglob("*") if path.suffix != ".jsonl"}
    tables = {name for (name,) in site.sql("SHOW TABLES")}
    rows = {
        (table, *row[1:])
        for table in tables
        if table.endswith(("options", "sitemeta"))
        for row in site.sql(f"SELECT * FROM {table}")
        if not CHANGED_ANYWAY & set(row) and "_transient_" not in str(row[:3])
    }
    return files, tables, rows


def upload(site):
    (site.folder / "upload.zip").write_bytes(plugin_zip())
    unpack = """require_once ABSPATH . 'wp-admin/includes/class-wp-upgrader.php';
        remove_all_actions('upgrader_process_complete');
        return (new Plugin_Upgrader(new Automatic_Upgrader_Skin()))->install($input);"""
    assert site.php(ADMIN + unpack, str(site.folder / "upload.zip")) is True
    shutil.rmtree(site.path / "wp-content/upgrade")  # WordPress's own, for any upload.
    assert site.php(f"{ADMIN} return activate_plugin('{PLUGIN}');") is None


@pytest.mark.parametrize("multisite", [False, True])
@pytest.mark.parametrize("way", ["must-use", "zip", "zip, removed in wp-admin"])
def test_removal_leaves_no_trace(make_wordpress, multisite, way):
    site = make_wordpress(multisite=multisite)
    blogs = (1, 2)[: 1 + multisite]
    for blog in blogs:
        site.schedule("probe_ok", delay=-5, blog=blog)
    before = traces(site)
    install_companion(site) if way == "must-use" else upload(site)
    announced = json.loads(site.php("return get_site_option('cronloupe_companion');"))
    assert (announced["version"], announced["must_use"]) == (shipped_version(), way == "must-use")
    for blog in blogs:
        run_cron(site, blog)
        site.set_option("cronloupe_schedules", "a:0:{}", blog=blog)
        for name in APPS_OPTIONS:
            site.set_option(name, '{"jobs": {"backup": {"every": 9999999999}}}', blog=blog)
        run_cron(site, blog)
        assert site.option("cronloupe_alert_state", blog)
        site.set_option("cronloupe_next_check", "9999999999", blog=blog)
    assert [run["hook"] for run in recorded(site)].count("probe_ok") == len(blogs)
    if way.endswith("wp-admin"):
        site.php(f"{ADMIN} deactivate_plugins('{PLUGIN}');")
        assert site.php(f"{ADMIN} return delete_plugins(['{PLUGIN}']);") is True
    else:
        installer.remove(bridge_of(site))
    assert traces(site) == before


def test_a_must_use_folder_that_was_made_for_it_goes_too(wordpress):
    folder = wordpress.path / "wp-content/elsewhere"
    wordpress.configure(WPMU_PLUGIN_DIR=str(folder))
    install_companion(install_companion(wordpress))
    assert (folder / "cronloupe-companion.php").stat().st_mode & 0o777 == 0o644
    installer.remove(bridge_of(wordpress))
    assert not folder.exists()


def test_a_run_that_outlasts_the_removal_brings_nothing_back(wordpress):
    wordpress.schedule("probe_wait", delay=-9)
    wordpress.schedule("probe_ok", delay=-5)
    before = traces(wordpress)
    install_companion(wordpress)
    with subprocess.Popen(cron_command(wordpress)):
        try:
            wait_until(wordpress.fired)
            installer.remove(bridge_of(wordpress))
        finally:
            wordpress.open_gate()
    (wordpress.path / "wp-content/gate").unlink()
    assert wordpress.fired("probe_ok")
    assert traces(wordpress) == before


def test_an_update_replaces_the_active_copy_and_keeps_the_record(wordpress):
    upload(wordpress)
    run_cron(wordpress)
    folder = wordpress.path / "wp-content/plugins/cronloupe-companion"
    loader = folder / "cronloupe-companion.php"
    loader.write_text(loader.read_text().replace(shipped_version(), "0.9"))
    (folder / "cronloupe-companion/Gone.php").touch()
    found = installer.find_installation(bridge_of(wordpress))
    assert (found.version, found.is_as_shipped) == ("0.9", False)
    install_companion(wordpress)
    assert installer.find_installation(bridge_of(wordpress)).files == plugin_files()
    assert not (wordpress.path / "wp-content/mu-plugins/cronloupe-companion.php").exists()
    assert len(recorded(wordpress, "start")) == 1


def test_two_copies_record_once(site):
    upload(site)
    site.schedule("probe_ok", delay=-5)
    run_cron(site)
    assert [run["hook"] for run in recorded(site)].count("probe_ok") == 1


def test_an_install_that_does_not_work_is_taken_back(wordpress):
    clash = wordpress.add_mu_plugin("defined('CRONLOUPE_COMPANION') && missing();")
    before = traces(wordpress)
    with pytest.raises(CronloupeError, match="missing"):
        install_companion(wordpress)
    assert traces(wordpress) == before
    clash.write_text("<?php")
    wordpress.sql(f"REVOKE CREATE ON {wordpress.database}.* FROM {wordpress.user}")
    with pytest.raises(Refused, match="CREATE"):
        install_companion(wordpress)
    assert traces(wordpress) == before


def test_a_folder_that_cannot_be_written(wordpress):
    (wordpress.path / "wp-content/mu-plugins/cronloupe-companion").touch()
    before = traces(wordpress)
    with pytest.raises(Refused, match="may not change"):
        install_companion(wordpress)
    assert traces(wordpress) == before


def test_it_can_be_removed_from_a_site_that_does_not_load(site):
    site.add_mu_plugin("missing();")
    installer.remove(bridge_of(site))
    assert not list(site.path.glob("wp-content/*/cronloupe*"))
