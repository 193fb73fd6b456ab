"""What the companion costs a site, timed inside PHP-FPM with its opcode cache."""

import json
import os
import statistics
import subprocess
import time
import urllib.request
from functools import partial

from cronloupe_core.model.history.run_filter import RunFilter
from cronloupe_core.operations.reporting.alerts import SetAlerts
from cronloupe_core.operations.reporting.expectations import ExpectJob
from cronloupe_core.site import Site
from tests.benchmarks.command_line import OURS
from tests.benchmarks.measure import Figure, median
from tests.lab.companion import add_runs, flood_runs, install_companion, recorded
from tests.lab.process import wait_until
from tests.lab.runners import request_cron

JOBS = 50
STARTS = 60
QUERIES = 1000
EXPECTED = 5
# Must-use plugins load in the order of their names, so these two enclose the companion.
_BEFORE = "$GLOBALS['before'] = hrtime(true);"
_AFTER = "$GLOBALS['loading'] = hrtime(true) - $GLOBALS['before'];"
_PAGE = """<?php require 'wp-load.php';
$began = hrtime(true);
wp_get_schedules();
echo json_encode([($loading + hrtime(true) - $began) / 1e9, $wpdb->num_queries]);"""
_JOBS = f"""
add_action('light', function () {{}});
add_action('heavy', function () {{
    for ($n = 0; $n < {QUERIES}; $n++) {{ $GLOBALS['wpdb']->query('SELECT 1'); }}
}});
// Registered during the shutdown, so that it comes after the companion's last work.
add_action('shutdown', fn () => wp_doing_cron() && register_shutdown_function(function () {{
    $seconds = (hrtime(true) - $GLOBALS['before']) / 1e9;
    file_put_contents(WP_CONTENT_DIR . '/starts', "$seconds\\n", FILE_APPEND);
}}));
// From the moment that WordPress has saved the row to the moment that it has checked its lock.
add_action('update_option_cron', function () {{ $GLOBALS['saved'] = hrtime(true); }});
add_filter('query', function ($query) {{
    if (isset($GLOBALS['saved']) && strpos($query, "= '_transient_doing_cron' LIMIT")) {{
        $seconds = (hrtime(true) - $GLOBALS['saved']) / 1e9;
        unset($GLOBALS['saved']);
        file_put_contents(WP_CONTENT_DIR . '/times', "$seconds\\n", FILE_APPEND);
    }}
    return $query;
}});"""


def figures(lab, _seed):
    with lab.wordpress(mu_plugin=_JOBS) as site:
        (site.path / "wp-content/mu-plugins/probe.php").unlink()
        site.add_mu_plugin(_BEFORE, "cronloupe-a")
        site.add_mu_plugin(_AFTER, "cronloupe-z")
        (site.path / "page.php").write_text(_PAGE)
        site.serve(fpm=True, workers=1)
        without = _costs(site)
        install_companion(site)
        page, queries, start, light, heavy = (
            b - a for a, b in zip(without, _costs(site), strict=True)
        )
        assert len(recorded(site)) == JOBS + 9
        yield Figure(
            "The companion adds to a page view", f"{1000 * page:.3f} ms, {queries} queries"
        )
        yield Figure("The companion adds to a job", f"{1000 * light:.2f} ms")
        yield Figure("The companion adds to a start of cron", f"{1000 * start:.2f} ms")
        each = 1000 * (heavy - light) / QUERIES
        yield Figure("The companion adds to each query of a job", f"{each:.3f} ms")
        _turn_alerts_on(site)
        page, queries, start, *_ = (b - a for a, b in zip(without, _costs(site), strict=True))
        watching = f"With alerts and {EXPECTED} expected jobs, it adds to"
        yield Figure(f"{watching} a page view", f"{1000 * page:.3f} ms, {queries} queries")
        yield Figure(f"{watching} a start of cron", f"{1000 * start:.2f} ms")
    with lab.wordpress() as site:
        flood_runs(install_companion(site))
        yield from _reading(site)
        yield _million_runs(site)


def _turn_alerts_on(wordpress):
    with Site(wordpress.profile(), wordpress.secrets) as site:
        for number in range(EXPECTED):
            wordpress.schedule(f"expected{number}", schedule="daily")
            site.apply(ExpectJob(f"expected{number}"))
        site.apply(SetAlerts(["ann@example.org"]))


def _reading(wordpress):
    def afresh(read):
        with Site(wordpress.profile(), wordpress.secrets) as site:
            read(site)

    def history(site, **chosen):
        assert site.run_history().latest(RunFilter(**chosen), 1000)

    jobs = {
        "connect and read the history": history,
        "connect and read events with their last runs": Site.snapshot,
        "connect and find the failures": partial(history, result="failed"),
        "connect and search": partial(history, search="fatal job7"),
        "connect and rank by cost": lambda site: site.run_history().costs(30 * 86400),
    }
    for name, read in jobs.items():
        yield Figure(f"100,000 runs: {name}", median(partial(afresh, read)))
    with Site(wordpress.profile(), wordpress.secrets) as site:
        history(site)
        add = partial(add_runs, wordpress, {"hook": "job1", "ago": 0})
        yield Figure("100,000 runs: refresh after one more", median(partial(history, site), add))


def _million_runs(wordpress):
    """The whole command, with the most memory that its process held."""
    table = f"{wordpress.prefix}cronloupe_runs"
    columns = "hook, sig, plugin, started_by, started, result, seconds, queries, peak_memory"
    for _ in range(9):
        wordpress.sql(f"INSERT INTO {table} ({columns}) SELECT {columns} FROM {table} LIMIT 100000")
    command = [OURS, "history", "--format=csv", f"--db={wordpress.db_url}"]
    password, started = {"CRONLOUPE_DB_PASSWORD": wordpress.password}, time.perf_counter()
    # A direct child would inherit the benchmark's own peak, so `time` starts the command.
    timed = ["/usr/bin/time", "-f", "%M", *command]
    done = subprocess.run(timed, env=os.environ | password, check=True, capture_output=True)
    assert done.stdout.count(b"\n") > 1_000_000
    cost = f"{time.perf_counter() - started:.1f} s, {int(done.stderr) / 1000:.0f} MB"
    return Figure("`history` of 1,000,000 runs", cost)


def _costs(site):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    # The opcode cache takes no file that is less than two seconds old.
    site.php("sleep(3);")
    views = [json.load(opener.open(f"{site.url}/page.php")) for _ in range(41)]
    page = statistics.median(seconds for seconds, _ in views)
    start = _start_seconds(site)
    jobs = _job_seconds(site, "light", JOBS), _job_seconds(site, "heavy", 9)
    return page, views[-1][1], start, *jobs


def _start_seconds(site):
    """With nothing due. The quickest of many, since loading WordPress varies by more than this."""
    times = site.path / "wp-content/starts"
    for _ in range(STARTS):
        request_cron(site)
    wait_until(lambda: len(times.read_text().split()) >= STARTS)
    seconds = min(map(float, times.read_text().split()))
    times.unlink()
    return seconds


def _job_seconds(site, hook, number):
    times = site.path / "wp-content/times"
    site.flood([(hook, [n]) for n in range(number)], delay=-1000)
    request_cron(site)
    wait_until(lambda: times.exists() and len(times.read_text().split()) == number)
    wait_until(lambda: site.option("_transient_doing_cron") is None)
    # A thousand queries vary by more than what is added to them.
    typical = min if hook == "heavy" else statistics.median
    seconds = typical(list(map(float, times.read_text().split())))
    times.unlink()
    return seconds
