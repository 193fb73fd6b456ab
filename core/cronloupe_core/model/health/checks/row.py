"""Checks of the cron row itself."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from heapq import nlargest

from cronloupe_core.base.text import byte_size, count
from cronloupe_core.model.cron.arguments import args_summary
from cronloupe_core.model.cron.event import NO_ARGS, Problem
from cronloupe_core.model.cron.masking import masked
from cronloupe_core.model.health.checks.chain import NO_JOBS_REACHED
from cronloupe_core.model.health.edits import PUBLISH_HOOK, Dedupe, DeleteHooks
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.model.health.finding import (
    EditFix,
    Finding,
    RepairFix,
    Severity,
    listed,
    named,
    short,
)
from cronloupe_core.model.health.verdict import ROW, Verdict

FLOOD_EVENTS = 500
_MOST = 200
# What Site Health allows for all autoloaded options together.
OVERSIZED_BYTES = 800_000
_BLOCKING = {Problem.OUT_OF_ORDER, Problem.WORD_TIME, Problem.NOT_AN_EVENT}
_REPAIR = "A repair shows what it will change first, and saves the old row."


def unreadable_row(facts: Facts) -> Iterator[Finding]:
    if error := facts.snapshot.row_error:
        message = "The cron row is unreadable, so no event runs"
        yield Finding(
            "unreadable-row",
            Severity.CRITICAL,
            message,
            (error,),
            _REPAIR,
            fix=RepairFix(),
            subject=ROW,
            verdict=Verdict.DAMAGED,
        )


def damaged_row(facts: Facts) -> Iterator[Finding]:
    hooks: dict[Problem, list[str]] = defaultdict(list)
    for event in facts.row.damaged:
        assert event.problem
        hooks[event.problem].append(event.hook)
    evidence = [f"{kind.label}: {named(names)}. {kind.effect}" for kind, names in hooks.items()]
    if facts.lacks_version:
        evidence.append(
            "It has no version, so WordPress will take it for an old row and garble it."
        )
    if evidence:
        is_harmless = set(hooks) == {Problem.NOT_A_GROUP} and not facts.lacks_version
        names = tuple(dict.fromkeys(event.hook for event in facts.row.damaged if event.hook))
        yield Finding(
            "damaged-row",
            Severity.WARNING if is_harmless else Severity.CRITICAL,
            f"The cron row is damaged: {named(names)}" if names else "The cron row is damaged",
            tuple(evidence),
            _REPAIR,
            hooks=names,
            fix=RepairFix(),
            subject=ROW,
            verdict=Verdict.DAMAGED,
            explains=NO_JOBS_REACHED if _BLOCKING & {*hooks} else (),
            supersedes=("reschedule-errors", "scheduling-error"),
        )


def duplicate_events(facts: Facts) -> Iterator[Finding]:
    for hook, number in Counter(event.hook for event in facts.row.duplicates).most_common(_MOST):
        yield Finding(
            "duplicate-events",
            Severity.WARNING,
            f"{facts.job(hook)} has {count(number, 'duplicate event')}",
            ("Each has the hook, arguments and schedule of an earlier one.",),
            "The job runs more often than meant. If they return, its plugin schedules it without "
            "looking first.",
            hooks=(hook,),
            fix=EditFix("Remove duplicates", Dedupe([hook]), deletes=True),
            subject=hook,
            verdict=Verdict.TOO_OFTEN,
        )


def flooding_hooks(facts: Facts) -> Iterator[Finding]:
    if not facts.snapshot.scheduler.uses_row:
        return
    large = [(h, events) for h, events in facts.row.by_hook.items() if len(events) >= FLOOD_EVENTS]
    twins = Counter(event.hook for event in facts.row.duplicates) if large else {}
    for hook, events in large:
        # Each scheduled post needs its event, and duplicates have a gentler fix.
        if hook != PUBLISH_HOOK and len(events) - twins.get(hook, 0) >= FLOOD_EVENTS:
            yield Finding(
                "hook-flood",
                Severity.WARNING,
                f"{facts.job(hook)} floods the cron row with {count(len(events), 'event')}",
                (
                    f"They take about {byte_size(facts.row.size_by_hook[hook])} of the row's "
                    f"{byte_size(facts.snapshot.row_size)}.",
                    "WordPress rewrites the whole row for each event that it runs or adds.",
                ),
                "Their plugin may schedule one for each visit, or may have been removed. "
                "Deleting them drops the work that they stand for.",
                hooks=(hook,),
                fix=EditFix("Delete events", DeleteHooks([hook]), deletes=True),
                subject=hook,
                verdict=Verdict.TOO_OFTEN,
                supersedes=("oversized-row",),
            )


def oversized_row(facts: Facts) -> Iterator[Finding]:
    size, by_hook = facts.snapshot.row_size, facts.row.by_hook
    if size > OVERSIZED_BYTES and by_hook and facts.snapshot.scheduler.uses_row:
        largest = nlargest(5, ((part, hook) for hook, part in facts.row.size_by_hook.items()))
        largest = [(part, hook) for part, hook in largest if part * 20 >= largest[0][0]]
        yield Finding(
            "oversized-row",
            Severity.WARNING,
            f"The cron row takes {byte_size(size)}, led by {short(largest[0][1])}",
            tuple(
                f"{short(hook)}: {count(len(by_hook[hook]), 'event')}, about {byte_size(part)}."
                for part, hook in largest
            ),
            "WordPress loads it on every request. Delete the events that are no longer needed.",
            hooks=tuple(hook for _, hook in largest),
            subject=ROW,
        )


def secret_arguments(facts: Facts) -> Iterator[Finding]:
    def example(hook: str) -> str:
        telling = (e.args for e in facts.row.by_hook[hook] if masked(e.args) is not e.args)
        return f"{short(hook)}: {args_summary(next(telling, NO_ARGS))}"

    if hooks := facts.row.secret_hooks:
        yield Finding(
            "secret-arguments",
            Severity.NOTICE,
            f"Arguments that look like secrets: {named(hooks)}",
            listed(map(example, hooks), len(hooks)),
            "They are in every backup of the database, and any plugin can read them. "
            "A job can look its secret up when it runs.",
            hooks=tuple(hooks),
            subject=ROW,
        )
