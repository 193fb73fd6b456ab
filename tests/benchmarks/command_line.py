"""Whole commands, from start to exit, beside `wp cron` where that is installed."""

import os
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from tests.benchmarks.measure import Figure, median
from tests.benchmarks.sites import SIZES, filled, stop_watching
from tests.core.schedulers.test_cavalcade import TABLE

OURS = str(Path(sys.executable).with_name("cronloupe-cli"))
WP_CLI = os.environ.get("CRONLOUPE_BENCH_WP") or shutil.which("wp")

LISTS = {
    "`event list --format=json`": "event list --format=json",
    "`event list`, a table": "event list",
}
# Each with the command that prepares it, and whether `wp cron` has it too.
OTHERS = {
    "Add one event": ("", "event schedule probe_ok +1hour daily --0=a", True),
    "Edit one event": ("", "event edit wp_version_check --next-run=+2hours", False),
    "Undo": ("event unschedule probe_bulk", "undo", False),
    "`event unschedule`": ("", "event unschedule probe_bulk", True),
    "`event pause`": ("", "event pause wp_version_check", False),
    "`event dedupe`": (
        "event schedule wp_version_check +9hours twicedaily",
        "event dedupe",
        False,
    ),
    "`history`": ("", "history", False),
    "`schedule list`": ("", "schedule list", True),
    "`check`": ("", "check", False),
    "`lock list`": ("", "lock list", False),
    "`lock hold`": ("", "lock hold doing_cron", False),
    "`lock release`": ("lock hold doing_cron", "lock release doing_cron --force", False),
    "`event export`": ("", "event export --format=json", False),
}


def ours(wordpress, words, folder=False):
    where = f"--path={wordpress.path}" if folder else f"--db={wordpress.db_url}"
    password = {"CRONLOUPE_DB_PASSWORD": wordpress.password}
    done = subprocess.run(
        [OURS, *words.split(), where], env=os.environ | password, capture_output=True
    )
    is_finding = words == "check" and done.returncode < 3
    assert is_finding or (done.returncode == 0 and b"not yet" not in done.stderr), done.stderr
    return done.stdout


def peer(wordpress, words, before, budget):
    command = [WP_CLI, "cron", *words.split(), f"--path={wordpress.path}", "--allow-root"]
    return WP_CLI and median(
        lambda: subprocess.run(command, check=True, capture_output=True), before, budget=budget
    )


def compare(job, wordpress, words, prepare="", has_peer=True, folder=False, budget=20):
    def before():
        wordpress.restore()
        wordpress.set_option("_transient_doing_cron", None)
        if prepare:
            ours(wordpress, prepare)

    seconds = median(lambda: ours(wordpress, words, folder), before, budget=budget)
    theirs = peer(wordpress, words, wordpress.restore, budget) if has_peer else None
    return Figure(f"{job}, {wordpress.size:,} events", seconds, theirs)


def figures(lab, seed):
    for size in SIZES:
        with filled(lab, size, seed) as wordpress:
            for job, words in LISTS.items():
                yield compare(job, wordpress, words)
            for job, (prepare, words, has_peer) in OTHERS.items():
                yield compare(job, wordpress, words, prepare, has_peer)
            yield importing(wordpress)
            yield compare("`event list --path`", wordpress, "event list", folder=True)
            yield running(wordpress)
            if size == 5_000:
                yield compare("Delete 1,000 chosen", wordpress, "event delete probe_bulk")
            yield repairing(wordpress)
            yield from _cavalcade(wordpress)
    yield _growth(lab, seed)


def running(wordpress):
    words = "event run wp_privacy_delete_old_export_files"
    return compare("`event run --path`", wordpress, words, folder=True)


def importing(wordpress, budget=20):
    export = wordpress.folder / "events.json"
    wordpress.restore()
    export.write_bytes(ours(wordpress, "event export --format=json"))
    emptied, words = "event unschedule probe_bulk", f"event import {export}"
    return compare("`event import`, a fifth new", wordpress, words, emptied, False, budget=budget)


def repairing(wordpress, budget=20):
    wordpress.restore()
    replaced = wordpress.option("cron").replace(b"shop.example", b"www.shop.example")
    seconds = median(
        lambda: ours(wordpress, "repair"),
        lambda: wordpress.set_option("cron", replaced),
        budget=budget,
    )
    return Figure(f"`repair` after a search and replace, {wordpress.size:,} events", seconds)


def _cavalcade(wordpress):
    wordpress.restore()
    wordpress.sql(TABLE)

    def refill():
        stop_watching()
        wordpress.sql("TRUNCATE wp_cavalcade_jobs")
        wordpress.sql(
            "INSERT INTO wp_cavalcade_jobs (site, hook, args, start, nextrun)"
            " SELECT 1, CONCAT('job_', seq MOD 5), CONCAT('a:1:{i:0;i:', seq, ';}'), UTC_DATE(),"
            f" UTC_DATE() + INTERVAL 2000 + seq MINUTE FROM seq_1_to_{wordpress.size}"
        )

    for words in ("event list", "event schedule probe_ok +1hour", "event unschedule job_0"):
        seconds = median(partial(ours, wordpress, f"{words} --scheduler=cavalcade"), refill)
        yield Figure(f"Cavalcade: `{words}`, {wordpress.size:,} events", seconds)


def _growth(lab, seed):
    """Peak memory as the kernel counted it for that one process."""
    lab.mariadb.sql("SET GLOBAL max_allowed_packet = 1073741824")
    with filled(lab, 500_000, seed) as wordpress:
        command = [OURS, "event", "list", "--format=json", f"--db={wordpress.db_url}"]
        environment = os.environ | {"CRONLOUPE_DB_PASSWORD": wordpress.password}
        started = time.perf_counter()
        timed = ["/usr/bin/time", "-f", "%M", *command]
        done = subprocess.run(timed, env=environment, check=True, capture_output=True)
        figure = f"{time.perf_counter() - started:.2f} s, {int(done.stderr) / 1000:.0f} MB"
        return Figure(f"`event list --format=json`, {wordpress.size:,} events", figure)
