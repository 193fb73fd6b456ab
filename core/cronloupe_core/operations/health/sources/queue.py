"""How Action Scheduler's queue is doing."""

import time
from dataclasses import replace

from cronloupe_core.access.queue.vitals import read_vitals
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.model.queue.vitals import QueueVitals
from cronloupe_core.operations.health.sources.source import FactSource

_CALM_REST, _TROUBLED_REST, _LONGEST_REST = 60, 15, 300
# A watch spends at most this part of its time on the queue's tables.
_DUTY = 0.005


class QueueSource(FactSource):
    subject = "Action Scheduler's queue"
    _vitals: QueueVitals | None = None
    _basis: object = None
    _rested_at = 0.0

    def read(self, facts: Facts) -> None:
        access, is_expected = self._reader.access, facts.has_queue
        basis, started = (access.changes_made, is_expected), time.monotonic()
        if basis != self._basis or started >= self._rested_at:
            self._vitals = vitals = read_vitals(access.tables, is_expected)
            least = (
                _TROUBLED_REST if vitals and (vitals.faults or vitals.backlog.late) else _CALM_REST
            )
            rest = min(max(least, (time.monotonic() - started) / _DUTY), _LONGEST_REST)
            self._basis, self._rested_at = basis, time.monotonic() + rest

    def gather(self, facts: Facts) -> Facts:
        return replace(facts, queue=self._vitals)
