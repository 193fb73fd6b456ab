"""Checks of events against the site's code. Most need the PHP bridge."""

from collections.abc import Iterator

from cronloupe_core.base.text import count, duration, printable
from cronloupe_core.model.cron.core_hooks import CORE_HOOKS
from cronloupe_core.model.cron.schedules import Source
from cronloupe_core.model.crontrol.plugin_options import paused_hooks
from cronloupe_core.model.health.edits import DeleteHooks, MoveToSchedule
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

_MOST_SCHEDULES = 20


def unregistered_schedules(facts: Facts) -> Iterator[Finding]:
    schedules, uses = facts.snapshot.schedules, facts.row.by_schedule
    unknown = [s for s in schedules if s.source is Source.UNREGISTERED and s.name in uses]
    known = [s for s in reversed(schedules) if s.source is not Source.UNREGISTERED and s.interval]
    by_interval = {schedule.interval: schedule.name for schedule in known}
    for schedule in unknown[:_MOST_SCHEDULES]:
        events, same = uses[schedule.name], by_interval.get(schedule.interval)
        hooks = hooks_of(events)
        yield Finding(
            "unregistered-schedule",
            Severity.WARNING,
            f"The schedule {short(schedule.name)} is not registered: {named(hooks)}",
            (f"{count(len(events), 'event')} on it will run once more, and then vanish.",),
            "Activate the plugin that registers it, or give the events another schedule.",
            hooks=hooks,
            fix=EditFix("Change schedule", MoveToSchedule(schedule.name, same)) if same else None,
        )


def short_intervals(facts: Facts) -> Iterator[Finding]:
    uses, timeout = facts.row.by_schedule, facts.lock_timeout
    short_ones = [
        s for s in facts.snapshot.schedules if 0 < s.interval < timeout and s.name in uses
    ]
    if short_ones:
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


def broken_callbacks(facts: Facts) -> Iterator[Finding]:
    code = facts.snapshot.code
    broken = [
        (hook, callback)
        for hook, callbacks in (code.callbacks.items() if code else ())
        for callback in callbacks
        if not callback.exists and not all(e.paused for e in facts.row.by_hook.get(hook, ()))
    ]
    if broken:
        lines = (printable(f"{hook} calls {callback.name}.") for hook, callback in broken)
        yield Finding(
            "broken-callback",
            Severity.WARNING,
            f"Hooks whose callback does not exist: {named(hook for hook, _ in broken)}",
            listed(lines, len(broken)),
            "Firing one is a fatal error that ends the cron run. Mend its plugin, or pause it.",
            hooks=tuple(dict.fromkeys(hook for hook, _ in broken)),
        )


def missing_callbacks(facts: Facts) -> Iterator[Finding]:
    if not (code := facts.snapshot.code):
        return
    by_hook = facts.row.by_hook
    # Older versions of WordPress leave events of their own behind, and a pause removes callbacks.
    excused = code.hooked | CORE_HOOKS.keys() | paused_hooks(facts.snapshot.settings)
    if hooks := tuple(
        {event.hook: None for event in facts.row.active if event.hook not in excused}
    ):
        lines = (f"{short(hook)} has {count(len(by_hook[hook]), 'event')}." for hook in hooks)
        yield Finding(
            "no-callback",
            Severity.NOTICE,
            f"{count(len(hooks), 'hook')} with no callback: {named(hooks)}",
            listed(lines, len(hooks)),
            "No code listens to them during a cron run, so they do nothing. They are usually "
            "left by a plugin that was removed; keep them if it is only switched off for now.",
            hooks=hooks,
            fix=EditFix("Delete events", DeleteHooks(hooks), deletes=True),
        )
