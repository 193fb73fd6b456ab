"""Logging in to MySQL or MariaDB over a socket that someone else opens."""

import contextlib
import socket
import ssl
import struct
from collections.abc import Callable
from typing import Any

import pymysql
from pymysql.constants import CLIENT, CR, ER

from cronloupe_core.access.transport import tls
from cronloupe_core.access.transport.mysql.batching import BatchingConnection
from cronloupe_core.access.transport.mysql.mariadb_proof import Disproven, ProvingLogin
from cronloupe_core.base.errors import AccessDenied, CronloupeError, ServerFull, Unreachable
from cronloupe_core.base.profile import Profile, Secret, Secrets, TlsMode, address
from cronloupe_core.base.text import printable, to_bytes

LOGIN_SECONDS = 8
QUERY_SECONDS = 60

_SECURE_TRANSPORT_REQUIRED = 3159
_NO_PASSWORD_LOGIN = 1698
_TOO_MANY = (ER.CON_COUNT_ERROR, ER.TOO_MANY_USER_CONNECTIONS, ER.USER_LIMIT_REACHED)
_LOST = (CR.CR_SERVER_LOST, CR.CR_SERVER_GONE_ERROR, CR.CR_CONN_HOST_ERROR)
# What PyMySQL raises when the other end speaks some other protocol.
_GARBLED = (struct.error, ValueError, IndexError, AttributeError, pymysql.InternalError)


class _MayInsistOnTls(Exception):
    """A server that wants encryption can refuse a plain login as it does a wrong password."""


class _Unverified(Exception):
    """No authority that we trust stands behind the certificate. Says why."""


class _Connection(BatchingConnection):
    def set_character_set(self, charset: str, collation: str | None = None) -> None:
        """Saves a round trip: `Database` names the charset along with its other settings."""


class _ProvingConnection(ProvingLogin, _Connection):
    pass


def log_in(
    profile: Profile, secrets: Secrets, open_socket: Callable[[], socket.socket]
) -> "pymysql.Connection[Any]":
    # Asked before connecting: a server counts a stalled login against this computer.
    password = secrets(Secret.DATABASE) or ""
    sock = open_socket()
    try:
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(sock.close)
            handshake = tls.handshake(profile.tls) if tls.needs_tls(profile, sock) else None
            on_failure.pop_all()
        try:
            return _connect(profile, password, sock, handshake)
        except _Unverified as error:
            return _prove_certificate(profile, password, open_socket(), str(error))
        except _MayInsistOnTls:
            # Nobody can listen in here, so any certificate will do.
            return _connect(profile, password, open_socket(), tls.unverified_handshake(profile.tls))
    except tls.PinMismatch as error:
        problem = "The server's certificate is not the one that you trusted."
        raise tls.insecure(profile, problem, error.certificate) from None
    except _GARBLED:
        raise Unreachable(
            f"What answers at {address(profile)} is not MySQL or MariaDB. Check the port."
        ) from None
    except RuntimeError as error:
        raise AccessDenied(f"Cannot log in to {address(profile)}: {error}.") from None
    except pymysql.Error as error:
        if error.args[0] == ER.ACCESS_DENIED_ERROR:
            secrets.forget(Secret.DATABASE)
        raise _explain(profile, error, bool(password)) from None


def _connect(
    profile: Profile,
    password: str,
    sock: socket.socket,
    handshake: tls.Handshake | None,
    kind: type[_Connection] = _Connection,
) -> "pymysql.Connection[Any]":
    connection: Any = kind(
        host=profile.host,
        port=profile.port,
        user=profile.user,
        password=to_bytes(password),
        charset="utf8mb4",
        autocommit=True,
        read_timeout=LOGIN_SECONDS,
        write_timeout=LOGIN_SECONDS,
        ssl_disabled=True,
        defer_connect=True,
        program_name="cronloupe",
    )
    if handshake:
        connection.ssl = connection._ssl_required = True
        connection.client_flag |= CLIENT.SSL
        connection.ctx = handshake
    # As on PyMySQL's own sockets: MySQL 8 expects no RSA exchange there.
    connection._secure = bool(profile.socket)
    try:
        connection.connect(sock)
    except pymysql.OperationalError as error:
        cause = getattr(error, "original_exception", None)
        if isinstance(cause, ssl.SSLCertVerificationError):
            why = printable(getattr(cause, "verify_message", "") or str(cause))
            raise _Unverified(why.rstrip(".")) from None
        refused = error.args[0] in (_SECURE_TRANSPORT_REQUIRED, ER.ACCESS_DENIED_ERROR)
        exempt = handshake is None and profile.tls.mode is TlsMode.AUTO and not profile.socket
        if refused and exempt and connection.server_capabilities & CLIENT.SSL:
            raise _MayInsistOnTls from None
        raise
    connection._read_timeout = connection._write_timeout = QUERY_SECONDS
    return connection  # type: ignore[no-any-return]


def _prove_certificate(
    profile: Profile, password: str, sock: socket.socket, why: str
) -> "pymysql.Connection[Any]":
    """MariaDB can vouch for its own. Of any other, this only fetches what to show the user."""
    password = "" if profile.tls.ca_file else password
    try:
        return _connect(
            profile, password, sock, tls.unverified_handshake(profile.tls), _ProvingConnection
        )
    except tls.PinMismatch as error:
        problem = f"The server's certificate cannot be verified: {why}."
        raise tls.insecure(profile, problem, error.certificate) from None
    except Disproven:
        raise AccessDenied(
            f"MariaDB at {address(profile)} does not vouch for the certificate that was shown. "
            "Someone may be intercepting the connection: use an SSH tunnel, and change the "
            "password. Only a one-time answer made from it was sent."
        ) from None


def _explain(profile: Profile, error: pymysql.Error, has_password: bool) -> CronloupeError:
    code, said, where = error.args[0], printable(str(error.args[-1])), address(profile)
    if code == CR.CR_SSL_CONNECTION_ERROR:
        return tls.insecure(profile, "The server does not offer encryption (TLS).", None)
    if code in (ER.ACCESS_DENIED_ERROR, _NO_PASSWORD_LOGIN):
        way_out = (
            "Check the user name and the password."
            if has_password
            else "No password was given: save one with the site, or set CRONLOUPE_DB_PASSWORD."
        )
        return AccessDenied(f"{said}. {way_out}")
    if code in (ER.HOST_NOT_PRIVILEGED, ER.HOST_IS_BLOCKED):
        return AccessDenied(f"{said}. Allow this address on the server, or use an SSH tunnel.")
    if code == _SECURE_TRANSPORT_REQUIRED:
        return AccessDenied(f"The server at {where} insists on encryption. Turn TLS on.")
    if code in _TOO_MANY:
        return ServerFull(f"The server at {where} has no connection to spare: {said}. Try later.")
    cause = getattr(error, "original_exception", None) or error.__context__
    if isinstance(cause, TimeoutError):
        return Unreachable(
            f"The server at {where} did not answer within {LOGIN_SECONDS} seconds. Check that it "
            "is the database's port, and that the server is not overloaded."
        )
    if isinstance(cause, ssl.SSLError):
        return Unreachable(
            f"Encryption with {where} failed: {cause.reason or cause}. The server must offer TLS "
            "1.2 or newer, and accept the client certificate if there is one."
        )
    if code in _LOST:
        return Unreachable(
            f"The server at {where} closed the connection during the login. Check the port, and "
            "that the database is running."
        )
    return AccessDenied(f"The server at {where} refused the login: {said}. Check the account.")
