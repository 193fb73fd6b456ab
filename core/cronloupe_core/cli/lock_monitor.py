"""Runs a lock monitor for each site, side by side, so that a silent site delays no other."""

import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from pathlib import Path

from cronloupe_core.base.durations import parse_duration
from cronloupe_core.base.errors import CronloupeError, StoreFailure
from cronloupe_core.base.text import count, duration, printable
from cronloupe_core.cli.context import Context
from cronloupe_core.cli.watching import chosen_interval, log_line
from cronloupe_core.fleet.network import Network, is_network
from cronloupe_core.operations.locks.monitor import (
    DEFAULT_GRACE,
    DEFAULT_INTERVAL,
    Monitor,
    MonitorLine,
)
from cronloupe_core.site import Site

_THREADS = 16


class _Log:
    def __init__(self, context: Context) -> None:
        self._console = context.console
        name = context.line.value("log")
        self._file = Path(name).expanduser() if name else None
        self._append("")

    def add(self, site: str, note: MonitorLine) -> None:
        line = printable(log_line(site, note.text))
        (self._console.error if note.is_failure else self._console.log)(line)
        try:
            self._append(f"{line}\n")
        except StoreFailure as error:
            self._console.warning(str(error))

    def _append(self, text: str) -> None:
        """Opened for each line, so that the file can be rotated and shared by several monitors."""
        if self._file:
            try:
                with self._file.open("a", encoding="utf-8") as file:
                    file.write(text)
            except OSError as error:
                raise StoreFailure(f"Cannot write to {self._file}: {error.strerror}.") from error


def run_monitors(context: Context) -> int:
    line, once = context.line, context.line.flag("once")
    grace = parse_duration(line.value("grace") or str(DEFAULT_GRACE))
    interval = chosen_interval(line, DEFAULT_INTERVAL)
    log = _Log(context)
    with ExitStack() as stack:
        sites = _sites(context, stack)
        monitors = [Monitor(site, grace, context.dry_run) for site in sites]
        if not once:
            every = duration(max(interval, 1))
            context.console.log(f"Checking {count(len(sites), 'site')} every {every}.")
        pool = ThreadPoolExecutor(_THREADS)
        stack.callback(pool.shutdown, cancel_futures=True)
        try:
            _watch(pool, monitors, None if once else interval, log)
        except KeyboardInterrupt:
            if once:
                raise
            return 0
    return int(any(monitor.has_failed for monitor in monitors))


def _sites(context: Context, stack: ExitStack) -> list[Site]:
    """A single site must answer at first: that is when a mistyped option shows."""
    if not context.has_many_sites:
        site = context.site()
        if not context.dry_run:
            site.database.check_writable()
        return [site]
    if not context.line.flag("all-sites"):
        return _members(context.open(context.targets[0]))
    sites = []
    for target in context.targets:
        site = stack.enter_context(Site(target.profile, context.secrets(target)))
        found = [site]
        # In turn, where a password may be asked for. One that is down is watched all the same.
        if context.console.can_ask or context.line.flag("network"):
            with suppress(CronloupeError):
                if is_network(site) and context.line.flag("network"):
                    found = _members(site)
        sites += found
    return sites


def _members(site: Site) -> list[Site]:
    return [member for member in Network(site).members() if not member.blog.flags]


def _watch(
    pool: ThreadPoolExecutor, monitors: list[Monitor], interval: float | None, log: _Log
) -> None:
    due = dict.fromkeys(monitors, 0.0)
    running: dict[Future[list[MonitorLine]], Monitor] = {}
    while due or running:
        for monitor in [monitor for monitor, at in due.items() if at <= time.monotonic()]:
            del due[monitor]
            running[pool.submit(monitor.check)] = monitor
        # Short, because on Windows Ctrl+C does not interrupt a wait.
        pause = min([1.0, *(max(at - time.monotonic(), 0) for at in due.values())])
        if not running:
            time.sleep(pause)
        for future in wait(running, pause, FIRST_COMPLETED).done:
            monitor = running.pop(future)
            for note in future.result():
                log.add(monitor.site.profile.name, note)
            if interval is not None:
                due[monitor] = time.monotonic() + interval
