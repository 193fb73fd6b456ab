"""One site's share of releasing locks. This runs in the site's lane."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import CacheInTheWay
from cronloupe_core.base.text import count, printable
from cronloupe_core.model.locks.lock import Lock, LockState
from cronloupe_core.writing.told import Told
from cronloupe_gui.shell.write import Preview

if TYPE_CHECKING:
    from cronloupe_core.site import Site


def preview_release(locks: Sequence[Lock], _: Site) -> Preview:
    in_use = [lock for lock in locks if lock.state is not LockState.STALE]
    warning = ""
    if in_use:
        which = printable(in_use[0].name) if len(in_use) == 1 else count(len(in_use), "lock")
        warning = f"{which} may be in use, so a job could run twice at once."
    elif any(lock.may_be_running for lock in locks):
        warning = "A lock is stale by its age alone, and its job may still be running."
    return Preview([f"{k.name} ({k.state}): {k.effect}" for k in locks], warning=warning)


def release_on(locks: Sequence[Lock], force: bool, site: Site, *_: object) -> Told:
    report = site.release(locks, force)
    if report.errors and not report.released:
        # Of all refusals, this is the one that the window can offer a way out of.
        raise next((e for e in report.errors if isinstance(e, CacheInTheWay)), report.errors[0])
    # One Undo must not bring back only a part; History has each entry.
    return Told.of(report.message, report.entry_ids[0] if len(report.entry_ids) == 1 else None)
