"""The command line's hardest jobs alone, in under two minutes: runs, a huge row and a network."""

import subprocess
import time

from tests.benchmarks.command_line import (
    OTHERS,
    WP_CLI,
    compare,
    importing,
    ours,
    repairing,
    running,
)
from tests.benchmarks.measure import Figure, median
from tests.benchmarks.sites import filled
from tests.lab.copies import grow_network

SITES, DUE = 200, 10
_PLUGIN = """<?php
/* Plugin Name: Site %d */
add_action('own_job', function () { file_put_contents('%s', "%d\\n", FILE_APPEND); });
"""
_DUE_ROW = (
    'a:%d:{i:%d;a:1:{s:7:"own_job";a:1:{s:32:"40cd750bba9870f18aada2478b24840a";'
    'a:2:{s:8:"schedule";b:0;s:4:"args";a:0:{}}}}%s'
)


class BusyNetwork:
    """A few sites have a due job, whose callback is in a plugin that only that site loads."""

    def __init__(self, wordpress):
        self.wordpress, self._log = wordpress, wordpress.folder / "ran"
        self.due = range(SITES // DUE, SITES + 1, SITES // DUE)
        wordpress.php("", blog=2)  # WordPress adds its own events at the first load.
        for blog in (1, 2):
            wordpress.php(_NOTHING_DUE, blog=blog)
        grow_network(wordpress, SITES)
        for blog in self.due:
            name = f"site-{blog}.php"
            plugin = wordpress.path / "wp-content/plugins" / name
            plugin.write_text(_PLUGIN % (blog, self._log, blog))
            active = f'a:1:{{i:0;s:{len(name)}:"{name}";}}'
            wordpress.set_option("active_plugins", active, blog=blog)
        _, size, rest = wordpress.option("cron", 2).decode().split(":", 2)
        self._row = _DUE_ROW % (int(size) + 1, time.time() - 60, rest[1:])

    def restore(self):
        self._log.write_text("")
        for blog in self.due:
            self.wordpress.set_option("cron", self._row, blog=blog)

    def check(self):
        assert sorted(map(int, self._log.read_text().split())) == list(self.due)

    def ours(self):
        ours(self.wordpress, "event run --due-now --network", folder=True)
        self.check()

    def peer(self):
        """The usual crontab line for a network."""
        site = self.wordpress
        for (path,) in site.sql("SELECT path FROM wp_blogs"):
            where = [f"--path={site.path}", f"--url={site.url}{path}", "--allow-root"]
            command = [WP_CLI, "cron", "event", "run", "--due-now", *where]
            subprocess.run(command, check=True, capture_output=True)
        self.check()


_NOTHING_DUE = """
$row = [];
foreach (_get_cron_array() as $time => $hooks) $row[$time + 86400] = $hooks;
_set_cron_array($row);
"""


def figures(lab, seed):
    with filled(lab, 50, seed) as wordpress:
        yield running(wordpress)
    with filled(lab, 50_000, seed) as wordpress:
        for job in ("Add one event", "`event unschedule`", "`schedule list`"):
            prepare, words, has_peer = OTHERS[job]
            yield compare(job, wordpress, words, prepare, has_peer, budget=3)
        yield repairing(wordpress, budget=5)
        yield importing(wordpress, budget=4)
    with lab.wordpress(multisite=True) as wordpress:
        network = BusyNetwork(wordpress)
        yield Figure(
            f"`event run --due-now --network`, {DUE} of {SITES} sites due",
            median(network.ours, network.restore, repeats=3),
            WP_CLI and median(network.peer, network.restore, repeats=1),
        )
