"""What a site can add to the account of a run: what it is waiting for, and its PHP log."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile

from cronloupe_core.base.errors import AccessDenied, NotThisWay, NotWordPress, Unreachable
from cronloupe_core.base.text import duration
from cronloupe_core.model.history.evidence import LOG, WAITING, Evidence, evidence_of, run_evidence
from cronloupe_core.model.history.run import RowKind, Run, RunResult
from cronloupe_core.model.history.run_details import RunDetails
from cronloupe_core.model.history.run_filter import RunFilter
from cronloupe_core.model.result import ItemResult, ItemState
from cronloupe_core.reading.reader import SiteReader

# How long after its start the log is searched for a run whose end is not known.
_UNKNOWN_SECONDS = 15 * 60
_NEEDS_FOLDER = "Reading the log needs the site's WordPress folder, on this computer or over SSH."


def site_evidence(reader: SiteReader, run: Run) -> list[Evidence]:
    """Returns all the evidence for a run. Reading the log starts the site's PHP."""
    sections = run_evidence(run, reader.access.database.now())
    if run.result is RunResult.RUNNING and not run.details.waiting_for:
        sections[:0] = _database_wait(reader, run.details.connection)
    return sections + _log(reader, run)


def as_recorded(reader: SiteReader, items: Sequence[ItemResult], since: float) -> list[ItemResult]:
    """A run through wp-cron.php tells nothing of itself, but the companion has recorded it."""
    runs: list[Run] = []
    with suppress(NotWordPress, AccessDenied):
        if record := reader.companion.record(reader.settings):
            newest = record.stream(RunFilter(), 2 * len(items) + 20)
            runs = list(takewhile(lambda run: run.started >= since, newest))
    by_event = {run.family: run for run in runs if run.kind == RowKind.JOB}
    started = (ItemState.RAN, ItemState.FAILED, ItemState.RUNNING)
    return [
        _told_by(run, item, reader)
        if item.event and item.state in started and (run := by_event.get(item.event.family))
        else item
        for item in items
    ]


def _told_by(run: Run, item: ItemResult, reader: SiteReader) -> ItemResult:
    if run.result.is_open:
        found = [each for each in site_evidence(reader, run) if each.heading != LOG]
        return replace(item, evidence=found)
    return replace(
        item,
        state=ItemState.FAILED if run.has_failed else ItemState.RAN,
        detail=run.failure or run.explanation,
        seconds=item.seconds if run.seconds is None else run.seconds,
        peak_memory=run.peak_memory,
        evidence=run_evidence(run, run.started),
        have_requests_failed=run.details.all_requests_failed,
    )


def _database_wait(reader: SiteReader, connection: int) -> list[Evidence]:
    connections = reader.access.process_list.read()
    if connection in connections.blocked:
        text = f"A lock in the database, for {duration(connections.busy[connection])} so far."
    elif seconds := connections.busy.get(connection):
        text = f"A database query, for {duration(seconds)} so far."
    elif seconds := connections.idle.get(connection):
        text = (
            f"Neither the database, which it last used {duration(seconds)} ago, nor a request "
            "through WordPress. It is computing or sleeping, or has a connection of its own."
        )
    else:
        return []
    return [Evidence(WAITING, [text])]


def _log(reader: SiteReader, run: Run) -> list[Evidence]:
    from cronloupe_core.access.bridge.error_log import log_between

    missing = [Evidence(LOG, [_NEEDS_FOLDER])] if run.has_failed else []
    if not (bridge := reader.access.bridge):
        return missing
    length = _UNKNOWN_SECONDS if run.seconds is None else run.seconds
    until = reader.access.database.now() if run.result.is_open else run.started + length
    try:
        entries = log_between(bridge, run.started, until)
    except NotThisWay:
        return missing
    except Unreachable as error:
        return [Evidence(LOG, [f"The log cannot be read. {error}"])]
    if not entries and run.has_failed:
        text = "It has no lines from then." if entries == [] else "No readable log was found."
        return [Evidence(LOG, [text])]
    args = next((e.args for e in reader.store.listed() if e.family == run.family), b"")
    return evidence_of(RunDetails(), entries or (), args)
