"""`history costs`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from cronloupe_core.base.durations import parse_duration
from cronloupe_core.base.errors import Refused
from cronloupe_core.cli.context import Context, SitesFailed
from cronloupe_core.cli.listing import Fields
from cronloupe_core.cli.spec import FILTERS, LIST, SITE, Command, Option
from cronloupe_core.model.companion.costs import Cost, Grouping, ranked
from cronloupe_core.model.companion.status import HOW_TO_INSTALL

if TYPE_CHECKING:
    from cronloupe_core.site import Site

_DAY = 86400
_MEASURES = {"time": "seconds", "queries": "queries", "memory": "peak_memory"}
_FIELDS: Fields[Cost] = {
    "plugin": lambda cost: cost.plugin,
    "hook": lambda cost: cost.hook,
    "seconds": lambda cost: round(cost.seconds, 3),
    "percent": lambda cost: round(100 * cost.share, 1),
    "runs": lambda cost: cost.runs,
    "failures": lambda cost: cost.failures,
    "queries": lambda cost: cost.queries,
    "peak_memory": lambda cost: cost.peak_memory,
    "longest": lambda cost: round(cost.longest, 3),
    "requests": lambda cost: cost.requests,
    "sites": lambda cost: ", ".join(cost.sites),
}


def _costs(context: Context) -> None:
    line = context.line
    period = parse_duration(line.value("last") or "7", _DAY)
    grouping = Grouping(line.value("by") or Grouping.PLUGIN)
    by_site: dict[str, Sequence[Cost]] = {}

    def read(site: "Site") -> None:
        if (costs := site.run_history().costs(period)) is not None:
            by_site[context.console.label or site.profile.name] = costs
        elif context.has_many_sites:
            context.console.warning("Left out: it has no companion.")
        else:
            raise Refused(f"Only the companion plugin records what jobs cost. {HOW_TO_INSTALL}")

    def show() -> None:
        names = ["hook"] * (grouping is Grouping.HOOK)
        names += ["plugin", "seconds", "percent", "runs", "failures", "queries", "peak_memory"]
        costs = ranked(by_site, grouping, _MEASURES[line.value("sort") or "time"])
        context.show_rows(costs, _FIELDS, names + ["sites"] * context.has_many_sites, grouping)

    try:
        context.each_site(read)
    except SitesFailed:
        show()
        raise
    show()


COMMANDS = (
    Command(
        "history costs",
        "Rank plugins or hooks by what their jobs cost. Needs the companion.",
        _costs,
        options=(
            Option("by", "What to sum by (plugin).", choices=tuple(Grouping)),
            Option("sort", "What to rank by (time).", choices=tuple(_MEASURES)),
            Option("last", "How many days to go back (7). Whole days in UTC are summed.", "PERIOD"),
            *LIST,
            *SITE,
        ),
        other_options=FILTERS,
        details=f"Several sites are summed into one ranking. Fields: {', '.join(_FIELDS)}.",
        examples=("history costs", "history costs --by=hook --sort=memory --all-sites"),
    ),
)
