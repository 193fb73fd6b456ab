"""A missing connection proves nothing where the server may have closed it, or is one of several."""

import time

import pymysql
import pytest

from cronloupe_core.model.cron.lock_value import CRON_LOCK
from tests.lab import MariaDB, wait_until
from tests.lab.runners import in_background, request_cron, stale_writer

ADD = "event schedule mine +1hour --wait=0"
DOUBT = "not yet confirmed"


@pytest.fixture(scope="module")
def impatient_server():
    with MariaDB(wait_timeout=2) as server:
        yield server


@pytest.fixture
def impatient(make_wordpress, impatient_server):
    """A site whose server closes idle connections after 2 seconds, and has closed none so far."""
    impatient_server.sql("FLUSH STATUS")
    return make_wordpress(mariadb=impatient_server)


def wait_for_cut_off(site):
    wait_until(lambda: site.sql("SHOW GLOBAL STATUS LIKE 'Aborted_clients'")[0][1] != "0")


def lock_state(run):
    return next(
        lock["state"] for lock in run("lock list --format=json").json if "doing" in lock["name"]
    )


def assert_proves_nothing(run, site, reason):
    done = run(ADD)
    assert DOUBT in done.err
    assert reason in done.err
    assert len(site.events("mine")) == 1
    lock = f"{time.time() - 100:.22f}".encode()
    site.set_option(CRON_LOCK, lock)
    assert lock_state(run) == "unknown"
    assert reason in run("event delete mine --wait=0").err
    assert (site.option(CRON_LOCK), site.events("mine")) == (lock, [])


def test_a_job_that_lost_its_connection_keeps_its_lock(impatient, on):
    run = on(impatient)
    impatient.schedule("probe_wait", delay=-1)
    impatient.serve()
    with in_background(lambda: request_cron(impatient)):
        try:
            wait_for_cut_off(impatient)
            lock = impatient.option(CRON_LOCK)
            assert "wait_timeout" in run(ADD).error
            assert lock_state(run) != "stale"
            assert impatient.option(CRON_LOCK) == lock
        finally:
            impatient.open_gate()
    wait_until(lambda: not impatient.option(CRON_LOCK))
    assert impatient.events("mine") == []


@pytest.mark.parametrize("cut_off", ["before the write", "while it waits"])
def test_a_request_that_lost_its_connection_may_still_overwrite(impatient, on, cut_off):
    run = on(impatient)
    with stale_writer(impatient):
        if cut_off == "before the write":
            wait_for_cut_off(impatient)
        done = run(ADD, "--wait=10" if cut_off == "while it waits" else "--wait=0")
        assert DOUBT in done.err
        wait_for_cut_off(impatient)
        assert run("event list").ok
    assert impatient.events("mine") == []
    assert "overwr" in run("event list").err


def test_a_short_timeout_that_has_closed_nothing_costs_nothing(impatient, on):
    impatient.set_option(CRON_LOCK, f"{time.time() - 100:.22f}")
    done = on(impatient)(ADD)
    assert ("Success" in done.ok, done.err) == (True, "")


def test_a_holder_that_left_before_the_timeout_could_strike_is_gone(
    make_mariadb, make_wordpress, on
):
    site = make_wordpress(mariadb=make_mariadb(wait_timeout=120))
    with site.mariadb.connect(init_command="SET wait_timeout = 1"):
        wait_for_cut_off(site)
    for age, state in ((80, "stale"), (200, "unknown")):
        site.set_option(CRON_LOCK, f"{time.time() - age:.22f}")
        assert lock_state(on(site)) == state


def test_a_job_that_outlasts_its_connection_has_not_failed(impatient, on):
    impatient.schedule("probe_sleep", [3])
    impatient.serve(fpm=True)
    assert "Success" in on(impatient)("event run probe_sleep").ok


def test_two_runners_never_run_one_job_at_once(impatient, cli, spawn):
    impatient.schedule("probe_wait", delay=-1, schedule="every_second")
    words = ("event", "run", "--due-now", f"--path={impatient.path}")
    first = spawn(*words)
    try:
        wait_until(impatient.fired)
        wait_for_cut_off(impatient)
        time.sleep(1)
        second = spawn(*words, "--wait=1")
        wait_until(lambda: second.poll() is not None or len(impatient.fired()) > 1)
        assert len(impatient.fired()) == 1
    finally:
        impatient.open_gate()
    assert first.wait(20) == 0, first.stderr.read()


def test_the_server_leaves_our_own_idle_connection_open(impatient, open_site):
    database = open_site(impatient).access.database
    database.now()
    opened = database.connection_id
    time.sleep(2.5)
    assert impatient.sql("SELECT IS_USED_LOCK(%s)", [f"cronloupe/{opened}"]) == [(opened,)]


def test_a_restart_ends_no_job(make_mariadb, make_wordpress, on):
    site = make_wordpress(mariadb=make_mariadb())
    run = on(site)
    with stale_writer(site):
        assert DOUBT in run(ADD).err
        site.set_option(CRON_LOCK, f"{time.time() - 100:.22f}")
        time.sleep(3)
        site.mariadb.restart()
        assert lock_state(run) == "unknown"
    assert "overwr" in run("event list").err


def test_galera(make_mariadb, make_wordpress, on):
    server = make_mariadb()
    server.restart(
        wsrep_on="ON",
        wsrep_provider="/usr/lib/galera/libgalera_smm.so",
        wsrep_cluster_address="gcomm://",
        wsrep_node_address=server.host,
        wsrep_provider_options=(
            f"gmcast.listen_addr=tcp://{server.host}:{server.reserve_port()};gcache.size=4M"
        ),
        binlog_format="ROW",
    )
    site = make_wordpress(mariadb=server)
    assert_proves_nothing(on(site), site, "a cluster")


def test_a_replica_that_accepts_writes(make_mariadb, make_wordpress, on):
    primary, replica = make_mariadb(log_bin="log", server_id=1), make_mariadb(server_id=2)
    primary.sql("CREATE USER copier")
    primary.sql("GRANT REPLICATION SLAVE ON *.* TO copier")
    source = "CHANGE MASTER TO MASTER_HOST=%s, MASTER_PORT=%s, MASTER_USER='copier'"
    replica.sql(source, [primary.host, primary.port])
    replica.sql("START SLAVE")
    site = make_wordpress(mariadb=replica)
    assert_proves_nothing(on(site), site, "a replica")


def test_a_proxy_that_greets_with_its_own_id(wordpress, wp, monkeypatch):
    monkeypatch.setattr(pymysql.connections.Connection, "thread_id", lambda _: 7_000_000)
    assert_proves_nothing(wp, wordpress, "behind a proxy")


@pytest.mark.parametrize("code", [1105, 1235])
def test_a_cluster_that_refuses_named_locks_opens(wordpress, wp, monkeypatch, code):
    query = pymysql.connections.Connection.query

    def refusing(connection, sql, *rest):
        if "GET_LOCK" in str(sql).upper():
            sql = f"SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = {code}"
        return query(connection, sql, *rest)

    monkeypatch.setattr(pymysql.connections.Connection, "query", refusing)
    assert_proves_nothing(wp, wordpress, "a cluster")
