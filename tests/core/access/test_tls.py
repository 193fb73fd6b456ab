import socket
import ssl
import threading
import time
from dataclasses import replace

import pytest

from cronloupe_core.access.caches.redis_client import RedisAddress, RedisClient
from cronloupe_core.access.transport import tls
from cronloupe_core.access.transport.link import Link
from cronloupe_core.base.errors import AccessDenied
from cronloupe_core.base.profile import FixedSecrets, Profile, Secret, Tls, TlsMode
from cronloupe_core.base.trust import InsecureConnection
from tests.lab import Redis
from tests.lab.certificates import make_certificates
from tests.lab.mariadb_11 import NATIVE, MariaDB11

PASSWORD = "pä€s word"


def log_in(server, password=PASSWORD, **settings):
    chosen = replace(Tls(TlsMode.VERIFY), **settings)
    profile = Profile("shop", host=server.host, port=server.port, user="shop", tls=chosen)
    with Link(profile, FixedSecrets({Secret.DATABASE: password})).open_mysql() as connection:
        return connection._sock.version()


@pytest.mark.parametrize("plugin", [NATIVE, b"client_ed25519"])
@pytest.mark.parametrize("mode", [TlsMode.AUTO, TlsMode.VERIFY])
def test_mariadb_vouches_for_each_new_certificate(closing, monkeypatch, plugin, mode):
    monkeypatch.setattr(tls, "is_loopback", lambda host: False)
    server = closing(MariaDB11(PASSWORD, plugin))
    assert log_in(server, mode=mode)
    server.restart()
    assert log_in(server, mode=mode)


@pytest.mark.parametrize("fault", [{"intercepted": True}, {"password": "another"}])
def test_a_wrong_proof_ends_the_connection(closing, fault):
    server = closing(MariaDB11(**{"password": PASSWORD, **fault}))
    with pytest.raises(AccessDenied, match="does not vouch"):
        log_in(server)
    assert len(server.heard) == 1


@pytest.mark.parametrize("plugin", [b"mysql_clear_password", b"dialog", b"sha256_password"])
def test_an_unproven_server_cannot_ask_for_the_password_itself(closing, plugin):
    server = closing(MariaDB11(PASSWORD, plugin))
    with pytest.raises(InsecureConnection, match="new one each time it starts"):
        log_in(server)
    assert len(server.heard) == 1
    assert PASSWORD.encode() not in server.heard[0]


def test_where_there_can_be_no_proof_nothing_is_sent(closing, tmp_path):
    server, older = closing(MariaDB11(PASSWORD)), closing(MariaDB11(PASSWORD, version="11.3.2"))
    for attempt in (
        lambda: log_in(older),
        lambda: log_in(server, password=""),
        lambda: log_in(server, ca_file=str(make_certificates(tmp_path).ca_file)),
        lambda: log_in(server, mode=TlsMode.PINNED, fingerprint="00" * 32),
    ):
        with pytest.raises(InsecureConnection, match="new one each time it starts"):
            attempt()
    assert server.heard == older.heard == []


def test_a_stalled_handshake_holds_up_no_other(closing):
    def shake(sock):
        with pytest.raises(OSError, match=r"EOF|SSL|[Cc]onnection|pipe"):
            tls.handshake(Tls()).wrap_socket(sock, "localhost")

    (stalled, silent), (other, closed) = socket.socketpair(), socket.socketpair()
    stalled.settimeout(20)
    waiting = threading.Thread(target=shake, args=(closing(stalled),))
    waiting.start()
    with silent:
        silent.recv(1)
        closed.close()
        started = time.monotonic()
        shake(closing(other))
        assert time.monotonic() - started < 10
    waiting.join()


def test_a_redis_authority_needs_no_key_usage(closing, monkeypatch, tmp_path):
    def as_in_python_3_13(*args, usual=ssl.create_default_context, **options):
        context = usual(*args, **options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", as_in_python_3_13)
    server = closing(Redis(tls=make_certificates(tmp_path, key_usage=False)))
    address = RedisAddress.parse(f"{server.tls_url}?tls-ca={server.certificates.ca_file}")
    client = closing(RedisClient(address, Link(Profile("s"), FixedSecrets()), FixedSecrets()))
    assert client.do(lambda redis: redis.ping())
