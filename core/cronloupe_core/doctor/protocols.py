"""Trials of the network libraries, each against a stand-in for a server inside this process."""

import contextlib
import os
import socket
import ssl
import sys
import tempfile
import threading
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from cronloupe_core.base.errors import CronloupeError
from cronloupe_core.base.profile import FixedSecrets, Secret
from cronloupe_core.doctor.outcome import Absent, expect

_SECONDS = 30
_LOOPBACK = "127.0.0.1"
# Protocol 10 with 4.1 logins; the two runs of "s" are the challenge.
_GREETING = (
    b"\x0a8.0.0\0\1\0\0\0ssssssss\0\x00\x82\x2d\2\0\x08\0\x15"
    + bytes(10)
    + b"ssssssssssss\0mysql_native_password\0"
)
_OK = b"\0\0\0\2\0\0\0"


@contextlib.contextmanager
def _pair() -> Iterator[tuple[socket.socket, socket.socket]]:
    near, far = socket.socketpair()
    with near, far:
        near.settimeout(_SECONDS)
        far.settimeout(_SECONDS)
        yield near, far


def mysql() -> str:
    from cryptography.hazmat.primitives import serialization
    from cryptography.hazmat.primitives.asymmetric import rsa
    from sqlalchemy import create_engine, select

    from cronloupe_core.access.transport.mysql.login import log_in
    from cronloupe_core.base.profile import Profile, Tls, TlsMode

    key = rsa.generate_private_key(65537, 2048).public_key()
    pem = key.public_bytes(
        serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    )
    logins = {
        "native": [_OK],
        "Ed25519": [b"\xfeclient_ed25519\0" + bytes(32), _OK],
        "SHA-2": [b"\xfecaching_sha2_password\0" + b"s" * 20 + b"\0", b"\1\4", b"\1" + pem, _OK],
    }
    profile = Profile("Doctor", user="doctor", tls=Tls(TlsMode.OFF))
    for replies in logins.values():
        with _pair() as (near, far):
            numbered = [(2 * at, reply) for at, reply in enumerate([_GREETING, *replies])]
            for number, packet in [*numbered, (1, _OK)]:  # The last answers SET NAMES.
                far.sendall(len(packet).to_bytes(3, "little") + bytes([number]) + packet)
            log_in(profile, FixedSecrets({Secret.DATABASE: "made up"}), lambda: near).close()
    statement = select(1).compile(create_engine("mysql+pymysql://"))
    expect(str(statement).startswith("SELECT"), "SQL cannot be written for MySQL.")
    return f"Logged in to a stand-in server in each way: {', '.join(logins)}."


def redis() -> str:
    from redis import Connection, __version__

    with _pair() as (near, far):

        class Paired(Connection):
            def _connect(self) -> socket.socket:
                return near

        far.sendall(b"+OK\r\n" * 2 + b"+PONG\r\n")
        connection: Any = Paired(protocol=2)  # type: ignore[no-untyped-call]
        connection.send_command("PING")
        expect(connection.read_response() == b"PONG", "A reply was misread.")
        connection.disconnect()
    return f"redis-py {__version__} talked to a stand-in server."


def tls() -> str:
    import httpx
    import truststore

    system = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    with _https_server() as (url, certificate):
        trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        trusting.load_verify_locations(cadata=certificate)
        reply = httpx.get(url, verify=trusting, trust_env=False, timeout=_SECONDS)
        expect(reply.status_code == 204, "An HTTPS reply was misread.")
        with contextlib.suppress(httpx.ConnectError):
            httpx.get(url, verify=system, trust_env=False, timeout=_SECONDS)
            raise CronloupeError("A certificate that nobody signed was accepted.")
    if not (roots := _count_roots(system._ctx)):
        raise Absent("The system trusts no certificate authority. Install ca-certificates.")
    return f"{ssl.OPENSSL_VERSION} refused an unknown certificate; the system has {roots} roots."


def _count_roots(used: ssl.SSLContext) -> int:
    """In the store that truststore asks."""
    if sys.platform == "win32":
        roots = len(ssl.enum_certificates("ROOT"))
    elif sys.platform == "darwin":
        from cronloupe_core.access.transport.shell import LocalShell

        keychain = "/System/Library/Keychains/SystemRootCertificates.keychain"
        listed = LocalShell().run(["/usr/bin/security", "find-certificate", "-a", "-p", keychain])
        roots = listed.stdout.count(b"BEGIN CERTIFICATE")
    else:
        folder = ssl.get_default_verify_paths().capath
        in_folder = len(list(Path(folder).glob("*.0"))) if folder else 0
        roots = used.cert_store_stats()["x509_ca"] or in_folder
    return roots


@contextlib.contextmanager
def _https_server() -> Iterator[tuple[str, str]]:
    """Its URL and its certificate. It answers two connections."""
    key, certificate = _self_signed()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "server.pem")
        file.write_bytes(key + certificate)
        context.load_cert_chain(file)

    def serve() -> None:
        for _ in range(2):
            with contextlib.suppress(OSError), listener.accept()[0] as plain:
                plain.settimeout(_SECONDS)
                with context.wrap_socket(plain, server_side=True) as secured:
                    secured.recv(65536)
                    secured.sendall(b"HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n")

    with socket.create_server((_LOOPBACK, 0)) as listener:
        listener.settimeout(_SECONDS)
        threading.Thread(target=serve, daemon=True).start()
        yield f"https://{_LOOPBACK}:{listener.getsockname()[1]}/", certificate.decode()


def _self_signed() -> tuple[bytes, bytes]:
    from ipaddress import ip_address

    from cryptography import x509
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives.asymmetric import ec
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=Cronloupe doctor")
    now, day = datetime.now(UTC), timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address(_LOOPBACK))]), False)
        .sign(key, hashes.SHA256())
    )
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    return private, certificate.public_bytes(Encoding.PEM)


def ssh() -> str:
    import io

    import paramiko
    from cryptography.hazmat.primitives import serialization as keys
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
    from paramiko.common import AUTH_FAILED, AUTH_SUCCESSFUL

    passphrase = os.urandom(8).hex()
    locked = Ed25519PrivateKey.generate().private_bytes(
        keys.Encoding.PEM,
        keys.PrivateFormat.OpenSSH,
        keys.BestAvailableEncryption(passphrase.encode()),
    )
    own = paramiko.Ed25519Key.from_private_key(io.StringIO(locked.decode()), passphrase)

    class Server(paramiko.ServerInterface):
        def check_auth_publickey(self, username: str, key: paramiko.PKey) -> int:
            return AUTH_SUCCESSFUL if key == own else AUTH_FAILED

    with (
        _pair() as (near, far),
        paramiko.Transport(far) as server,
        paramiko.Transport(near) as client,
    ):
        server.add_server_key(paramiko.ECDSAKey.generate())
        server.start_server(threading.Event(), Server())
        client.connect(username="doctor", pkey=own)
        expect(client.is_authenticated(), "The login did not complete.")
        return f"Logged in to a stand-in server with a locked Ed25519 key ({client.local_cipher})."
