"""Checks for a site that is set up so that cron cannot work as it is shown."""

from collections.abc import Iterator
from contextlib import suppress

from cronloupe_core.base.errors import UnreadableData
from cronloupe_core.base.text import printable
from cronloupe_core.model.cron.masking import masked_text
from cronloupe_core.model.cron.row import read_row
from cronloupe_core.model.health.checks.chain import LATENESS
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.model.health.finding import DropCacheFix, Finding, Severity, named, short
from cronloupe_core.model.health.storage import StorageFault
from cronloupe_core.model.health.verdict import ROW, Verdict
from cronloupe_core.model.history.run import RowKind

_EFFECTS = (*LATENESS, "reschedule-errors", "scheduling-error", "runs-too-often")
_HOUR = 3600
_NOT_SAVED = "could_not_set"
_STANDS_STILL = "WordPress moves an event before it fires it, so due jobs run again or not at all."


def unsaved_row(facts: Facts) -> Iterator[Finding]:
    if refusal := facts.storage.refusal or _refusal_in_php(facts):
        yield Finding(
            "unsaved-row",
            Severity.CRITICAL,
            f"WordPress cannot save its cron row: {refusal.cause}",
            (_STANDS_STILL,),
            refusal.remedy,
            subject=ROW,
            verdict=Verdict.DAMAGED,
            explains=(*_EFFECTS, "oversized-row"),
        )


def _refusal_in_php(facts: Facts) -> StorageFault | None:
    code = facts.snapshot.code
    if code and code.row_refusal and facts.snapshot.scheduler.uses_row:
        remedy = "Remove that obstacle: WordPress must be able to update the option named cron."
        return StorageFault(printable(masked_text(code.row_refusal)[:300]), remedy)
    logged = [error for error in facts.event_errors if error.code == _NOT_SAVED]
    if stuck := _unmoved(facts, [(error.hook, error.time) for error in logged]):
        remedy = printable(f"Look for a database error beside those lines in {logged[-1].log}.")
        return StorageFault(f"it failed to move {named(stuck)}", remedy)
    rows = facts.snapshot.recent_runs.rows if facts.snapshot.recent_runs else ()
    recorded = [run for run in rows if run.kind == RowKind.ERROR and run.error_code == _NOT_SAVED]
    if stuck := _unmoved(facts, [(run.hook, run.started) for run in recorded]):
        remedy = "Look for a database error in the PHP error log, or a trigger on its table."
        return StorageFault(f"it failed to move {named(stuck)}", remedy)
    return None


def _unmoved(facts: Facts, failures: list[tuple[str, float]]) -> list[str]:
    """Hooks with an event that is still where it was when WordPress kept failing to move it."""
    stuck = [
        hook
        for hook, time in dict(failures).items()
        if facts.now - time < _HOUR
        if any(event.time <= time for event in facts.row.by_hook.get(hook, ()))
        if not any(event.problem for event in facts.row.by_hook[hook])
    ]
    return stuck if stuck and sum(hook == stuck[0] for hook, _ in failures) > 1 else []


def damaged_tables(facts: Facts) -> Iterator[Finding]:
    if damage := facts.storage.damage:
        yield Finding(
            "damaged-tables",
            Severity.WARNING,
            damage[0].cause,
            tuple(f"{fault.cause}." for fault in damage[1:]),
            " ".join(["Back the database up first.", *(fault.remedy for fault in damage)]),
            verdict=Verdict.DAMAGED,
        )


def cache_mismatch(facts: Facts) -> Iterator[Finding]:
    if not (cached := facts.storage.cached):
        return
    there = []
    with suppress(UnreadableData):
        there = list(read_row(cached.row).events)
    here = {event.place for event in facts.row.events}
    missing = here - {event.place for event in there}
    extra = [event for event in there if event.place not in here]
    evidence = ["WordPress runs the cached row, and its next save overwrites the database's."]
    if missing:
        evidence.append(f"Only in the database: {named(sorted(hook for _, hook, _ in missing))}.")
    if extra:
        evidence.append(f"Only in the cache: {named(event.hook for event in extra)}.")
    if cached.url and cached.url != facts.snapshot.settings.url:
        message = f"The object cache serves the options of {short(masked_text(cached.url))}"
        advice = (
            "Two sites share one cache without a prefix. Give each its own WP_REDIS_PREFIX or "
            "WP_CACHE_KEY_SALT in wp-config.php. If this site has only moved, flush its cache."
        )
        fix = None
    elif _is_left_over(facts, [event.time for event in extra if event.is_dated]):
        return
    else:
        message = "The object cache serves another cron row than the database holds"
        advice = (
            "Drop the cached copy, so that WordPress reads the database. If this returns, a copy "
            "of the site shares the cache: give each its own WP_REDIS_PREFIX."
        )
        fix = DropCacheFix()
    yield Finding(
        "cache-mismatch",
        Severity.CRITICAL,
        message,
        tuple(evidence),
        advice,
        fix=fix,
        subject=ROW,
        verdict=Verdict.DAMAGED,
        explains=_EFFECTS,
    )


def _is_left_over(facts: Facts, times: list[int]) -> bool:
    """A copy that stands still while the database moves on is not the web server's."""
    stopped = facts.now - _HOUR
    return (
        min(times, default=facts.now)
        < stopped
        < min((event.time for event in facts.row.active[:1]), default=0)
    )
