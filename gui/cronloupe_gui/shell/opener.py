"""Makes a profile's `Site` when a job first needs it, so that the window opens sooner."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING

from cronloupe_core.base.profile import Profile, Secrets
from cronloupe_core.fleet.fleet import Fleet

if TYPE_CHECKING:
    from cronloupe_core.model.blogs import Blog
    from cronloupe_core.site import Site


class Opener:
    """For worker threads. The job queues of a network's sites share one."""

    def __init__(self, fleet: Fleet, profile: Profile, secrets: Secrets) -> None:
        self.fleet, self._profile, self._secrets = fleet, profile, secrets
        self._guard = threading.Lock()
        self._site: Site | None = None

    def site(self, blog: Blog | None = None) -> Site:
        with self._guard:
            self._site = self._site or self.fleet.open(self._profile, self._secrets)
            return self.fleet.member(self._site, blog) if blog else self._site

    def close(self) -> None:
        if self._site:
            self.fleet.release(self._site)
