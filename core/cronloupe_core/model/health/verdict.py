"""What Health concludes about a job, a lock, the cron row, the queue or cron as a whole."""

from enum import IntEnum, StrEnum

# The subjects that are neither a job's hook nor a lock's name.
SITE, CRON, ROW, QUEUE, POSTS = "site", "cron", "cron-row", "queue", "posts"


class Severity(IntEnum):
    """The values are the exit codes that monitoring tools expect."""

    NOTICE = 0  # Worth tidying up, but everything runs.
    WARNING = 1
    CRITICAL = 2

    @property
    def word(self) -> str:
        return self.name.lower()


class Verdict(StrEnum):
    ON_TIME = "on time"
    NOT_RUNNING = "not running"
    FAILING = "failing"
    STOPPED = "stopped"
    TOO_OFTEN = "too often"
    DOES_NOTHING = "does nothing"
    PAUSED = "paused"
    UNKNOWN = "unknown"
    # The rest judge what the site stores, and not how its jobs run.
    STALE = "stale"
    DAMAGED = "damaged"
    NEEDS_ATTENTION = "needs attention"

    @property
    def label(self) -> str:
        return self.capitalize()

    @property
    def is_outcome(self) -> bool:
        return self not in (Verdict.DAMAGED, Verdict.NEEDS_ATTENTION)
