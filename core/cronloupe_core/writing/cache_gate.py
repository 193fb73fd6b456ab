"""The rules about caches between WordPress and its database, which can hide a write."""

from cronloupe_core.access.caches.cache import CacheOutOfReach, ObjectCache
from cronloupe_core.base.errors import REACH_THE_CACHE, CacheInTheWay, UnreadableData
from cronloupe_core.reading.reader import SiteReader

_DANGER = "Behind an object cache, WordPress would not see this change and would overwrite it."
_QUERY_CACHE_PLUGINS = {"w3-total-cache", "db-cache-reloaded", "db-cache-reloaded-fix"}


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


def drop_cached_queries(reader: SiteReader) -> str:
    """Tells a db.php that caches queries of a write. Returns why it may still hide the write."""
    bridge = reader.access.bridge
    if bridge and (may_cache := bridge.drop_cached_queries()) is not None:
        return may_cache * (
            "The site's db.php may cache queries. It was told of the change, but the web server "
            "may have a cache of its own."
        )
    if plugins := sorted(reader.settings.plugins & _QUERY_CACHE_PLUGINS):
        return (
            f"If the database cache of {plugins[0]} is on, WordPress sees the old state for a few "
            "minutes, and may write it back. Empty that cache, or give the site's folder."
        )
    return ""


def _survives_a_request(reader: SiteReader) -> bool:
    """WordPress erases a cron row that it cannot read, and scrambles one without a version."""
    try:
        row = reader.row.parsed()
    except UnreadableData:
        return False
    return row.has_version or not row.events
