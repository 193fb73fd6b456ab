"""A hold on cron makes work late on purpose, which is no fault."""

from collections.abc import Iterator

from cronloupe_core.model.health.checks.chain import LATENESS
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.model.health.finding import HELD, Finding, Severity
from cronloupe_core.model.health.verdict import CRON, Verdict

DELAYS = (*LATENESS, "missed-posts")


def held_cron(facts: Facts) -> Iterator[Finding]:
    if facts.held_until is None or facts.snapshot.is_silenced:
        return
    if facts.held_until > facts.now:
        message, advice = "Cron is on hold", "What falls due runs when the hold ends."
    elif any(event.time <= facts.now for event in facts.row.active[:1]):
        message, advice = "Cron is catching up after a hold", "The next cron run does that."
    else:
        return
    evidence = ("Late work is not reported meanwhile.",)
    yield Finding(
        HELD,
        Severity.NOTICE,
        message,
        evidence,
        advice,
        subject=CRON,
        verdict=Verdict.PAUSED,
        excuses=DELAYS,
    )
