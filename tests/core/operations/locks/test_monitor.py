import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from cronloupe_core.base.errors import CronloupeError
from cronloupe_core.operations.locks.monitor import MonitorLog, ReleaseDeadLocks
from tests.core.model.locks.samples import lock_named, plant, stored, token_lock
from tests.lab import wait_until
from tests.lab.runners import in_background, request_cron


class Monitor(MonitorLog):
    def __init__(self, site, grace=30, dry_run=False):
        super().__init__()
        self.round = partial(site.preview if dry_run else site.apply, ReleaseDeadLocks(grace))

    def check(self):
        try:
            return self.lines(self.round())
        except CronloupeError as error:
            return self.lines(error)


def said(monitor):
    return [note.text for note in monitor.check()]


def test_only_what_has_been_stale_for_the_grace_period_goes(wordpress, site):
    now = int(time.time())
    kept = {
        "a_cron_lock_held": token_lock(now, now + 300),
        "a_cron_lock_just_expired": token_lock(now - 300, now - 5),
        "strange_lock": "busy",
    }
    plant(
        wordpress,
        {**kept, "a_cron_lock_dead": token_lock(now - 900, now - 600), "term_split.lock": ""},
    )
    before, rehearsal = stored(wordpress), Monitor(site, grace=300, dry_run=True)
    assert [text.split()[:3] for text in said(rehearsal)] == [
        ["Would", "release", "a_cron_lock_dead"],
        ["Would", "release", "term_split.lock"],
    ]
    assert (said(rehearsal), stored(wordpress)) == ([], before)
    assert len(said(Monitor(site, grace=300))) == 2
    assert {lock.name for lock in site.snapshot().locks} == kept.keys()


def test_a_long_cron_run_is_not_cut_short(wordpress, site, monkeypatch):
    wordpress.schedule("probe_wait", delay=-9)
    wordpress.schedule("probe_ok", delay=-5)
    wordpress.serve()
    now = site.access.database.now
    monkeypatch.setattr(site.access.database, "now", lambda: now() + 7200)
    with in_background(lambda: request_cron(wordpress)):
        try:
            wait_until(wordpress.fired)
            assert lock_named(site, "doing_cron").state == "stale"
            assert "Left doing_cron alone: its run may still be going." in said(Monitor(site, 0))
        finally:
            wordpress.open_gate()
    assert wait_until(lambda: wordpress.fired("probe_ok"))


def test_the_lock_of_a_run_that_died_is_released(wordpress, site):
    wordpress.schedule("probe_ok", delay=-500)
    wordpress.set_option("_transient_doing_cron", f"{time.time() - 200:.22f}")
    monitor = Monitor(site)
    wait_until(lambda: monitor.check() and wordpress.option("_transient_doing_cron") is None)


def test_monitors_side_by_side_release_each_lock_once(wordpress, open_site):
    monitors = [Monitor(open_site(wordpress)) for _ in range(3)]
    for _ in range(5):
        plant(wordpress, {f"job{number}_lock": token_lock(10**9, 10**9 + 9) for number in range(6)})
        with ThreadPoolExecutor(3) as pool:
            names = [text.split()[1] for texts in pool.map(said, monitors) for text in texts]
        assert sorted(names) == [f"job{number}_lock" for number in range(6)]


def test_it_outlives_a_lost_server(make_mariadb, make_wordpress, open_site):
    server = make_mariadb()
    wordpress = make_wordpress(mariadb=server)
    monitor = Monitor(open_site(wordpress))
    assert said(monitor) == []
    server.stop()
    assert [note.is_failure for note in monitor.check()] == [True]
    monitor.check()
    assert (said(monitor), monitor.has_failed) == ([], True)
    server.start()
    wordpress.set_option("term_split.lock", "0")
    assert [text.split(" (")[0] for text in said(monitor)] == [
        "The site answers again.",
        "Released term_split.lock",
    ]
    assert not monitor.has_failed
