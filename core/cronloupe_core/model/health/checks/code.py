"""Checks of the site's schedules and its scheduler. Most need the PHP bridge."""

import re
from collections.abc import Iterator

from cronloupe_core.base.profile import Scheduler
from cronloupe_core.base.text import count, duration
from cronloupe_core.model.cron.entries import entry_bytes
from cronloupe_core.model.cron.pause import PauseEvents
from cronloupe_core.model.cron.schedules import Source
from cronloupe_core.model.health.checks.chain import NO_JOBS_REACHED
from cronloupe_core.model.health.edits import MoveToSchedule
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.model.health.finding import (
    EditFix,
    Finding,
    Severity,
    hooks_of,
    listed,
    named,
    short,
)
from cronloupe_core.model.health.verdict import Verdict
from cronloupe_core.model.locks.cron_lock import NAME as CRON_LOCK_NAME

_MOST_SCHEDULES = 20
# A setting's value, which plugins often use as it is, is a string.
_STORED_INTERVAL = re.compile(
    rb's:8:"interval";(?:(?:[di]:|s:\d+:")(-?0(?:\.\d+)?|-\d+|(?<=")[a-z][\w ]*)"?|(b:0)|(N));\}$'
)


def invalid_intervals(facts: Facts) -> Iterator[Finding]:
    for name, interval in list(_invalid_intervals(facts).items())[:_MOST_SCHEDULES]:
        events = facts.row.by_schedule[name]
        if re.fullmatch(r"'?-?0\.\d*[1-9].*", interval):
            effect = "Each run that gets to one of its events dies with “Modulo by zero”."
        elif re.fullmatch(r"'?-\d.*", interval):
            effect = "Its events are moved into the past, so they fire on every run."
        elif re.fullmatch(r"'[A-Za-z].*", interval):
            effect = "It is no number, so from PHP 8 on each run that gets to its events dies."
        else:
            effect = (
                "WordPress cannot reschedule its events: it drops them or, in newer versions, "
                "each run dies with “Modulo by zero”."
            )
        stored = () if facts.snapshot.code else ("The interval is the one stored in the row.",)
        is_due = events[0].time <= facts.now
        yield Finding(
            "invalid-interval",
            Severity.CRITICAL,
            f"The schedule {short(name)} has an interval of {short(interval)}: "
            f"{facts.jobs_of(events)}",
            (effect, *stored),
            "Pause its events until its plugin gives the schedule a whole number of seconds, or "
            "move them to another schedule.",
            hooks_of(events),
            (CRON_LOCK_NAME,) if is_due and facts.run else (),
            fix=EditFix("Pause events", PauseEvents(events)),
            subject=name,
            verdict=Verdict.DAMAGED,
            explains=NO_JOBS_REACHED if is_due else (),
            supersedes=("reschedule-errors", "scheduling-error", "stale-locks"),
        )


def _invalid_intervals(facts: Facts) -> dict[str, str]:
    """By schedule, as PHP writes it. WordPress uses the stored one if none is registered."""
    snapshot, uses = facts.snapshot, facts.row.by_schedule
    if not snapshot.scheduler.uses_row:
        return {}
    registered = snapshot.code.invalid_intervals if snapshot.code else ()
    found = {name: interval for name, interval in registered if name in uses}
    for schedule in snapshot.schedules:
        if not schedule.interval and schedule.name in uses.keys() - found.keys():
            stored = _STORED_INTERVAL.search(entry_bytes(uses[schedule.name][0]))
            # Unregistered, it is dropped like any other, unless it is a fraction.
            if stored and (not snapshot.code or b"." in stored[0]):
                value = (stored[1] or (b"false" if stored[2] else b"null")).decode()
                found[schedule.name] = f"'{value}'" if stored[0].endswith(b'";}') else value
    return found


def unregistered_schedules(facts: Facts) -> Iterator[Finding]:
    schedules, uses = facts.snapshot.schedules, facts.row.by_schedule
    if not facts.snapshot.scheduler.uses_row:  # Cavalcade goes by the interval that it stored.
        return
    # A plugin that is switched off takes its schedule along, and nothing needs its events.
    code = facts.snapshot.code
    names = {name for name in uses if not code or any(e.hook in code.hooked for e in uses[name])}
    names -= _invalid_intervals(facts).keys()
    unknown = [s for s in schedules if s.source is Source.UNREGISTERED and s.name in names]
    known = [s for s in reversed(schedules) if s.source is not Source.UNREGISTERED and s.interval]
    by_interval = {schedule.interval: schedule.name for schedule in known}
    for schedule in unknown[:_MOST_SCHEDULES]:
        events, same = uses[schedule.name], by_interval.get(schedule.interval)
        hooks = hooks_of(events)
        yield Finding(
            "unregistered-schedule",
            Severity.WARNING,
            f"The schedule {short(schedule.name)} is not registered: {facts.jobs_of(events)}",
            (f"{count(len(events), 'event')} on it will run once more, and then vanish.",),
            "Activate the plugin that registers it, or give the events another schedule.",
            hooks=hooks,
            fix=EditFix("Change schedule", MoveToSchedule(schedule.name, same)) if same else None,
            subject=schedule.name,
        )


def short_intervals(facts: Facts) -> Iterator[Finding]:
    uses, timeout = facts.row.by_schedule, facts.lock_timeout
    short_ones = [
        s for s in facts.snapshot.schedules if 0 < s.interval < timeout and s.name in uses
    ]
    if short_ones and facts.snapshot.scheduler.uses_row:
        hooks = hooks_of(event for s in short_ones for event in uses[s.name])
        limit = "WP_CRON_LOCK_TIMEOUT" if facts.snapshot.code else "WP_CRON_LOCK_TIMEOUT's default"
        yield Finding(
            "short-interval",
            # Without the bridge, the site may well have lowered its timeout.
            Severity.WARNING if facts.snapshot.code else Severity.NOTICE,
            f"Intervals shorter than the cron lock's timeout: {named(hooks)}",
            listed(
                (f"{short(s.name)} repeats every {duration(s.interval)}." for s in short_ones),
                len(short_ones),
            ),
            f"While a run lasts, the next waits up to {duration(timeout)} ({limit}), so these "
            "cannot keep their pace. Choose a longer interval, or lower the timeout.",
            hooks=hooks,
        )


def unclear_scheduler(facts: Facts) -> Iterator[Finding]:
    if facts.snapshot.scheduler is Scheduler.UNKNOWN:
        yield Finding(
            "unclear-scheduler",
            Severity.NOTICE,
            "Both Cavalcade and WP-Cron hold events",
            (facts.snapshot.scheduler_note,),
            "Until that is settled, events of the unused one look overdue.",
        )
