"""The companion on a lab site, and runners that start cron as each real one does."""

import json
import subprocess
from urllib.parse import unquote

from cronloupe_core.access.bridge.script import BridgeTarget, PipedBridge
from cronloupe_core.access.companion import installer
from cronloupe_core.access.shell import LocalShell
from tests.lab.php import literal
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
    code = (
        f"$_SERVER['HTTP_HOST'] = '127.0.0.1:{wordpress.port}';"
        f"$_SERVER['REQUEST_URI'] = '{path}wp-cron.php';"
        f"require {literal(str(wordpress.path / 'wp-cron.php'))};"
    )
    return [program("php"), *wordpress._php_options, *options, "-r", code]


def run_cron(wordpress, blog=1, options=()):
    return subprocess.run(cron_command(wordpress, blog, options), capture_output=True, timeout=60)


def recorded(wordpress, kind="job"):
    """The table's rows, oldest first."""
    table = f"{wordpress.prefix}cronloupe_runs"
    names = [row[0] for row in wordpress.sql(f"SHOW COLUMNS FROM {table}")]
    found = wordpress.sql(f"SELECT * FROM {table} WHERE kind = %s ORDER BY id", [kind])
    rows = [dict(zip(names, row, strict=True)) for row in found]
    return [row | {"details": json.loads(unquote(row["details"] or "{}"))} for row in rows]
