"""How a lock is shown: as a row, and in the inspector."""

import math
from typing import NamedTuple

from cronloupe_core.base.text import duration, printable, relative, to_text
from cronloupe_core.model.locks.lock import Lock, LockState
from cronloupe_core.model.locks.times import unix_times
from cronloupe_gui.kit.clock import brief, calm, clock
from cronloupe_gui.kit.columns import Column, Filter, TableSpec
from cronloupe_gui.kit.inspector import Code, Details, Part, Prose, Title
from cronloupe_gui.kit.pill import Pill
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import SITE_COLUMN

_PILLS = {
    LockState.STALE: Pill("Stale", Tone.WARNING),
    LockState.UNKNOWN: Pill("Unknown", Tone.MUTED, "unknown"),
    LockState.HELD: Pill("Held", Tone.INFO, "lock"),
}
_MOST_DATES = 6
_BEATING = Pill("Heartbeat", Tone.GOOD, "health")


class LockRow(NamedTuple):
    session: Session
    lock: Lock
    last_beat: float | None = None


def _pill(lock: Lock) -> Pill:
    """A stale lock that blocks nothing is only a notice, as in Health."""
    is_notice = lock.state is LockState.STALE and lock.is_harmless
    return Pill("Stale", Tone.INFO) if is_notice else _PILLS[lock.state]


def _state(row: LockRow) -> Pill:
    return _BEATING if row.last_beat else _pill(row.lock)


def _age(row: LockRow) -> str:
    return brief(duration(max(row.session.now() - row.lock.taken, 0))) if row.lock.taken else "—"


def _end(row: LockRow) -> float | None:
    hold = row.session.hold_behind(row.lock)
    is_renewed = hold and hold.needs_heartbeat and hold.until < math.inf
    return hold.until if hold and is_renewed else row.lock.expires


def _expires(row: LockRow) -> str:
    return brief(relative(end - row.session.now())) if (end := _end(row)) else "—"


SPEC = TableSpec[LockRow](
    "lock",
    [
        Column("State", _state, 104, lambda row: list(_PILLS).index(row.lock.state)),
        SITE_COLUMN,
        Column("Name", lambda row: row.lock.name, 230, grow=4, leads=True),
        Column("Owner", lambda row: row.lock.owner, 140, grow=1, tone=Tone.MUTED),
        Column("Age", _age, 105, lambda row: -(row.lock.taken or math.inf), grow=1, live=True),
        Column("Expires", _expires, 135, lambda row: _end(row) or math.inf, live=True),
    ],
    key=lambda row: (row.session, row.lock.place),
    filters=[
        Filter("Stale", lambda row: row.lock.state is LockState.STALE),
        Filter("Held", lambda row: row.lock.state is LockState.HELD),
        Filter("Unknown", lambda row: row.lock.state is LockState.UNKNOWN),
    ],
    sort_by="State",
)


def lock_parts(row: LockRow) -> list[Part]:
    lock, zone = row.lock, row.session.zone
    facts = [("Owner", lock.owner), ("Blocks", lock.blocks)]
    if lock.taken:
        age = calm(duration(max(row.session.now() - lock.taken, 0)))
        facts += [("Taken", clock.exact(lock.taken, zone)), ("Age", age)]
    if end := _end(row):
        left = end - row.session.now()
        facts.append(("Expires" if left >= 0 else "Expired", clock.exact(end, zone)))
        facts.append(("Time left" if left >= 0 else "Overdue", calm(duration(abs(left)))))
    if row.last_beat:
        facts.append(("Heartbeat", f"Expiry moved {relative(row.last_beat - row.session.now())}"))
    parts: list[Part] = [
        Title(lock.name, [_pill(lock), *([_BEATING] if row.last_beat else [])]),
        Details("", facts),
        Prose(f"Why it is {lock.state}", lock.reason),
        Prose("What releasing does", lock.effect),
    ]
    for stored in lock.rows:
        heading = "Value" if len(lock.rows) == 1 else f"Value of {printable(stored.name)}"
        parts.append(Code(heading, to_text(stored.value) or "(empty)"))
    times = unix_times(b" ".join(stored.value for stored in lock.rows))
    if dates := [(str(time), clock.exact(time, zone)) for time in times[:_MOST_DATES]]:
        parts.append(Details("Unix times in the value", dates))
    if lock.details:
        parts.append(Details("Stored", lock.details))
    return parts
