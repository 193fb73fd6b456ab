"""Makes a profile's `Site` when a job first needs it, so that the window opens sooner."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING

from cronloupe_core.base.profile import Profile, Secrets

if TYPE_CHECKING:
    from cronloupe_core.fleet.network import Network
    from cronloupe_core.model.blogs import Blog
    from cronloupe_core.site import Site


class Opener:
    """For worker threads. The lanes of a network's sites share one."""

    def __init__(self, profile: Profile, secrets: Secrets) -> None:
        self._profile, self._secrets = profile, secrets
        self._guard = threading.RLock()
        self._site: Site | None = None
        self._network: Network | None = None

    def site(self, blog: Blog | None = None) -> Site:
        from cronloupe_core.site import Site

        with self._guard:
            if blog:
                return self.network().member(blog)
            self._site = self._site or Site(self._profile, self._secrets)
            return self._site

    def network(self) -> Network:
        from cronloupe_core.fleet.network import Network

        with self._guard:
            self._network = self._network or Network(self.site())
            return self._network

    def close(self) -> None:
        if self._network:
            self._network.close()
        if self._site:
            self._site.close()
