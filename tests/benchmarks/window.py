"""The real window on a virtual screen, beside WordPress's own listing under PHP-FPM."""

import contextlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import httpx

from cronloupe_core.store.profiles import ProfileStore
from tests.benchmarks.measure import Figure, median
from tests.benchmarks.sites import SIZES, filled

_PLUGINS = os.environ.get("CRONLOUPE_LAB_PLUGINS")
HAS_CRONTROL = bool(_PLUGINS) and (Path(_PLUGINS) / "wp-crontrol").is_dir()

# Without WP Crontrol, the least that any plugin must do: load, collect, search, sort, show a page.
LISTING = """
add_action('admin_menu', fn () => add_management_page('', '', 'read', 'events', function () {
    $events = [];
    foreach (_get_cron_array() as $time => $hooks) {
        foreach ($hooks as $hook => $entries) {
            foreach (str_contains($hook, $_GET['s'] ?? '') ? $entries : [] as $key => $entry) {
                $events[] = (object) (compact('time', 'hook', 'key') + $entry);
            }
        }
    }
    usort($events, fn ($one, $other) => $one->time <=> $other->time);
    foreach (array_slice($events, 0, 50) as $event) {
        echo esc_html($event->hook . wp_date('c', $event->time) . json_encode($event->args));
    }
}));
"""
_COOKIES = """return [AUTH_COOKIE => wp_generate_auth_cookie(1, time() + 9999, 'auth'),
    LOGGED_IN_COOKIE => wp_generate_auth_cookie(1, time() + 9999, 'logged_in')];"""


def _page_times(wordpress):
    """The server's answer alone: a browser's painting would come on top."""
    wordpress.serve(fpm=True)
    page = "wp-crontrol" if HAS_CRONTROL else "events"
    with httpx.Client(cookies=wordpress.php(_COOKIES), timeout=120, trust_env=False) as client:

        def load(**query):
            reply = client.get(
                f"{wordpress.url}/wp-admin/tools.php", params={"page": page, **query}
            )
            assert "plugin_job_" in reply.text, reply.status_code

        load()
        listing, search = median(load), median(lambda: load(s="plugin_job_1"))
    listings = dict.fromkeys(("Click a site", "Connect and show", "Sort"), listing)
    return listings | dict.fromkeys(("Search", "Filter"), search)


@contextlib.contextmanager
def _screen():
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1600x1000x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            yield f":{int(server.stdout.readline())}"
        finally:
            server.terminate()


def figures(lab, seed):
    options = {"plugins": ["wp-crontrol"]} if HAS_CRONTROL else {"mu_plugin": LISTING}
    for size in SIZES:
        with filled(lab, size, seed, **options) as wordpress, _screen() as display:
            peers = _page_times(wordpress)
            profile = ProfileStore().save(wordpress.profile(is_wordpress_user=True))
            environment = os.environ | {
                "DISPLAY": display,
                "QT_QPA_PLATFORM": "xcb",
                "CRONLOUPE_DB_PASSWORD": wordpress.password,
                "PYTHON_KEYRING_BACKEND": "keyring.backends.null.Keyring",
            }
            script = [sys.executable, "-m", "tests.benchmarks.window_script", str(time.time())]
            found = json.loads(subprocess.check_output(script, env=environment))
            ProfileStore().remove(profile)
            events, memory = f"{wordpress.size:,} events", found.pop("memory")
            if collection := found.pop("collection"):
                yield Figure(f"Stall for a full garbage collection, {events}", collection)
            for job, (seconds, _) in found.items():
                if seconds:
                    yield Figure(f"{job}, {events}", seconds, peers.get(job))
            job, (_, stall) = max(found.items(), key=lambda item: item[1][1])
            yield Figure(f"Longest other stall, {events}", f"{1000 * stall:.0f} ms ({job.lower()})")
            sizes = ", ".join(f"{megabytes:.0f}" for megabytes in memory)
            when = "at first, after 500 and 1,000 refreshes, after edits and views, at the end"
            yield Figure(f"Memory {when}, {events}", f"{sizes} MB")
