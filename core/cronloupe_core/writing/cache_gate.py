"""The rule that no write goes where an object cache would hide it."""

from cronloupe_core.access.caches.cache import CacheOutOfReach, ObjectCache
from cronloupe_core.base.errors import REACH_THE_CACHE, CacheInTheWay
from cronloupe_core.reading.reader import SiteReader

_DANGER = "Behind an object cache, WordPress would not see this change and would overwrite it."


def pass_cache_gate(reader: SiteReader) -> ObjectCache | None:
    """The cache to keep in step, or None where there is none. Call after a refresh."""
    finding = reader.access.caches.find(retry=True)
    if finding.cache:
        return finding.cache
    if finding.exists:
        raise CacheOutOfReach(f"{finding.reason} Nothing was changed. {_DANGER}")
    evidence = reader.cache_evidence()
    if evidence.hides_data:
        raise CacheInTheWay(f"{evidence.reason} {_DANGER} {REACH_THE_CACHE}")
    return None
