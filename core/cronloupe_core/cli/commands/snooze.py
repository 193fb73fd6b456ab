"""`snooze`: puts one problem aside, lifts that, and lists what is put aside."""

from typing import TYPE_CHECKING, NamedTuple

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.text import count
from cronloupe_core.cli.commands.check import named_problems
from cronloupe_core.cli.context import Context
from cronloupe_core.cli.event_text import gmt
from cronloupe_core.cli.listing import Fields, Listing
from cronloupe_core.cli.spec import DRY_RUN, LIST, SITE, YES, Command, Option
from cronloupe_core.model.cron.dates import parse_time

if TYPE_CHECKING:
    from cronloupe_core.site import Site


class _PutAside(NamedTuple):
    name: str
    until: str
    by: str
    hides: list[str]


_FIELDS: Fields[_PutAside] = {
    "name": lambda each: each.name,
    "until": lambda each: each.until,
    "by": lambda each: each.by,
    "hides": lambda each: each.hides,
}


def _list(context: Context) -> None:
    def read(site: "Site", _: Listing) -> tuple[list[_PutAside], Fields[_PutAside]]:
        snapshot = context.snapshot(site)
        hidden, snoozes = site.check(snapshot).ignored, site.snoozes(snapshot)
        rows = [
            _PutAside(
                each.name,
                "lifted" if each.is_ignore else gmt(each.until) if each.until else "it ends",
                each.by,
                [problem.message for problem in hidden if problem.snooze == each],
            )
            for each in snoozes.in_force.values()
        ]
        rows += [
            _PutAside(cause, "lifted", "", [each.message for each in hidden if each.id == cause])
            for cause in sorted(snoozes.ignored_causes)
        ]
        return rows, _FIELDS

    context.list_rows(read, list(_FIELDS), "name")


def _add(context: Context, site: "Site", name: str) -> None:
    snapshot, when = context.snapshot(site), context.line.value("until")
    until = 0 if when is None else max(parse_time(when, snapshot.now(), snapshot.zone), 1)
    if not (problems := named_problems(context, site.check(snapshot), name)):
        return
    is_ignore = context.line.flag("forever")
    what = problems[0].name if len(problems) == 1 else count(len(problems), "problem")
    end = "this is lifted" if is_ignore else f"{gmt(until)} GMT" if until else "it ends"
    if context.dry_run:
        context.show_dry_run(f"Snooze {what} until {end}")
        return
    if context.must_confirm(site):
        context.confirm(f"{site.profile.name} is a production site. Snooze {what} until {end}?")
    site.snoozes(snapshot).add(problems, until, is_ignore)
    context.console.success(f"Snoozed {what} until {end}.")


def _lift(context: Context, site: "Site", name: str) -> None:
    snapshot = context.snapshot(site)
    # The problem's cause may have changed since it was snoozed, so either name finds it.
    renamed = {each.identity for each in site.check(snapshot).ignored if each.is_named(name)}
    snoozes = site.snoozes(snapshot)
    identities = [
        identity
        for identity, each in snoozes.in_force.items()
        if identity in renamed or name in (each.name, each.name.partition(":")[0])
    ]
    if not (identities or name in snoozes.ignored_causes):
        if not context.has_many_sites:
            raise InvalidInput(f"'{name}' is not snoozed. 'snooze' by itself lists what is.")
    elif context.dry_run:
        context.show_dry_run(f"Lift the snooze of {name}")
    else:
        snoozes.lift(identities, [name])
        context.console.success(f"Lifted the snooze of {name}.")


def _snooze(context: Context) -> None:
    line = context.line
    if len(given := sorted({"until", "forever", "lift"} & set(line.options))) > 1:
        raise InvalidInput(f"Use either --{given[0]} or --{given[1]}.")
    if line.words:
        change = _lift if line.flag("lift") else _add
        context.each_site(lambda site: change(context, site, line.words[0]))
    elif given:
        raise InvalidInput("Name the problem as ID:SUBJECT. 'check' shows both.")
    else:
        _list(context)


COMMANDS = (
    Command(
        "snooze",
        "Keep one problem out of the badge, the exit code and alerts.",
        _snooze,
        "[ID:SUBJECT]",
        (
            Option("until", "Until this time, in the site's zone, if it lasts that long.", "WHEN"),
            Option("forever", "Ignore it, also each time it comes back."),
            Option("lift", "Let the problem count again."),
            *(DRY_RUN, YES, *LIST, *SITE),
        ),
        ("snooze failing-job:my_sync --until='monday 9am'", "snooze --lift failing-job:my_sync"),
        "A snooze ends when its problem does. With the companion it is kept on the site, for your "
        "colleagues and the site's own alerts. By itself, the command lists what is snoozed or "
        "ignored, and what each hides.",
    ),
)
