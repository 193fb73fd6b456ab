"""`schedule list`, `add` and `delete`."""

from collections.abc import Sequence
from operator import attrgetter
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import Refused
from cronloupe_core.cli.context import Context
from cronloupe_core.cli.listing import Fields, Listing
from cronloupe_core.cli.spec import FILTERS, LIST, SITE, WRITE, Command, Option
from cronloupe_core.model.cron.schedules import Schedule
from cronloupe_core.model.crontrol import custom_schedules
from cronloupe_core.operations.plugin_options import AddSchedule, DeleteSchedule

if TYPE_CHECKING:
    from cronloupe_core.site import Site

_DEFAULTS = ("name", "display", "interval")
_FIELDS: Fields[Schedule] = {name: attrgetter(name) for name in (*_DEFAULTS, "source", "events")}


def _list(context: Context) -> None:
    def read(site: "Site", _: Listing) -> tuple[Sequence[Schedule], Fields[Schedule]]:
        context.snapshot(site, database_only=True)
        schedules, problem = site.schedules()
        if problem:
            context.console.warning(f"Plugins' schedules may be missing. {problem}")
        return schedules, _FIELDS

    context.list_rows(read, _DEFAULTS, "name")


def _add(context: Context) -> None:
    schedule = custom_schedules.new_schedule(*context.line.words)
    if context.line.flag("mu-plugin"):
        context.console.write(custom_schedules.plugin_code(schedule))
        return

    def add(site: "Site") -> None:
        if not custom_schedules.schedule_option(context.snapshot(site, database_only=True)):
            raise Refused(
                f"{custom_schedules.NEEDS_PLUGIN} Run 'companion install', or add --mu-plugin and "
                f"save what is printed as {custom_schedules.plugin_file(schedule.name)}."
            )
        added = f"Added the schedule '{schedule.name}', every {schedule.interval} seconds."
        context.apply(site, AddSchedule(schedule), lambda _: added)

    context.each_site(add)


def _delete(context: Context) -> None:
    name, force = context.line.words[0], context.line.flag("force")
    context.apply_to_each(DeleteSchedule(name, force), lambda _: f"Deleted the schedule '{name}'.")


COMMANDS = (
    Command(
        "schedule list",
        "List the schedules on which events can recur.",
        _list,
        options=(*LIST, *SITE),
        other_options=FILTERS,
        details="Default fields: name, display, interval. Others: source, events. Without the "
        "site's PHP or the companion, a plugin's schedule is known only while an event uses it.",
        examples=("schedule list", "schedule list --field=name"),
    ),
    Command(
        "schedule add",
        "Add a schedule, through the companion or WP Crontrol.",
        _add,
        "NAME INTERVAL [DISPLAY]",
        options=(
            Option("mu-plugin", "Print a must-use plugin that registers it, and change nothing."),
            *WRITE,
            *SITE,
        ),
        details="INTERVAL is seconds, or words such as '15 minutes'.",
        examples=(
            "schedule add five_minutes 300 'Every five minutes'",
            "schedule add fast 300 --mu-plugin > wp-content/mu-plugins/cron-schedule-fast.php",
        ),
    ),
    Command(
        "schedule delete",
        "Delete a schedule that the companion or WP Crontrol keeps.",
        _delete,
        "NAME",
        options=(Option("force", "Even if events use it; they then run once."), *WRITE, *SITE),
        examples=("schedule delete five_minutes",),
    ),
)
