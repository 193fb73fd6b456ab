"""Whole commands on a site that runs every plugin in CRONLOUPE_BENCH_PLUGINS, beside `wp cron`."""

import os
import shutil
import statistics
import subprocess
from contextlib import suppress
from pathlib import Path

from cronloupe_core.base.profile import Secret
from tests.benchmarks.command_line import OURS, WP_CLI
from tests.benchmarks.measure import Figure, median
from tests.lab.https import over_https, requests_to, wp_option

PLUGINS = os.environ.get("CRONLOUPE_BENCH_PLUGINS")
LIST, ADD, RUN = "event list", "event schedule probe_ok +1day daily", "event run --all"
_CONSTANTS = {"WP_MEMORY_LIMIT": "512M", "FS_METHOD": "direct", "WP_HTTP_BLOCK_EXTERNAL": True}
_IN_ADMIN = """define('WP_ADMIN', true);
$_SERVER += ['REMOTE_ADDR' => '127.0.0.1', 'REQUEST_METHOD' => 'GET', 'HTTP_USER_AGENT' => 'Lab'];
$_SERVER['PHP_SELF'] = '/wp-admin/plugins.php';"""
_ACTIVATE = """require_once ABSPATH . 'wp-admin/includes/admin.php';
wp_set_current_user(1);
$files = array_keys(get_plugins("/$input"));
activate_plugin("$input/" . (in_array("$input.php", $files) ? "$input.php" : $files[0]));"""
# Wordfence switches application passwords off.
_SETTINGS = """add_filter('pre_wp_mail', '__return_true');
add_filter('wp_is_application_passwords_available', '__return_true', PHP_INT_MAX);"""


def figures(lab, _seed):
    if not (PLUGINS and WP_CLI):
        yield Figure("Needs CRONLOUPE_BENCH_PLUGINS and `wp`", "")
        return
    with lab.wordpress(constants=_CONSTANTS, mu_plugin=_SETTINGS) as wordpress:
        _activate_all(wordpress)
        ways = {"--db": f"--db={wordpress.db_url}", "--path": f"--path={wordpress.path}"}
        for name, where in ways.items():
            yield from (_compare(wordpress, words, name, where) for words in (LIST, ADD))
        yield _compare(wordpress, "check", "--path", ways["--path"])
        server = over_https(wordpress)
        for words in (RUN, LIST, ADD, "check"):  # The runs give the others a record to read.
            yield _compare(wordpress, words, "--wp", wp_option(wordpress), server)


def _activate_all(wordpress):
    names = sorted(folder.name for folder in Path(PLUGINS).iterdir() if folder.is_dir())
    for name in names:
        shutil.copytree(Path(PLUGINS, name), wordpress.path / "wp-content/plugins" / name)
        # A plugin may end the request that activates it, and the next one, with a redirect.
        for code in (_ACTIVATE, ""):
            with suppress(Exception):
                wordpress.php(code, name, before=_IN_ADMIN)
    assert len(wordpress.php("return get_option('active_plugins');")) == len(names)


def _spelt(words):
    """Each event that is added has an argument of its own, so WordPress sees no duplicate."""
    return [*words.split(), *[f"--0=n{os.urandom(4).hex()}"] * (words == ADD)]


def _compare(wordpress, words, way, where, server=None):
    """The two take turns, so that a busy moment slows both. The first turn warms the caches."""
    environment = os.environ | {
        "CRONLOUPE_DB_PASSWORD": wordpress.password,
        "CRONLOUPE_WP_PASSWORD": wordpress.secrets(Secret.WORDPRESS) or "",
    }

    def ours():
        command = [OURS, *_spelt(words), where, *["--yes"] * (words == RUN)]
        done = subprocess.run(command, env=environment, capture_output=True)
        assert done.returncode < (3 if words == "check" else 1), done.stderr

    def peer():
        theirs = LIST if words == "check" else words
        command = [WP_CLI, "cron", *_spelt(theirs), f"--path={wordpress.path}", "--allow-root"]
        subprocess.run(command, check=True, capture_output=True)

    turns = [[median(job, repeats=1) for job in (ours, peer)] for _ in range(6)]
    times = [statistics.median(each) for each in zip(*turns[1:], strict=True)]
    requests = ""
    if server:
        before = len(requests_to(server))
        ours()
        requests = f" (requests: {len(requests_to(server)) - before})"
    return Figure(f"`{words} {way}`{requests}", *times)
