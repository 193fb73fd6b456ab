"""Checks of clocks that disagree, and of events that a clock change has moved."""

from collections.abc import Iterator
from zoneinfo import ZoneInfo

from cronloupe_core.base.text import date_text, duration
from cronloupe_core.model.cron.edits import Batch, ChangeEvent, described
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.model.health.finding import EditFix, Finding, Severity, hooks_of, named, short

_SKEW_SECONDS = 60


def moved_by_clock_change(facts: Facts) -> Iterator[Finding]:
    edits: list[ChangeEvent] = []
    evidence = []
    for asked in facts.local_times:
        for event in facts.row.by_hook.get(asked.hook, ()):
            is_it = event.sig == asked.sig and not event.problem
            is_it = is_it and all(edit.event != event for edit in edits)
            # A time that has passed would run the job at once, so that waits for its next turn.
            if is_it and (time := asked.put_back(event)) and min(time, event.time) > facts.now:
                zone = ZoneInfo(asked.zone)
                now_at, wanted = (date_text(each, zone)[11:16] for each in (event.time, time))
                evidence.append(f"{short(event.hook)} runs at {now_at}, not {wanted} ({zone}).")
                edits.append(ChangeEvent(event, time=time))
    if events := [edit.event for edit in edits]:
        summary = f"Put {described(events)} back to its local time"
        yield Finding(
            "clock-change",
            Severity.NOTICE,
            f"A clock change has moved {named(hooks_of(events))} off its local time",
            tuple(evidence),
            "WordPress repeats events in UTC, and knows nothing of summer time.",
            hooks_of(events),
            fix=EditFix("Restore local time", Batch(edits, summary)),
        )


def clock_skew(facts: Facts) -> Iterator[Finding]:
    offset = facts.snapshot.clock_offset
    if abs(offset) > _SKEW_SECONDS:
        side = "ahead of" if offset > 0 else "behind"
        yield Finding(
            "clock-skew",
            Severity.WARNING,
            f"The database server's clock is {duration(round(abs(offset)))} {side} this computer's",
            ("Times and ages shown here follow the server's clock.",),
            "If the server's is wrong, events fire early or late. Turn on time synchronization "
            "(NTP) on whichever is off.",
        )
