"""The companion on a lab site, and runners that start cron as each real one does."""

import hashlib
import json
import subprocess
import time
from urllib.parse import unquote

from cronloupe_core.access.bridge.script import BridgeTarget, PipedBridge
from cronloupe_core.access.companion import installer
from cronloupe_core.access.shell import LocalShell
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


def flood_runs(wordpress, hooks=40):
    """100,000 runs, one every 20 seconds until now. Every 1,000th has failed."""
    digits = " UNION ".join(f"SELECT {digit} AS d" for digit in range(10))
    number = " + ".join(f"{10**place} * t{place}.d" for place in range(5))
    tables = ", ".join(f"({digits}) t{place}" for place in range(5))
    wordpress.sql(
        f"INSERT INTO {wordpress.prefix}cronloupe_runs (hook, sig, plugin, started_by, started,"
        " result, seconds, queries, peak_memory)"
        f" SELECT CONCAT('job', n % {hooks}), MD5('a:0:{{}}'), CONCAT('P', n % {hooks} DIV 5),"
        " 'visit', UNIX_TIMESTAMP() - 20 * (100000 - n), IF(n % 1000 = 7, 'fatal', 'ok'), 0.5, 10,"
        f" 50000000 FROM (SELECT {number} AS n FROM {tables}) numbers ORDER BY n"
    )


def recorded(wordpress, kind="job"):
    """The table's rows, oldest first."""
    table = f"{wordpress.prefix}cronloupe_runs"
    names = [row[0] for row in wordpress.sql(f"SHOW COLUMNS FROM {table}")]
    found = wordpress.sql(f"SELECT * FROM {table} WHERE kind = %s ORDER BY id", [kind])
    rows = [dict(zip(names, row, strict=True)) for row in found]
    return [row | {"details": json.loads(unquote(row["details"] or "{}"))} for row in rows]
