"""A site's settings, the rows that may be locks, and its cron row, fetched together."""

from collections.abc import Sequence
from dataclasses import replace

from cronloupe_core.access.caches.finder import CacheProbe
from cronloupe_core.access.interfaces import Fetched, Known
from cronloupe_core.access.site_access import SiteAccess
from cronloupe_core.base.profile import NO_CACHE
from cronloupe_core.model.cache_evidence import CacheEvidence, CacheVerdict, weigh
from cronloupe_core.model.cron.lock_value import CRON_LOCK, is_ours, lock_time
from cronloupe_core.model.options import OptionRow
from cronloupe_core.model.settings import Settings
from cronloupe_core.schedulers.cron_row import StoredRow
from cronloupe_core.store.lock_patterns import load_catalogue


class OptionReader:
    def __init__(self, access: SiteAccess, row: StoredRow) -> None:
        self._access, self._row = access, row
        self._fetched: Fetched | None = None
        self._settings = Settings(())
        self._foreign_lock_time: float | None = None

    @property
    def settings(self) -> Settings:
        if not self._fetched:
            self.refresh()
        return self._settings

    @property
    def known(self) -> Known:
        """Without the last fetch, once the cron row has been read or written on its own."""
        is_whole = self._fetched and self._fetched.cron is self._row.data
        return Known(self._fetched if is_whole else None, self._row.data)

    def refresh(self) -> Fetched:
        known = self.known
        fetched = self._access.fetch(load_catalogue().name_patterns, known)
        return fetched if fetched is known.fetched else self.accept(fetched)

    def accept(self, fetched: Fetched) -> Fetched:
        if not self._fetched or fetched.rows != self._fetched.rows:
            self._settings = Settings(fetched.rows)
        self._fetched = fetched
        self._row.accept(fetched.cron)
        if (lock := cron_lock_in(fetched.rows)) and not is_ours(lock):
            self._foreign_lock_time = lock_time(lock)
        return fetched

    def cache_evidence(self) -> CacheEvidence:
        if self._access.profile.object_cache == NO_CACHE:
            return CacheEvidence(CacheVerdict.NONE, "You said that the site has no object cache.")
        hints = weigh(self.settings, self._access.database.now(), self._foreign_lock_time)
        return _with_finding(hints, self._access.caches.last)


def cron_lock_in(rows: Sequence[OptionRow]) -> bytes | None:
    return next((row.value for row in rows if row.name == CRON_LOCK), None)


def _with_finding(evidence: CacheEvidence, finding: CacheProbe) -> CacheEvidence:
    """What the site's PHP or its Redis showed outweighs any hint in the database."""
    if finding.has_drop_in and evidence.verdict is CacheVerdict.NONE:
        # WP-CLI leaves the same traces in the database as a web server without a cache.
        return CacheEvidence(
            CacheVerdict.UNKNOWN, f"The site may have an object cache. {finding.reason}"
        )
    if finding.exists is None:
        doubt = f" {finding.reason}" if finding.reason and evidence.hides_data else ""
        return replace(evidence, reason=evidence.reason + doubt)
    verdict = CacheVerdict.PRESENT if finding.exists else CacheVerdict.NONE
    return CacheEvidence(verdict, finding.reason, reachable=finding.cache is not None)
