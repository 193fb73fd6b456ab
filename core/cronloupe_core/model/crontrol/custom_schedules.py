"""Adding and deleting schedules. Only PHP can register one: WP Crontrol, or a file we write."""

import re

from cronloupe_core.base.durations import parse_duration
from cronloupe_core.base.errors import InvalidInput, Refused
from cronloupe_core.base.text import count, duration, printable
from cronloupe_core.model.cron.schedules import Schedule, Source
from cronloupe_core.model.crontrol.plugin_options import changed_members, require_crontrol
from cronloupe_core.model.options import RowChange
from cronloupe_core.model.settings import SCHEDULES_OPTION
from cronloupe_core.model.snapshot import Snapshot

MAX_INTERVAL = 10 * 365 * 86400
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


def schedule_addition(snapshot: Snapshot, schedule: Schedule) -> RowChange:
    require_crontrol(snapshot.settings, "Without it, install a generated must-use plugin.")
    for known in snapshot.schedules:
        if known.name == schedule.name and known.source not in (Source.IN_USE, Source.UNREGISTERED):
            raise Refused(f"The schedule '{known.name}' exists already ({known.source}).")
    fields = {"interval": schedule.interval, "display": schedule.display}
    return changed_members(snapshot.settings, SCHEDULES_OPTION, {schedule.name: fields})


def schedule_deletion(snapshot: Snapshot, name: str, force: bool = False) -> RowChange:
    shown = printable(name)
    if name not in snapshot.settings.array(SCHEDULES_OPTION):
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
    return changed_members(snapshot.settings, SCHEDULES_OPTION, {name: None})


def plugin_file(name: str) -> str:
    return f"wp-content/mu-plugins/cron-schedule-{name}.php"


def plugin_code(schedule: Schedule) -> str:
    """A must-use plugin that registers one schedule from `new_schedule`."""
    display = schedule.display.replace("\\", "\\\\").replace("'", "\\'")
    return _PLUGIN.format(name=schedule.name, interval=schedule.interval, display=display)
