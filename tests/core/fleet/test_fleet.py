import threading
import time

import pytest

from cronloupe_core.base.errors import Cancelled, Unreachable
from cronloupe_core.base.progress import Progress
from cronloupe_core.fleet import connections
from cronloupe_core.fleet.backoff import next_delay
from cronloupe_core.model.cron.status import Status
from cronloupe_core.model.summary import summarize
from cronloupe_core.site import Site
from cronloupe_core.store.history_file import history_file
from cronloupe_core.store.home import folder
from cronloupe_core.store.notes import SiteNotes
from cronloupe_core.store.profiles import ProfileStore
from tests.lab import wait_until
from tests.lab.proxy import Proxy, SilentServer


def read(site):
    return site.snapshot(database_only=True)


@pytest.fixture
def proxy(mariadb, closing):
    return closing(Proxy(mariadb.port))


@pytest.fixture
def make_sites(wordpress, proxy, closing):
    def make(number, port=proxy.port):
        return [
            closing(Site(wordpress.profile(port=port), wordpress.secrets)) for _ in range(number)
        ]

    return make


def test_a_silent_site_holds_up_no_other(fleet, make_sites, closing, monkeypatch):
    monkeypatch.setattr("cronloupe_core.access.transport.mysql.login.LOGIN_SECONDS", 60)
    silent = closing(SilentServer())
    dead, alive = make_sites(3, silent.port), make_sites(5)
    answers = fleet.map(dead + alive, read)
    first = [next(answers) for _ in alive]
    assert {(answer.site, answer.error) for answer in first} == {(site, None) for site in alive}
    silent.close()
    assert [type(answer.error) for answer in answers] == [Unreachable] * 3


def test_a_shared_server_keeps_most_of_its_connections(fleet, make_sites, proxy, monkeypatch):
    sites, guard, busy = make_sites(60), threading.Lock(), []
    all_in = threading.Event()

    def job(site):
        site.snapshot()
        with guard:
            busy.append(site)
            if len(busy) == connections.BUSY_PER_SERVER:
                assert proxy.take().connections == connections.BUSY_PER_SERVER
                all_in.set()
        return all_in.wait(60)

    assert [answer.value for answer in fleet.map(sites, job)] == [True] * 60
    wait_until(lambda: proxy.open == connections.IDLE_PER_SERVER)
    monkeypatch.setattr(connections, "IDLE_SECONDS", 0)
    fleet.budget.tidy()
    wait_until(lambda: proxy.open == 0)
    assert fleet.use(sites[0], read).events


def test_a_host_that_allows_few_connections_is_read_in_full(fleet, wordpress, make_sites):
    wordpress.sql(f"ALTER USER {wordpress.user} WITH MAX_USER_CONNECTIONS 3")
    assert [answer.error for answer in fleet.map(make_sites(30), read, repeatable=True)] == [
        None
    ] * 30


def test_a_cancelled_job_begins_nowhere(fleet, make_sites):
    progress, begun = Progress(), []
    progress.cancel()
    answers = list(fleet.map(make_sites(2), begun.append, progress))
    assert ([type(answer.error) for answer in answers], begun) == ([Cancelled] * 2, [])


def test_a_fault_of_ours_is_not_taken_for_an_answer(fleet, make_sites):
    with pytest.raises(ZeroDivisionError):
        list(fleet.map(make_sites(1), lambda _: 1 / 0))


@pytest.mark.parametrize("multisite", [False, True])
def test_an_unchanged_site_costs_one_small_round_trip(make_wordpress, proxy, closing, multisite):
    wordpress = make_wordpress(multisite=multisite)
    wordpress.schedule("probe_big", ["x" * 200_000])
    site = closing(Site(wordpress.profile(port=proxy.port), wordpress.secrets))
    read(site)
    assert proxy.take().received > 200_000
    read(site)
    traffic = proxy.take()
    assert traffic.round_trips == 1
    assert traffic.sent < 2000  # The statement names each option that is watched.
    assert traffic.received < 200


def test_a_summary_names_the_most_overdue_event(wordpress, make_sites):
    wordpress.schedule("probe_late", delay=-100)
    wordpress.schedule("probe_missed", delay=-4000)
    wordpress.set_option("_transient_doing_cron", b"1700000000.5")
    [site] = make_sites(1)
    summary = summarize(site.snapshot())
    assert (summary.most_overdue.hook, summary.overdue_status) == ("probe_missed", Status.MISSED)
    assert (summary.events, summary.stale_locks) == (len(wordpress.events()), 1)
    assert summary.row_size == len(wordpress.option("cron"))
    assert (summary.is_old(time.time()), summary.is_old(time.time() + 600)) == (False, True)

    wordpress.set_option("cron", b"a:1:{broken")
    assert summarize(site.snapshot()).events is None


def test_threads_share_the_history_file_and_let_go_of_it(fleet, make_sites):
    def note(site):
        SiteNotes(str(id(site))).set("seen", id(site))
        return SiteNotes(str(id(site))).get("seen", None)

    assert all(answer.value == id(answer.site) for answer in fleet.map(make_sites(30), note))
    (folder("data") / "history.sqlite").unlink()
    with history_file() as file:
        assert file.execute("SELECT COUNT(*) FROM notes").fetchone() == (0,)


@pytest.fixture
def saved_sites(wordpress, proxy, monkeypatch):
    def save(number, password):
        monkeypatch.setenv("CRONLOUPE_DB_PASSWORD", password)
        profiles = [
            wordpress.profile(name=f"s{n}", id=f"s{n}", port=proxy.port) for n in range(number)
        ]
        ProfileStore().save_all(profiles)

    return save


@pytest.mark.parametrize("command", ["lock monitor", "check --watch"])
def test_a_watch_keeps_few_idle_connections(saved_sites, wordpress, proxy, spawn, command):
    saved_sites(20, wordpress.password)
    spawn(*command.split(), "--all-sites", "--interval=1h")
    seen = []
    wait_until(lambda: seen.append(proxy.take().connections) or sum(seen) == 20)
    wait_until(lambda: proxy.open == connections.IDLE_PER_SERVER)


def test_a_refused_login_is_not_repeated(saved_sites, proxy, spawn):
    saved_sites(1, "wrong")
    monitor = spawn("lock", "monitor", "--all-sites", "--interval=0.1")
    assert "s0: " in monitor.stderr.readline()
    proxy.take()
    time.sleep(1.2)
    assert (proxy.take().connections, monitor.poll()) == (0, None)


def test_a_site_that_stays_down_is_asked_less_and_less_often():
    delays = [next_delay(5, Unreachable(), failures) for failures in (1, 3, 4, 5, 6, 10_000)]
    assert delays == [5, 5, 10, 20, 30, 30]
    assert (next_delay(5, None, 0), next_delay(120, Unreachable(), 9)) == (5, 120)
