"""Ill-mannered jobs do the same with the companion as without it, and their record is true."""

import os
import re
import subprocess
import time
from typing import NamedTuple

import pytest

from tests.lab.companion import add_runs, cron_command, install_companion, job, recorded, run_cron

MARGIN_CPU_SECONDS = 0.25
# A wait for a lock takes a second, and MySQL needs three. Two seconds are for a busy machine.
MARGIN_SECONDS = 2 + (3 if os.environ.get("CRONLOUPE_LAB_MYSQL") else 1)
MARGIN_BYTES = 4 << 20
HELPERS = """
function note($text) { $GLOBALS['wpdb']->insert('effects', ['note' => $text]); }
function second_wpdb() { return new wpdb(DB_USER, DB_PASSWORD, DB_NAME, DB_HOST); }
function small_limit() { ini_set('memory_limit', (string) (memory_get_usage(true) + (8 << 20))); }
function lock_all($mode) {
    global $wpdb;
    $wpdb->query('LOCK TABLES ' . implode(" $mode, ", $wpdb->get_col('SHOW TABLES')) . " $mode");
}
add_action('next_job', function () {
    global $wpdb;
    echo ' next: ', substr($wpdb->last_query, 0, 20), implode(',', $GLOBALS['wp_current_filter']);
    file_put_contents(ABSPATH . 'peak', memory_get_usage());
    note('next');
});
"""
BEGIN = "$wpdb->query('START TRANSACTION'); note('undone');"
THROW = "throw new Exception('Broke');"
HOARD = "small_limit(); for ($all = null;; $all = (object) ['next' => $all]);"
NO_MEMORY = "memory", "Allowed memory size"
THREW = "exception", "Uncaught Exception: Broke"
ITSELF = "$me = current($GLOBALS['wp_filter']['shop_job']->callbacks[10])['function'];"
LATER = "add_action('shop_job', fn () => note('later'), 20);"

# By name: the job, its recorded result and message, and more code of its plugin.
JOBS = {
    "locks all and throws": (f"lock_all('READ'); {THROW}", *THREW),
    "locks all and runs out of memory": (f"lock_all('READ'); {HOARD}", *NO_MEMORY),
    "locks all for writing and throws": (f"lock_all('WRITE'); note('locked'); {THROW}", *THREW),
    "locks all and asks a server": (
        "lock_all('READ'); wp_remote_get('http://blocked.invalid'); $wpdb->query('UNLOCK TABLES');",
        "ok",
    ),
    "locks all and exits": ("lock_all('READ'); exit;", "exit"),
    "locks all and returns": ("lock_all('READ');", "ok"),
    "locks one and exits": ("$wpdb->query('LOCK TABLES effects WRITE'); exit;", "exit"),
    "throws in a transaction": (f"{BEGIN} {THROW}", *THREW),
    "throws in mysqli's transaction": (
        f"mysqli_begin_transaction($wpdb->dbh); note('undone'); {THROW}",
        *THREW,
    ),
    "leaves a transaction open": (BEGIN, "ok"),
    "rolls back": (f"{BEGIN} $wpdb->query('ROLLBACK');", "ok"),
    "switches autocommit off": ("$wpdb->dbh->autocommit(false); note('undone');", "ok"),
    "commits in a shutdown function": (
        f"{BEGIN} register_shutdown_function(fn () => $wpdb->query('COMMIT')); {THROW}",
        *THREW,
    ),
    "commits in a destructor": (
        f"""{BEGIN} $GLOBALS['unit'] = new class {{
            function __destruct() {{ $GLOBALS['wpdb']->query('COMMIT'); }} }}; exit;""",
        "exit",
    ),
    "reconnects": ("$wpdb->close(); $wpdb->db_connect(); note('again');", "ok"),
    "closes its connection and throws": (f"$wpdb->close(); {THROW}", *THREW),
    "leaves a result unread": (f"$wpdb->dbh->real_query('SELECT 1'); {THROW}", *THREW),
    "selects another database": (f"$wpdb->select('information_schema'); {THROW}", *THREW),
    "exports through a second wpdb": (
        """small_limit(); $db = second_wpdb();
        for ($n = 0; $n < 200; $n++) { $db->query('DO "' . str_repeat('x', 100000) . '"'); }""",
        "ok",
    ),
    "makes mysqli throw": (
        "mysqli_report(MYSQLI_REPORT_ALL); $wpdb->dbh->query('SELECT * FROM effects');",
        "exception",
        "No index used",
    ),
    "looks at its surroundings": (
        """echo json_encode([defined('SAVEQUERIES'), $wpdb->queries, ini_get_all(null, false),
            set_exception_handler(null), count($GLOBALS['wp_filter']['shop_job']->callbacks),
            has_action('shop_job', 'note'), ob_get_level(), error_get_last(), $wpdb->last_error,
            $wpdb->get_row('SELECT @@wait_timeout, @@lock_wait_timeout, @@sql_mode,
                @@innodb_lock_wait_timeout')]);""",
        "ok",
    ),
    "throws under its own exception handler": (
        f"set_exception_handler(function ($e) {{ note($e->getMessage()); exit(4); }}); {THROW}",
        *THREW,
    ),
    "leaves an error handler that throws": (
        "set_error_handler(function ($n, $text) { throw new ErrorException($text); });",
        "ok",
    ),
    "turns a warning into an exception": (
        """set_error_handler(function ($n, $text) { throw new ErrorException($text); });
        trigger_error('Low', E_USER_WARNING);""",
        "exception",
        "ErrorException: Low",
    ),
    "reads its last error": ("@fopen('/none', 'r'); echo error_get_last()['message'];", "ok"),
    "re-adds its hook and unschedules": (
        """remove_all_actions('shop_job'); add_action('shop_job', 'time', 5, 0);
        wp_unschedule_event(5, 'other'); note('on');""",
        "ok",
    ),
    "removes itself before a later callback": (
        f"{ITSELF} remove_action('shop_job', $me);",
        "ok",
        "",
        LATER,
    ),
    "adds a callback that throws": (
        f"add_action('shop_job', function () {{ {THROW} }}, 20);",
        *THREW,
    ),
    "fires its own hook": (
        "note('in'); did_action('shop_job') < 2 && do_action('shop_job');",
        "ok",
        "",
        LATER,
    ),
    "forks": ("($child = pcntl_fork()) ? pcntl_waitpid($child, $status) : exit;", "ok"),
    "leaves a buffer open": ("ob_start('strtoupper'); echo 'loud';", "ok"),
    "calls what is missing": ("missing();", "exception", "undefined function missing()"),
    "has a callback that is missing": (
        "",
        "exception",
        '"missing" not found',
        "add_action('shop_job', 'missing');",
    ),
    "has a callback that wants another type": (
        "",
        "exception",
        "class-wp-hook.php",
        "add_action('shop_job', function (array $orders) {});",
    ),
    "raises a fatal error": ("trigger_error('Gave up', E_USER_ERROR);", "fatal", "Gave up"),
    "declares a function twice": ("eval('function note() {}');", "fatal", "Cannot redeclare"),
    "asks for too much memory": ("small_limit(); str_repeat('x', 1 << 30);", *NO_MEMORY),
    "hoards memory": (HOARD, *NO_MEMORY),
    "recurses": ("small_limit(); $f = function () use (&$f) { $f(); }; $f();", *NO_MEMORY),
    "runs out of time": ("set_time_limit(1); while (true);", "timeout", "Maximum execution"),
    "exits with a status": ("echo 'Bye'; exit(3);", "exit"),
    "unschedules while it exits": (
        "register_shutdown_function('wp_unschedule_event', 5, 'other'); exit;",
        "exit",
    ),
    "dies with an error": ("wp_die('<p>Not allowed</p>');", "died", "Not allowed"),
    "dies without a word": ("wp_die();", "exit"),
    "dies with good news": ("wp_die('Done', '', ['response' => 200]);", "exit", "Done"),
    "survives wp_die": ("wp_die('Hm', '', ['exit' => false]); exit;", "exit"),
}


class Outcome(NamedTuple):
    effects: tuple
    seconds: float
    cpu_seconds: float
    memory: int


@pytest.fixture(scope="module")
def shop(lab):
    with lab.wordpress() as site:
        site.add_mu_plugin(HELPERS, "helpers")
        site.sql("CREATE TABLE effects (id int AUTO_INCREMENT PRIMARY KEY, note text)")
        site.schedule("shop_job", delay=-9)
        site.schedule("next_job", delay=-5)
        site.due_row = site.option("cron")
        # The first run compiles WordPress and the companion, which no later one has to.
        outcome(install_companion(site))
        yield site


def outcome(site):
    site.set_option("cron", site.due_row)
    site.set_option("_transient_doing_cron", None)
    site.sql("TRUNCATE effects")
    (peak := site.path / "peak").write_text("0")
    began, cpu_before = time.monotonic(), sum(os.times()[2:4])
    done = run_cron(site)
    seconds, cpu_seconds = time.monotonic() - began, sum(os.times()[2:4]) - cpu_before
    # A trace shows the wrapper. Where memory runs out is a matter of chance.
    varying = rb"(?m)^#\d+ .*\n| made by .*"
    output = [re.sub(varying, b"", text) for text in (done.stdout, done.stderr)]
    if b"Allowed memory" in done.stderr:  # So is whether WordPress has room to print its page.
        output = []
    left = site.sql("SELECT note FROM effects ORDER BY id"), [e.hook for e in site.events()]
    effects = done.returncode, *output, *left, bool(site.option("_transient_doing_cron"))
    return Outcome(effects, seconds, cpu_seconds, int(peak.read_text()))


@pytest.mark.parametrize("name", JOBS)
def test_a_job_does_the_same_with_and_without_the_companion(shop, name):
    body, result, message, more = (*JOBS[name], "", "")[:4]
    shop.add_mu_plugin(f"add_action('shop_job', function () {{ global $wpdb; {body} }}); {more}")
    shop.sql("DELETE FROM wp_cronloupe_runs")
    loader = shop.path / "wp-content/mu-plugins/cronloupe-companion.php"
    away = loader.rename(loader.with_suffix(".away"))
    try:
        alone = outcome(shop)
    finally:
        away.rename(loader)
    watched = outcome(shop)
    if result == "memory" and recorded(shop)[0]["result"] is None:
        # WordPress's own handler found no memory either, so PHP skipped ours. That happens once.
        watched = outcome(shop)
    assert watched.effects == alone.effects
    assert watched.seconds < alone.seconds + MARGIN_SECONDS
    assert watched.cpu_seconds < alone.cpu_seconds + MARGIN_CPU_SECONDS
    assert watched.memory < alone.memory + MARGIN_BYTES
    run = [run for run in recorded(shop) if run["hook"] == "shop_job"][-1]
    assert run["result"] == result
    assert message in run["details"].get("error", {"message": ""})["message"]
    assert recorded(shop, "start")[-1]["result"] == "ok"


@pytest.mark.parametrize("is_shared", [False, True], ids=["own connection", "shared connection"])
@pytest.mark.parametrize(
    "lock",
    [
        "LOCK TABLES wp_cronloupe_runs WRITE, wp_cronloupe_days WRITE",
        "SELECT * FROM wp_cronloupe_runs, wp_cronloupe_days FOR UPDATE",
    ],
)
def test_an_outside_lock_on_our_tables_stops_no_job(site, closing, lock, is_shared):
    if is_shared:
        site.sql(f"ALTER USER {site.user} WITH MAX_USER_CONNECTIONS 2")
    run_cron(site)
    site.flood([["probe_odd", [number]] for number in range(20)], delay=-90)
    holder = closing(site.mariadb.connect(site.database))
    holder.begin()
    holder.cursor().execute(lock)
    began = time.monotonic()
    done = run_cron(site)
    assert time.monotonic() - began < MARGIN_SECONDS
    assert (done.returncode, done.stdout, done.stderr, len(site.fired())) == (0, b"", b"", 20)


def test_a_job_that_was_lost_once_behaves_the_same_the_next_time(site):
    body = "echo 'one '; ob_start(); echo 'two '; echo strtoupper(ob_get_clean()); print('three');"
    job(site, body, more="add_action('probe_ok', fn () => print(' at ' . ob_get_level()));")
    site.schedule("probe_ok", delay=-2)
    add_runs(site, {"hook": "shop_job", "result": "killed", "ago": 60})
    assert run_cron(site).stdout == b"one TWO three at 0"


def test_an_add_on_does_not_take_over_a_jobs_name(site):
    site.add_mu_plugin("<?php /* Plugin Name: Add-on */ add_action('shop_job', fn () => 1, 5);")
    job(site, "")
    run_cron(site)
    assert recorded(site)[0]["plugin"] == "Shop"


def test_where_connections_are_scarce_the_job_gets_them_and_is_still_recorded(site):
    site.sql(f"ALTER USER {site.user} WITH MAX_USER_CONNECTIONS 2")
    look = "echo $wpdb->get_var('SELECT @@lock_wait_timeout > 1'), ' ', $wpdb->insert_id;"
    job(site, "new wpdb(DB_USER, DB_PASSWORD, DB_NAME, DB_HOST); $wpdb->insert_id = 77;", "first")
    job(site, f"{look} throw new Error('Broke');", "second", delay=-2)
    done = subprocess.run(cron_command(site, options=["-ddisplay_errors=0"]), capture_output=True)
    assert done.stdout.startswith(b"1 77")
    assert [run["result"] for run in recorded(site)] == ["ok", "exception"]
