"""Every change is watched, whatever it was called, and nobody else's change is reverted."""

import random
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing, contextmanager, suppress

import pytest

from cronloupe_core.base.errors import ChangedSince, Overwritten, Refused, Unreachable
from cronloupe_core.base.progress import Progress
from cronloupe_core.model.cron.edits import AddEvent, ChangeEvent, DeleteEvents, DeleteHook
from cronloupe_core.model.cron.lock_value import CRON_LOCK
from cronloupe_core.model.cron.pause import PauseEvents
from cronloupe_core.model.history.journal_entry import EntryState
from cronloupe_core.model.result import Outcome, WriteOptions
from cronloupe_core.operations.journal import Reapply
from cronloupe_core.php.values import encode
from cronloupe_core.store.journal import Journal
from tests.core.doing import undo
from tests.core.model.cron.rows import FUTURE
from tests.lab import wait_until
from tests.lab.runners import in_background, run_lockless, stale_writer

ADD = AddEvent("mine", FUTURE)
RECONNECTS = "$GLOBALS['wpdb']->close(); %s $GLOBALS['wpdb']->db_connect();"
# A cache of the autoloaded options, which a write through WordPress empties.
QUERY_CACHE = """<?php
class Caching_DB extends wpdb {
    public function query($query) {
        $file = WP_CONTENT_DIR . '/queries';
        if (preg_match('~^\\s*(INSERT|UPDATE|DELETE)~i', $query)) { @unlink($file); }
        if (defined('DOING_CRON') || defined('DONOTCACHEDB') || !strpos($query, 'WHERE autoload')) {
            return parent::query($query);
        }
        if (!file_exists($file)) {
            parent::query($query);
            file_put_contents($file, serialize($this->last_result));
        }
        return count($this->last_result = unserialize(file_get_contents($file)));
    }
}
$wpdb = new Caching_DB(DB_USER, DB_PASSWORD, DB_NAME, DB_HOST);
"""


def look(site):
    """Does what the window does at a refresh. Returns the entries that it could only report."""
    reported = []
    for entry in site.snapshot().overwritten:
        try:
            entry.state is EntryState.OVERWRITTEN and site.apply(Reapply(entry))
        except Overwritten:
            reported.append(entry)
    return reported


def states(site):
    return [entry.state for entry in site.reader.journal.entries()]


def times(wordpress, hook="mine"):
    return [event.timestamp for event in wordpress.events(hook)]


def mine(site):
    return next(event for event in site.snapshot().events if event.hook == "mine")


def connections(wordpress):
    query = "SELECT ID FROM information_schema.PROCESSLIST WHERE USER = %s"
    return {row[0] for row in wordpress.sql(query, [wordpress.user])}


@contextmanager
def unseen_request(wordpress, site, around_wait=RECONNECTS, cut=lambda _: None):
    """A request that holds the old row without a connection, and saves it when the block ends."""
    (wordpress.path / "wp-content/gate").unlink(missing_ok=True)
    waits, ours = len(wordpress.fired("probe_wait")), {site.access.database.connection_id}
    save = f"wp_schedule_single_event(time() + 9999, 'stale_writer', [{waits}]);"
    with in_background(lambda: wordpress.php(around_wait % "do_action('probe_wait');" + save)):
        try:
            wait_until(lambda: len(wordpress.fired("probe_wait")) > waits)
            for connection in connections(wordpress) - ours:
                cut(connection)
            wait_until(lambda: connections(wordpress) <= ours)
            yield
        finally:
            wordpress.open_gate()


def age_journal(home, seconds):
    with closing(sqlite3.connect(home / "history.sqlite")) as file, file:
        file.execute("UPDATE changes SET time = time - ?", [seconds])


@pytest.mark.parametrize("how", ["reconnects", "is killed", "sets its own timeout"])
def test_a_confirmed_change_is_made_again_after_a_request_that_had_no_connection(
    wordpress, site, how
):
    site.snapshot()
    ways = {
        "reconnects": {},
        "is killed": {"around_wait": "%s", "cut": lambda n: wordpress.sql(f"KILL {n}")},
        "sets its own timeout": {"around_wait": "$GLOBALS['wpdb']->query('SET wait_timeout=1');%s"},
    }
    with unseen_request(wordpress, site, **ways[how]):
        assert site.apply(ADD).outcome is Outcome.CONFIRMED
    assert (times(wordpress), look(site), times(wordpress)) == ([], [], [FUTURE])
    assert (site.snapshot().overwritten, states(site)) == ((), [EntryState.CONFIRMED])


def test_a_request_that_the_list_does_not_show_is_caught(wordpress, open_site):
    """As one behind a proxy, on another server, or inside another user's routine."""
    wordpress.mariadb.grant(wordpress.database, f"{wordpress.user}z", wordpress.password)
    site = open_site(wordpress, user=f"{wordpress.user}z")
    with stale_writer(wordpress):
        assert site.apply(ADD).outcome is Outcome.CONFIRMED
    assert (times(wordpress), look(site), times(wordpress)) == ([], [], [FUTURE])


def test_a_restart_in_mid_write_confirms_nothing(make_mariadb, make_wordpress, open_site):
    wordpress = make_wordpress(mariadb=make_mariadb())
    site, restarts = open_site(wordpress), [wordpress.mariadb.restart]
    progress = Progress(lambda step: "Saved" in step and restarts and restarts.pop()())
    with stale_writer(wordpress):
        with suppress(Unreachable):
            site.apply(ADD, progress=progress)
        assert (look(site), states(site)) == ([], [EntryState.UNCONFIRMED])
    assert (times(wordpress), look(site), times(wordpress)) == ([], [], [FUTURE])


@pytest.mark.parametrize(("age", "reports"), [(3600, 1), (2 * 86400, 0)])
def test_a_late_overwrite_is_only_reported_and_only_for_a_day(
    wordpress, site, cronloupe_home, age, reports
):
    site.snapshot()
    with unseen_request(wordpress, site):
        site.apply(ADD)
    age_journal(cronloupe_home, age)
    reported = look(site)
    assert (len(reported), times(wordpress)) == (reports, [])
    for entry in reported:
        site.apply(Reapply(entry, is_asked_for=True))
        assert (times(wordpress), site.snapshot().overwritten) == ([FUTURE], ())


def test_an_unconfirmed_change_is_checked_at_the_first_look_however_late(
    wordpress, site, cronloupe_home
):
    with stale_writer(wordpress):
        site.apply(ADD, WriteOptions(wait=0))
    site.apply(AddEvent("other", FUTURE))
    site.apply(DeleteHook("other"))
    age_journal(cronloupe_home, 5 * 86400)
    assert [entry.summary for entry in look(site)] == ["Add mine"]


def test_an_event_that_someone_has_moved_is_never_touched_again(wordpress, site):
    original = wordpress.schedule("mine", schedule="daily")
    move = "wp_unschedule_hook('mine'); wp_schedule_event($input, 'daily', 'mine');"
    site.apply(ChangeEvent(mine(site), time=FUTURE))
    for theirs in (FUTURE + 5400, original):
        wordpress.php(move, theirs)
        wordpress.schedule("something_else", [theirs])
        assert (look(site), times(wordpress), states(site)) == ([], [theirs], [EntryState.CHANGED])


def test_a_person_may_take_a_change_back_while_other_events_come_and_go(wordpress, site):
    site.apply(ADD)
    for hook in ("first", "second"):
        assert look(site) == []
        wordpress.schedule(hook)
    wordpress.php("wp_unschedule_hook('mine');")
    assert ([e.watch.looks_deliberate for e in look(site)], times(wordpress)) == ([True], [])


def test_an_old_row_that_takes_back_several_edits_of_one_event_is_caught(wordpress, site):
    wordpress.schedule("mine", schedule="daily")
    site.snapshot()
    with unseen_request(wordpress, site):
        site.apply(ChangeEvent(mine(site), time=FUTURE))
        site.apply(ChangeEvent(mine(site), args=encode([2])))
        site.apply(ChangeEvent(mine(site), time=FUTURE + 9))
    assert look(site) == []
    assert [(e.timestamp, e.args) for e in wordpress.events("mine")] == [(FUTURE + 9, [2])]


def test_a_write_by_another_process_is_no_overwrite_of_a_row_that_was_read_before_it(
    wordpress, open_site, monkeypatch
):
    window, command = open_site(wordpress), open_site(wordpress)
    read = window.reader.snapshot

    def read_and_then_write(*arguments, **options):
        snapshot = read(*arguments, **options)
        command.apply(ADD)
        return snapshot

    monkeypatch.setattr(window.reader, "snapshot", read_and_then_write)
    assert (window.snapshot().overwritten, states(window)) == ((), [EntryState.CONFIRMED])


def test_a_cache_of_queries_is_kept_in_step_or_watched(wordpress, open_site):
    (wordpress.path / "wp-content/db.php").write_text(QUERY_CACHE)
    by_folder, by_database = open_site(wordpress, path=str(wordpress.path)), open_site(wordpress)
    assert times(wordpress) == times(wordpress) == []
    result = by_folder.apply(ADD)
    assert (result.outcome, "db.php" in result.doubt) == (Outcome.UNCONFIRMED, True)
    assert times(wordpress) == [FUTURE]

    by_database.apply(AddEvent("other", FUTURE))
    wordpress.schedule("visit")
    assert wordpress.events("other") == []
    assert (look(by_database), look(by_folder)) == ([], [])
    assert b"other" in wordpress.option("cron")


def test_an_active_plugin_with_a_cache_of_queries_confirms_nothing(wordpress, open_site):
    wordpress.set_option("active_plugins", encode(["w3-total-cache/w3-total-cache.php"]))
    result = open_site(wordpress, object_cache="none").apply(ADD)
    assert (result.outcome, result.only_unverifiable) == (Outcome.UNCONFIRMED, False)
    assert "database cache" in result.doubt


def test_on_a_shared_host_a_dead_runs_lock_stops_no_edit_and_a_run_says_why_it_waits(
    make_mariadb, make_wordpress, on
):
    wordpress = make_wordpress(mariadb=make_mariadb(wait_timeout=60))
    with wordpress.mariadb.connect() as neighbour, suppress(Exception):
        neighbour.query("KILL CONNECTION_ID()")
    due = wordpress.schedule("probe_ok", delay=-5)
    wordpress.set_option(CRON_LOCK, f"{due - 200}.0")
    with wordpress.mariadb.connect():
        added = on(wordpress)("event schedule mine +1day --quiet")
        skipped = on(wordpress)("event run --due-now --quiet --wait=0")
    assert (added.code, added.err, len(times(wordpress))) == (0, "", 1)
    assert "Skipped 1 due event: a cron run took the lock 3 minutes" in skipped.err


class Mix:
    """Jobs that recur daily or not at all, so each may fire once. The first argument names it."""

    def __init__(self, wordpress, site, seed):
        self.wordpress, self.site, self.rng = wordpress, site, random.Random(seed)
        self.jobs, self.number, self.done = {}, 0, Counter()
        self.changes = []  # The id of each of our entries, and its job.
        self.theirs = {}  # The number of our changes when another person last changed the job.

    def seen(self):
        jobs = defaultdict(list)
        for event in self.wordpress.events("probe_ok"):
            jobs[event.args[0]].append((event.timestamp, event.args, event.schedule))
        return dict(jobs)

    def fired(self):
        return Counter(firing.args[0] for firing in self.wordpress.fired("probe_ok"))

    def time(self, job):
        delay = self.rng.randrange(1000, 80_000)
        may_fire = self.rng.random() < 0.5 and job not in self.fired()
        return int(self.site.now()) + (-delay if may_fire else delay)

    def choose(self):
        self.number += 1
        is_new = not self.jobs or self.rng.random() < 0.25
        return self.number if is_new else self.rng.choice(sorted(self.jobs)[-3:])

    def edit(self, job=None):
        job, events = job or self.choose(), self.site.snapshot().events
        schedule = self.rng.choice([None, "daily", "daily"])
        edit = AddEvent("probe_ok", self.time(job), schedule, encode([job]))
        if job in self.jobs:
            event = next(e for e in events if e.args == encode(self.jobs[job][0][1]))
            edit = self.rng.choice(
                [
                    ChangeEvent(event, time=self.time(job)),
                    ChangeEvent(event, args=encode([job, self.number])),
                    DeleteEvents([event]),
                    PauseEvents([event]),
                ]
            )
        for entry in self.site.apply(edit).entry_ids:
            self.changes.append((entry, job))
        self.jobs = self.seen()
        return job

    def undo(self, jobs=None):
        if not (candidates := [each for each in self.changes if not jobs or each[1] in jobs]):
            return
        entry, job = self.rng.choice(candidates[-(1 if jobs else 3) :])
        with suppress(ChangedSince, Refused):
            self.done["undone"] += undo(self.site, entry).outcome is Outcome.CONFIRMED
        before, self.jobs = self.jobs, self.seen()
        is_theirs = self.theirs.get(job, -1) > max(
            n for n, c in enumerate(self.changes) if c[1] == job
        )
        is_ours_to_change = {job} if not is_theirs else set()
        assert differences(before, self.jobs) <= is_ours_to_change

    def fire(self):
        run_lockless(self.wordpress)
        self.jobs = self.seen()

    def edit_fire_and_undo(self):
        self.number += 1
        self.wordpress.schedule("probe_ok", [self.number], delay=-5000, schedule="daily")
        self.jobs = self.seen()
        job = self.edit(self.number)
        self.fire()
        self.undo({job})
        self.fire()

    def someone_edits(self):
        job = self.choose()
        old = self.jobs.get(job, [(0, [job], "daily")])[0]
        time = self.time(job) if self.rng.random() < 0.7 else 0
        self.wordpress.php(
            """[[$old, $args, $schedule], $time] = $input;
            $old && wp_unschedule_event($old, 'probe_ok', $args);
            $time && ($schedule ? wp_schedule_event($time, $schedule, 'probe_ok', $args)
                : wp_schedule_single_event($time, 'probe_ok', $args));""",
            [old, time],
        )
        self.jobs, self.theirs[job] = self.seen(), len(self.changes)

    def overwrite(self):
        with unseen_request(self.wordpress, self.site):
            edited = {self.edit() for _ in range(self.rng.choice([1, 1, 2]))}
        wanted, lost = self.jobs, differences(self.jobs, self.seen())
        if self.rng.random() < 0.3:
            already = self.fired()
            run_lockless(self.wordpress)
            lost -= set(self.fired() - already)
        reported = {dict(self.changes)[entry.id] for entry in look(self.site)}
        self.jobs, now = self.seen(), self.site.now()
        # A due one-off that is gone may have fired. Its entry says so, and it is not added again.
        may_have_fired = {j for j in edited for t, _, s in wanted.get(j, ()) if t < now and not s}
        assert differences(wanted, self.jobs) & lost <= reported | may_have_fired
        self.done["made again"] += len(lost - differences(wanted, self.jobs))


def differences(one, other):
    return {job for job in {*one, *other} if one.get(job) != other.get(job)}


@pytest.mark.parametrize("seed", [1])
def test_edits_undos_firings_overwrites_and_another_person_at_random(wordpress, site, seed):
    mix = Mix(wordpress, site, seed)
    moves = [mix.edit, mix.edit, mix.undo, mix.undo, mix.fire, mix.someone_edits, mix.overwrite]
    moves += [mix.edit_fire_and_undo, mix.someone_edits]
    for _ in range(40):
        mix.rng.choice(moves)()
        look(site)
        assert mix.seen() == mix.jobs
        assert all(len(events) == 1 for events in mix.jobs.values())
        assert set(mix.fired().values()) <= {1}
    assert min(mix.done["undone"], mix.done["made again"], len(mix.fired())) > 0


def test_a_listing_survives_an_entry_that_another_program_discards_meanwhile(
    wordpress, open_site, monkeypatch
):
    open_site(wordpress).apply(ADD)
    read = Journal.open_entries

    def read_and_discard(journal, since):
        entries = read(journal, since)
        for entry in entries:
            journal.discard(entry)
        return entries

    monkeypatch.setattr(Journal, "open_entries", read_and_discard)
    assert "mine" in {event.hook for event in open_site(wordpress).snapshot().events}
