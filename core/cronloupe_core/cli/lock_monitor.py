"""`lock monitor`: polls its sites, and logs what each round did."""

import math
from collections import defaultdict
from pathlib import Path

from cronloupe_core.base.durations import parse_duration
from cronloupe_core.base.errors import StoreFailure
from cronloupe_core.base.text import count, duration, printable
from cronloupe_core.cli.context import Context
from cronloupe_core.cli.watching import chosen_interval, log_line
from cronloupe_core.model.result import Result
from cronloupe_core.operations.locks.monitor import (
    DEFAULT_GRACE,
    DEFAULT_INTERVAL,
    MonitorLine,
    MonitorLog,
    ReleaseDeadLocks,
)
from cronloupe_core.site import Site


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
    release = ReleaseDeadLocks(parse_duration(line.value("grace") or str(DEFAULT_GRACE)))
    interval, log = chosen_interval(line, DEFAULT_INTERVAL), _Log(context)
    sites, rounds = context.watched_sites(), defaultdict[str, MonitorLog](MonitorLog)
    if not (context.has_many_sites or context.dry_run):
        sites[0].profile.check_writable()
    if not once:
        what = (
            "the network" if len(sites) == 1 and line.flag("network") else count(len(sites), "site")
        )
        context.console.log(f"Checking {what} every {duration(max(interval, 1))}.")

    def do_round(site: Site) -> Result:
        return site.preview(release) if context.dry_run else site.apply(release)

    try:
        for answer in context.fleet.poll(
            sites, do_round, math.inf if once else interval, line.flag("network")
        ):
            profile = answer.site.profile
            for each in rounds[profile.id].lines(answer.value or answer.failure):
                log.add(profile.name, each)
    except KeyboardInterrupt:
        if once:
            raise
        return 0
    return int(any(each.has_failed for each in rounds.values()))
