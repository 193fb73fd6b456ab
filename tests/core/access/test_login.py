import socket
import threading
from dataclasses import replace

import pytest

from cronloupe_core.access.transport import tls
from cronloupe_core.access.transport.link import Link
from cronloupe_core.access.transport.mysql import login
from cronloupe_core.base.errors import AccessDenied, InvalidInput, ServerFull, Unreachable
from cronloupe_core.base.profile import FixedSecrets, Profile, Secret, Tls, TlsMode
from cronloupe_core.base.trust import InsecureConnection
from cronloupe_core.store.secrets import SiteSecrets
from tests.lab import MariaDB
from tests.lab.certificates import make_certificates
from tests.lab.sshd import Sshd, isolate_ssh

PASSWORD = "pä€s'\\ word"


def account(server, user="shop", rules=""):
    server.sql(f"CREATE OR REPLACE USER {user} IDENTIFIED BY %s {rules}", [PASSWORD])
    return Profile("shop", host=server.host, port=server.port, user=user)


@pytest.fixture(scope="module")
def plain():
    with MariaDB() as server:
        yield server


@pytest.fixture(scope="module")
def secure():
    with MariaDB(tls=True) as server:
        yield server


@pytest.fixture
def far_away(monkeypatch):
    """Have the lab's loopback address count as another computer's."""
    monkeypatch.setattr(tls, "is_loopback", lambda host: False)


def ask(profile, query="SHOW STATUS LIKE 'Ssl_version'", password=PASSWORD):
    link = Link(profile, FixedSecrets({Secret.DATABASE: password}))
    try:
        with link.open_mysql() as connection, connection.cursor() as cursor:
            cursor.execute(query)
            return cursor.fetchone()
    finally:
        link.close()


def encrypted(profile):
    return bool(ask(profile)[1])


def denials(server):
    return server.sql("SHOW GLOBAL STATUS LIKE 'Access_denied_errors'")


def refusal(server, profile):
    """The failure, having seen that the server got no password to turn down."""
    before = denials(server)
    with pytest.raises(InsecureConnection) as caught:
        ask(profile, password="wrong")
    assert denials(server) == before
    return caught.value


def test_the_session_after_login(plain):
    query = "SELECT @@character_set_client, @@autocommit, DATABASE()"
    profile = replace(account(plain), database="mysql")
    assert ask(profile, query) == ("utf8mb4", 1, None)
    assert ask(replace(profile, socket=plain.socket), query) == ("utf8mb4", 1, None)


def test_a_query_may_take_longer_than_a_login(plain, monkeypatch):
    monkeypatch.setattr(login, "LOGIN_SECONDS", 2)
    assert ask(account(plain), "SELECT SLEEP(2.2)") == (0,)


def test_a_wrong_password_is_named_and_asked_for_again(plain):
    profile = account(plain)
    link = Link(profile, SiteSecrets(profile, lambda *_: PASSWORD, {Secret.DATABASE: "hunter2"}))
    with pytest.raises(AccessDenied, match="Check the user name and the password") as caught:
        link.open_mysql()
    assert "hunter2" not in str(caught.value)
    link.open_mysql().close()
    with pytest.raises(AccessDenied, match="CRONLOUPE_DB_PASSWORD"):
        ask(profile, password=None)


def test_a_user_without_a_spare_connection(plain):
    profile = account(plain, "limited", "WITH MAX_USER_CONNECTIONS 1")
    with (
        Link(profile, FixedSecrets({Secret.DATABASE: PASSWORD})).open_mysql(),
        pytest.raises(ServerFull),
    ):
        ask(profile)


def test_places_where_nothing_listens(plain, monkeypatch):
    profile = account(plain)
    with pytest.raises(Unreachable, match="refused"):
        ask(replace(profile, port=plain.reserve_port()))
    with pytest.raises(Unreachable, match="No such file"):
        ask(replace(profile, socket=str(plain.folder / "absent")))

    def no_such_name(*_, **__):
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", no_such_name)
    with pytest.raises(Unreachable, match="was not found"):
        ask(profile)


@pytest.mark.parametrize(
    ("greeting", "message"),
    [
        (None, "did not answer"),
        (b"", "closed the connection"),
        (b"SSH-2.0-OpenSSH_9.2\r\n", "not MySQL"),
        (b"\x03\x00\x00\x00abc", "not MySQL"),
    ],
)
def test_a_server_that_is_not_a_database(monkeypatch, greeting, message):
    def greet():
        with server.accept()[0] as peer:
            peer.sendall(greeting)

    with socket.create_server(("127.0.0.1", 0)) as server:
        if greeting is None:
            monkeypatch.setattr(login, "LOGIN_SECONDS", 0.2)
        else:
            threading.Thread(target=greet).start()
        with pytest.raises(Unreachable, match=message):
            ask(Profile("x", host="127.0.0.1", port=server.getsockname()[1], user="u"))


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST", "127.0.0.1", "127.8.0.1", "::1"])
def test_loopback_hosts(host):
    assert tls.is_loopback(host)


@pytest.mark.parametrize("host", ["10.0.0.1", "db", "127.0.0.1.example.com", "localhost.example"])
def test_other_hosts(host):
    assert not tls.is_loopback(host)


def test_a_distant_server_without_tls_gets_no_password(plain, far_away):
    profile = account(plain)
    error = refusal(plain, profile)
    assert (error.certificate, "does not offer" in error.problem) == (None, True)
    assert not encrypted(error.unencrypted(profile))
    assert not encrypted(replace(profile, socket=plain.socket))


def test_an_unknown_certificate_can_be_trusted(secure, far_away):
    profile = account(secure)
    error = refusal(secure, profile)
    assert error.certificate.subject == "CN=localhost"
    assert error.certificate.fingerprint.replace(":", "").lower() == secure.certificates.fingerprint
    assert encrypted(error.trusting(profile))


@pytest.mark.parametrize("fingerprint", ["00" * 32, ""])
def test_another_certificate_than_the_trusted_one(secure, fingerprint):
    profile = replace(account(secure), tls=Tls(TlsMode.PINNED, fingerprint=fingerprint))
    assert "not the one that you trusted" in refusal(secure, profile).problem


def test_a_custom_authority(secure, tmp_path):
    profile = replace(account(secure), tls=Tls(ca_file=str(secure.certificates.ca_file)))
    assert encrypted(profile)
    other = Tls(ca_file=str(make_certificates(tmp_path).ca_file))
    assert "cannot be verified" in refusal(secure, replace(profile, tls=other)).problem


@pytest.mark.parametrize(
    ("fault", "word"),
    [({"names": ("db.example.com",)}, "mismatch"), ({"expired": True}, "expired")],
)
def test_a_signed_certificate_that_is_not_valid(make_mariadb, tmp_path, fault, word):
    server = make_mariadb(tls=make_certificates(tmp_path, **fault))
    profile = replace(account(server), tls=Tls(ca_file=str(server.certificates.ca_file)))
    assert word in refusal(server, profile).problem


def test_a_client_certificate(secure):
    files = secure.certificates
    profile = replace(
        account(secure, "carded", "REQUIRE X509"), tls=Tls(ca_file=str(files.ca_file))
    )
    with pytest.raises(AccessDenied):
        ask(profile)
    card = replace(profile.tls, cert_file=str(files.cert_file), key_file=str(files.key_file))
    assert encrypted(replace(profile, tls=card))
    for broken in (replace(card, key_file=card.ca_file), replace(card, ca_file=card.key_file)):
        with pytest.raises(InvalidInput, match="PEM"):
            ask(replace(profile, tls=broken))


def test_a_local_server_that_insists_on_tls(make_mariadb):
    profile = account(make_mariadb(tls=True, require_secure_transport=1))
    assert encrypted(profile)
    with pytest.raises(AccessDenied, match="the password"):
        ask(profile, password="wrong")


def test_beyond_the_ssh_server_tls_is_needed_again(secure, closing, monkeypatch, tmp_path):
    sshd = closing(Sshd()).trust(isolate_ssh(monkeypatch, tmp_path))
    profile = replace(account(secure), ssh=sshd.ssh())
    assert not encrypted(profile)
    monkeypatch.setattr(tls, "is_loopback", lambda host: False)
    assert encrypted(refusal(secure, profile).trusting(profile))
