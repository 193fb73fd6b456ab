"""What is known of one site over a period, job by job."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from functools import cached_property, reduce

from cronloupe_core.base.durations import parse_duration
from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.model.companion.expectations import Expectation
from cronloupe_core.model.cron.dates import parse_time
from cronloupe_core.model.health.finding import Report
from cronloupe_core.model.history.change_line import ChangeLine, undone_in
from cronloupe_core.model.history.days import JobDay, added, day_start
from cronloupe_core.model.history.entries import HistoryEntry
from cronloupe_core.model.history.journal_entry import APPLIED_STATES, JournalEntry
from cronloupe_core.model.history.observation import Span
from cronloupe_core.model.history.run import Run

DEFAULT_PERIOD = "7 days"
MOST_ACTIONS = 100_000  # Of those that completed, and of those that failed.
# How many are overdue now, and when the oldest of them was due.
Waiting = tuple[int, float]


@dataclass(frozen=True)
class Letterhead:
    """What the sender adds to a report, and leaves out of it."""

    agency: str = ""
    logo: str = ""  # As a data: URL.
    comment: str = ""
    has_appendix: bool = True


@dataclass(frozen=True)
class QueuePeriod:
    runs: Sequence[Run] = ()  # Oldest first. The id of each is that of its action.
    waiting: Mapping[str, Waiting] = field(default_factory=dict)
    abandoned: Mapping[str, int] = field(default_factory=dict)  # Failed, and not run again.
    is_cut: bool = False  # The period has more than `MOST_ACTIONS`.


@dataclass(frozen=True)
class JobPeriod:
    hook: str
    plugin: str = ""
    days: Sequence[JobDay] = ()  # Oldest first, one for each day on which it ran.
    runs: Sequence[Run] = ()  # Oldest first. Only some of its runs are still known one by one.
    unknown: int = 0  # Runs whose ending was not seen.
    waiting: Waiting = (0, 0)
    abandoned: int = 0
    error: str = ""  # Of its last failure.
    expectation: Expectation | None = None

    @cached_property
    def total(self) -> JobDay:
        return reduce(added, self.days, JobDay("", self.hook, self.plugin, 0))

    @property
    def late(self) -> int:
        return self.total.late + self.waiting[0]


@dataclass(frozen=True)
class SitePeriod:
    name: str
    since: float
    until: float
    url: str = ""
    zone: tzinfo = UTC
    problem: str = ""  # Why the site could not be read. Then nothing below is known.
    seen: Sequence[Span] = ()
    is_recorded: bool = False  # The companion tells how each event's run ended.
    is_cut: bool = False
    jobs: Sequence[JobPeriod] = ()  # The busiest first.
    changes: Sequence[HistoryEntry] = ()
    vanished: Sequence[HistoryEntry] = ()
    health: Report = field(default_factory=lambda: Report(()))

    @property
    def unseen(self) -> list[Span]:
        edges = [self.since, *(edge for span in self.seen for edge in span), self.until]
        return [(a, b) for a, b in zip(edges[::2], edges[1::2], strict=True) if b - a >= 60]

    @property
    def percent_seen(self) -> int:
        """Rounded down, so that only a period without a gap has 100."""
        if self.seen and not self.unseen:
            return 100
        return int(100 * sum(b - a for a, b in self.seen) / max(self.until - self.since, 1))


def period_start(text: str, now: float) -> int:
    """Takes a length of time back from now, such as "7d", or a date in UTC.

    The period begins with the whole day in UTC, since the companion's summaries are daily.
    """
    try:
        is_unix_time = text.strip().isdecimal() and len(text.strip()) > 4
        start = int(now) - parse_duration("" if is_unix_time else text, bare_unit=86400)
    except InvalidInput:
        start = parse_time(text, now, UTC)
    if not 0 <= start < int(now):
        raise InvalidInput("The period must begin in the past, as in '30 days' or '2027-01-01'.")
    return day_start(start)


def days_by_hook(
    recorded: Iterable[JobDay], queued: Iterable[JobDay], seen: Iterable[JobDay]
) -> dict[str, list[JobDay]]:
    """Joins the companion's summaries, the queue's own, and what was `seen` from here besides.

    The first two count the same actions, and either may lack some: the queue is purged, and the
    companion may be newer than the period. So the larger figure is the truer one.
    """
    larger = {(day.kind, day.hook, day.day): day for day in recorded}
    for day in queued:
        known = larger.get(key := (day.kind, day.hook, day.day), day)
        larger[key] = JobDay._make([*known[:4], *map(max, known[4:], day[4:])])
    by_hook: dict[str, dict[int, JobDay]] = defaultdict(dict)
    for day in sorted([*larger.values(), *seen], key=lambda day: day.day):
        days = by_hook[day.hook]
        days[day.day] = added(days[day.day], day) if day.day in days else day
    return {hook: list(days.values()) for hook, days in by_hook.items()}


def lasting_changes(entries: Sequence[HistoryEntry]) -> list[HistoryEntry]:
    """Returns the changes that were made, and either not taken back or put in place again."""
    own = {each.source.id: each.source for each in entries if isinstance(each.source, JournalEntry)}
    undone_lines = undone_in(e.source for e in entries if isinstance(e.source, ChangeLine))

    def is_undone(change: JournalEntry) -> bool:
        if change.undone_by is None or change.has_rest:
            return False
        return change.undone_by not in own or not is_undone(own[change.undone_by])

    def has_lasted(change: object) -> bool:
        if isinstance(change, ChangeLine):  # A colleague made it.
            return not (change.undoes or change.id in undone_lines)
        if not isinstance(change, JournalEntry):
            return False
        return change.state in APPLIED_STATES and not (change.undoes or is_undone(change))

    return [entry for entry in entries if has_lasted(entry.source)]
