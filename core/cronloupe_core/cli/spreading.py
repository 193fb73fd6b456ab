"""The times of `event edit --spread`, which are settled before any site is changed."""

import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC

from cronloupe_core.base.durations import parse_duration
from cronloupe_core.base.errors import CronloupeError, InvalidInput
from cronloupe_core.cli.context import Context
from cronloupe_core.cli.many_sites import visits
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.spread import Slot, SpreadSite, spread
from cronloupe_core.model.snapshot import Snapshot
from cronloupe_core.site import Site


def plan_slots(context: Context, choose: Callable[[Snapshot], Event]) -> dict[str, Slot]:
    """By profile id. A site that fails here has no slot, and is reported when its turn comes."""
    line, sites = context.line, []
    if (when := line.value("next-run")) is None:
        raise InvalidInput("--spread needs --next-run, the time at which the first site starts.")
    span = parse_duration(line.value("spread") or "", bare_unit=60)

    def add(site: Site, snapshot: Snapshot) -> None:
        zone, interval = snapshot.zone if line.flag("local") else UTC, choose(snapshot).interval
        if (name := line.value("recurrence")) is not None:
            interval = next((s.interval for s in snapshot.schedules if s.name == name), None)
        sites.append(SpreadSite(site.profile.id, site.profile, zone, interval))

    if not context.has_many_sites:
        add(site := context.site(), site.snapshot(database_only=True))
    else:
        for visit in visits(context.fleet, context.targets, line, context.console, True):
            with suppress(CronloupeError):
                add(site := visit.opened(), visit.snapshot or site.snapshot(database_only=True))
    return spread(sites, when, span, time.time())
