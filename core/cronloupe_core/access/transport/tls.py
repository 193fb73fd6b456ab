"""Whether a database connection is encrypted, and which certificate it accepts."""

import hashlib
import ipaddress
import socket
import ssl
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.profile import Profile, Tls, TlsMode
from cronloupe_core.base.text import printable
from cronloupe_core.base.trust import Certificate, InsecureConnection


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def needs_tls(profile: Profile, sock: socket.socket) -> bool:
    tls = profile.tls
    if tls.mode is not TlsMode.AUTO:
        return tls.mode is not TlsMode.OFF
    if tls.ca_file or tls.cert_file:
        return True
    if profile.socket:
        return False
    return not is_loopback(profile.host if profile.ssh else sock.getpeername()[0])


class PinMismatch(Exception):
    def __init__(self, certificate: bytes) -> None:
        self.certificate = certificate


@dataclass(frozen=True)
class Handshake:
    """Stands in for an SSLContext, to check the certificate before anything else is sent."""

    context: ssl.SSLContext
    accepts: Callable[[bytes], bool] | None = None

    def wrap_socket(self, sock: socket.socket, server_hostname: str) -> ssl.SSLSocket:
        secured = self.context.wrap_socket(sock, server_hostname=server_hostname)
        if self.accepts:
            certificate = secured.getpeercert(binary_form=True) or b""
            if not self.accepts(certificate):
                secured.close()
                raise PinMismatch(certificate)
        return secured


def handshake(tls: Tls) -> Handshake:
    if tls.mode is TlsMode.PINNED:
        pin = tls.fingerprint.replace(":", "").lower()
        return Handshake(
            _context(tls, verify=False), lambda der: hashlib.sha256(der).hexdigest() == pin
        )
    return Handshake(_context(tls, verify=True))


def unverified_handshake(tls: Tls) -> Handshake:
    return Handshake(_context(tls, verify=False))


def verifying_context(ca_file: str = "") -> ssl.SSLContext:
    """Trusts that authority, or else the system's. One for each connection: truststore's own
    handshakes take turns, so a server that stalls would hold up the others."""
    if not ca_file:
        import truststore

        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # Not `create_default_context`: from Python 3.13 it refuses most home-made authorities.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.load_verify_locations(Path(ca_file).expanduser())
    return context


def _context(tls: Tls, verify: bool) -> ssl.SSLContext:
    try:
        context = verifying_context(tls.ca_file) if verify else _unverifying_context()
    except OSError as error:
        raise InvalidInput(
            f"Cannot use the CA file {tls.ca_file}: {_why(error)}. Choose a PEM certificate."
        ) from error
    try:
        if tls.cert_file:
            key_file = Path(tls.key_file).expanduser() if tls.key_file else None
            # An empty password keeps OpenSSL from prompting on the terminal.
            context.load_cert_chain(Path(tls.cert_file).expanduser(), key_file, password="")
    except OSError as error:
        raise InvalidInput(
            f"Cannot use the client certificate {tls.cert_file}: {_why(error)}. Choose a PEM "
            "certificate and the key that belongs to it, without a passphrase."
        ) from error
    return context


def _unverifying_context() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    return context


def is_temporary(der: bytes) -> bool:
    """Whether it is of the kind that MariaDB makes for itself each time it starts."""
    found = _describe(der)
    return found.subject == found.issuer == "CN=MariaDB Server"


def _why(error: OSError) -> str:
    return "it cannot be read as one" if isinstance(error, ssl.SSLError) else str(error.strerror)


def insecure(profile: Profile, problem: str, der: bytes | None) -> InsecureConnection:
    certificate = _describe(der) if der else None
    ways = ["tunnel to the database's own machine" if profile.ssh else "use an SSH tunnel"]
    if der and is_temporary(der):
        problem += (
            " MariaDB makes a new one each time it starts, so trusting it lasts only until then. "
            "It is verified by the account's password instead, if that is of the native or the "
            "ed25519 kind, and the site names no authority or fingerprint."
        )
    if certificate:
        ways.append("name the CA that signed it (tls-ca=FILE in a database URL)")
        ways.append(f"trust this certificate (tls-fingerprint={certificate.fingerprint})")
    return InsecureConnection(
        f"{problem} The password was not sent to {profile.host}. You can {', '.join(ways)}, or go "
        "without encryption (tls=off).",
        problem,
        certificate,
    )


def _describe(der: bytes) -> Certificate:
    from cryptography import x509

    fingerprint = hashlib.sha256(der).digest().hex(":").upper()
    try:
        with warnings.catch_warnings(action="ignore"):  # MariaDB's own has the serial number 0.
            parsed = x509.load_der_x509_certificate(der)
        return Certificate(
            fingerprint,
            printable(parsed.subject.rfc4514_string()),
            printable(parsed.issuer.rfc4514_string()),
            parsed.not_valid_after_utc.date().isoformat(),
        )
    except (ValueError, x509.InvalidVersion):
        return Certificate(fingerprint, "unreadable", "unreadable", "unknown")
