"""The companion on a lab site, and runners that start cron as each real one does."""

import hashlib
import json
import subprocess
import time
from urllib.parse import unquote

from cronloupe_core.access.bridge.script import BridgeTarget, PipedBridge
from cronloupe_core.access.companion import installer
from cronloupe_core.access.transport.shell import LocalShell
from tests.lab.process import program


def bridge_of(wordpress):
    return PipedBridge(LocalShell(), BridgeTarget(str(wordpress.path), url=wordpress.url))


def install_companion(wordpress):
    bridge = bridge_of(wordpress)
    installer.install(bridge, installer.find_installation(bridge))
    return wordpress


def cron_command(wordpress, blog=1, options=()):
    """`php wp-cron.php`, as a crontab has it."""
    path = "/" if blog == 1 else "/two/"
    request = [f"HTTP_HOST=127.0.0.1:{wordpress.port}", f"REQUEST_URI={path}wp-cron.php"]
    script = wordpress.path / "wp-cron.php"
    return ["env", *request, program("php"), *wordpress._php_options, *options, script]


def run_cron(wordpress, blog=1, options=()):
    return subprocess.run(cron_command(wordpress, blog, options), capture_output=True, timeout=60)


def job(wordpress, body, hook="shop_job", args=(), delay=-5, more=""):
    """A due event of the plugin Shop, whose callback has this body."""
    wordpress.add_mu_plugin(
        f"<?php\n/* Plugin Name: Shop */\nadd_action('{hook}', function (...$args) {{"
        f" global $wpdb; {body} }}, 10, 9); {more}",
        hook,
    )
    return wordpress.schedule(hook, args, delay=delay)


def add_runs(wordpress, *rows):
    """Rows as the plugin would have written them `ago` seconds ago, in this order."""
    for row in rows:
        fields = {"result": "ok", "seconds": 0.1, "started_by": "visit", **row}
        fields["started"] = time.time() - fields.pop("ago")
        fields.setdefault("sig", "" if "kind" in row else hashlib.md5(b"a:0:{}").hexdigest())
        marks = ", ".join(["%s"] * len(fields))
        wordpress.sql(
            f"INSERT INTO {wordpress.prefix}cronloupe_runs ({', '.join(fields)}) VALUES ({marks})",
            list(fields.values()),
        )
    summarise(wordpress)


def summarise(wordpress):
    """Has the plugin sum the rows that a test has added by day, as it does at an upgrade."""
    wordpress.sql(f"DELETE FROM {wordpress.prefix}cronloupe_days")
    wordpress.php("do_action('activate_cronloupe-companion.php');")


def flood_runs(wordpress, hooks=40):
    """100,000 runs, one every 20 seconds until now. Every 1,000th has failed."""
    digits = " UNION ".join(f"SELECT {digit} AS d" for digit in range(10))
    number = " + ".join(f"{10**place} * t{place}.d" for place in range(5))
    tables = ", ".join(f"({digits}) t{place}" for place in range(5))
    sig = hashlib.md5(b"a:0:{}").hexdigest()
    wordpress.sql(
        f"INSERT INTO {wordpress.prefix}cronloupe_runs (hook, sig, plugin, started_by, started,"
        " result, seconds, queries, peak_memory)"
        f" SELECT CONCAT('job', n % {hooks}), '{sig}', CONCAT('P', n % {hooks} DIV 5),"
        " 'visit', UNIX_TIMESTAMP() - 20 * (100000 - n), IF(n % 1000 = 7, 'fatal', 'ok'), 0.5, 10,"
        f" 50000000 FROM (SELECT {number} AS n FROM {tables}) numbers ORDER BY n"
    )
    summarise(wordpress)


def recorded(wordpress, kind="job"):
    """The table's rows, oldest first."""
    rows = _rows(wordpress, "runs", kind, "id")
    return [row | {"details": json.loads(unquote(row["details"] or "{}"))} for row in rows]


def summaries(wordpress, kind="job"):
    """The daily summaries, by site, hook and day."""
    return _rows(wordpress, "days", kind, "blog_id, hook, day")


def _rows(wordpress, table, kind, order):
    table = f"{wordpress.prefix}cronloupe_{table}"
    names = [row[0] for row in wordpress.sql(f"SHOW COLUMNS FROM {table}")]
    found = wordpress.sql(f"SELECT * FROM {table} WHERE kind = %s ORDER BY {order}", [kind])
    return [dict(zip(names, row, strict=True)) for row in found]
