"""Cron runners that keep a site busy, as a system cron or a stream of visitors would."""

import contextlib
import tempfile
import threading
import urllib.request

from cronloupe_core.access.transport.tls import verifying_context
from tests.lab.process import wait_until

# What `wp cron event run --due-now` does up to WP-CLI 2.12: it never looks at the lock.
LOCKLESS = """
foreach (wp_get_ready_cron_jobs() as $time => $hooks) {
    foreach ($hooks as $hook => $entries) {
        foreach ($entries as $entry) {
            if ($entry['schedule']) {
                wp_reschedule_event($time, $entry['schedule'], $hook, $entry['args']);
            }
            wp_unschedule_event($time, $hook, $entry['args']);
            do_action_ref_array($hook, $entry['args']);
        }
    }
}
"""


def request_cron(wordpress):
    request_page(wordpress, "wp-cron.php")


def request_page(wordpress, path):
    """Returns once PHP has ended, which under PHP-FPM may be long after it has answered."""
    import fcntl

    trusting = wordpress.login and verifying_context(wordpress.login.tls.ca_file)
    handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=trusting)
    opener = urllib.request.build_opener(*handlers)
    with tempfile.NamedTemporaryFile(dir=wordpress.folder) as lock:
        opener.addheaders.append(("X-Lab-Lock", lock.name))
        with opener.open(f"{wordpress.url}/{path}", timeout=120) as reply:
            reply.read()
        fcntl.flock(lock, fcntl.LOCK_EX)


def run_lockless(wordpress):
    wordpress.php(LOCKLESS)


@contextlib.contextmanager
def in_background(job, repeat_after=None):
    """Run `job` once, or again and again with that many seconds between, until the block ends."""
    stop, failures = threading.Event(), []

    def work():
        try:
            job()
            while repeat_after is not None and not stop.wait(repeat_after):
                job()
        except Exception as error:
            failures.append(error)

    thread = threading.Thread(target=work)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
    if failures:
        raise failures[0]


@contextlib.contextmanager
def busy(wordpress, runner):
    """Three short jobs are due every second; the runner rewrites the row between them."""
    for number in range(3):
        wordpress.schedule("probe_sleep", [0.03 + number / 100], delay=-1, schedule="every_second")
    if runner is request_cron:
        wordpress.serve()
    with in_background(lambda: runner(wordpress), repeat_after=0.05):
        wait_until(wordpress.fired)
        yield


@contextlib.contextmanager
def stale_writer(wordpress):
    """A request that has loaded the row, and writes its copy back when the gate is opened."""
    code = "do_action('probe_wait'); wp_schedule_single_event(time() + 9999, 'stale_writer');"
    with in_background(lambda: wordpress.php(code)):
        try:
            wait_until(lambda: wordpress.fired("probe_wait"))
            yield
        finally:
            wordpress.open_gate()
