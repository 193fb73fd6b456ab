"""A site that is slow, or answers nonsense, ends in a clear error, in bounded time and memory."""

import base64
import copy
import gzip
import json
import random
import re
import socketserver
import tempfile
import threading
import time
import tracemalloc
from contextlib import contextmanager, suppress
from itertools import chain, repeat

import pytest

from cronloupe_core.access.https import discovery, endpoint
from cronloupe_core.access.transport.http import CronRequest, cron_url, web_client
from cronloupe_core.base.errors import CronloupeError, Unreachable
from cronloupe_core.base.profile import FixedSecrets, Profile, Secret
from cronloupe_core.model.cron.edits import AddEvent
from cronloupe_core.model.queue.action import ActionFilter
from cronloupe_core.model.result import WriteOptions
from cronloupe_core.operations.health import spawn, webhook
from cronloupe_core.operations.journal import UndoChanges
from cronloupe_core.operations.queue.changes import DeleteActions
from cronloupe_core.operations.run.run import RunEvents
from cronloupe_core.php.values import encode
from cronloupe_core.site import Site
from tests.core.operations.queue.tables import Queue
from tests.lab.https import over_https

SECRETS = FixedSecrets({Secret.WORDPRESS: "secret"})
OK = b"HTTP/1.1 200 OK\r\nConnection: close\r\n"


@contextmanager
def serving(answer):
    """`answer` gets the request's mark, and yields the reply's bytes."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            head = b"".join(iter(self.rfile.readline, b"\r\n"))
            length = re.search(rb"Content-Length: (\d+)", head)
            body = self.rfile.read(int(length[1]) if length else 0)
            mark = re.search(rb"cronloupe-\w{24}:", head)
            with suppress(OSError):
                for data in answer(mark and mark[0], body):
                    self.wfile.write(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_address[1]}"
        server.shutdown()


def profile(url):
    return Profile("Bad", url=url, wordpress_user="admin")


def commands(url):
    exchange = endpoint.Exchange("commands", {}, lambda frame: None, seconds=0.5)
    endpoint.Endpoint(profile(url), SECRETS).send(url, exchange)


def index(url):
    discovery.read_index(profile(url), SECRETS)


def alert(url):
    webhook.Webhook(url).send_test()


def run(url):
    reply = CronRequest(cron_url(url), b"1", profile(url), SECRETS, 0.5).wait(20)
    raise Unreachable(reply.problem)


def spawn_test(url):
    raise Unreachable(spawn.request_from_here(url).cause)


@pytest.mark.parametrize(
    ("request_to", "start"),
    [
        *((each, OK + b"X-Slow: ") for each in (commands, index, alert, run, spawn_test)),
        *((each, OK + b"\r\n") for each in (commands, index)),
    ],
)
def test_a_reply_that_trickles_for_ever_has_a_deadline(request_to, start, monkeypatch):
    for module, name in ((discovery, "_SECONDS"), (webhook, "_SECONDS"), (spawn, "SPAWN_SECONDS")):
        monkeypatch.setattr(module, name, 0.5)

    def trickle(*_):
        yield start
        for _ in range(1000):
            time.sleep(0.02)
            yield b"a"

    with serving(trickle) as url, pytest.raises(Unreachable, match=r"in time|Timeout"):
        request_to(url)


@pytest.mark.parametrize(
    ("request_to", "layers", "words"),
    [
        (commands, 1, "sent more than"),
        (index, 1, "No WordPress"),
        (commands, 2, "compressed more than once"),
        (index, 2, "compressed more than once"),
        (spawn_test, 2, "compressed more than once"),
    ],
)
def test_a_small_reply_that_expands_takes_little_memory(request_to, layers, words, monkeypatch):
    monkeypatch.setattr(endpoint, "_MAX_REPLY", 5_000_000)
    body = bytes(60_000_000)
    for _ in range(layers):
        body = gzip.compress(body)
    head = OK + b"Content-Encoding: %b\r\n\r\n" % b", ".join([b"gzip"] * layers)
    tracemalloc.start()
    try:
        with serving(lambda *_: [head + body]) as url, pytest.raises(CronloupeError, match=words):
            request_to(url)
        assert tracemalloc.get_traced_memory()[1] < 30_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("encoding", "pack"), [(b"gzip", gzip.compress), (b"none", bytes), (b"UTF-8", bytes)]
)
def test_a_compressed_or_mislabelled_reply_is_read_whole(encoding, pack):
    sent = {"name": "Shop", "pad": "x" * 2**17, "namespaces": []}
    body = json.dumps(sent | {"authentication": {"application-passwords": 1}}).encode()
    head = OK + b"Content-Encoding: %b\r\n\r\n" % encoding
    with serving(lambda *_: [head, pack(body)]) as url:
        assert discovery.read_index(profile(url), SECRETS).name == "Shop"


def test_the_body_of_a_redirect_that_is_followed_is_not_read():
    with serving(lambda *_: [OK + b"\r\n"]) as target:
        head = b"HTTP/1.1 302 Found\r\nLocation: %b\r\n\r\n" % target.encode()
        with (
            serving(lambda *_: chain([head], repeat(b"a"))) as url,
            web_client(5) as client,
            client.stream("GET", url, follow_redirects=True) as response,
        ):
            assert response.status_code == 200


def places(value):
    """Each container in it, with each of its keys. Long lists count by their first members."""
    keys = list(value) if isinstance(value, dict) else range(min(len(value), 6))
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def check(site):
    site.check(site.snapshot())


def add_and_run(site):
    site.apply(AddEvent("probe_odd", 2_000_000_000), WriteOptions(wait=0))
    site.apply(RunEvents([e for e in site.snapshot().events if e.hook == "probe_odd"]))


def delete_actions(site):
    site.apply(DeleteActions(ActionFilter("failed")))
    site.apply(UndoChanges())


@pytest.mark.parametrize("work", [check, add_and_run, delete_actions])
def test_no_change_to_a_real_reply_ends_in_an_unexpected_error(
    wordpress, monkeypatch, tmp_path, work
):
    """Each request to a real site is recorded once, and then answered with one part altered."""
    over_https(wordpress)
    Queue(wordpress).fill()
    wordpress.set_option("_transient_doing_cron", b"1700000000.5")
    recorded, send, login = {}, endpoint.Endpoint.send, wordpress.login

    def look():
        monkeypatch.setenv("CRONLOUPE_HOME", tempfile.mkdtemp(dir=tmp_path))
        with Site(login, wordpress.secrets) as site:
            work(site)

    def record(self, url, exchange):
        frames, receive = recorded.setdefault(len(recorded), []), exchange.on_frame
        exchange.on_frame = lambda frame: (frames.append(copy.deepcopy(frame)), receive(frame))
        send(self, url, exchange)

    monkeypatch.setattr(endpoint.Endpoint, "send", record)
    look()
    monkeypatch.setattr(endpoint.Endpoint, "send", send)

    def replay(mark, _):
        yield OK + b"\r\n"
        for frame in replies.pop(0) if replies else ():
            yield mark + base64.b64encode(encode(frame)) + b"\n"

    chance, refused = random.Random(22), 0
    with serving(replay) as url:
        login = profile(url)
        for _ in range(60):
            replies = copy.deepcopy(list(recorded.values()))
            holder, key = chance.choice(list(places(chance.choice(replies))))
            holder[key] = chance.choice([None, "x", "", -1, 1e300, True, [], [[]], {"a": 1}])
            if chance.random() < 0.2:
                del holder[key]
            try:
                look()
            except CronloupeError:
                refused += 1
    assert refused > 20
