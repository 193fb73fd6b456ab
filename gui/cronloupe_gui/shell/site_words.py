"""What sites are called, their order, and their state in a few words."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from cronloupe_core.base.text import count, printable
from cronloupe_core.model.cron.status import Status
from cronloupe_core.model.health.finding import named
from cronloupe_core.model.summary import Summary
from cronloupe_gui.kit.columns import Column
from cronloupe_gui.kit.messages import error_title
from cronloupe_gui.kit.pill import Pill
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.shell.badge import health_badge
from cronloupe_gui.shell.session import Session

_TROUBLE = (Tone.BAD, Tone.WARNING)


def sites_named(sessions: Sequence[Session]) -> str:
    return sessions[0].name if len(sessions) == 1 else count(len(sessions), "site")


def not_judged(sessions: Sequence[Session], why: str) -> str:
    """What a filter says of the sites that it had to leave out. Empty if there are none."""
    return f"Not judged: {named((s.name for s in sessions), 8)}. {why}" if sessions else ""


def short_name(session: Session) -> str:
    """The addresses in a network mostly start alike, so the part that differs stands alone."""
    path = session.blog.path.strip("/") if session.blog else ""
    return printable(f"/{path}") if path else session.name


@cache
def name_order(name: str) -> str:
    """Client 2 comes before Client 10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(12), name.casefold())


def site_state(session: Session) -> Pill:
    if session.error:
        return Pill(error_title(session.error), Tone.BAD)
    if not session.reading:
        return Pill("Connecting…", Tone.MUTED)
    if session.blog and session.blog.flags:
        return Pill(", ".join(session.blog.flags).capitalize(), Tone.MUTED)
    return health_badge(session.report) if session.report else _at_a_glance(session.reading.summary)


def network_state(root: Session) -> Pill:
    """For a row that stands for its whole network, which is green only if all its sites are."""
    own = site_state(root)
    others = [site_state(member) for member in root.members if not member.is_flagged]
    if own.tone in _TROUBLE:
        return own
    return _trouble(others) or next((s for s in (own, *others) if s.tone is not Tone.GOOD), own)


def fleet_state(sessions: Sequence[Session]) -> Pill:
    states = [site_state(s) for s in sessions if not s.is_flagged]
    healthy = sum(state.tone is Tone.GOOD for state in states)
    tone = Tone.GOOD if healthy == len(states) else Tone.MUTED
    text = f"{healthy:,} of {len(states):,} healthy" if healthy else count(len(states), "site")
    return _trouble(states) or Pill(text, tone)


def _trouble(states: Sequence[Pill]) -> Pill | None:
    tones = sorted((state.tone for state in states if state.tone in _TROUBLE), key=_TROUBLE.index)
    return Pill(f"{count(len(tones), 'site')} in trouble", tones[0]) if tones else None


def _at_a_glance(summary: Summary) -> Pill:
    """For a site whose health has not been checked."""
    if summary.events is None:
        return Pill("Cron row unreadable", Tone.BAD)
    if summary.overdue_status is Status.MISSED:
        return Pill("Missed events", Tone.WARNING)
    if summary.stale_locks:
        return Pill(count(summary.stale_locks, "stale lock"), Tone.WARNING)
    return Pill("Not checked yet", Tone.MUTED)


# For rows that are tuples starting with their Session. It shows when several sites are selected.
SITE_COLUMN: Column[Any] = Column(
    "Site", lambda row: row[0].name, 120, lambda row: name_order(row[0].name), grow=1, leads=True
)
