"""A site's locks: in its options, and in plugins' own tables."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import tzinfo
from functools import cached_property
from typing import TYPE_CHECKING

from cronloupe_core.access.site_access import SiteAccess
from cronloupe_core.access.tables.process_list import HolderWatch
from cronloupe_core.access.tables.reads import among, contains, either
from cronloupe_core.base.errors import AccessDenied, NotWordPress
from cronloupe_core.base.text import to_bytes
from cronloupe_core.base.together import together
from cronloupe_core.model.cron.lock_value import DEFAULT_TIMEOUT
from cronloupe_core.model.locks.catalogue import Catalogue
from cronloupe_core.model.locks.judge import find_locks, is_free, judge_value, release_effect
from cronloupe_core.model.locks.lock import Lock
from cronloupe_core.model.options import OptionRow
from cronloupe_core.model.site_code import SiteCode
from cronloupe_core.model.tables import TableChange
from cronloupe_core.reading.options import cron_lock_in
from cronloupe_core.store.lock_patterns import load_catalogue

if TYPE_CHECKING:
    from cronloupe_core.reading.claims import ClaimReader


class LockReader:
    def __init__(self, access: SiteAccess) -> None:
        self._access = access
        self._cron_holder = HolderWatch(access.process_list)

    def in_options(self, rows: Sequence[OptionRow], code: SiteCode | None) -> tuple[Lock, ...]:
        now, value = self._access.database.now(), cron_lock_in(rows)
        holder_gone = value is not None and self._cron_holder.is_gone(value, now)
        timeout = int(code.lock_timeout) if code else DEFAULT_TIMEOUT
        return find_locks(rows, now, load_catalogue(), holder_gone, timeout)

    def in_tables(self, code: SiteCode | None, zone: tzinfo) -> tuple[Lock, ...]:
        """Costs no query on a site that has none of these tables."""
        has_queue = self._access.tables.own("actionscheduler_actions")
        if not (has_queue or _wordfence_table(self._access)):
            return ()
        scans, claims = together(
            lambda: _if_readable(lambda: _wordfence_locks(self._access, load_catalogue())),
            lambda: _if_readable(lambda: self._claims.read(code, zone) if has_queue else ()),
        )
        return (*scans, *claims)

    @cached_property
    def _claims(self) -> "ClaimReader":
        from cronloupe_core.reading.claims import ClaimReader

        return ClaimReader(self._access)


def _if_readable(read: Callable[[], Iterable[Lock]]) -> list[Lock]:
    """A table that was dropped since, or that this user may not read, must not hide the rest."""
    with suppress(NotWordPress, AccessDenied):
        return list(read())
    return []


def _wordfence_table(access: SiteAccess) -> str | None:
    return access.tables.shared("wfConfig") or access.tables.shared("wfconfig")


def _wordfence_locks(access: SiteAccess, catalogue: Catalogue) -> Iterator[Lock]:
    tables = access.tables
    if (name := _wordfence_table(access)) is None:
        return
    named = either(among("name", ["wf_scanRunning"]), contains("name", ".lock"))
    for row in tables.matching(name, ("name", "val"), named, is_routine=True):
        lock, value = str(row["name"]), str(row["val"] or "")
        kind = catalogue.kind_of("wordfence", lock)
        if kind is None or is_free(kind, to_bytes(value)):
            continue
        verdict = judge_value(kind, to_bytes(value), access.database.now())
        released = {**row, "val": kind.free[0]} if kind.release == "set" else None
        yield Lock(
            lock,
            verdict.state,
            kind.owner,
            verdict.blocks or kind.blocks,
            verdict.reason,
            release_effect(kind, lock),
            verdict.taken,
            verdict.expires,
            table_release=(TableChange(name, "name", row, released),),
            details=((f"{name}: {lock}", value),),
            raw_sql=True,
        )
