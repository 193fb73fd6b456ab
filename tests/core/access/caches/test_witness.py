"""Only what the web server wrote shows that a cache is the web server's."""

import httpx
import pytest

DELETE = "event delete probe_ok"
CLI_ONLY = "PHP_SAPI === 'cli'"


def before_config(wordpress, code):
    config = wordpress.path / "wp-config.php"
    config.write_text(config.read_text().replace("<?php", f"<?php {code}", 1))


def web_sees_event(wordpress):
    (wordpress.path / "next.php").write_text(
        "<?php require 'wp-load.php'; echo (int) wp_next_scheduled('probe_ok');"
    )
    return int(httpx.get(f"{wordpress.url}/next.php").text) > 0


@pytest.fixture
def cached_site(make_wordpress):
    """It has an event, a web server and an empty cache."""
    wordpress = make_wordpress(object_cache="redis")
    wordpress.schedule("probe_ok")
    wordpress.cache.command("FLUSHALL")
    # Under another name, it is not reached in Redis directly.
    drop_in = wordpress.path / "wp-content/object-cache.php"
    drop_in.write_text(drop_in.read_text().replace("Redis Object Cache", "another"))
    return wordpress


@pytest.mark.parametrize(
    "difference",
    [
        f"define('WP_REDIS_PREFIX', {CLI_ONLY} ? 'shell:' : 'web:');",
        f"{CLI_ONLY} || define('WP_REDIS_IGBINARY', true);",
    ],
)
def test_another_cache_is_refused_though_wp_cli_has_filled_it(cached_site, cli, difference):
    before_config(cached_site, difference)
    cached_site.serve()
    cached_site.php("return 1;")
    row, path = cached_site.option("cron"), f"--path={cached_site.path}"
    assert "put nothing into the object cache" in cli(DELETE, path).error
    assert cached_site.option("cron") == row

    # In Redis itself the web server's keys can be found.
    assert "Success" in cli(DELETE, path, f"--object-cache={cached_site.cache.url}").ok
    assert not web_sees_event(cached_site)


@pytest.mark.parametrize(
    ("obstacle", "said"),
    [
        (f"if (!({CLI_ONLY}) && $_GET) exit(http_response_code(403));", "did not answer"),
        ("define('WP_SITEURL', 'http://' . $_SERVER['HTTP_HOST']);", "was not asked"),
    ],
)
def test_a_write_is_not_confirmed_without_the_web_servers_word(cached_site, cli, obstacle, said):
    before_config(
        cached_site, f"define('WP_REDIS_PREFIX', {CLI_ONLY} ? 'shell:' : 'web:'); {obstacle}"
    )
    (cached_site.path / "add.php").write_text(
        "<?php require 'wp-load.php'; wp_schedule_single_event(time() + 999, 'by_a_visitor');"
    )
    cached_site.serve()
    assert web_sees_event(cached_site)
    cached_site.php("return 1;")
    path = f"--path={cached_site.path}"
    warning = cli(DELETE, path).err
    assert "not yet confirmed" in warning
    assert said in warning
    assert cli("history --kind=change --field=result", path).ok == "saved, not yet confirmed\n"
    httpx.get(f"{cached_site.url}/add.php")
    assert "no longer in place" in cli("event list", path).err
    for command in ("lock hold doing_cron", "lock release doing_cron --force"):
        done = cli(command, path)
        assert (done.code, said in done.err) == (0, True)
    assert "confirmed" not in cli("history --kind=change --field=result", path).ok.split("\n")


def test_a_second_copy_in_redis_does_not_answer_for_the_web_server(cached_site, cli):
    before_config(cached_site, f"define('WP_REDIS_PREFIX', {CLI_ONLY} ? 'shell:' : 'web:');")
    cached_site.serve(fpm=True)
    words = [f"--path={cached_site.path}", f"--object-cache={cached_site.cache.url}"]
    assert web_sees_event(cached_site)
    cli("event schedule probe_odd", "+1 hour", *words)
    assert web_sees_event(cached_site)
    cached_site.php("return 1;")
    assert "Success" in cli(DELETE, *words).ok
    assert not web_sees_event(cached_site)


def test_the_web_server_fills_an_empty_cache_on_request(cached_site, cli):
    path = f"--path={cached_site.path}"
    for _ in range(2):  # The first attempt must leave nothing that convinces the second.
        assert "Open the site once" in cli(DELETE, path).error
    cached_site.schedule("probe_odd", delay=-5)
    cached_site.cache.command("FLUSHALL")
    cached_site.serve(fpm=True)
    assert "Success" in cli(DELETE, path).ok
    assert (cached_site.events("probe_ok"), cached_site.fired()) == ([], [])


def test_a_copy_that_has_fallen_behind_is_no_witness(cached_site, cli):
    cached_site.php("return 1;")
    cached_site.set_option("cron", cached_site.option("cron").replace(b"probe_ok", b"probe_no"))
    error = cli("event delete probe_no", f"--path={cached_site.path}").error
    assert "nothing current from the web server" in error


def test_no_request_lets_wordpress_erase_a_damaged_row(cached_site, cli):
    damaged = cached_site.option("cron")[:-9]
    cached_site.set_option("cron", damaged)
    server = cached_site.serve(fpm=True)
    cli(DELETE, f"--path={cached_site.path}")
    cli("repair --yes", f"--path={cached_site.path}")
    assert server.access_log.read_text() == ""


@pytest.mark.parametrize("switch", ["return;", "new Missing_Extension();"])
def test_a_cache_that_only_the_web_server_has_stops_the_write(wordpress, cli, switch):
    wordpress.schedule("probe_ok")
    drop_in = wordpress.path / "wp-content/object-cache.php"
    drop_in.write_text(f"<?php if ({CLI_ONLY}) {{ {switch} }} require 'real-cache.php';")
    done = cli(DELETE, f"--path={wordpress.path}")
    assert (done.code, "may have an object cache" in done.err) == (1, True)


@pytest.mark.parametrize(
    "source",
    [
        "define('PERFLAB_OBJECT_CACHE_DROPIN_VERSION', 3);",
        "function w3tc_use_ocdropin() { return false; } require ABSPATH . WPINC . '/cache.php';",
    ],
)
def test_a_drop_in_that_is_known_to_cache_nothing_is_no_cache(wordpress, cli, source):
    wordpress.schedule("probe_ok")
    drop_in = wordpress.path / "wp-content/object-cache.php"
    drop_in.write_text(f"<?php {source}")
    assert "Success" in cli(DELETE, f"--path={wordpress.path}").ok


@pytest.mark.parametrize("kind", ["needs the page cache", "no global"])
def test_unusual_drop_ins_work(cached_site, cli, kind):
    content = cached_site.path / "wp-content"
    source = (content / "object-cache.php").read_text()
    (content / "object-cache.php").unlink()
    if kind == "no global":
        source = source.replace("$GLOBALS['wp_object_cache']", "$GLOBALS['own_cache']")
    else:
        cached_site.configure(WP_CACHE=True)
        (content / "real-cache.php").write_text(source)
        (content / "advanced-cache.php").write_text("<?php class Page_Cache {}")
        source = """<?php require class_exists('Page_Cache')
            ? __DIR__ . '/real-cache.php' : ABSPATH . WPINC . '/cache.php';"""
    (content / "object-cache.php").write_text(source)
    cached_site.serve()
    path = f"--path={cached_site.path}"
    assert "Success" in cli("event run probe_ok", path).ok
    assert "Success" in cli("event schedule probe_odd", "+1 hour", path).ok
    assert (len(cached_site.fired()), len(cached_site.events("probe_odd"))) == (1, 1)
