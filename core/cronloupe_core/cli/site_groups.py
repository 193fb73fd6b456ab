"""--group, for the commands where it means saved sites. In `action`, it is the queue's own."""

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.text import printable, some
from cronloupe_core.cli.context import Context
from cronloupe_core.cli.spec import Option

GROUP = Option("group", "Every saved site of this group.", "NAME")


def choose_group(context: Context) -> None:
    line = context.line
    if (name := line.value("group")) is None:
        return
    if other := {"site", "db", "wp", "path", "ssh", "url", "prefix"} & set(line.options):
        raise InvalidInput(f"Please use either --group or --{min(other)}.")
    line.options["all-sites"] = True
    targets, wanted = context.targets, name.strip().casefold()
    context.targets = [each for each in targets if each.profile.group.casefold() == wanted]
    if not (wanted and context.targets):
        groups = some(sorted({each.profile.group for each in targets} - {""})) or "none"
        raise InvalidInput(printable(f"No site is in the group '{name}'. Groups: {groups}."))
