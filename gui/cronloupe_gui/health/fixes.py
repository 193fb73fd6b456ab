"""A finding's fix as a write, which is always previewed and asked about first."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from cronloupe_core.base.progress import Progress
from cronloupe_core.base.text import count
from cronloupe_core.model.cron.edits import described
from cronloupe_core.model.health.edits import PUBLISH_HOOK
from cronloupe_core.model.health.finding import EditFix, Finding, Fix, ReleaseFix
from cronloupe_core.model.result import WriteOptions, WriteResult
from cronloupe_core.model.runs import RunReport
from cronloupe_gui.events.running import Reports, run_write
from cronloupe_gui.locks.releasing import preview_release, release_on
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.write import Preview, Task, Write, change_preview, edit_write

if TYPE_CHECKING:
    from cronloupe_core.site import Site

_UNDO = "You can undo this."
MISSED_POSTS = "missed-posts"
_CATCH_UP = {
    **dict.fromkeys(
        ("cron-not-running", "lock-churn", "missed-events", "late-events"), "Run Due Events…"
    ),
    MISSED_POSTS: "Publish Now…",
}


def fix_label(finding: Finding) -> str:
    """Empty where the finding has neither a fix nor overdue events that a run would clear."""
    if finding.fix:
        return f"{finding.fix.label.title()}…"
    return _CATCH_UP.get(finding.id, "")


def catch_up_write(
    session: Session, finding: Finding, done: Callable[[Reports], object], site: Site, _: object
) -> Write[RunReport] | None:
    """In the site's lane: a run of what cron has left waiting, if it has left any."""
    snapshot = site.snapshot()
    now = snapshot.now()
    due = [event for event in snapshot.events if event.is_due(now) and not event.problem]
    explanation = "This does once what cron should have done. A run cannot be undone."
    if finding.id == MISSED_POSTS:
        due = [event for event in due if event.hook == PUBLISH_HOOK]
        explanation = "This publishes the overdue posts now. Otherwise they wait for cron."
    if not due:
        return None
    write = run_write(described(due), {session: due}, done)
    return replace(write, ask=True, explanation=explanation)


def fix_write(session: Session, fix: Fix) -> Write[WriteResult]:
    verb, _, what = fix.label.partition(" ")
    if isinstance(fix, EditFix):
        edits = {session: fix.edit}
        return edit_write(verb, what, edits, dangerous=fix.deletes, ask=True, explanation=_UNDO)
    if isinstance(fix, ReleaseFix):
        task: Task[WriteResult] = Task(
            session, partial(release_on, fix.locks, False), partial(preview_release, fix.locks)
        )
        return Write(verb, what, [task], dangerous=True, explanation=_UNDO)
    task = Task(session, _repair, partial(_preview_repair, session))
    return Write(verb, what, [task], ask=True, explanation="The old row is saved to a file first.")


def _preview_repair(session: Session, site: Site) -> Preview:
    plan = site.preview_repair()
    steps = change_preview(session, plan.change)
    warning = f"{count(len(plan.lost), 'part')} of the row cannot be kept; they are listed first."
    return Preview(
        [*plan.lost, *steps.lines], len(plan.lost) + steps.total, warning if plan.lost else ""
    )


def _repair(site: Site, options: WriteOptions, progress: Progress) -> WriteResult:
    return site.repair(options, progress)
