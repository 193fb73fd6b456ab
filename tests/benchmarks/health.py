"""Health checks and the timeline on 50,000 events that have been read already."""

import time
from dataclasses import replace
from functools import partial

from cronloupe_core.model.cron.event import new_event
from cronloupe_core.model.cron.schedules import schedules_of
from cronloupe_core.model.cron.timeline import Span, Window, build_timeline
from cronloupe_core.php.values import encode
from cronloupe_core.site import Site
from tests.benchmarks.measure import Figure, median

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
            week = partial(build_timeline, [(events, snapshot.schedules)], Window(Span.WEEK, now))
            yield Figure(f"A week's timeline of {EVENTS:,} {name}", median(week))


def _check_changed_row(site, snapshot, events):
    site.check(replace(snapshot, events=tuple(events)))
