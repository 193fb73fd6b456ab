"""Checks of the plugins that replace WP-Cron."""

from collections.abc import Iterator

from cronloupe_core.base.profile import Scheduler
from cronloupe_core.base.text import count
from cronloupe_core.model.cron.edits import Batch, ChangeEvent
from cronloupe_core.model.cron.event import Problem
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.model.health.finding import EditFix, Finding, Severity, hooks_of, named


def unclear_scheduler(facts: Facts) -> Iterator[Finding]:
    if facts.snapshot.scheduler is Scheduler.UNKNOWN:
        yield Finding(
            "unclear-scheduler",
            Severity.NOTICE,
            "Both Cavalcade and WP-Cron hold events",
            (facts.snapshot.scheduler_note,),
            "Until that is settled, events of the unused one look overdue.",
        )


def failed_in_cavalcade(facts: Facts) -> Iterator[Finding]:
    if failed := [event for event in facts.row.events if event.has_failed]:
        retries = [ChangeEvent(event, time=max(event.time, facts.now)) for event in failed]
        yield Finding(
            "failed-in-cavalcade",
            Severity.WARNING,
            f"{count(len(failed), 'failed job')}: {named(event.hook for event in failed)}",
            (Problem.JOB_FAILED.effect,),
            "History has what the job logged.",
            hooks=hooks_of(failed),
            fix=EditFix("Try again", Batch(retries, f"Retry {count(len(failed), 'failed job')}")),
        )
