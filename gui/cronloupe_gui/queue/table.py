"""How an action, and the queue as a whole, is shown."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import NamedTuple

from cronloupe_core.base.text import relative
from cronloupe_core.model.queue.action import Action, ActionOrder, ActionStatus, LogLine, Overview
from cronloupe_gui.kit.clock import brief, clock
from cronloupe_gui.kit.columns import Column, TableSpec
from cronloupe_gui.kit.inspector import Details, Part, Prose, Title, Tree
from cronloupe_gui.kit.pill import Pill
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.shell.badge import USUAL_WAIT_SECONDS
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import SITE_COLUMN

PILLS: dict[str, Pill] = {
    ActionStatus.PENDING: Pill("Pending", Tone.INFO, "clock"),
    ActionStatus.RUNNING: Pill("In progress", Tone.INFO, "run"),
    ActionStatus.FAILED: Pill("Failed", Tone.BAD),
    ActionStatus.COMPLETE: Pill("Complete", Tone.GOOD),
    ActionStatus.CANCELED: Pill("Canceled", Tone.MUTED, "close"),
}
PAST_DUE_PILL = Pill("Past due", Tone.WARNING)


class QueueRow(NamedTuple):
    session: Session
    action: Action
    summary: str  # Of its arguments.
    plugin: str
    short_plugin: str


def _status(row: QueueRow) -> Pill:
    if row.action.is_past_due(now := row.session.now()):
        is_late = row.action.is_past_due(now - USUAL_WAIT_SECONDS)
        return PAST_DUE_PILL if is_late else Pill(PAST_DUE_PILL.word, Tone.INFO, "bolt")
    return PILLS.get(row.action.status) or Pill(row.action.status, Tone.MUTED, "unknown")


def _when(row: QueueRow) -> str:
    scheduled = row.action.scheduled
    return brief(relative(scheduled - row.session.now())) if scheduled else "—"


def _exact(row: QueueRow, moment: float | None) -> str:
    return clock.exact(moment, row.session.zone) if moment else "Never"


def _then_by_date(field: str) -> Callable[[QueueRow], tuple[str, float, int]]:
    """As the database sorts, which compares letters in upper case."""
    text = attrgetter(field)
    return lambda row: (text(row.action).upper(), row.action.scheduled or 0, row.action.id)


# The columns by which the database can sort. Any other order would be true of one page only.
ORDERS = {
    "Scheduled": ActionOrder.DATE,
    "Status": ActionOrder.STATUS,
    "Hook": ActionOrder.HOOK,
    "Group": ActionOrder.GROUP,
    "ID": ActionOrder.ID,
}
SCHEDULED = Column[QueueRow](
    "Scheduled",
    _when,
    120,
    sort=lambda row: (row.action.scheduled or 0, row.action.id),
    full=lambda row: _exact(row, row.action.scheduled),
    live=True,
)
SPEC = TableSpec[QueueRow](
    "action",
    [
        Column("Status", _status, 108, _then_by_date("status"), live=True),
        SITE_COLUMN,
        Column("Hook", lambda row: row.action.hook, 220, _then_by_date("hook"), grow=4, leads=True),
        Column(
            "Plugin",
            lambda row: row.short_plugin,
            116,
            full=lambda row: row.plugin,
            grow=1,
            tone=Tone.MUTED,
        ),
        SCHEDULED,
        Column(
            "Group",
            lambda row: row.action.group,
            100,
            _then_by_date("group"),
            grow=1,
            tone=Tone.MUTED,
        ),
        Column("Arguments", lambda row: row.summary, 120, grow=2, tone=Tone.MUTED),
        Column(
            "ID",
            lambda row: str(row.action.id),
            72,
            lambda row: row.action.id,
            tone=Tone.MUTED,
            right=True,
        ),
    ],
    key=lambda row: (row.session, row.action.id),
    sort_by=SCHEDULED.title,
    descending=True,
)


def action_parts(row: QueueRow, log: Sequence[LogLine] | str, revealed: bool) -> list[Part]:
    """`log` is its lines, or why there are none to show."""
    action = row.action
    facts = [
        ("ID", str(action.id)),
        ("Plugin", row.plugin or "Unknown"),
        ("Group", action.group or "None"),
        ("Scheduled", _exact(row, action.scheduled)),
        ("Repeats", action.recurrence or "No"),
        ("Attempts", f"{action.attempts:,}"),
        ("Last attempt", _exact(row, action.last_attempt)),
        *([("Priority", str(action.priority))] if action.priority is not None else []),
        *([("Claim", str(action.claim_id))] if action.claim_id else []),
    ]
    nodes = action.args_tree(revealed)
    if not isinstance(log, str):
        log = "\n\n".join(f"{_exact(row, line.time)}\n{line.message}" for line in reversed(log))
    return [
        Title(action.hook, [_status(row)]),
        Details("", facts),
        Tree("Arguments", nodes) if nodes else Prose("Arguments", "None", Tone.MUTED),
        Prose("Log, latest first", log or "Empty"),
    ]


def overview_parts(overview: Overview) -> list[Part]:
    counts = [
        (PILLS[status].word if status in PILLS else status, f"{number:,}")
        for status, number in overview.counts.items()
    ]
    counts.insert(1, (PAST_DUE_PILL.word, f"{overview.past_due:,}"))
    parts: list[Part] = [Title("Action Scheduler"), Details("Actions", counts)]
    if overview.failing_hooks:
        failing = [f"{hook} ({number:,})" for hook, number in overview.failing_hooks]
        parts.append(Prose("Hooks that fail most", "\n".join(failing)))
    return parts
