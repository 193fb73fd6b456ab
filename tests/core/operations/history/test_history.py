import time
from dataclasses import replace

import pytest

from cronloupe_core.model.cron.edits import AddEvent, ChangeEvent, DeleteHook
from cronloupe_core.model.cron.event import new_event
from cronloupe_core.model.cron.make_due import MakeDue
from cronloupe_core.model.history.entries import HistoryKind, timed_runs
from cronloupe_core.model.history.restore import Restore
from cronloupe_core.model.history.run import Run
from cronloupe_core.operations.observer import MOST_OF_A_HOOK
from cronloupe_core.php.values import encode
from cronloupe_core.store import retention
from cronloupe_core.store.observations import ObservationLog
from cronloupe_core.store.runs import save_runs, saved_runs
from tests.core.doing import run_now, undo
from tests.lab.runners import request_cron


def look(site):
    site.check(site.snapshot())
    return site.history().entries()


def seen(site):
    return sorted((record.kind, record.summary) for record in look(site))


def probe(site):
    return next(event for event in site.snapshot().events if event.hook == "probe_ok")


def vanished_events(site):
    (record,) = [record for record in look(site) if record.kind is HistoryKind.VANISHED]
    return ObservationLog(site.reader.journal.site).events_of(record.source)


@pytest.mark.parametrize("restarts", [False, True])
def test_runs_of_the_site_are_observed_once(wordpress, site, open_site, restarts):
    wordpress.schedule("probe_ok", delay=-100, schedule="hourly")
    wordpress.schedule("probe_odd", delay=-50)
    wordpress.schedule("probe_print", delay=500)
    assert look(site) == []
    wordpress.serve()
    request_cron(wordpress)
    site.close()
    looker = open_site(wordpress) if restarts else site
    assert seen(looker) == [(HistoryKind.OBSERVED, "probe_odd"), (HistoryKind.OBSERVED, "probe_ok")]
    (run,) = timed_runs(look(site), "probe_ok")
    assert run.earliest <= wordpress.fired("probe_ok")[0].time <= run.started
    assert run.lateness >= 100


def test_our_runs_are_exact_and_not_observed_too(wordpress, open_site):
    wordpress.schedule("probe_ok", delay=-100, schedule="hourly")
    site = open_site(wordpress, path=str(wordpress.path))
    look(site)
    run_now(site, [probe(site)], advance=True)
    run_now(site, [probe(site)])
    early, due = (record.source for record in look(site))
    assert (early.result, early.lateness) == ("ran", None)
    assert due.is_exact
    assert due.seconds is not None
    assert due.lateness == due.most_lateness >= 100


def test_a_one_off_that_we_used_up_early_has_not_vanished(wordpress, open_site):
    wordpress.schedule("probe_ok")
    site = open_site(wordpress, path=str(wordpress.path))
    look(site)
    run_now(site, [probe(site)], advance=True)
    assert seen(site) == [(HistoryKind.CHANGE, "Run probe_ok"), (HistoryKind.RUN, "probe_ok")]


def test_copies_of_run_now_are_not_runs_decades_late(wordpress, site):
    for delay in (3600, 7200):
        wordpress.schedule("probe_ok", delay=delay)
    twins = [event for event in site.snapshot().events if event.hook == "probe_ok"]
    site.apply(MakeDue(twins, advance=False))
    look(site)
    wordpress.serve()
    request_cron(wordpress)
    assert len(wordpress.fired("probe_ok")) == 2
    assert [record.kind for record in look(site)] == [HistoryKind.CHANGE]


def test_our_changes_are_neither_runs_nor_losses(wordpress, site):
    wordpress.schedule("probe_odd", delay=-50)
    wordpress.schedule("probe_print", schedule="daily")
    wordpress.schedule("probe_ok", [{"token": "open-sesame"}], -5, "hourly")
    look(site)
    event = probe(site)
    for edit in (DeleteHook("probe_odd"), DeleteHook("probe_print")):
        site.apply(edit)
    site.apply(ChangeEvent(event, time=event.time + 3600))
    records = look(site)
    assert [record.kind for record in records] == [HistoryKind.CHANGE] * 3
    assert "@" in records[0].who
    ((before, after),) = site.history().steps(records[0], str)
    assert str(event.time) in before
    assert str(event.time + 3600) in after
    assert "sesame" not in before + after
    undo(site, int(records[2].id))
    assert len(wordpress.events("probe_odd")) == 1
    assert look(site)[-1].result == "undone"


def test_an_event_that_the_site_moved_has_not_vanished(wordpress, site):
    wordpress.schedule("probe_ok")
    look(site)
    wordpress.php("wp_unschedule_hook('probe_ok');")
    wordpress.schedule("probe_ok", delay=9000)
    assert look(site) == []


def test_events_that_wordpress_erased_are_restored_after_a_restart(wordpress, site, open_site):
    wordpress.schedule("probe_ok", [1.0, "é"], 700, "hourly")
    wordpress.schedule("probe_odd", ["due"], -5)
    before = [event for event in wordpress.events() if event.hook.startswith("probe_")]
    look(site)
    wordpress.set_option("cron", wordpress.option("cron").replace(b'"due"', b'"overdue"'))
    assert look(site) == []
    site.close()
    wordpress.php("")  # Any request now starts a new row.
    site = open_site(wordpress)
    events = vanished_events(site)
    assert len(look(site)) == 1
    result = site.apply(Restore(events))
    assert len(result.change.added) >= 2
    after = wordpress.events()
    assert [event for event in after if event.hook.startswith("probe_")] == before
    assert len({event.hook for event in after}) == len(after)
    assert site.apply(Restore(events)).change.steps == []


def test_time_without_a_look_is_a_gap(site):
    snapshot = site.snapshot()
    for ago in (7500, 7300, 100, 0):
        site.check(replace(snapshot, taken=snapshot.taken - ago))
    (gap,) = site.history().entries()
    assert (gap.kind, gap.summary) == (HistoryKind.GAP, "Not watched for 2 hours")


def test_a_flood_is_not_stored_but_can_be_restored(site):
    snapshot = site.snapshot()
    flood = [new_event(int(snapshot.taken) + 999 + n, "warm", encode([n])) for n in range(3000)]
    site.check(replace(snapshot, events=(*snapshot.events, *flood)))
    stored = ObservationLog(site.reader.journal.site).last().events
    assert len(stored) == len(snapshot.events) + MOST_OF_A_HOOK
    assert vanished_events(site) == flood


def test_retention(site, monkeypatch):
    site.apply(AddEvent("kept", int(time.time()) + 999))
    key, now = site.reader.journal.site, time.time()
    ages = (91, 89, 3, 2, 0)
    save_runs(key, (Run(f"{n} days", "", n, now - n * 86400, "ran", "here") for n in ages))
    retention.prune(key)
    assert len(saved_runs(key)) == 4
    retention.keep_days("30")
    retention.prune(key)
    assert len(saved_runs(key)) == 3
    monkeypatch.setitem(retention.MOST_ROWS, "runs", 2)
    retention.prune(key)
    assert [run.hook for run in saved_runs(key)] == ["0 days", "2 days"]
    assert len(site.reader.journal.entries()) == 1
