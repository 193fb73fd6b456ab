"""How fast many sites are read, and what they cost while idle."""

import contextlib
import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from cronloupe_core.base.text import byte_size, count
from cronloupe_core.fleet.fleet import Fleet
from cronloupe_core.fleet.network import Network
from cronloupe_core.model.summary import summarize
from cronloupe_core.site import Site
from tests.benchmarks.measure import Figure, median
from tests.lab.copies import copy_options, grow_network
from tests.lab.proxy import Proxy, SilentServer

ROUND_TRIP = 0.05
FIRST_RELEASE = "201b77e"
_LOGIN = ("name", "id", "host", "port", "database", "user", "prefix")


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
    """One MariaDB stands in for all the servers, each site with its own database and prefix."""
    lab.mariadb.sql("SET GLOBAL max_connections = 1000")
    with lab.wordpress() as source, _far_away(lab.mariadb.port, servers) as (ports, take):
        names = [f"{source.database}_{number}" for number in range(size)]
        for name in names:
            source.sql(f"CREATE DATABASE {name}")
            source.sql(f"GRANT ALL ON {name}.* TO {source.user}")
            source.sql(f"CREATE TABLE {name}.{name}_posts LIKE wp_posts")
        copy_options(source, [f"{name}.{name}_" for name in names])
        profiles = [
            source.profile(
                name=name, id=name, database=name, prefix=f"{name}_", port=ports[number % servers]
            )
            for number, name in enumerate(names)
        ]
        try:
            yield profiles, source.secrets, take
        finally:
            for name in names:
                source.sql(f"DROP DATABASE {name}")


def figures(lab, _seed):
    for servers in (1, 10):
        yield _many_sites(lab, servers)
    yield from _large_network(lab)
    yield _unchanged_refresh(lab)
    yield from _fleet_in_window(lab)


def _many_sites(lab, servers, size=200):
    """From no connection to a summary of each."""
    with _fleet(lab, size, servers) as (profiles, secrets, _):

        def read():
            with Fleet() as fleet:
                sites = [fleet.open(profile, secrets) for profile in profiles]
                answers = fleet.map(sites, lambda site: site.snapshot(True), repeatable=True)
                assert all(summarize(answer.value).events for answer in answers)

        return Figure(f"Read {size} sites at 50 ms, on {count(servers, 'server')}", median(read))


def _large_network(lab, size=1000):
    with lab.wordpress(multisite=True) as wordpress:
        grow_network(wordpress, size)

        def read(port):
            with Site(wordpress.profile(port=port), wordpress.secrets) as site:
                network = Network(site)
                answers = network.snapshots(network.members())
                assert sum(bool(each.value.events) for each in answers) == size

        job = f"Read a network of {size:,} sites"
        yield from _against_first_release(job, wordpress, size)
        with _far_away(lab.mariadb.port) as ([port], _):
            yield Figure(f"{job} at 50 ms", median(lambda: read(port)))


def _against_first_release(job, wordpress, size, rounds=7):
    """The two take turns on the same network, each time in a new process."""
    profile = json.dumps({name: getattr(wordpress.profile(), name) for name in _LOGIN})
    command = [sys.executable, Path(__file__).with_name("network_script.py"), profile, str(size)]
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.run(["git", "archive", FIRST_RELEASE], capture_output=True)
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        first = {"PYTHONPATH": f"{folder}/core:{folder}/resources", "CRONLOUPE_HOME": folder}
        times = [
            [
                float(subprocess.check_output(command, env=os.environ | variables | password))
                for variables in ({}, first)
            ]
            for password in [{"PASSWORD": wordpress.password}] * rounds
        ]
    ours, theirs = map(statistics.median, zip(*times, strict=True))
    yield Figure(job, ours)
    yield Figure(f"{job}, in the first release", theirs)


def _unchanged_refresh(lab):
    with lab.wordpress() as wordpress, contextlib.closing(Proxy(lab.mariadb.port)) as proxy:
        wordpress.php("wp_schedule_single_event(2e9, 'big', [str_repeat('x', 5e6)]);")
        with Site(wordpress.profile(port=proxy.port), wordpress.secrets) as site:
            site.snapshot()
            proxy.take()
            site.snapshot()
            traffic = proxy.take()
    cost = (
        f"{count(traffic.round_trips, 'round trip')}, {byte_size(traffic.sent + traffic.received)}"
    )
    return Figure("Refresh an unchanged site with a row of 5 MB", cost)


def _fleet_in_window(lab, size=200, hung=20, servers=10, idle_seconds=130):
    """The real window on All sites. The idle time covers one refresh of every site."""
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from PySide6.QtCore import QEventLoop, QTimer
    from PySide6.QtWidgets import QApplication

    from cronloupe_gui.kit.interpreter import collect_garbage_on_ui_thread
    from cronloupe_gui.main import prepare
    from cronloupe_gui.views import build_window

    def spin(until, step_ms):
        loop, timer, ticks = QEventLoop(), QTimer(), [time.perf_counter()]
        timer.timeout.connect(lambda: loop.quit() if until() else ticks.append(time.perf_counter()))
        timer.start(step_ms)
        loop.exec()
        timer.stop()
        return max(later - earlier for earlier, later in pairwise([*ticks, time.perf_counter()]))

    prepare(app := QApplication.instance() or QApplication([]))
    with (
        _fleet(lab, size, servers) as (profiles, secrets, take),
        contextlib.closing(SilentServer()) as silent,
    ):
        window = build_window()
        collect_garbage_on_ui_thread(app)
        workspace = window.workspace
        workspace.secrets_for = lambda _: secrets
        window.show()
        window.open_view("All sites")
        QApplication.processEvents()
        dead = [replace(profile, port=silent.port) for profile in profiles[:hung]]
        started = time.perf_counter()
        workspace.set_profiles([*dead, *profiles[hung:]])
        stall = spin(lambda: all(each.snapshot for each in workspace.sessions[hung:]), 5)
        yield Figure(f"Fill All sites: {size} sites, {hung} hang", time.perf_counter() - started)
        checking = spin(lambda: all(each.report for each in workspace.sessions[hung:]), 5)
        yield Figure("Longest stall meanwhile", max(stall, checking))

        end, used = time.monotonic() + idle_seconds, time.process_time()
        spin(lambda: time.monotonic() > end, 1000)
        share = (time.process_time() - used) / idle_seconds
        held = f"{take()[1] / servers:.0f} connections a server"
        yield Figure("That window, idle", f"{share:.1%} of a core, {held}")
        workspace.close()
        window.close()
