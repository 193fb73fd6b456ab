"""The `schedule` column: a serialized object that says whether and how an action repeats."""

from cronloupe_core.base.errors import UnreadableData
from cronloupe_core.base.text import duration
from cronloupe_core.php.serialized import Value, parse
from cronloupe_core.php.values import decode_key, scalar

# What Action Scheduler stores for an action that runs once, as soon as it can.
ONE_OFF = 'O:28:"ActionScheduler_NullSchedule":0:{}'


def recurrence(schedule: bytes) -> str:
    """In words; empty for an action that runs once."""
    # Most actions are one-offs, and need no parsing. Versions before 3.0 used the last two names.
    if not any(name in schedule for name in (b"recurrence", b"interval_in_seconds", b'\0cron"')):
        return ""
    try:
        fields = _properties(parse(schedule))
    except UnreadableData:
        return "Unreadable schedule"
    rule = fields.get("recurrence") or fields.get("interval_in_seconds") or fields.get("cron")
    if rule is None:
        return ""
    if parts := _properties(rule).get("cronParts"):
        return "Cron " + " ".join(str(scalar(part)) for _, part in parts.items or ())
    every = str(scalar(rule))
    return f"Every {duration(int(every[:18]))}" if every.isdecimal() else "Recurring"


def _properties(value: Value) -> dict[str, Value]:
    """By name, without the prefix that marks a private or protected one."""
    members = value.resolved.members or ()
    return {str(decode_key(key)).rpartition("\0")[2]: member for key, member in members}
