"""Which files count as the site's PHP error log."""

from cronloupe_core.access.bridge.error_log import read_logs
from cronloupe_core.access.bridge.queries import inspect


def logs_of(site):
    bridge = site.access.bridge
    found = read_logs(bridge, inspect(bridge, []).error_log, {}, []).logs
    return {log.path: log.is_named for log in found}


def test_a_pools_log_is_found_by_its_name_behind_many_others(wordpress, open_site, tmp_path):
    others = "".join(
        f"[other{n}]\nlisten = {tmp_path}/{n}.sock\npm = ondemand\npm.max_children = 1\n"
        f"php_admin_value[error_log] = {tmp_path}/$pool.log\n"
        for n in range(70)
    )
    wordpress.serve(fpm=True, pool=others)
    (log := tmp_path / "other69.log").touch()
    assert str(log) in logs_of(open_site(wordpress, path=str(wordpress.path)))


def test_cpanels_log_is_found_in_the_accounts_home(wordpress, open_site):
    (folder := wordpress.path.parent / "logs").mkdir()
    own, other = folder / "shop_example_com.php.error.log", folder / "example_com.php.error.log"
    own.touch(), other.touch()
    site = open_site(wordpress, path=str(wordpress.path), url="https://www.shop.example.com")
    found = logs_of(site)
    assert (found[str(own)], found[str(other)]) == (True, False)


def test_the_command_lines_own_log_is_read_but_is_not_the_sites(wordpress, open_site, tmp_path):
    (log := tmp_path / "cli.log").touch()
    site = open_site(wordpress, path=str(wordpress.path), php_command=f"php -d error_log={log}")
    assert logs_of(site)[str(log)] is False
    assert any("No PHP error log" in each for each in site.check(site.snapshot()).remarks)
