"""Health checks and the timeline on 50,000 events that have been read already, and a large log."""

import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from urllib.error import HTTPError

from cronloupe_core.model.cron.event import new_event
from cronloupe_core.model.cron.schedules import schedules_of
from cronloupe_core.model.cron.timeline import TimelineSpan, Window, build_timeline
from cronloupe_core.php.values import encode
from cronloupe_core.site import Site
from tests.benchmarks.measure import Figure, median
from tests.lab.runners import request_cron

EVENTS = 50_000
ROWS = {
    "one-offs of one hook": lambda now, n: new_event(now + 11 * n, "warm", encode([f"/page/{n}"])),
    "recurring events of 500 hooks": lambda now, n: new_event(
        now + n, f"job{n % 500}", encode([n]), "often", 977
    ),
}


def figures(lab, _seed):
    with lab.wordpress() as wordpress, Site(wordpress.profile(), wordpress.secrets) as site:
        now = int(time.time())
        for name, make in ROWS.items():
            events = [make(now, number) for number in range(EVENTS)]
            snapshot = replace(site.snapshot(), schedules=schedules_of(events))
            check = partial(_check_changed_row, site, snapshot, events)
            yield Figure(f"Check {EVENTS:,} {name}", median(check))
            week = partial(
                build_timeline, [(events, snapshot.schedules)], Window(TimelineSpan.WEEK, now)
            )
            yield Figure(f"A week's timeline of {EVENTS:,} {name}", median(week))
    yield _large_log(lab)


def _large_log(lab):
    """A sparse file, whose last 20 MB are real lines with a crash among them."""
    with lab.wordpress(constants={"WP_DEBUG": True, "WP_DEBUG_LOG": True}) as wordpress:
        wordpress.schedule("probe_throw", delay=-1, schedule="hourly")
        notice = b"[01-Jan-2026 00:00:00 UTC] PHP Notice:  Something in /srv/a.php on line 1\n"
        with (wordpress.path / "wp-content/debug.log").open("wb") as log:
            log.seek(1 << 30)
            log.write(notice * 270_000)
        wordpress.serve()
        with suppress(HTTPError):
            request_cron(wordpress)

        def first_check():
            with Site(wordpress.profile(path=str(wordpress.path)), wordpress.secrets) as site:
                assert [one.id for one in site.check(site.snapshot()).findings] == ["crashing-job"]

        return Figure(
            "Find a crashing job in a 1 GB error log, from connecting", median(first_check)
        )


def _check_changed_row(site, snapshot, events):
    site.check(replace(snapshot, events=tuple(events)))
