"""A finding's fix as a write, which is always previewed and asked about first."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from cronloupe_core.model.health.edits import PUBLISH_HOOK
from cronloupe_core.model.health.finding import Finding, Fix, RunFix
from cronloupe_core.operations.health.fixes import operation_for
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.write import Write, run_write

if TYPE_CHECKING:
    from cronloupe_core.site import Site

MISSED_POSTS = "missed-posts"


def fix_label(finding: Finding) -> str:
    """Empty where the finding has neither a fix nor overdue events that a run would clear."""
    from cronloupe_core.model.health.checks.chain import LATENESS  # It would slow the start.

    if finding.fix:
        return f"{finding.fix.label.title()}…"
    if finding.id == MISSED_POSTS:
        return "Publish Now…"
    return "Run Due Events…" if finding.id in LATENESS else ""


def catch_up_write(session: Session, finding: Finding, site: Site, _: object) -> Write | None:
    """In the site's job queue: a run of what cron has left waiting, if it has left any."""
    snapshot = site.snapshot()
    now = snapshot.now()
    due = [event for event in snapshot.events if event.is_due(now) and not event.problem]
    is_of_posts = finding.id == MISSED_POSTS
    if is_of_posts:
        due = [event for event in due if event.hook == PUBLISH_HOOK]
    if not due:
        return None
    explanation = "This does once what cron should have done. A run cannot be undone."
    write = run_write({session: due})
    if is_of_posts:
        explanation = "This publishes the overdue posts now. Otherwise they wait for cron."
        write = replace(write, verb="Publish", what="the overdue posts")
    return replace(write, ask=True, explanation=explanation)


def fix_write(session: Session, fix: Fix) -> Write:
    verb, _, what = fix.label.partition(" ")
    write = Write(verb, what, {session: operation_for(fix)}, fix.deletes, fix.explanation, ask=True)
    return replace(write, takes_note=not isinstance(fix, RunFix))  # A run leaves no line to note.
