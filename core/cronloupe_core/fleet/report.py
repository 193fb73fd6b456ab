"""Gathers what a report says of each site, and saves the page."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from cronloupe_core.model.companion.runs import RunFilter
from cronloupe_core.model.cron.masking import masked_text
from cronloupe_core.model.cron.status import thresholds
from cronloupe_core.model.history.records import RecordKind
from cronloupe_core.model.queue.action import PAST_DUE, ActionFilter, ActionStatus, NoQueue
from cronloupe_core.model.report.page import report_page
from cronloupe_core.model.report.period import (
    QueueTotals,
    SitePeriod,
    job_totals,
    lasting_changes,
    merged,
)
from cronloupe_core.store.files import save_file

if TYPE_CHECKING:
    from cronloupe_core.site import Site

_FAILED_ACTIONS_READ = 1000
_FAILING_HOOKS = 10


def site_period(site: Site, since: float) -> SitePeriod:
    snapshot = site.snapshot()
    health = site.check(snapshot)
    history, until = site.recorded_history(), snapshot.taken
    records = [record for record in history.records(RunFilter()) if record.time >= since]
    spans, companion = site.history().watched(), snapshot.companion
    is_recorded = bool(companion and snapshot.recent_runs and snapshot.recent_runs.rows)
    if companion and snapshot.recent_runs and is_recorded:
        has_stopped = companion.is_silent(snapshot.events, until)
        last = snapshot.recent_runs.rows[-1].started if has_stopped else until
        spans.append((history.recorded_since(), last))
    # A visitor's cron is always a little behind; a system cron may be by up to its interval.
    late_after = max(thresholds(snapshot.cron_disabled)[0], thresholds(False)[1])
    waiting = () if snapshot.is_silenced else snapshot.events
    overdue = [e for e in waiting if e.is_dated and not e.problem and e.time < until - late_after]
    return SitePeriod(
        site.profile.name,
        since,
        until,
        snapshot.url,
        snapshot.zone,
        seen=merged(spans, since, until),
        is_recorded=is_recorded,
        late_after=late_after,
        jobs=job_totals(records, late_after),
        overdue=overdue,
        changes=lasting_changes(records),
        vanished=[record for record in records if record.kind is RecordKind.VANISHED],
        queue=_queue_totals(site, since),
        health=health,
    )


def unread_period(name: str, since: float, error: Exception) -> SitePeriod:
    return SitePeriod(name, since, time.time(), problem=str(error))


def save_report(path: Path, title: str, sites: Sequence[SitePeriod]) -> None:
    save_file(path, report_page(title, sites).encode("utf-8", "replace"))


def _queue_totals(site: Site, since: float) -> QueueTotals | None:
    try:
        queue = site.queue()
    except NoQueue:
        return None
    failed = ActionFilter(ActionStatus.FAILED, tried_since=since)
    actions = queue.page(failed, size=_FAILED_ACTIONS_READ)
    hooks = []
    for hook, _ in Counter(action.hook for action in actions).most_common(_FAILING_HOOKS):
        last = next(action for action in actions if action.hook == hook)
        error = "".join(line.message for line in queue.log(last.id)[-1:])
        number = queue.count(ActionFilter(ActionStatus.FAILED, hook, tried_since=since))
        hooks.append((hook, number, masked_text(error, last.serialized_args)))
    return QueueTotals(
        queue.count(ActionFilter(ActionStatus.COMPLETE, tried_since=since)),
        queue.count(failed),
        queue.count(ActionFilter(PAST_DUE)),
        hooks,
    )
