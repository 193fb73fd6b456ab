"""`repair` and `event dedupe`."""

from cronloupe_core.cli.context import Context
from cronloupe_core.cli.event_text import counted
from cronloupe_core.cli.spec import SITE, WRITE, Command
from cronloupe_core.model.cron.change import Change
from cronloupe_core.model.health.edits import Dedupe
from cronloupe_core.operations.repair import RepairRow


def _dedupe(context: Context) -> None:
    def success(change: Change) -> str:
        if not change.steps:
            return "There are no duplicate events."
        return f"Removed {counted(len(change.steps), 'duplicate cron event')}."

    context.apply_to_each(Dedupe(context.line.words), success)


COMMANDS = (
    Command(
        "repair",
        "Mend a damaged cron row.",
        lambda context: context.apply_to_each(RepairRow()),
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
