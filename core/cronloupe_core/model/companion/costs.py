"""What jobs have cost over a period, summed by hook or by plugin."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from operator import attrgetter

from cronloupe_core.model.history.days import JobDay

NO_PLUGIN = "(no callback)"
_QUEUE_RUNNER = "action_scheduler_run_queue"


class Grouping(StrEnum):
    PLUGIN = "plugin"
    HOOK = "hook"


@dataclass(frozen=True)
class Cost:
    plugin: str
    hook: str  # Empty: all of the plugin's.
    runs: int
    failures: int
    seconds: float
    longest: float
    queries: int
    requests: int
    peak_memory: int
    sites: tuple[str, ...] = ()  # The costliest first.
    share: float = 0.0  # Of the time of all that were ranked together.

    @property
    def name(self) -> str:
        return self.hook or self.plugin


def cost_of(day: JobDay) -> Cost:
    # Companion 1.0.0 put the whole queue down to whichever plugin bundled the library.
    plugin = "Action Scheduler" if day.hook == _QUEUE_RUNNER else day.plugin
    usage = day.seconds, day.longest, day.queries, day.requests, day.peak_memory
    return Cost(plugin, day.hook, day.runs, day.failures, *usage)


def ranked(
    by_site: Mapping[str, Sequence[Cost]], grouping: Grouping, measure: str = "seconds"
) -> list[Cost]:
    """The highest `measure` first. The same plugin or hook on several sites is one line."""
    groups: dict[tuple[str, str], list[Cost]] = defaultdict(list)
    for site, costs in by_site.items():
        for cost in costs:
            key = cost.plugin or NO_PLUGIN, cost.hook if grouping is Grouping.HOOK else ""
            groups[key].append(replace(cost, sites=(site,)))
    total = sum(cost.seconds for costs in groups.values() for cost in costs)
    sums = (_summed(*key, costs, total) for key, costs in groups.items())
    return sorted(sums, key=attrgetter(measure), reverse=True)


def _summed(plugin: str, hook: str, costs: Iterable[Cost], total: float) -> Cost:
    costs = sorted(costs, key=attrgetter("seconds"), reverse=True)
    seconds = sum(cost.seconds for cost in costs)
    return Cost(
        plugin,
        hook,
        runs=sum(cost.runs for cost in costs),
        failures=sum(cost.failures for cost in costs),
        seconds=seconds,
        longest=max(cost.longest for cost in costs),
        queries=sum(cost.queries for cost in costs),
        requests=sum(cost.requests for cost in costs),
        peak_memory=max(cost.peak_memory for cost in costs),
        sites=tuple(dict.fromkeys(cost.sites[0] for cost in costs)),
        share=seconds / total if total else 0.0,
    )
