"""Tables that have lost AUTO_INCREMENT, keys or defaults, which WordPress goes on using."""

import time
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from sqlalchemy import text

from cronloupe_core.model.cron.lock_value import CRON_LOCK
from cronloupe_core.model.options import OptionRow, RowChange
from tests.core.operations.queue.tables import HOURLY, Queue
from tests.core.schedulers.test_cavalcade import PLUGIN, TABLE, add_job, jobs

UNNUMBERED = "MODIFY option_id bigint unsigned NOT NULL"
KEYLESS = f"{UNNUMBERED}, DROP PRIMARY KEY, DROP KEY option_name, DROP KEY autoload"
DAMAGE = {
    "no auto_increment": UNNUMBERED,
    "a default id": f"{UNNUMBERED} DEFAULT 0",
    "no primary key": f"{UNNUMBERED}, DROP PRIMARY KEY",
    "no unique name": "DROP KEY option_name",
    "no keys": KEYLESS,
    "no keys, MyISAM": f"{KEYLESS}, ENGINE=MyISAM",
    "null ids": "DROP PRIMARY KEY, MODIFY option_id bigint NULL",
    "more columns": "ADD a int NOT NULL, ADD b text NOT NULL, ADD c datetime NOT NULL,"
    " ADD d enum('x', 'y') NOT NULL, ALTER autoload DROP DEFAULT",
}
ACTIONS, LOGS = "wp_actionscheduler_actions", "wp_actionscheduler_logs"


def add_twin(site, name, value, autoload="yes"):
    site.sql("INSERT INTO wp_options VALUES (0, %s, %s, %s)", [name, value, autoload])


def other_options(site):
    return site.sql(
        "SELECT * FROM wp_options WHERE option_name NOT IN ('cron', 'core_updater.lock')"
    )


def lock_names(run):
    return [lock["name"] for lock in run("lock list --format=json").json]


@pytest.mark.parametrize("damage", DAMAGE)
def test_events_and_locks_can_be_changed_and_restored(wordpress, wp, damage):
    # The lab has no theme, so newer WordPress would save a note of its patterns at every load.
    wordpress.add_mu_plugin("remove_action('init', '_register_theme_block_patterns');")
    wordpress.sql(f"ALTER TABLE wp_options {DAMAGE[damage]}")
    taken = wordpress.php(
        """add_option('mail_key', 'secret');
        add_option('core_updater.lock', $taken = (string) (time() - 5000));
        return $taken;"""
    )
    before = other_options(wordpress)
    done = wp("event schedule mine +1hour")
    assert "Success" in done.ok
    assert len(wordpress.events("mine")) == 1
    assert wp("undo").ok
    assert wordpress.events("mine") == []
    assert lock_names(wp) == ["core_updater.lock"]
    assert wp("lock release core_updater.lock --yes").ok
    assert wordpress.php("return get_option('core_updater.lock');") is False
    assert wp("undo").ok
    assert wordpress.php("return get_option('core_updater.lock');") == taken
    assert other_options(wordpress) == before


def test_rows_that_share_an_id_with_a_wanted_one_are_not_fetched(wordpress, site):
    wordpress.sql(f"ALTER TABLE wp_options {KEYLESS}")
    wordpress.sql("UPDATE wp_options SET option_id = 0")
    names = [row.name for row in site.reader.refresh().rows]
    assert (names.count("siteurl"), names.count("posts_per_page")) == (1, 0)


@pytest.mark.parametrize("damage", [KEYLESS, "DROP KEY option_name"])
@pytest.mark.parametrize("autoloads", ["yes yes", "yes no", "no yes", "no no"])
def test_of_two_cron_rows_the_one_that_wordpress_reads_counts(wordpress, wp, damage, autoloads):
    wordpress.schedule("probe_aa")
    first, second = autoloads.split()
    wordpress.sql(f"ALTER TABLE wp_options {damage}")
    wordpress.sql("UPDATE wp_options SET autoload = %s WHERE option_name = 'cron'", [first])
    add_twin(wordpress, "cron", wordpress.option("cron").replace(b"probe_aa", b"probe_bb"), second)
    seen = sorted(event.hook for event in wordpress.events())
    assert sorted(wp("event list --field=hook").ok.split()) == seen
    assert "Success" in wp("event schedule mine +1hour").ok
    assert sorted(event.hook for event in wordpress.events()) == sorted([*seen, "mine"])
    assert wp("undo").ok
    assert sorted(event.hook for event in wordpress.events()) == seen


def test_a_lock_is_judged_and_released_as_wordpress_reads_it(wordpress, wp):
    wordpress.sql(f"ALTER TABLE wp_options {KEYLESS}")
    for age in (5000, 10):
        add_twin(wordpress, "core_updater.lock", int(time.time()) - age)
    assert [lock["state"] for lock in wp("lock list --format=json").json] == ["held"]
    add_twin(wordpress, "core_updater.lock", int(time.time()) - 6000)
    assert wp("lock release --stale --yes").ok
    assert wordpress.php("return get_option('core_updater.lock');") is False


def test_a_running_cron_is_waited_for_without_a_unique_key(wordpress, wp, busy_php):
    wordpress.sql(f"ALTER TABLE wp_options {KEYLESS}")
    add_twin(wordpress, CRON_LOCK, f"{time.time():.22f}")
    assert "may still be working" in wp("event schedule mine +1hour --wait=0").error


@pytest.mark.parametrize("isolation", ["READ COMMITTED", "REPEATABLE READ"])
def test_only_one_writer_gets_the_lock_without_a_unique_key(wordpress, open_site, isolation):
    wordpress.sql(f"ALTER TABLE wp_options {KEYLESS}")
    stores = [open_site(wordpress).access.options for _ in range(4)]
    for store in stores:
        store.database.change(text(f"SET SESSION TRANSACTION ISOLATION LEVEL {isolation}"))
    start = Barrier(len(stores))

    def take(store):
        start.wait()
        return store.apply(RowChange(None, OptionRow("options", CRON_LOCK, b"%d" % id(store))))

    winners = []
    with ThreadPoolExecutor(len(stores)) as pool:
        for _ in range(30):
            winners.append(sum(pool.map(take, stores)))
            wordpress.set_option(CRON_LOCK, None)
    assert max(winners) == 1


def test_a_network_lock_comes_back_into_a_keyless_sitemeta(make_wordpress, on):
    network = make_wordpress(multisite=True)
    network.sql("ALTER TABLE wp_sitemeta MODIFY meta_id bigint NOT NULL, DROP PRIMARY KEY")
    read = "return get_site_transient('wp_import_process_lock');"
    network.php("set_site_transient('wp_import_process_lock', microtime(), 600);")
    value, run = network.php(read), on(network)
    (name,) = lock_names(run)
    assert run("lock release --force --yes", name).ok
    assert network.php(read) is False
    assert run("undo").ok
    assert network.php(read) == value


@pytest.mark.parametrize("keys", ["", ", DROP PRIMARY KEY"])
@pytest.mark.parametrize("command", ["cancel 3", "retry 8", "delete 3"])
def test_the_queue_can_be_changed_and_restored(wordpress, wp, keys, command):
    queue = Queue(wordpress, "MyISAM").fill()
    queue.sql(f"ALTER TABLE {ACTIONS} MODIFY action_id bigint NOT NULL{keys}")
    queue.sql(f"ALTER TABLE {LOGS} MODIFY log_id bigint NOT NULL, ADD x int NOT NULL{keys}")
    if keys:
        queue.sql(f"UPDATE {LOGS} SET log_id = 0")
        queue.sql(f"INSERT INTO {LOGS} SELECT * FROM {LOGS}")
    before = [sorted(rows, key=str) for rows in queue.dump()]
    assert wp(f"action {command}").ok
    assert [sorted(rows, key=str) for rows in queue.dump()] != before
    assert queue.log(2)
    assert wp("undo").ok
    assert [sorted(rows, key=str) for rows in queue.dump()] == before


def test_actions_that_share_an_id_are_each_listed_and_left_alone(wordpress, wp):
    queue = Queue(wordpress).fill()
    queue.sql(f"ALTER TABLE {ACTIONS} MODIFY action_id bigint NOT NULL, DROP PRIMARY KEY")
    queue.sql(f"UPDATE {ACTIONS} SET action_id = 2 WHERE action_id IN (3, 4)")
    before = queue.dump()
    assert wp("action list --status=pending --field=hook").ok.count("\n") == 4
    assert {"sync", "report", "mail"} < set(
        wp("action list --status=pending --field=hook").ok.split()
    )
    for command in ("cancel", "delete"):
        assert "AUTO_INCREMENT" in wp(f"action {command} 2").error
    assert queue.dump() == before


@pytest.mark.parametrize("keys", ["", ", DROP PRIMARY KEY"])
def test_cavalcade_jobs_get_ids_of_their_own(wordpress, cli, keys):
    wordpress.sql(TABLE)
    wordpress.add_mu_plugin(PLUGIN)
    wordpress.sql(f"ALTER TABLE wp_cavalcade_jobs MODIFY id bigint NOT NULL DEFAULT 0{keys}")
    add_job(wordpress, "theirs")
    path = f"--path={wordpress.path}"
    for words in ("schedule a +1hour", "schedule b +1hour", "delete a", "delete theirs"):
        assert cli(f"event {words}", path).ok
    assert cli("undo", path).ok
    assert wordpress.sql("SELECT hook FROM wp_cavalcade_jobs ORDER BY id") == [("b",), ("theirs",)]
    if keys:
        add_job(wordpress, "first")
        add_job(wordpress, "second")
        assert "AUTO_INCREMENT" in cli("event delete first", path).error
        assert jobs(wordpress, "second")


@pytest.fixture
def unique_queue(wordpress):
    queue = Queue(wordpress).fill()
    queue.sql(f"ALTER TABLE {ACTIONS} ADD unique_key varchar(80) UNIQUE")
    queue.sql(
        f"UPDATE {ACTIONS} SET unique_key = CONCAT('v1:', action_id) WHERE status RLIKE 'pend|prog'"
    )
    return queue


@pytest.mark.parametrize("command", ["cancel", "delete"])
def test_a_unique_key_is_given_up_and_comes_back_unless_it_is_taken(unique_queue, wp, command):
    queue = unique_queue
    before = queue.dump()
    assert wp(f"action {command} 4").ok
    assert wp("undo").ok
    assert queue.dump() == before
    assert wp(f"action {command} 4").ok
    queue.add("mail", unique_key="v1:4")
    assert wp("undo").error
    assert queue.get(4) != "pending"


@pytest.mark.parametrize("command", ["cancel", "delete"])
@pytest.mark.parametrize(
    ("number", "twin"),
    [
        (4, {"hook": "mail", "unique_key": "v1:4"}),
        (2, {"hook": "sync", "args": "[1]", "unique_key": "v1:2"}),
        (2, {"hook": "sync", "status": "in-progress", "schedule": HOURLY}),
    ],
)
def test_one_action_with_a_twin_costs_the_others_nothing(unique_queue, wp, command, number, twin):
    assert wp(f"action {command} 2 3 4").ok
    unique_queue.add(**twin)
    assert f"would run twice: action {number}" in wp("undo").err
    assert {n for n in (2, 3, 4) if unique_queue.get(n) != "pending"} == {number}


def test_a_released_claim_frees_the_key_of_the_action_that_fails(unique_queue, wp):
    (name,) = lock_names(wp)
    assert wp("lock release --force --yes", name).ok
    assert unique_queue.get(6, "status, unique_key") == ("failed", None)
    assert unique_queue.get(7, "status, unique_key") == ("pending", "v1:7")
    assert wp("action retry 6").ok
    assert unique_queue.get(6) == "pending"
