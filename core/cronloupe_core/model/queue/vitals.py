"""How a queue is doing, in figures that cost about the same however large it is."""

from dataclasses import dataclass

from cronloupe_core.model.queue.history import ActionHistory
from cronloupe_core.model.tables import AtLeast

# A runner starts every minute, so this is far more than a system cron or a long batch explains.
LATE_SECONDS = 3600
WAITING_SECONDS = 600
# Counting stops here, and gives an `AtLeast`.
MOST_COUNTED = 50_000
MOST_LATE = 500_000
MOST_FAILURES = 10_000
# Action Scheduler's cleaner has had a fortnight more than it needs.
OVERDUE_FOR_CLEANING = 45 * 86400
MIGRATION_OPTION = "action_scheduler_migration_status"
# While these say that the tables are up to date, Action Scheduler does not look at them.
SCHEMA_OPTIONS = ("schema-ActionScheduler_StoreSchema", "schema-ActionScheduler_LoggerSchema")


@dataclass(frozen=True)
class TableFault:
    text: str
    cure: str = ""  # Empty where Action Scheduler's own upgrade of its tables mends it.
    stops_queue: bool = True


@dataclass(frozen=True)
class Backlog:
    due: int = 0
    late: int = 0
    oldest: float = 0  # The scheduled date of the first that is due.
    hooks: tuple[tuple[str, int], ...] = ()  # Among the oldest, the most frequent first.
    last_started: float | None = None  # When any action last began.
    late_per_hour: float = 0  # The recent pace at which late ones were worked off.

    def clears_within(self, hours: float) -> bool:
        """Whether the late actions are known to be done by then, at the recent pace."""
        return not isinstance(self.late, AtLeast) and self.late < self.late_per_hour * hours


@dataclass(frozen=True)
class PostActions:
    """Those that are kept as posts, as before Action Scheduler 3.0."""

    total: int = 0
    pending: int = 0
    late: int = 0
    hooks: tuple[str, ...] = ()  # Of late ones.


@dataclass(frozen=True)
class QueueVitals:
    read_at: float
    options: dict[str, bytes]  # `MIGRATION_OPTION` and `SCHEMA_OPTIONS`, where they exist.
    faults: tuple[TableFault, ...] = ()
    is_readable: bool = False  # If not, the figures of its tables are unknown.
    backlog: Backlog = Backlog()
    failed_today: int = 0
    hooks: tuple[ActionHistory, ...] = ()  # Of those that may be in trouble.
    uncleaned: int = 0
    # The word for each kind of orphaned row, such as claims, and at least how many there are.
    orphans: tuple[tuple[str, int], ...] = ()
    posts: PostActions = PostActions()

    @property
    def troubled_hooks(self) -> set[str]:
        is_waiting = self.backlog.due and self.read_at - self.backlog.oldest > WAITING_SECONDS
        waiting = (hook for hook, _ in self.backlog.hooks if is_waiting)
        troubled = (each.hook for each in self.hooks if each.is_troubled)
        return {*waiting, *troubled, *self.posts.hooks}


def figure(number: int) -> str:
    return f"{number:,}" + "+" * isinstance(number, AtLeast)
