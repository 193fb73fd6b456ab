"""Checks for recurring events that WordPress has dropped, or could not move."""

from collections.abc import Iterator

from cronloupe_core.base.text import count, printable
from cronloupe_core.model.cron.event import NO_ARGS, Event, Family, new_event
from cronloupe_core.model.cron.schedules import Source
from cronloupe_core.model.health.error_log import EventError
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.model.health.finding import (
    EditFix,
    Finding,
    Severity,
    age,
    hooks_of,
    listed,
    short,
)
from cronloupe_core.model.history.restore import Restore
from cronloupe_core.model.owners import PluginState

_DAY = 86400
_FREQUENT = 3  # In a day. Fewer are two requests that saved the row at the same moment.
_MOST_HOOKS = 10


def vanished_events(facts: Facts) -> Iterator[Finding]:
    if not (lost := still_missing(facts)):
        return
    events = [event for _, event in lost.values()]
    hooks = hooks_of(events)
    # A plugin with an event for each feed or account drops one when that is removed.
    is_suspect = any(_is_suspect(facts, event) for event in events)
    lines = (
        f"{short(event.hook)} ({short(event.schedule or '')}) was found gone "
        f"{age(max(facts.now - time, 0))} ago.{_if_unregistered(facts, event)}"
        for time, event in lost.values()
    )
    yield Finding(
        "vanished-events",
        Severity.WARNING if is_suspect else Severity.NOTICE,
        f"{count(len(events), 'recurring event')} vanished: {facts.jobs(hooks)}",
        listed(lines, len(events)),
        "Restore what should still run: many plugins schedule a job only when they are activated. "
        "If a setting has switched it off, ignore this.",
        hooks,
        fix=EditFix("Restore events", Restore(events)),
        supersedes=("reschedule-errors",) if is_suspect else (),
    )


def still_missing(facts: Facts) -> dict[Family, tuple[float, Event]]:
    """The vanished events that the site should have, each with the time that it was found gone."""
    hooks = {event.hook for _, event in facts.vanished}
    present = {event.family for hook in hooks for event in facts.row.by_hook.get(hook, ())}
    return {
        event.family: (time, event)
        for time, event in facts.vanished
        if event.family not in present and _is_wanted(facts, event.hook, time)
    }


def _is_suspect(facts: Facts, event: Event) -> bool:
    """Whether its hook no longer recurs at all, or WordPress is known to have failed with it."""
    return (
        not any(other.schedule for other in facts.row.by_hook.get(event.hook, ()))
        or bool(_if_unregistered(facts, event))
        or any(error.hook == event.hook for error in facts.event_errors)
    )


def _is_missed(facts: Facts, hook: str, since: float) -> bool:
    return hook not in facts.row.by_hook and _is_wanted(facts, hook, since)


def _is_wanted(facts: Facts, hook: str, since: float) -> bool:
    """Whether the hook's code is still there, and nobody here has deleted or paused its events."""
    if facts.is_core(hook) or facts.is_switched_off(hook, since):
        return False
    if facts.removed.get(hook, 0) >= int(since):
        return False
    if code := facts.snapshot.code:
        return hook in code.hooked
    if owner := facts.snapshot.owners.of(hook):
        return owner.state is PluginState.ACTIVE
    return facts.deactivated_at < since


def _if_unregistered(facts: Facts, event: Event) -> str:
    is_lost = facts.snapshot.code and not _interval(facts, event.schedule or "")
    return " Its schedule is not registered, so it would vanish again." if is_lost else ""


def _interval(facts: Facts, name: str) -> int:
    known = (s for s in facts.snapshot.schedules if s.source is not Source.UNREGISTERED)
    return next((schedule.interval for schedule in known if schedule.name == name), 0)


def reschedule_errors(facts: Facts) -> Iterator[Finding]:
    by_hook: dict[str, list[EventError]] = {}
    for error in facts.event_errors:
        by_hook.setdefault(error.hook, []).append(error)
    moved = []
    for hook, errors in by_hook.items():
        last = errors[-1]
        # A network's log does not say which site has lost the event.
        if last.schedule and not facts.is_network and _is_missed(facts, hook, last.time):
            yield _dropped(facts, last)
        elif recent := [error for error in errors if facts.now - error.time < _DAY]:
            is_needless = not facts.may_be_heard(hook)
            is_mended = last.code == "invalid_schedule" and (
                is_needless or hook in facts.row.by_hook
            )
            if not is_mended and not facts.is_switched_off(hook, last.time):
                moved.append(recent)
    if moved:
        hooks = tuple(errors[0].hook for errors in moved)
        is_frequent = any(len(errors) >= _FREQUENT for errors in moved)
        yield Finding(
            "reschedule-errors",
            Severity.WARNING if is_frequent else Severity.NOTICE,
            f"WordPress could not reschedule {facts.jobs(hooks)}",
            listed((_logged(facts, e[-1], len(e)) for e in moved), len(moved), _MOST_HOOKS),
            "Most often two cron runs overlap, and a job then runs twice. Let only one thing start "
            "cron: with a system cron, set DISABLE_WP_CRON."
            if all(errors[-1].code == "could_not_set" for errors in moved)
            else "Its schedule is not registered during cron runs, or a plugin refuses the event.",
            hooks,
        )


def _dropped(facts: Facts, error: EventError) -> Finding:
    fix, advice = None, "Schedule it again, or reactivate its plugin, which usually does so."
    if not (interval := _interval(facts, error.schedule)):
        advice = f"Its plugin must register the schedule {short(error.schedule)} in cron runs too. "
        advice += "Until then, add the event on another schedule."
    elif not error.has_args:  # The log's JSON does not keep the arguments exactly.
        event = new_event(facts.now, error.hook, NO_ARGS, error.schedule, interval)
        fix, advice = EditFix("Restore event", Restore([event])), "Restore it if it should run."
    message = f"WordPress could not reschedule {facts.job(error.hook)}, so its event is gone"
    evidence = (_logged(facts, error, 1),)
    return Finding(
        "reschedule-errors", Severity.WARNING, message, evidence, advice, (error.hook,), fix=fix
    )


def _logged(facts: Facts, error: EventError, number: int) -> str:
    times = f"{number:,} times, last " if number > 1 else ""
    when = f"Logged {times}{age(max(facts.now - error.time, 0))} ago, in {error.log}."
    return printable(f"{short(error.hook)}: {error.message} ({error.code}) {when}")
