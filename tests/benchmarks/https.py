"""The way in over HTTPS at 5,000 events, against WP Crontrol's page on the same nginx."""

import statistics
import time

import httpx

from cronloupe_core.access.transport.tls import verifying_context
from cronloupe_core.model.cron.edits import AddEvent
from cronloupe_core.model.result import Outcome
from cronloupe_core.php.values import encode
from cronloupe_core.site import Site
from tests.benchmarks.measure import Figure, median
from tests.benchmarks.sites import filled
from tests.benchmarks.window import HAS_CRONTROL, LISTING
from tests.lab.companion import flood_runs
from tests.lab.https import over_https, requests_to

_COOKIES = """return [
    SECURE_AUTH_COOKIE => wp_generate_auth_cookie(1, time() + 9999, 'secure_auth'),
    LOGGED_IN_COOKIE => wp_generate_auth_cookie(1, time() + 9999, 'logged_in')];"""


def figures(lab, seed):
    options = {"plugins": ["wp-crontrol"]} if HAS_CRONTROL else {"mu_plugin": LISTING}
    with filled(lab, 5000, seed, **options) as wordpress:
        server = over_https(wordpress)
        flood_runs(wordpress)
        cookies, page = wordpress.php(_COOKIES), "wp-crontrol" if HAS_CRONTROL else "events"

        def load_page():
            trusting = verifying_context(wordpress.login.tls.ca_file)
            with httpx.Client(cookies=cookies, verify=trusting, trust_env=False) as client:
                reply = client.get(f"{wordpress.url}/wp-admin/tools.php", params={"page": page})
            assert "plugin_job_" in reply.text, reply.status_code

        def show(quick=True):
            with Site(wordpress.login, wordpress.secrets) as site:
                assert len(site.snapshot(quick).events) >= wordpress.size

        def measured(job, work, peer=None):
            """The two take turns, so that a busy moment slows both."""
            rounds = [[median(each, repeats=1) for each in (work, peer) if each] for _ in range(12)]
            times = [statistics.median(each) for each in zip(*rounds[1:], strict=True)]
            before = len(requests_to(server))
            work()
            time.sleep(0.1)
            lines = requests_to(server)[before:]
            size = sum(int(line.split()[9]) for line in lines) / 1000
            return Figure(f"{job} (requests: {len(lines)}, {size:,.1f} kB)", *times)

        yield measured("Connect and list", show, load_page)
        yield measured("The same, with callbacks and last runs", lambda: show(quick=False))
        with Site(wordpress.login, wordpress.secrets) as site:

            def add():
                edit = AddEvent("probe_ok", int(time.time()) + 9999, None, encode([time.time()]))
                assert site.apply(edit).outcome is Outcome.CONFIRMED

            yield measured("Unchanged refresh", site.snapshot)
            yield measured("Confirmed add", add)
