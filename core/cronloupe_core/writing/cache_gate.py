"""The rule that no write goes where an object cache would hide it."""

from cronloupe_core.access.caches.cache import CacheOutOfReach, ObjectCache
from cronloupe_core.base.errors import REACH_THE_CACHE, CacheInTheWay, UnreadableData
from cronloupe_core.reading.reader import SiteReader

_DANGER = "Behind an object cache, WordPress would not see this change and would overwrite it."


def pass_cache_gate(reader: SiteReader, *, only_look: bool = False) -> ObjectCache | None:
    """The cache to keep in step, or None where there is none."""
    caches = reader.access.caches
    finding = caches.find(retry=True)
    if finding.exists and not only_look and _survives_a_request(reader):
        finding = caches.find_for_write(finding)
    if finding.cache:
        return finding.cache
    if finding.exists:
        raise CacheOutOfReach(f"{finding.reason} Nothing was changed. {_DANGER}")
    evidence = reader.options.cache_evidence()
    if evidence.hides_data:
        raise CacheInTheWay(f"{evidence.reason} {_DANGER} {REACH_THE_CACHE}")
    return None


def _survives_a_request(reader: SiteReader) -> bool:
    """WordPress erases a cron row that it cannot read, and scrambles one without a version."""
    try:
        row = reader.row.parsed()
    except UnreadableData:
        return False
    return row.has_version or not row.events
