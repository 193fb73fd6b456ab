import math
import time

import pytest

from cronloupe_core.base.errors import StoreFailure
from cronloupe_core.operations.locks import hold as holding
from cronloupe_core.operations.locks.hold import EndHold, Hold, RenewHold
from cronloupe_core.store.history_file import history_file
from tests.core.doing import release
from tests.core.model.locks.samples import lock_named
from tests.core.operations.locks.test_hold import skip_ahead

ROW = "_transient_doing_cron"


@pytest.mark.parametrize("left", ["expired", "gone"])
def test_after_a_sleep_the_gap_is_named_and_the_lock_is_held_again(
    wordpress, site, monkeypatch, left
):
    site.apply(hold := Hold("doing_cron", math.inf))
    if left == "gone":
        wordpress.set_option(ROW, None)
    skip_ahead(monkeypatch, site, 600 + 7200 + 20)
    (warning,) = site.apply(RenewHold(hold)).warnings
    assert "lapsed from" in warning
    assert "(2 hours)" in warning
    assert "someone" not in warning
    assert lock_named(site, "doing_cron").state == "held"
    assert (site.apply(RenewHold(hold)).warnings, hold.warning) == ((), warning)


def test_a_run_that_began_in_the_gap_is_not_stopped(wordpress, site, monkeypatch):
    site.apply(hold := Hold("doing_cron", math.inf))
    skip_ahead(monkeypatch, site, 3600)
    wordpress.set_option(ROW, running := f"{site.now():.22f}")
    assert "A run has the lock" in site.apply(RenewHold(hold)).warnings[0]
    assert (site.apply(RenewHold(hold)).warnings, hold.is_lapsed) == ((), True)
    assert wordpress.option(ROW).decode() == running
    wordpress.set_option(ROW, None)
    assert "in force again" in site.apply(RenewHold(hold)).warnings[0]
    assert not hold.is_lapsed


def test_the_command_fails_if_its_hold_lapsed(wp, monkeypatch):
    renew, real_time = Hold.renew, time.time

    def renew_after_a_sleep(hold, writer):
        monkeypatch.setattr(time, "time", lambda: real_time() + 3600)
        return renew(hold, writer)

    monkeypatch.setattr(holding, "BEAT_SECONDS", 0)
    monkeypatch.setattr(Hold, "renew", renew_after_a_sleep)
    done = wp("lock hold doing_cron --for=11m --quiet")
    assert (done.code, "lapsed from" in done.err) == (1, True)


@pytest.mark.parametrize("ending", ["end", "release"])
def test_a_full_disk_neither_drops_a_hold_nor_blocks_its_end(wordpress, site, monkeypatch, ending):
    site.apply(hold := Hold("doing_cron", math.inf))
    with history_file() as file:
        for verb in ("INSERT", "UPDATE"):
            file.execute(
                f"CREATE TRIGGER full_{verb} BEFORE {verb} ON changes"
                " BEGIN SELECT RAISE(FAIL, 'database or disk is full'); END"
            )
    first = wordpress.option(ROW)
    skip_ahead(monkeypatch, site, 400)
    assert site.apply(RenewHold(hold)).warnings == ()
    assert float(wordpress.option(ROW)) > float(first) + 300
    if ending == "end":
        site.apply(EndHold(hold))
    else:
        release(site, [lock_named(site, "doing_cron")], force=True)
    assert wordpress.option(ROW) is None
    with pytest.raises(StoreFailure):
        site.apply(Hold("doing_cron", 60))
