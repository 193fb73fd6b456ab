"""The app seldom collects cycles, so a replaced cron row must go without the collector."""

import gc

from cronloupe_core.model.cron.edits import AddEvent
from cronloupe_core.model.cron.row import CronRow
from cronloupe_core.php.values import encode


def rows_in_memory():
    return sum(type(each) is CronRow for each in gc.get_objects())


def test_edits_leave_no_row_in_a_cycle(site):
    gc.collect()
    gc.disable()
    try:
        for number in range(3):
            site.apply(AddEvent("probe_ok", 4_000_000_000, None, encode([number])))
            site.snapshot()
        before = rows_in_memory()
        gc.collect()
        assert before == rows_in_memory() > 0
    finally:
        gc.enable()
