"""Whether the companion's files are fit to run."""

from collections.abc import Iterator

from cronloupe_core.model.companion.status import HOW_TO_INSTALL, damage_of
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.model.health.finding import Finding, Severity, short
from cronloupe_core.model.health.verdict import Verdict


def damaged_companion(facts: Facts) -> Iterator[Finding]:
    companion = facts.snapshot.companion
    if files := damage_of(companion, facts.snapshot.code):
        message = "The companion is damaged, so it records and reports nothing"
        evidence = f"These files are missing or altered: {short(files)}."
        advice = f"An upload may have broken off, or a scanner removed them. {HOW_TO_INSTALL}"
    elif companion and companion.runs_old_code:
        message = "The web server still runs the companion's old version, which sends no alerts"
        evidence = "Its files were updated, but OPcache has kept the old code."
        advice = "Reload PHP on the server, or install the companion again."
    else:
        return
    yield Finding(
        "companion-damaged",
        Severity.WARNING,
        message,
        (evidence,),
        advice,
        subject="companion",
        verdict=Verdict.DAMAGED,
        explains=("companion-silent",),
    )
