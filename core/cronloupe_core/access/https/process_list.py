"""The list of connections, as WordPress's own database user is shown it.

The request that makes the list leaves out only itself. Every other request of ours has loaded the
cron row like any other, and counts.
"""

import threading
from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any

from cronloupe_core.access.https.calls import CONNECTIONS, Call, SiteCalls
from cronloupe_core.access.tables.process_list import Connections, ProcessList
from cronloupe_core.model.cron.lock_value import LEASE_MARK
from cronloupe_core.store.notes import SiteNotes

_BATCH = threading.local()


class RouteProcessList(ProcessList):
    poll_seconds = 0.25
    lock_mark = LEASE_MARK

    def __init__(self, calls: SiteCalls, notes: SiteNotes) -> None:
        super().__init__(calls.session, notes, is_own_user=True)
        self._calls, self._batch = calls, _BATCH
        self._facts: Any = None

    def used_locks(self, names: Sequence[str]) -> set[str]:
        return set(self._calls.read(Call("used_locks", (names,))))

    def _read(self) -> Connections:
        self._facts = self._calls.read(CONNECTIONS, is_routine=True)
        if not self._facts:  # SQLite.
            return Connections()
        looks = [list(map(_process, look)) for look in self._facts["looks"]]
        return self._judge([row for look in looks for row in look], looks[-1], is_all_shown=True)

    def _server(self) -> tuple[int, bool, Mapping[str, str]]:
        facts = self._facts
        variables = {name: value or "" for name, value in facts["variables"]}
        return facts["greeted_as"], facts["has_one_server"], variables

    def _status(self, name: str) -> int | None:
        self._facts = self._facts or self._calls.read(CONNECTIONS)
        found = dict(self._facts["status"]).get(name) if self._facts else None
        return None if found is None else int(found)

    def _a_tables_creation(self) -> float | None:
        return float(self._facts["created"] or 0)


def _process(row: Mapping[str, str | None]) -> SimpleNamespace:
    return SimpleNamespace(**{name: int(cell or 0) for name, cell in row.items()})
