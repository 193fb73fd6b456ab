"""What each job costs over 100 ms and 10 Mbit/s."""

import contextlib
import time

from cronloupe_core.base.text import byte_size, count
from cronloupe_core.model.cron.edits import AddEvent, DeleteHook
from cronloupe_core.site import Site
from tests.benchmarks.measure import Figure
from tests.benchmarks.sites import filled
from tests.lab.proxy import Proxy


def figures(lab, seed):
    with (
        filled(lab, 50_000, seed) as wordpress,
        contextlib.closing(Proxy(wordpress.mariadb.port, 0.1, 1_250_000)) as proxy,
        Site(wordpress.profile(port=proxy.port), wordpress.secrets) as site,
    ):
        jobs = {
            "Connect and read 50,000 events": site.snapshot,
            "Refresh, unchanged": site.snapshot,
            "Add one event": lambda: site.apply(AddEvent("mine", 2_100_000_000)),
            "Add another": lambda: site.apply(AddEvent("again", 2_100_000_000)),
            "Refresh after that": site.snapshot,
            "Delete 10,000": lambda: site.apply(DeleteHook("probe_bulk")),
        }
        for name, job in jobs.items():
            started = time.perf_counter()
            job()
            seconds, traffic = time.perf_counter() - started, proxy.take()
            yield Figure(
                name,
                f"{seconds:.2f} s, {count(traffic.round_trips, 'round trip')}, "
                f"{byte_size(traffic.sent)} up, {byte_size(traffic.received)} down",
            )
