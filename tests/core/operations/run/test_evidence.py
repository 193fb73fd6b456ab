"""Why a run failed, and what a running job waits for, on a real WordPress."""

import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from cronloupe_core.model.history.evidence import evidence_lines
from cronloupe_core.model.history.run_filter import RunFilter
from tests.core.doing import run_now
from tests.lab.companion import cron_command, install_companion, run_cron
from tests.lab.https import over_https
from tests.lab.process import wait_until

SECRET = "Vb7hunter2Qx9"
JOBS = """
define('SMTP_PASS', '%(secret)s');
add_action('refused', function () { wp_remote_post('%(url)s/401?key=%(secret)s'); });
add_action('hangs', function () { wp_remote_get('%(url)s/hang', ['timeout' => 60]); });
add_action('blocked', function () { $GLOBALS['wpdb']->query('SELECT * FROM wp_links'); });
function send_mail($password) { throw new Exception("Refused $password"); }
add_action('throws', function () {
    wp_remote_get('%(url)s/200');
    error_log('Mailing as ' . SMTP_PASS);
    trigger_error('Careful', E_USER_WARNING);
    send_mail(SMTP_PASS);
});"""


@pytest.fixture
def site(wordpress):
    """Its jobs call a server that answers with the status that is asked for, or not at all."""
    done = threading.Event()

    class Api(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path == "/hang":
                done.wait(60)
            self.send_response_only(200 if self.path == "/hang" else int(self.path[1:4]))
            self.end_headers()

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Api) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        wordpress.add_mu_plugin(JOBS % {"secret": SECRET, "url": url})
        wordpress.configure(WP_DEBUG=True, WP_DEBUG_LOG=True, WP_HTTP_BLOCK_EXTERNAL=None)
        yield wordpress
        done.set()
        server.shutdown()


def told(sections):
    text = "\n".join(evidence_lines(sections))
    assert SECRET[:8] not in text
    return text


@pytest.mark.parametrize("way", ["folder", "https", "database"])
def test_run_now(site, open_site, way):
    if way == "https":
        over_https(site)
    elif way == "database":
        install_companion(site).serve()
    site.schedule("refused", delay=100)
    site.schedule("throws", delay=200)
    opened = open_site(site, **{"path": str(site.path)} if way == "folder" else {})
    events = [event for event in opened.snapshot().events if event.hook in ("refused", "throws")]
    refused, threw = run_now(opened, events).items
    assert (refused.state, refused.have_requests_failed) == ("ran", True)
    assert refused.detail == "Every outside request failed (127.0.0.1: HTTP 401)."
    assert "POST 127.0.0.1: HTTP 401, in " in told(refused.evidence)
    assert (threw.state, threw.have_requests_failed) == ("failed", False)
    assert "Refused ****" in threw.detail
    assert "Stack trace:\n  #0 send_mail at wp-content/mu-plugins/" in told(threw.evidence)
    assert "Standard input" not in told(threw.evidence)
    assert "GET 127.0.0.1: HTTP 200" in told(threw.evidence)
    assert ("Mailing as ****" in told(threw.evidence)) == (way == "folder")


def test_a_recorded_run_has_the_log_lines_from_while_it_ran(site, on):
    def other_lines(seconds_ahead):
        stamp = time.strftime("%d-%b-%Y %H:%M:%S", time.gmtime(time.time() + seconds_ahead))
        with (site.path / "wp-content/debug.log").open("a") as log:
            log.write(f"[{stamp} UTC] Another request\n" * 20_000)

    install_companion(site).schedule("refused", delay=-9)
    site.schedule("throws", delay=-5)
    other_lines(-60)
    run_cron(site)
    other_lines(60)
    wp = on(site)
    failed = wp("history --result=failed --field=id").ok.strip()
    shown = wp("history show", failed, f"--path={site.path}").ok
    for text in ("send_mail at ", "GET 127.0.0.1: HTTP 200", "Warning: Careful", "as ****"):
        assert text in shown
    assert "Another request" not in shown
    assert SECRET[:8] not in shown
    assert "needs the site's WordPress folder" in wp("history show", failed).ok
    assert "HTTP 401" in wp("history --field=error", "--result=requests failed").ok
    site.schedule("refused")
    done = wp("event run refused", f"--path={site.path}")
    assert "Every outside request failed" in done.ok
    assert "Outside requests:\n  POST 127.0.0.1: HTTP 401" in done.ok


@pytest.mark.parametrize(
    ("hook", "wait"), [("hangs", "An answer from 127.0.0.1"), ("blocked", "A lock in the database")]
)
def test_a_running_job_shows_what_it_waits_for(site, open_site, hook, wait):
    install_companion(site).schedule(hook, delay=-5)
    history = open_site(site).run_history()

    def evidence():
        runs = [entry.run for entry in history.entries(RunFilter(hook=hook))]
        return told(history.evidence(runs[0])) if runs else ""

    with site.mariadb.connect(site.database) as other, other.cursor() as cursor:
        cursor.execute("LOCK TABLES wp_links WRITE")
        with subprocess.Popen(cron_command(site)) as process:
            try:
                wait_until(lambda: f"Waiting for:\n  {wait}" in evidence())
            finally:
                process.kill()
    wait_until(lambda: "Waiting for:" not in evidence())
    assert ("It was waiting for 127.0.0.1" in evidence()) == (hook == "hangs")
