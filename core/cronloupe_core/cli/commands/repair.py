"""`repair` and `event dedupe`."""

from typing import TYPE_CHECKING

from cronloupe_core.cli.context import Context
from cronloupe_core.cli.event_text import counted, step_line
from cronloupe_core.cli.spec import SITE, WRITE, Command
from cronloupe_core.model.health.edits import Dedupe
from cronloupe_core.model.result import Outcome

if TYPE_CHECKING:
    from cronloupe_core.model.cron.change import Change
    from cronloupe_core.site import Site

_SOUND = "The cron row is sound. Nothing to repair."


def repair_site(context: Context, site: "Site") -> None:
    plan = site.preview_repair()
    if not plan.is_needed:
        context.console.success(_SOUND)
    elif context.dry_run:
        details = [*map(step_line, plan.change.steps), *plan.notes, *plan.lost]
        context.show_dry_run(plan.change.summary, details)
    else:
        with context.writing(site, plan.change.summary):
            result = site.repair(context.write_options, context.progress)
        is_same = result.outcome is Outcome.UNCHANGED
        context.report(result, _SOUND if is_same else "Repaired the cron row.")


def _repair(context: Context) -> None:
    context.each_site(lambda site: repair_site(context, site))


def _dedupe(context: Context) -> None:
    def success(change: "Change") -> str:
        if not change.steps:
            return "There are no duplicate events."
        return f"Removed {counted(len(change.steps), 'duplicate cron event')}."

    context.each_site(lambda site: context.apply(site, Dedupe(context.line.words), success))


COMMANDS = (
    Command(
        "repair",
        "Mend a damaged cron row.",
        _repair,
        options=(*WRITE, *SITE),
        details="Every event whose meaning is clear is kept, and what cannot be recovered is "
        "named. The old row is saved to a file first.",
        examples=("repair --dry-run", "repair"),
    ),
    Command(
        "event dedupe",
        "Keep the earliest of recurring events with the same hook, arguments and schedule.",
        _dedupe,
        "[HOOK...]",
        options=(*WRITE, *SITE),
        details="One-off events and paused events are left alone.",
        examples=("event dedupe --dry-run", "event dedupe feeds_fetch"),
    ),
)
