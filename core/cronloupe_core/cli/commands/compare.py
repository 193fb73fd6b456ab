"""`compare`."""

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.text import printable
from cronloupe_core.cli.context import Context
from cronloupe_core.cli.listing import Fields
from cronloupe_core.cli.spec import FILTERS, LIST, SITE, WRITE, Command, Option
from cronloupe_core.model.differences import SiteDifference, differences, remarks
from cronloupe_core.operations.copy_difference import CopyDifference

_FIELDS: Fields[SiteDifference] = {
    "kind": lambda each: each.kind.value,
    "name": lambda each: each.name,
    "args": lambda each: each.args,
    "site": lambda each: each.sides[0].text,
    "with": lambda each: each.sides[1].text,
}


def _compare(context: Context) -> None:
    line = context.line
    if not (name := line.value("with")):
        raise InvalidInput("Name the saved site to compare with, as in --with=production.")
    first = context.site()
    target = context.other_target(name)
    if target.profile.id == context.targets[0].profile.id and not line.value("with-url"):
        raise InvalidInput("That compares a site with itself. Name another with --with.")
    second = context.open(target, line.value("with-url"))
    snapshots = context.snapshot(first), context.snapshot(second)
    found = differences(*snapshots)
    if wanted := line.names("copy"):
        if unknown := set(wanted) - {each.name for each in found}:
            raise InvalidInput(f"The sites do not differ in '{printable(min(unknown))}'.")
        for each in found:
            if each.name in wanted:
                context.apply(second, CopyDifference(each, 0))
        return
    context.console.warnings(*remarks(*snapshots))
    if found or any(map(line.value, ("format", "field"))):
        context.show_rows(found, _FIELDS, list(_FIELDS), "name")
    else:
        context.console.success("No recurring event, schedule or pause differs.")


COMMANDS = (
    Command(
        "compare",
        "List the recurring events, schedules and pauses in which two sites differ.",
        _compare,
        options=(
            Option("with", "The saved site to compare with.", "NAME"),
            Option("with-url", "One site of that one's network.", "URL"),
            Option("copy", "Make these, by name, on that site as they are on the first.", "NAMES"),
            *LIST,
            *WRITE,
            *SITE,
        ),
        other_options=FILTERS,
        details="A recurring event's next time alone is no difference. A copy adds or changes, and "
        f"never deletes. Fields: {', '.join(_FIELDS)}.",
        examples=(
            "compare --site=staging --with=production",
            "compare --site=staging --with=production --copy=nightly_backup --dry-run",
        ),
    ),
)
