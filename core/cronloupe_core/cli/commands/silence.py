"""`silence on` and `silence off`."""

from functools import partial

from cronloupe_core.cli.context import Context
from cronloupe_core.cli.site_groups import GROUP, choose_group
from cronloupe_core.cli.spec import DRY_RUN, NOTE, SITE, YES, Command
from cronloupe_core.operations import Operation
from cronloupe_core.operations.silence import EFFECT, WITHOUT_COMPANION, LiftSilence, SilenceSite


def _apply(operation: Operation, context: Context) -> None:
    choose_group(context)
    context.each_site(lambda site: context.apply(site, operation))


COMMANDS = (
    Command(
        "silence on",
        "Stop all of a site's events and its queue, as on a staging copy.",
        partial(_apply, SilenceSite()),
        options=(DRY_RUN, NOTE, YES, GROUP, *SITE),
        details=f"{EFFECT}\n\nIt needs the companion. {WITHOUT_COMPANION}",
        examples=("silence on --site=staging",),
    ),
    Command(
        "silence off",
        "Let a silenced site's events and queue run again.",
        partial(_apply, LiftSilence()),
        options=(DRY_RUN, NOTE, YES, GROUP, *SITE),
        details="What has fallen due meanwhile runs with the next cron run.",
        examples=("silence off --site=staging --dry-run",),
    ),
)
