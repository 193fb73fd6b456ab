"""An expected job's last success, as a table shows it."""

from datetime import tzinfo

from cronloupe_core.base.text import duration, printable
from cronloupe_core.model.companion.expectations import Expectation
from cronloupe_gui.kit.clock import brief, clock
from cronloupe_gui.kit.pill import Pill
from cronloupe_gui.kit.theme import Tone


def success_cell(expected: Expectation | None, now: float) -> str | Pill:
    """A success is not green, since the job may have failed after it."""
    if not expected:
        return ""
    last, status = expected.last_success, expected.status(now)
    when = f"{brief(duration(max(now - last, 0)))} ago" if last else "None yet"
    if status == "waiting":
        return Pill(when, Tone.MUTED, "bell")
    return Pill(when, Tone.BAD) if status == "missed" else when


def success_text(expected: Expectation | None, zone: tzinfo) -> str:
    if not expected:
        return ""
    last = clock.exact(expected.last_success, zone) if expected.last_success else "none yet"
    return (
        f"{printable(expected.hook)} must succeed {expected.rule}. Last success: {last}. "
        f"Deadline: {clock.exact(expected.deadline, zone)}."
    )
