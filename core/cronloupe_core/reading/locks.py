"""A site's locks: in its options, and in plugins' own tables."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import tzinfo
from functools import cached_property
from typing import TYPE_CHECKING

from cronloupe_core.access.process_list import HolderWatch
from cronloupe_core.access.site_access import SiteAccess
from cronloupe_core.base.errors import AccessDenied, NotWordPress
from cronloupe_core.base.text import to_bytes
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

    def read(
        self, rows: Sequence[OptionRow], code: SiteCode | None, zone: tzinfo
    ) -> tuple[Lock, ...]:
        catalogue, now, value = load_catalogue(), self._access.database.now(), cron_lock_in(rows)
        holder_gone = value is not None and self._cron_holder.is_gone(value, now)
        timeout = int(code.lock_timeout) if code else DEFAULT_TIMEOUT
        in_options = find_locks(rows, now, catalogue, holder_gone, timeout)
        return in_options + self._in_tables(catalogue, code, zone)

    def _in_tables(
        self, catalogue: Catalogue, code: SiteCode | None, zone: tzinfo
    ) -> tuple[Lock, ...]:
        """Costs no query on a site that has none of these tables."""
        locks: list[Lock] = []
        # A table that was dropped since, or that this user may not read, must not hide the rest.
        with suppress(NotWordPress, AccessDenied):
            locks += _wordfence_locks(self._access, catalogue)
        with suppress(NotWordPress, AccessDenied):
            if self._access.tables.find(f"{self._access.install.prefix}actionscheduler_actions"):
                locks += self._claims.read(code, zone)
        return tuple(locks)

    @cached_property
    def _claims(self) -> "ClaimReader":
        from cronloupe_core.reading.claims import ClaimReader

        return ClaimReader(self._access)


def _wordfence_locks(access: SiteAccess, catalogue: Catalogue) -> Iterator[Lock]:
    tables, prefix = access.tables, access.install.base_prefix
    name = tables.find(f"{prefix}wfConfig") or tables.find(f"{prefix}wfconfig")
    if name is None:
        return
    kinds = {k.pattern: k for k in catalogue.built_in if "wordfence" in k.stored}
    for row in tables.matching(name, ("name", "val"), name=kinds):
        kind, value = kinds.get(str(row["name"])), str(row["val"] or "")
        if kind is None or is_free(kind, to_bytes(value)):
            continue
        verdict = judge_value(kind, to_bytes(value), access.database.now())
        yield Lock(
            kind.pattern,
            verdict.state,
            kind.owner,
            verdict.blocks or kind.blocks,
            verdict.reason,
            release_effect(kind, kind.pattern),
            verdict.taken,
            verdict.expires,
            table_release=(TableChange(name, "name", row, {**row, "val": kind.free[0]}),),
            details=((f"{name}: {kind.pattern}", value),),
            raw_sql=True,
        )
