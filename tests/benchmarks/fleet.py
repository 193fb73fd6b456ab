"""How fast many sites are read, and what they cost while idle. Each function returns its figures.

python -m tests.benchmarks.fleet
"""

import contextlib
import multiprocessing
import os
import tempfile
import time
from dataclasses import replace
from itertools import pairwise

from cronloupe_core import fleet
from cronloupe_core.network.sites import Network
from cronloupe_core.site import Site
from cronloupe_core.summary import summarize
from tests.lab import Lab
from tests.lab.copies import copy_options, grow_network
from tests.lab.proxy import Proxy, SilentServer

ROUND_TRIP = 0.05


@contextlib.contextmanager
def _timed(figures, name):
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    figures[f"{name}_seconds"] = round(time.perf_counter() - wall, 3)
    figures[f"{name}_cpu_seconds"] = round(time.process_time() - cpu, 3)


def _serve_proxy(pipe, target, ports):
    proxy = Proxy(target, ROUND_TRIP)
    pipe.send([proxy.add_port() for _ in range(ports)])
    while pipe.recv():
        pipe.send((proxy.take(), proxy.open))


@contextlib.contextmanager
def _far_away(target, ports=1):
    """A slow link in a process of its own, so that its work is not counted as ours."""
    context = multiprocessing.get_context("spawn")
    pipe, other_end = context.Pipe()
    process = context.Process(target=_serve_proxy, args=(other_end, target, ports), daemon=True)
    process.start()

    def take():
        pipe.send(True)
        return pipe.recv()

    try:
        yield pipe.recv(), take
    finally:
        pipe.send(False)
        process.join()


@contextlib.contextmanager
def _fleet(lab, size, servers):
    """One MariaDB stands in for all the servers, each site with a database of its own."""
    lab.mariadb.sql("SET GLOBAL max_connections = 1000")
    with lab.wordpress() as source, _far_away(lab.mariadb.port, servers) as (ports, take):
        names = [f"{source.database}_{number}" for number in range(size)]
        for name in names:
            source.sql(f"CREATE DATABASE {name}")
            source.sql(f"GRANT ALL ON {name}.* TO {source.user}")
            source.sql(f"CREATE TABLE {name}.wp_posts LIKE wp_posts")
        copy_options(source, [f"{name}.wp_" for name in names])
        profiles = [
            source.profile(name=name, id=name, database=name, port=ports[number % servers])
            for number, name in enumerate(names)
        ]
        try:
            yield profiles, source.secrets, take
        finally:
            for name in names:
                source.sql(f"DROP DATABASE {name}")


def many_sites(lab, size=200, servers=1):
    """From no connection to a summary of each."""
    figures = {}
    with _fleet(lab, size, servers) as (profiles, secrets, take), contextlib.ExitStack() as stack:
        with _timed(figures, "first"):
            sites = [stack.enter_context(Site(profile, secrets)) for profile in profiles]
            summaries = [summarize(answer.value) for answer in fleet.read_each(sites)]
        assert all(summary.events for summary in summaries)
        traffic, _ = take()
        figures["round_trips_per_site"] = traffic.round_trips / size
        with _timed(figures, "again"):
            assert all(answer.value for answer in fleet.read_each(sites))
        time.sleep(0.5)
        figures["idle_connections"] = take()[1]
    return figures


def large_network(lab, size=1000):
    figures = {}
    with lab.wordpress(multisite=True) as wordpress:
        grow_network(wordpress, size)
        with _far_away(lab.mariadb.port) as ([slow_port], take):
            for link, port in (("local", lab.mariadb.port), ("far", slow_port)):
                with Site(wordpress.profile(port=port), wordpress.secrets) as site:
                    network = None
                    for name in (f"{link}_first", f"{link}_again"):
                        with _timed(figures, name):
                            network = network or Network(site)
                            answers = network.snapshots(network.members())
                            assert sum(bool(each.value.events) for each in answers) == size
                        if link == "far":
                            traffic, _ = take()
                            figures[f"{name}_round_trips"] = traffic.round_trips
                            figures[f"{name}_bytes"] = traffic.sent + traffic.received
    return figures


def unchanged_refresh(lab, row_bytes=5_000_000):
    with lab.wordpress() as wordpress, contextlib.closing(Proxy(lab.mariadb.port)) as proxy:
        wordpress.php("wp_schedule_single_event(2e9, 'big', [str_repeat('x', $input)]);", row_bytes)
        with Site(wordpress.profile(port=proxy.port), wordpress.secrets) as site:
            figures = {"row_bytes": site.snapshot().row_size}
            proxy.take()
            with _timed(figures, "refresh"):
                site.snapshot()
            traffic = proxy.take()
    return figures | {"round_trips": traffic.round_trips, "bytes": traffic.sent + traffic.received}


def fleet_in_window(lab, size=200, hung=20, servers=10, idle_seconds=130):
    """The real window on its Overview. The idle time covers one refresh of every site."""
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from PySide6.QtCore import QEventLoop, QTimer
    from PySide6.QtWidgets import QApplication

    from cronloupe_gui.main import prepare
    from cronloupe_gui.views import build_window

    def spin(until, step_ms):
        loop, timer, ticks = QEventLoop(), QTimer(), [time.perf_counter()]
        timer.timeout.connect(lambda: loop.quit() if until() else ticks.append(time.perf_counter()))
        timer.start(step_ms)
        loop.exec()
        timer.stop()
        return max(later - earlier for earlier, later in pairwise([*ticks, time.perf_counter()]))

    prepare(QApplication.instance() or QApplication([]))
    figures = {}
    with (
        _fleet(lab, size, servers) as (profiles, secrets, take),
        contextlib.closing(SilentServer()) as silent,
    ):
        window = build_window()
        workspace = window.workspace
        workspace.secrets_for = lambda _: secrets
        window.show()
        window.open_view("Overview")
        QApplication.processEvents()
        dead = [replace(profile, port=silent.port) for profile in profiles[:hung]]
        with _timed(figures, "filled"):
            workspace.set_profiles([*dead, *profiles[hung:]])
            stall = spin(lambda: all(each.snapshot for each in workspace.sessions[hung:]), 5)
        figures["longest_stall_seconds"] = round(stall, 3)
        with _timed(figures, "checked"):
            stall = spin(lambda: all(each.report for each in workspace.sessions[hung:]), 5)
        figures["longest_stall_while_checking_seconds"] = round(stall, 3)
        end = time.monotonic() + idle_seconds
        take()
        with _timed(figures, "idle"):
            spin(lambda: time.monotonic() > end, 1000)
        figures["idle_share_of_core"] = round(
            figures["idle_cpu_seconds"] / figures["idle_seconds"], 4
        )
        figures["idle_connections_per_server"] = take()[1] / servers
        workspace.close()
        window.close()
    return figures


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, Lab() as own_lab:
        os.environ["CRONLOUPE_HOME"] = home
        for measure in (many_sites, large_network, unchanged_refresh, fleet_in_window):
            print(measure.__name__, measure(own_lab), flush=True)
