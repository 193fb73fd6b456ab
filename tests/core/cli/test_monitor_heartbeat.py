import signal
import time

from cronloupe_core.operations.health.heartbeat import Heartbeat
from cronloupe_core.store.profiles import ProfileStore
from tests.lab import wait_until
from tests.lab.webhook import WebhookServer


def test_a_beat_waits_for_each_site_that_answers_and_for_no_other(closing):
    service, warnings = closing(WebhookServer()), []
    heartbeat = Heartbeat(service.url, ["slow", "quick", "down"], 3600, warnings.append)
    heartbeat.note_check("down", has_failed=True)
    for beats in range(2):
        for _ in range(3):
            heartbeat.note_check("quick", has_failed=False)
        time.sleep(0.1)
        assert service.gets == beats
        heartbeat.note_check("slow", has_failed=False)
        wait_until(lambda beats=beats: service.gets == beats + 1)
    assert warnings == []


def test_the_monitor_beats_beside_a_site_that_refuses_its_login(
    make_wordpress, spawn, closing, monkeypatch
):
    service, refusing, other = closing(WebhookServer()), make_wordpress(), make_wordpress()
    for name, wordpress in (("Refusing", refusing), ("Other Shop", other)):
        ProfileStore().save(wordpress.profile(name=name))
    monkeypatch.setenv("CRONLOUPE_OTHER_SHOP_DB_PASSWORD", other.password)
    monkeypatch.setenv("CRONLOUPE_HEARTBEAT_URL", service.url)
    service.status = 404
    watcher = spawn("check", "--all-sites", "--watch", "--heartbeat", "--interval=0.1")
    wait_until(lambda: service.gets >= 3)
    watcher.send_signal(signal.SIGTERM)
    out, errors = watcher.communicate(timeout=60)
    assert (watcher.returncode, "Other Shop: partly checked" in out) == (0, True)
    assert errors.count("heartbeat at 127.0.0.1 answered with HTTP 404") == 1
    assert "private-part" not in out + errors


def test_the_heartbeat_needs_a_url_and_a_watch(cli, monkeypatch):
    assert "goes with --watch" in cli("--demo check --heartbeat").err
    assert "CRONLOUPE_HEARTBEAT_URL" in cli("--demo check --watch --heartbeat").err
    monkeypatch.setenv("CRONLOUPE_HEARTBEAT_URL", "hc-ping.com/private-part")
    refusal = cli("--demo check --watch --heartbeat").err
    assert ("whole URL" in refusal, "private-part" in refusal) == (True, False)
