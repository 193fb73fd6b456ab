"""Adding and deleting schedules. Only PHP can register one, so a plugin keeps them for us."""

import re

from cronloupe_core.base.durations import parse_duration
from cronloupe_core.base.errors import InvalidInput, Refused
from cronloupe_core.base.text import count, duration, printable
from cronloupe_core.model.companion.status import HOW_TO_INSTALL
from cronloupe_core.model.cron.schedules import Schedule, Source
from cronloupe_core.model.crontrol.plugin_options import changed_members, has_crontrol
from cronloupe_core.model.options import RowChange
from cronloupe_core.model.settings import OWN_SCHEDULES_OPTION, SCHEDULES_OPTION
from cronloupe_core.model.snapshot import Snapshot

MAX_INTERVAL = 10 * 365 * 86400
NEEDS_PLUGIN = "Only a plugin can register a schedule: the companion, or WP Crontrol."
_OPTIONS = (OWN_SCHEDULES_OPTION, SCHEDULES_OPTION)
_PLUGIN = """<?php
/**
 * Plugin Name: Cron schedule {name}
 * Description: Written by Cronloupe. Delete this file to remove the schedule.
 */

add_filter( 'cron_schedules', static function ( $schedules ) {{
	return $schedules + array(
		'{name}' => array( 'interval' => {interval}, 'display' => '{display}' ),
	);
}} );
"""


def new_schedule(name: str, interval: str, display: str = "") -> Schedule:
    """`interval` is seconds, or words such as "1 hour 30 minutes"."""
    name = name.strip()
    if not re.fullmatch(r"(?!\d+$)[\w-]{1,100}", name, re.ASCII):
        raise InvalidInput(
            "A schedule's name is made of letters, digits, - and _, and is not a number."
        )
    seconds = int(parse_duration(interval.strip().lower().removeprefix("every ")))
    if not 0 < seconds <= MAX_INTERVAL:
        raise InvalidInput("The interval must be between a second and ten years.")
    label = printable(display.strip()) or f"Every {duration(seconds)}"
    return Schedule(name, label, seconds, Source.CRONTROL)


def schedule_option(snapshot: Snapshot) -> str | None:
    """Where a new schedule is kept. None: no plugin on the site would register it."""
    if snapshot.companion:
        return OWN_SCHEDULES_OPTION
    return SCHEDULES_OPTION if has_crontrol(snapshot.settings) else None


def schedule_addition(snapshot: Snapshot, schedule: Schedule) -> RowChange:
    if not (option := schedule_option(snapshot)):
        raise Refused(f"{NEEDS_PLUGIN} {HOW_TO_INSTALL}")
    for known in snapshot.schedules:
        if known.name == schedule.name and known.source not in (Source.IN_USE, Source.UNREGISTERED):
            raise Refused(f"The schedule '{known.name}' exists already ({known.source}).")
    fields = {"interval": schedule.interval, "display": schedule.display}
    return changed_members(snapshot.settings, option, {schedule.name: fields})


def schedule_deletion(snapshot: Snapshot, name: str, force: bool = False) -> RowChange:
    shown = printable(name)
    kept_in = (each for each in _OPTIONS if name in snapshot.settings.array(each))
    if not (option := next(kept_in, None)):
        if all(schedule.name != name for schedule in snapshot.schedules):
            raise InvalidInput(f"There is no schedule named '{shown}'.")
        raise Refused(
            f"'{shown}' is registered by code, so it cannot be deleted from here. If it is a "
            f"generated one, delete {printable(plugin_file(name))} on the site."
        )
    users = sum(event.schedule == name for event in snapshot.readable_events())
    if users and not force:
        raise Refused(
            f"'{shown}' is the schedule of {count(users, 'event')}, which would run once more and "
            "vanish. Change or delete them first, or force the deletion."
        )
    return changed_members(snapshot.settings, option, {name: None})


def plugin_file(name: str) -> str:
    return f"wp-content/mu-plugins/cron-schedule-{name}.php"


def plugin_code(schedule: Schedule) -> str:
    """A must-use plugin that registers one schedule from `new_schedule`."""
    display = schedule.display.replace("\\", "\\\\").replace("'", "\\'")
    return _PLUGIN.format(name=schedule.name, interval=schedule.interval, display=display)
