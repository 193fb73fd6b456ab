"""The monitor's own heartbeat, by which an outside service notices that the checks have stopped."""

import threading
import time
from collections.abc import Callable, Collection, Hashable

from cronloupe_core.base.errors import Unreachable
from cronloupe_core.operations.health.webhook import SecretUrl


class Heartbeat:
    """Requests a URL after each round, on a thread of its own so that no alert waits for it.

    A site whose last check failed is asked less often, so a round does not wait for it. Its
    failure is the alerts' to tell.
    """

    def __init__(
        self, url: str, sites: Collection[Hashable], interval: float, warn: Callable[[str], None]
    ) -> None:
        self._url, self._interval, self._warn = SecretUrl(url, "heartbeat"), interval, warn
        self._answering, self._awaited = set(sites), set(sites)
        self._changed = threading.Condition()
        threading.Thread(target=self._beat, daemon=True).start()

    def note_check(self, site: Hashable, has_failed: bool) -> None:
        with self._changed:
            self._answering.discard(site) if has_failed else self._answering.add(site)
            self._awaited.discard(site)
            self._changed.notify()

    def _beat(self) -> None:
        last_problem = ""
        while True:
            with self._changed:
                self._changed.wait_for(lambda: not self._awaited)
                self._awaited = set(self._answering)
                is_paced_by_sites = bool(self._awaited)
            try:
                if not self._url.is_left_alone:
                    self._url.request()
                    last_problem = ""
            except Unreachable as error:
                if str(error) != last_problem:
                    self._warn(last_problem := str(error))
            time.sleep(0 if is_paced_by_sites else self._interval)
