"""Silencing a site, and lifting the silence."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import Refused, StoreFailure
from cronloupe_core.base.text import count
from cronloupe_core.model.companion.silence import silence_row
from cronloupe_core.model.companion.status import HOW_TO_INSTALL, companion_of
from cronloupe_core.model.options import RowChange, RowChanges
from cronloupe_core.model.queue.action import PAST_DUE, ActionFilter, NoQueue
from cronloupe_core.model.result import Result
from cronloupe_core.model.settings import SILENCE_OPTION
from cronloupe_core.store.notes import SiteNotes
from cronloupe_core.writing.operation import Operation, with_notes

if TYPE_CHECKING:
    from cronloupe_core.writing.writer import Writer

EFFECT = (
    "No cron event and no queued action runs until the silence is lifted, whoever starts them, also"
    " while Cronloupe is closed. They wait where they are. Mail that a page sends by itself, such"
    " as a password reset, still goes out."
)
WITHOUT_COMPANION = (
    "Without it, a hold on cron stops wp-cron.php and the queue's runner in wp-admin, but only"
    " while it lasts, and WP-CLI still runs events and the queue."
)
_UNVERIFIED = (
    "Without the site's WordPress folder, Cronloupe cannot see that the companion's files are"
    " there. Health tells you if events run all the same."
)
_UNDER_WAY = "A cron run is under way, and finishes the events that it has begun with."


@dataclass(frozen=True)
class SilenceSite(Operation):
    def perform(self, writer: Writer) -> Result:
        from cronloupe_core.model.locks.cron_lock import HOLD_TOKEN, NAME
        from cronloupe_core.model.locks.lock import LockState

        snapshot, reader = writer.snapshot(), writer.reader
        if not snapshot.scheduler.uses_row:
            raise Refused(
                "This site's events may be run by a scheduler of its own, such as Cavalcade, which"
                " the companion cannot stop without losing them. Stop that runner on the server."
            )
        notes = _check_companion(writer)
        silence, settings = reader.silence, reader.settings
        if silence and silence.is_on and silence.address == settings.url:
            unchanged = writer.result("Silence the site", has_changed=False)
            return replace(unchanged, report="The site is silenced already.")
        held = (k for k in snapshot.locks if k.state is LockState.HELD and k.token != HOLD_TOKEN)
        notes += (_UNDER_WAY,) * any(lock.name == NAME for lock in held)
        before = settings.rows.get(SILENCE_OPTION)
        row = silence_row(reader.place, settings.url, writer.access.server_mark(), writer.now())
        result = writer.change_rows(RowChanges((RowChange(before, row),)), "Silence the site")
        report = "Silenced the site: no events and no queue run until that is lifted."
        return replace(with_notes(result, *notes), report=report)


@dataclass(frozen=True)
class LiftSilence(Operation):
    def perform(self, writer: Writer) -> Result:
        reader, summary = writer.reader, "Lift the silence"
        if not (silence := reader.silence):
            return replace(writer.result(summary, False), report="The site is not silenced.")
        backlog = _backlog(writer) if silence.is_on else ""
        change = RowChange(reader.settings.rows[SILENCE_OPTION], None)
        result = writer.change_rows(RowChanges((change,)), summary)
        if silence.is_on and not writer.is_preview:
            with suppress(StoreFailure):  # As after a hold, Health gives cron time to catch up.
                SiteNotes(reader.journal.site).set("held until", writer.now())
        report = f"Lifted the silence. {backlog}".strip()
        return replace(result, report=report, warnings=(backlog,) if backlog else ())


def _check_companion(writer: Writer) -> tuple[str, ...]:
    """Returns notes. A copied database often names a companion whose files stayed behind."""
    from cronloupe_core.access.companion.installer import find_installation

    reader, profile, bridge = writer.reader, writer.access.profile, writer.access.bridge
    companion = companion_of(reader.settings)
    if profile.wordpress_user or (companion and profile.demo):
        return ()
    if companion and bridge and not bridge.is_missing():
        files = find_installation(bridge, writer.progress).files
        if any(name.endswith("/Silence.php") for name in files):
            return ()
    elif companion and not companion.is_silent(reader.store.listed(), writer.now()):
        return (_UNVERIFIED,)
    raise Refused(
        f"The site was not silenced: that needs the companion. {HOW_TO_INSTALL} {WITHOUT_COMPANION}"
    )


def _backlog(writer: Writer) -> str:
    now = writer.now()
    events, actions = sum(event.is_due(now) for event in writer.reader.store.listed()), 0
    with suppress(NoQueue):
        actions = writer.access.queue().count(ActionFilter(PAST_DUE))
    waiting = [count(n, noun) for n, noun in ((events, "event"), (actions, "queued action")) if n]
    return f"What is due will now run: {' and '.join(waiting)}." if waiting else ""
