"""Failures that a user can act on. Each message names the cause and the way out."""

# Advice that ends a message in either front. The command line adds its own options to each.
REACH_THE_CACHE = (
    "Give the site's profile its folder or its Redis server, or say there that it has no object "
    "cache."
)
NAME_THE_SCHEDULER = "Choose the scheduler in the site's profile."
NAME_THE_USER = "If WordPress logs in as the same database user, say so in the site's profile."
FORCE_THE_RELEASE = "Wait, or force the release."
FORCE_THE_HOLD = "Wait for it to end, or force the hold, which stops it after its current event."
REPAIR_TABLE = "Have the database server mend it: REPAIR TABLE, or mysqlcheck --auto-repair."


class CronloupeError(Exception):
    title = "Something went wrong"


class InvalidInput(CronloupeError):
    title = "Check what you entered"


class Unreachable(CronloupeError):
    title = "Cannot reach the site"


class SiteDown(Unreachable):
    """The web server answers, but the site's PHP fails."""


class ServerFull(Unreachable):
    """The server, or this user's share of it, has no connection to spare."""


class AccessDenied(CronloupeError):
    title = "Access denied"


class NotWordPress(CronloupeError):
    title = "No WordPress site found"


class UnreadableData(CronloupeError):
    title = "The stored data is damaged"


class DamagedTable(CronloupeError):
    title = "A table of the site is damaged"

    def __init__(self, said: str) -> None:
        super().__init__(f"A table is damaged, so WordPress cannot use it ({said}). {REPAIR_TABLE}")
        self.said = said


class Refused(CronloupeError):
    """The change would be unsafe or break a rule. The site is as it was."""

    title = "Nothing was changed"


class NotThisWay(Refused):
    """The profile's way into the site does not offer it. The message names one that does."""

    title = "Not possible this way"


class CronBusy(Refused):
    """The cron lock could not be had; applying anyway is the way out."""

    title = "Cron is running"


class CacheInTheWay(Refused):
    """An object cache may hide the write; reaching it or ruling it out is the way out."""

    title = "An object cache may hide this change"


class ChangedSince(Refused):
    """A row is no longer as it was shown."""


class Overwritten(CronloupeError):
    title = "The site overwrote this change"


class NeedsForce(Refused):
    title = "The lock may be in use"


class StoreFailure(CronloupeError):
    title = "Cannot use Cronloupe's own files"


class Cancelled(CronloupeError):
    title = "Cancelled"
