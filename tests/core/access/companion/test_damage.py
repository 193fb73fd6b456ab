"""A copy whose files are missing, altered, requested directly, or stale in OPcache."""

import json
import urllib.error
import urllib.request

import pytest

from cronloupe_core.access.companion import installer
from cronloupe_core.access.companion.package import plugin_files, shipped_version
from cronloupe_core.operations.companion import InstallCompanion, companion_state
from cronloupe_core.site import Site
from tests.lab.companion import bridge_of, recorded, run_cron
from tests.lab.https import PERMALINKS, put_companion
from tests.lab.runners import request_cron


def get(site, path):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(f"{site.url}/{path}", timeout=60) as reply:
            return reply.status, reply.read()
    except urllib.error.HTTPError as error:
        with error:
            return error.code, error.read()


def test_with_any_one_part_damaged_the_site_works_and_the_copy_does_nothing(wordpress):
    site = wordpress
    put_companion(site)
    site.serve()
    site.schedule("probe_ok", delay=-5)
    row, parts = site.option("cron"), sorted(site.path.glob("wp-content/*/cronloupe-companion/*"))
    for number, part in enumerate(parts):
        whole = part.read_bytes()
        site.set_option("cron", row)
        part.write_bytes(whole[: len(whole) // 2]) if number % 2 else part.unlink()
        done = run_cron(site)
        assert (done.returncode, done.stdout, len(site.fired())) == (0, b"", number + 1), part.name
        assert json.loads(site.option("cronloupe_companion"))["damaged"] == [part.name]
        status, index = get(site, "?rest_route=/")
        assert (status, b"cronloupe" in index) == (200, False), part.name
        part.write_bytes(whole)
    assert not site.sql("SHOW TABLES LIKE '%cronloupe%'")
    run_cron(site)
    assert "damaged" not in json.loads(site.option("cronloupe_companion"))


def test_an_upload_that_changed_the_line_ends_is_no_damage(site):
    for part in site.path.glob("wp-content/*/cronloupe-companion/*"):
        part.write_bytes(part.read_bytes().replace(b"\n", b"\r\n"))
    site.schedule("probe_ok", delay=-5)
    run_cron(site)
    assert [run["result"] for run in recorded(site)] == ["ok"]


def assert_reported(app):
    snapshot = app.snapshot()
    [finding] = app.check(snapshot).findings
    assert (finding.id, finding.severity.word) == ("companion-damaged", "warning")
    assert ("routes.php" in finding.evidence[0], companion_state(snapshot)) == (True, "damaged")


@pytest.mark.parametrize("name", ["cronloupe-companion/routes.php", "cronloupe-companion.php"])
def test_install_mends_a_damaged_copy_and_keeps_its_routes(wordpress, closing, name):
    app = closing(Site(wordpress.profile(path=str(wordpress.path)), wordpress.secrets))
    app.apply(InstallCompanion(routes=True))
    file = wordpress.path / "wp-content/mu-plugins" / name
    if "routes" in name:
        file.unlink()
        assert_reported(closing(Site(app.profile, wordpress.secrets)))
        run_cron(wordpress)
        assert_reported(closing(Site(wordpress.profile(), wordpress.secrets)))
    else:
        file.write_bytes(file.read_bytes()[:-200])  # WordPress itself no longer loads.
    assert "Reinstalled" in app.apply(InstallCompanion()).report
    assert installer.find_installation(bridge_of(wordpress)).files == plugin_files(routes=True)
    assert companion_state(app.snapshot()) == "up to date"


def test_a_file_that_is_requested_directly_says_nothing(wordpress):
    put_companion(wordpress)
    wordpress.serve(fpm=True, pool="php_flag[display_errors] = on")
    names = [name for name in plugin_files(routes=True) if name.endswith(".php")]
    replies = {name: get(wordpress, f"wp-content/mu-plugins/{name}") for name in names}
    assert replies == dict.fromkeys(names, (200, b""))


def test_an_update_reaches_an_opcache_that_never_looks_again(wordpress, closing):
    site, loader = wordpress, wordpress.path / "wp-content/mu-plugins/cronloupe-companion.php"
    app = closing(Site(site.profile(path=str(site.path)), site.secrets))
    old = "<?php /* Version: 1.0.0 */ header('Status: 503'); exit('Old code');"
    loader.write_text(old)
    assert "reload PHP" in app.apply(InstallCompanion()).message  # No web server answers.

    loader.write_text(old)
    never = "opcache.validate_timestamps", "opcache.file_update_protection"
    pool = "\n".join(f"php_admin_value[{setting}] = 0" for setting in never)
    site.serve(fpm=True, rules=PERMALINKS, pool=pool)
    assert get(site, "wp-load.php") == (503, b"Old code")
    put_companion(site, routes=False)
    assert get(site, "wp-load.php") == (503, b"Old code")
    loader.write_text(old)
    result = app.apply(InstallCompanion())
    assert (result.report, result.change.notes) == (
        f"Updated the companion from 1.0.0 to {shipped_version()}.",
        (),
    )
    request_cron(site)
    assert recorded(site, "start")[0]["details"]["sapi"] == "fpm-fcgi"
    assert not list(loader.parent.glob("*refresh*"))
