"""`silence on` and `silence off`."""

from cronloupe_core.cli.spec import DRY_RUN, GROUP, NOTE, SITE, YES, Command
from cronloupe_core.operations.silence import EFFECT, WITHOUT_COMPANION, LiftSilence, SilenceSite

COMMANDS = (
    Command(
        "silence on",
        "Stop all of a site's events and its queue, as on a staging copy.",
        lambda context: context.apply_to_each(SilenceSite()),
        options=(DRY_RUN, NOTE, YES, GROUP, *SITE),
        details=f"{EFFECT}\n\nIt needs the companion. {WITHOUT_COMPANION}",
        examples=("silence on --site=staging",),
    ),
    Command(
        "silence off",
        "Let a silenced site's events and queue run again.",
        lambda context: context.apply_to_each(LiftSilence()),
        options=(DRY_RUN, NOTE, YES, GROUP, *SITE),
        details="What has fallen due meanwhile runs with the next cron run.",
        examples=("silence off --site=staging --dry-run",),
    ),
)
