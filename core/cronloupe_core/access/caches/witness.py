"""Proof that a cache is the web server's own: a request to the site fills it again.

The command line can use another prefix or serializer, and whatever it stored there itself would
look just as good.
"""

import os
import time

from cronloupe_core.access.caches.cache import ObjectCache
from cronloupe_core.access.transport.http import CronRequest, cron_url
from cronloupe_core.base.profile import Profile, Secrets

# For the reply, and again for WordPress to load: PHP-FPM answers before it does.
_PATIENCE_SECONDS = 5
_POLL_SECONDS = 0.05


def web_server_fills(
    cache: ObjectCache, site_url: str, profile: Profile, secrets: Secrets
) -> bool | None:
    """None where the site does not answer. The cache is left without a witness unless True."""
    url = cron_url(site_url)
    cache.clear_witness()
    # The key is not the cron lock, so no job runs; and it is new, so no page cache answers.
    key = f"cronloupe-{os.urandom(6).hex()}".encode()
    reply = CronRequest(url, key, profile, secrets, _PATIENCE_SECONDS).wait(_PATIENCE_SECONDS)
    has_answered = reply is not None and reply.status == 200
    deadline, pause = time.monotonic() + _PATIENCE_SECONDS, _POLL_SECONDS
    while not cache.has_witness():
        if not has_answered:
            return None
        if time.monotonic() > deadline:
            return False
        time.sleep(pause)
        pause = min(2 * pause, 1)
    return True
