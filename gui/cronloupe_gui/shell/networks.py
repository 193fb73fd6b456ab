"""The other sites of a saved multisite network: listed, and read all together."""

from __future__ import annotations

import time
from collections.abc import Set
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from cronloupe_core.base.profile import Profile
from cronloupe_core.base.progress import Progress
from cronloupe_core.model.cron.status import Status
from cronloupe_core.model.summary import Summary, summarize
from cronloupe_gui.kit.jobs import expected
from cronloupe_gui.shell.opener import Opener
from cronloupe_gui.shell.session import Reading, Session

if TYPE_CHECKING:
    from cronloupe_core.model.blogs import Blog
    from cronloupe_core.site import Site

    # None for a site that was passed over.
    Listing = list[tuple[Blog, Profile, Reading | Exception | None]]


class Networks(QObject):
    listed = Signal()  # A network has other members than before.

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.tried_at: dict[Session, float] = {}
        self.reading: set[Session] = set()

    def refresh(self, root: Session, passed_over: Set[Session]) -> None:
        if root not in self.reading:
            self.reading.add(root)
            skipped = {member.blog for member in root.members if member in passed_over}
            root.jobs.submit(
                root,
                partial(_read, root.opener, skipped),
                partial(self._arrived, root, root.opener, time.monotonic()),
                partial(self._failed, root),
            )

    def drop(self, root: Session) -> None:
        for member in root.members:
            member.close()
        root.members = []
        self.tried_at.pop(root, None)

    def _arrived(self, root: Session, opener: Opener, began: float, listing: Listing) -> None:
        self.reading.discard(root)
        if opener is not root.opener or root.is_closed:
            return
        self.tried_at[root] = time.monotonic()
        old = {member.blog: member for member in root.members}
        members, changed = [], []
        for blog, profile, answer in listing:
            member = old.pop(blog, None)
            if member is None:
                member = Session(root.on_news, opener.fleet, profile, root.secrets)
                member.network, member.blog, member.opener = root, blog, opener
            elif answer and _is_news(member, answer):
                changed.append(member)
            if answer and member.read_at < began:
                member.take(_with_last_report(member, answer))
            members.append(member)
        for gone in old.values():
            gone.close()
        if members != root.members:
            root.members = members
            self.listed.emit()
        for session in (*changed, root):
            session.announce()

    def _failed(self, root: Session, error: Exception) -> None:
        self.reading.discard(root)
        if root.is_closed:
            return
        self.tried_at[root] = time.monotonic()
        # With no member to show it on, the failure to list them must show on the network itself.
        for session in root.members or [root]:
            is_news = session.error is None
            session.take(error)
            if is_news:
                session.announce()
        expected(error)


def _with_last_report(member: Session, answer: Reading | Exception) -> Reading | Exception:
    """A report stands until the site's next check, unless its figures now speak against it."""
    before = member.reading
    if isinstance(answer, Exception) or member.error or before is None:
        return answer
    old, new = (_signs(reading.summary) for reading in (before, answer))
    return replace(answer, report=before.report) if old == new else answer


def _signs(summary: Summary) -> tuple[object, ...]:
    return summary.events is None, summary.overdue_status is Status.MISSED, summary.stale_locks


def _is_news(member: Session, answer: Reading | Exception) -> bool:
    before = member.reading
    if isinstance(answer, Exception) or member.error or before is None:
        return True
    old, new = before.snapshot, answer.snapshot
    return (
        old.events is not new.events
        or _signs(before.summary) != _signs(answer.summary)
        or before.summary.overdue_status is not answer.summary.overdue_status
        or (old.locks, old.has_fresh_changes, old.overwritten)
        != (new.locks, new.has_fresh_changes, new.overwritten)
    )


def _read(opener: Opener, skipped: Set[Blog | None], progress: Progress) -> Listing:
    def read(site: Site) -> Listing:
        members = opener.fleet.other_members(site)
        answers: dict[Site, Reading | Exception | None] = {
            each.site: Reading(each.value, summarize(each.value)) if each.value else each.error
            for each in opener.fleet.member_snapshots(
                site, [m for m in members if m.blog not in skipped]
            )
        }
        return [(member.blog, member.profile, answers.get(member)) for member in members]

    return opener.fleet.use(opener.site(), read, progress, repeatable=True)
